// Layers that make one tensor of an array of them.
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { checkOptions, describe, flag, invalid } from "../../internal.js";
import { Layer } from "../module.js";
import { type Extent, extent, fix, whole } from "../settings.js";
import { maskOf, setMask } from "./masking.js";
import { axisOf, floatInput, rankedInput } from "./weights.js";

type Inputs = readonly TensorLike[];

function inputsOf(label: string, xs: Inputs, count?: number): Tensor[] {
  if (Array.isArray(xs) && (count ? xs.length === count : xs.length > 0)) {
    return xs.map((x) => rankedInput(label, x));
  }
  throw invalid(`${label}: expected an array of ${count ?? "some"} tensors, got ${describe(xs)}`);
}

/** The mask of the steps that all the inputs keep. */
function commonMask(xs: Inputs): Tensor | undefined {
  const masks = xs.flatMap((x) => maskOf(x) ?? []);
  return masks.length > 0 ? masks.reduce((a, b) => a.logicalAnd(b)) : undefined;
}

/** An input of lower rank gets its further axes after the batch. A step is masked if it is in any input. */
export abstract class Merge extends Layer<Inputs> {
  /** @internal */
  protected abstract merge(xs: Tensor[]): Tensor;

  protected override forward(xs: Inputs): Tensor {
    const inputs = inputsOf(this.constructor.name, xs, this instanceof Subtract ? 2 : undefined);
    const rank = Math.max(...inputs.map((x) => x.rank));
    const widened = (x: Tensor): Tensor => (x.rank < rank ? widened(x.expandDims(1)) : x);
    return setMask(this.merge(inputs.map(widened)), commonMask(xs));
  }
}

const sum = (xs: Tensor[]) => xs.reduce((a, b) => a.add(b));

/** The sum of its inputs. */
export class Add extends Merge {
  /** @internal */
  protected merge(xs: Tensor[]): Tensor {
    return sum(xs);
  }
}

/** The first of two inputs less the second. */
export class Subtract extends Merge {
  /** @internal */
  protected merge([a, b]: Tensor[]): Tensor {
    return a.sub(b);
  }
}

/** The product of its inputs. */
export class Multiply extends Merge {
  /** @internal */
  protected merge(xs: Tensor[]): Tensor {
    return xs.reduce((a, b) => a.mul(b));
  }
}

/** The mean of its inputs. */
export class Average extends Merge {
  /** @internal */
  protected merge(xs: Tensor[]): Tensor {
    return sum(xs).div(xs.length);
  }
}

/** The largest of its inputs, at each element. */
export class Maximum extends Merge {
  /** @internal */
  protected merge(xs: Tensor[]): Tensor {
    return xs.reduce((a, b) => a.maximum(b));
  }
}

/** The smallest of its inputs, at each element. */
export class Minimum extends Merge {
  /** @internal */
  protected merge(xs: Tensor[]): Tensor {
    return xs.reduce((a, b) => a.minimum(b));
  }
}

/** Joins its inputs along `axis`, the last by default. Along time, their masks are joined too. */
export class Concatenate extends Layer<Inputs> {
  declare readonly axis: number;

  constructor(axis = -1) {
    super();
    fix<Concatenate>(this, { axis: whole("Concatenate", "axis", axis) });
  }

  protected override forward(xs: Inputs): Tensor {
    const inputs = inputsOf("Concatenate", xs);
    const axis = axisOf("Concatenate", inputs[0], this.axis);
    const joined = df.concat(inputs, axis);
    const axes = xs.map(maskOf).find(Boolean)?.rank ?? 0;
    if (axis >= axes) return setMask(joined, commonMask(xs));
    const masks = inputs.map((x) => maskOf(x) ?? df.fill(df.shape(x).slice([0], [axes]), true));
    return setMask(joined, df.concat(masks, axis));
  }
}

export interface DotOptions {
  /** Gives the cosine, by scaling both to a length of 1 first. */
  normalize?: boolean;
}

/** For each example, the products of two inputs summed along `axes`: one for both, or one for each. */
export class Dot extends Layer<Inputs> {
  declare readonly axes: readonly number[];
  declare readonly normalize: boolean;

  constructor(axes: Extent = -1, options: DotOptions = {}) {
    super();
    checkOptions("Dot", options, ["normalize"]);
    fix<Dot>(this, {
      axes: extent("Dot", "axes", axes, 2, whole),
      normalize: flag("Dot", "normalize", options.normalize),
    });
  }

  protected override forward(xs: Inputs): Tensor {
    const [a, b] = inputsOf("Dot", xs, 2).map((x, i) => {
      const summed = axisOf("Dot", x, this.axes[i]);
      if (summed === 0) throw invalid(`Dot: axis ${this.axes[i]} of ${describe(x)} is the batch`);
      const letters = x.dims!.map((_, axis) =>
        axis === summed ? "z" : ["abcdefgh", "aijklmno"][i][axis],
      );
      return { x: this.normalize ? unit(floatInput("Dot", x), summed) : x, axes: letters.join("") };
    });
    const kept = (a.axes + b.axes.slice(1)).replaceAll("z", "");
    const y = df.einsum(`${a.axes},${b.axes}->${kept}`, a.x, b.x);
    return y.rank === 1 ? y.expandDims(1) : y;
  }
}

const unit = (x: Tensor, axis: number) =>
  x.mul(x.square().sum(axis, { keepDims: true }).maximum(1e-12).rsqrt());
