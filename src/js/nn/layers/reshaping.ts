// Layers that move elements, and have no weights. The first axis is the batch, which they leave alone.
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { checkOptions, choice, describe, invalid, sizeOf, toTensor } from "../../internal.js";
import { Layer } from "../module.js";
import { count, type Extent, extent, fix, margin, wholes } from "../settings.js";
import { floatInput, leadingSizes, rankedInput } from "./weights.js";

/** How many elements each example of `x` has. */
function exampleSize(label: string, x: Tensor): number | Tensor {
  if (x.dims?.length === 0) throw invalid(`${label}: ${describe(x)} has no batch axis`);
  const rest = x.dims?.slice(1) ?? [-1];
  return rest.includes(-1) ? df.shape(x).slice(1).prod() : sizeOf(rest);
}

/** Joins all axes but the first. */
export class Flatten extends Layer {
  protected override forward(x: TensorLike): Tensor {
    const input = toTensor(x, "Flatten");
    const features = exampleSize("Flatten", input);
    return input.reshape([input.dim(0), features]);
  }
}

/** Gives each example `shape`, in which one size may be -1, for whatever is left. */
export class Reshape extends Layer {
  declare readonly shape: readonly number[];

  constructor(shape: readonly number[]) {
    super();
    const sizes = wholes("Reshape", "each size", shape);
    if (sizes.some((size, i) => size < 1 && i !== sizes.indexOf(-1))) {
      throw invalid(`Reshape: the sizes must be above 0, but for one -1; got [${sizes}]`);
    }
    fix<Reshape>(this, { shape: sizes });
  }

  protected override forward(x: TensorLike): Tensor {
    const input = toTensor(x, "Reshape");
    const [total, known] = [exampleSize("Reshape", input), sizeOf(this.shape.filter((n) => n > 0))];
    if (typeof total === "number" && (this.shape.includes(-1) ? total % known : total !== known)) {
      throw invalid(`Reshape: the examples of ${describe(input)} do not fit [${this.shape}]`);
    }
    // Left to the op, the size would not be known for a batch of unknown size, or of none.
    const rest = typeof total === "number" ? total / known : total.floorDiv(known);
    return input.reshape([input.dim(0), ...this.shape.map((size) => (size < 0 ? rest : size))]);
  }
}

/** Puts the axes after the batch in the order of `axes`, which count from 1: `[2, 1]` swaps two. */
export class Permute extends Layer {
  declare readonly axes: readonly number[];

  constructor(axes: readonly number[]) {
    super();
    const order = wholes("Permute", "each axis", axes);
    if (!order.every((_, i) => order.includes(i + 1))) {
      throw invalid(`Permute: the axes must be 1 to ${order.length} in some order, got [${order}]`);
    }
    fix<Permute>(this, { axes: order });
  }

  protected override forward(x: TensorLike): Tensor {
    return rankedInput("Permute", x, this.axes.length + 1).transpose([0, ...this.axes]);
  }
}

/** Makes [batch, features] a sequence of `steps` equal steps. */
export class RepeatVector extends Layer {
  declare readonly steps: number;

  constructor(steps: number) {
    super();
    fix<RepeatVector>(this, { steps: count("RepeatVector", "steps", steps) });
  }

  protected override forward(x: TensorLike): Tensor {
    return rankedInput("RepeatVector", x, 2).expandDims(1).tile([1, this.steps, 1]);
  }
}

export abstract class UpSampling extends Layer {
  declare readonly size: readonly number[];

  /** @internal */
  constructor(axes: number, size: Extent) {
    super();
    fix<UpSampling>(this, { size: extent(new.target.name, "size", size, axes) });
  }

  protected override forward(x: TensorLike): Tensor {
    const input = rankedInput(this.constructor.name, x, this.size.length + 2);
    const [batch, ...space] = leadingSizes(input, input.rank);
    const channels = space.pop()!;
    const spread = input
      .reshape([batch, ...space.flatMap((size) => [size, 1]), channels])
      .tile([1, ...this.size.flatMap((factor) => [1, factor]), 1]);
    return spread.reshape([batch, ...this.enlarged(input), channels]);
  }

  /** @internal The sizes of the result's axes of space. */
  protected enlarged(x: Tensor): (number | Tensor)[] {
    const [, ...sizes] = leadingSizes(x, -1);
    return sizes.map((n, axis) =>
      typeof n === "number" ? n * this.size[axis] : n.mul(this.size[axis]),
    );
  }
}

/** Repeats each step of sequences `size` times, 2 by default. */
export class UpSampling1D extends UpSampling {
  constructor(size: Extent = 2) {
    super(1, size);
  }
}

export interface UpSamplingOptions {
  /** "nearest", the default, repeats each pixel. */
  interpolation?: "nearest" | "bilinear";
}

/** Enlarges images `size` times, 2 by default. */
export class UpSampling2D extends UpSampling {
  declare readonly interpolation: "nearest" | "bilinear";

  constructor(size: Extent = 2, options: UpSamplingOptions = {}) {
    super(2, size);
    const label = "UpSampling2D";
    checkOptions(label, options, ["interpolation"]);
    const interpolation = choice(label, "interpolation", options.interpolation, [
      "nearest",
      "bilinear",
    ]);
    fix<UpSampling2D>(this, { interpolation });
  }

  protected override forward(x: TensorLike): Tensor {
    if (this.interpolation === "nearest") return super.forward(x);
    const images = floatInput("UpSampling2D", x, 4);
    return df.resize(images, this.enlarged(images)).cast(images.dtype);
  }
}

/** Repeats each element of volumes `size` times along each axis of space, 2 by default. */
export class UpSampling3D extends UpSampling {
  constructor(size: Extent = 2) {
    super(3, size);
  }
}

/**
 * One size for all edges, or for each axis of space a size or a pair of them, [before, after]. For
 * sequences it may be a bare pair.
 */
export type Margins = number | readonly (number | readonly [before: number, after: number])[];

export abstract class Bordered extends Layer {
  /** For each axis of space, [before, after]. */
  declare readonly margins: readonly (readonly number[])[];

  /** @internal */
  constructor(axes: number, margins: Margins) {
    super();
    const isEach = Array.isArray(margins) && margins.length === axes;
    if (!isEach && axes > 1) margin(new.target.name, `a margin for all ${axes} axes`, margins);
    const each: Extent[] = isEach ? margins : Array(axes).fill(margins);
    const pairs = each.map((pair) => extent(new.target.name, "a margin", pair, 2, margin));
    fix<Bordered>(this, { margins: Object.freeze(pairs) });
  }
}

export abstract class ZeroPadding extends Bordered {
  protected override forward(x: TensorLike): Tensor {
    const input = rankedInput(this.constructor.name, x, this.margins.length + 2);
    return input.pad([[0, 0], ...this.margins, [0, 0]]);
  }
}

/** Puts zeros at the ends of sequences, one at each by default. */
export class ZeroPadding1D extends ZeroPadding {
  constructor(margins: Margins = 1) {
    super(1, margins);
  }
}

/** The same for images. */
export class ZeroPadding2D extends ZeroPadding {
  constructor(margins: Margins = 1) {
    super(2, margins);
  }
}

/** The same for volumes. */
export class ZeroPadding3D extends ZeroPadding {
  constructor(margins: Margins = 1) {
    super(3, margins);
  }
}

export abstract class Cropping extends Bordered {
  protected override forward(x: TensorLike): Tensor {
    const { margins } = this;
    const input = rankedInput(this.constructor.name, x, margins.length + 2);
    const isTooSmall = ([before, after]: readonly number[], axis: number) =>
      input.dims![axis + 1] >= 0 && input.dims![axis + 1] <= before + after;
    if (margins.some(isTooSmall)) {
      const wanted = JSON.stringify(margins);
      throw invalid(
        `${this.constructor.name}: nothing of ${describe(input)} is left within ${wanted}`,
      );
    }
    const begin = [0, ...margins.map(([before]) => before)];
    return df.stridedSlice(input, begin, [null, ...margins.map(([, after]) => -after || null)]);
  }
}

/** Cuts steps off the ends of sequences. */
export class Cropping1D extends Cropping {
  constructor(margins: Margins) {
    super(1, margins);
  }
}

/** The same for images. */
export class Cropping2D extends Cropping {
  constructor(margins: Margins) {
    super(2, margins);
  }
}

/** The same for volumes. */
export class Cropping3D extends Cropping {
  constructor(margins: Margins) {
    super(3, margins);
  }
}
