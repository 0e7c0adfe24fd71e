// Convolutions of sequences, images and volumes, whose axes are [batch, ...space, channels].
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import { choice, describe, invalid } from "../../internal.js";
import { count, type Extent, extent, fix, margin } from "../settings.js";
import { KernelLayer } from "./dense.js";
import type { PoolOptions } from "./pooling.js";
import {
  featureCount,
  floatInput,
  type KernelOptions,
  kernelSettings,
  withFeatures,
} from "./weights.js";

interface WindowOptions extends KernelOptions, PoolOptions {
  /** How far apart the taps of the kernel are; 1 by default. */
  dilations?: Extent;
}

export interface Conv2DOptions extends WindowOptions {
  /** Splits the channels and the filters into this many groups, which do not mix; 1 by default. */
  groups?: number;
}

export interface Conv1DOptions extends Omit<Conv2DOptions, "padding"> {
  /** "causal" pads only the start, so that no output depends on a later step. */
  padding?: "valid" | "same" | "causal";
}

export interface DepthwiseOptions extends WindowOptions {
  /** How many channels each channel of the input becomes; 1 by default. */
  depthMultiplier?: number;
}

export interface ConvTransposeOptions extends WindowOptions {
  /** Chooses among the sizes that a strided convolution maps to the input's. It is below the stride. */
  outputPadding?: Extent;
}

type Pair = readonly [height: number, width: number];

/** The classes below say how many axes of space they have. */
export abstract class Convolution extends KernelLayer {
  declare readonly size: readonly number[];
  declare readonly strides: readonly number[];
  declare readonly dilations: readonly number[];
  declare readonly padding: "valid" | "same" | "causal";
  #channels = 0;

  /** @internal */
  constructor(
    axes: number,
    size: Extent,
    options: Conv1DOptions,
    own: string,
    mayBeCausal = false,
  ) {
    const label = new.target.name;
    super(kernelSettings(label, options, ["strides", "padding", "dilations", own]));
    const paddings = ["valid", "same", ...(mayBeCausal ? (["causal"] as const) : [])] as const;
    fix<Convolution>(this, {
      size: extent(label, "size", size, axes),
      strides: extent(label, "strides", options.strides ?? 1, axes),
      padding: choice(label, "padding", options.padding, paddings),
      dilations: extent(label, "dilations", options.dilations ?? 1, axes),
    });
  }

  /** @internal */
  protected abstract addKernels(x: Tensor, channels: number): void;
  /** @internal */
  protected abstract convolve(x: Tensor): Tensor;

  /** @internal How many pixels the kernel spans along an axis of space. */
  protected span(axis: number): number {
    return (this.size[axis] - 1) * this.dilations[axis] + 1;
  }

  /** @internal The options of the op. */
  protected get window() {
    const { strides, dilations, padding } = this;
    return { strides, dilations, padding: padding === "causal" ? "valid" : padding } as const;
  }

  protected override build(x: TensorLike): void {
    const input = floatInput(this.constructor.name, x, this.size.length + 2);
    this.#channels = featureCount(this.constructor.name, input);
    this.addKernels(input, this.#channels);
  }

  protected override forward(x: TensorLike): Tensor {
    const label = this.constructor.name;
    const input = withFeatures(label, floatInput(label, x, this.size.length + 2), this.#channels);
    if (this.padding !== "causal") return this.finish(this.convolve(input));
    const before = [0, this.span(0) - 1, 0];
    return this.finish(this.convolve(input.pad(before.map((size) => [size, 0]))));
  }
}

export abstract class Conv extends Convolution {
  declare readonly filters: number;
  declare readonly groups: number;

  /** @internal */
  constructor(axes: number, filters: number, size: Extent, options: Conv1DOptions) {
    super(axes, size, options, "groups", axes === 1);
    const label = new.target.name;
    const groups = count(label, "groups", options.groups ?? 1);
    fix<Conv>(this, { filters: count(label, "filters", filters), groups });
    if (filters % groups)
      throw invalid(`${label}: ${filters} filters do not make ${groups} groups`);
  }

  /** @internal */
  protected addKernels(x: Tensor, channels: number): void {
    const { groups } = this;
    if (channels % groups) {
      const label = this.constructor.name;
      throw invalid(`${label}: the channels of ${describe(x)} do not make ${groups} groups`);
    }
    this.addWeights(x, [...this.size, channels / groups, this.filters]);
  }

  /** @internal */
  protected convolve(x: Tensor): Tensor {
    return [df.conv1d, df.conv2d, df.conv3d][this.size.length - 1](x, this.kernel, this.window);
  }
}

/** A convolution of sequences, with `filters` channels of output. */
export class Conv1D extends Conv {
  constructor(filters: number, size: Extent, options: Conv1DOptions = {}) {
    super(1, filters, size, options);
  }
}

/** A convolution of images, with `filters` channels of output. */
export class Conv2D extends Conv {
  declare readonly size: Pair;
  declare readonly strides: Pair;
  declare readonly dilations: Pair;
  declare readonly padding: "valid" | "same";

  constructor(filters: number, size: Extent, options: Conv2DOptions = {}) {
    super(2, filters, size, options);
  }
}

/** The same for volumes. */
export class Conv3D extends Conv {
  constructor(filters: number, size: Extent, options: Conv2DOptions = {}) {
    super(3, filters, size, options);
  }
}

export abstract class Depthwise extends Convolution {
  declare readonly depthMultiplier: number;

  /** @internal */
  constructor(axes: number, size: Extent, options: DepthwiseOptions) {
    super(axes, size, options, "depthMultiplier", axes === 1);
    const depthMultiplier = count(new.target.name, "depthMultiplier", options.depthMultiplier ?? 1);
    fix<Depthwise>(this, { depthMultiplier });
  }

  /** @internal */
  protected addKernels(x: Tensor, channels: number): void {
    const { size, depthMultiplier } = this;
    this.addWeights(x, [...size, channels, depthMultiplier], channels * depthMultiplier);
  }

  /** @internal */
  protected convolve(x: Tensor, kernel: Tensor = this.kernel): Tensor {
    const { window } = this;
    if (this.size.length === 2) return df.depthwiseConv2d(x, kernel, window);
    // TensorFlow's op needs equal strides, and over a height of 1 any stride will do.
    const flat = { ...window, strides: window.strides[0], dilations: [1, window.dilations[0]] };
    return df.depthwiseConv2d(x.expandDims(1), kernel.expandDims(0), flat).squeeze(1);
  }
}

type Causal<Options> = Omit<Options, "padding"> & Pick<Conv1DOptions, "padding">;

/** Convolves each channel of sequences on its own. */
export class DepthwiseConv1D extends Depthwise {
  constructor(size: Extent, options: Causal<DepthwiseOptions> = {}) {
    super(1, size, options as DepthwiseOptions);
  }
}

/** The same for images. */
export class DepthwiseConv2D extends Depthwise {
  constructor(size: Extent, options: DepthwiseOptions = {}) {
    super(2, size, options);
  }
}

export abstract class Separable extends Depthwise {
  declare readonly filters: number;
  declare depthwiseKernel: Variable;

  /** @internal */
  constructor(axes: number, filters: number, size: Extent, options: DepthwiseOptions) {
    super(axes, size, options);
    fix<Separable>(this, { filters: count(new.target.name, "filters", filters) });
  }

  /** @internal */
  protected override addKernels(x: Tensor, channels: number): void {
    const { size, depthMultiplier, filters } = this;
    this.depthwiseKernel = this.newKernel("depthwiseKernel", x, [
      ...size,
      channels,
      depthMultiplier,
    ]);
    this.addWeights(x, [...size.map(() => 1), channels * depthMultiplier, filters]);
  }

  /** @internal */
  protected override convolve(x: Tensor): Tensor {
    const pointwise = this.size.length === 1 ? df.conv1d : df.conv2d;
    return pointwise(super.convolve(x, this.depthwiseKernel), this.kernel);
  }
}

/** A depthwise convolution of sequences, whose channels `kernel` then mixes into `filters`. */
export class SeparableConv1D extends Separable {
  constructor(filters: number, size: Extent, options: Causal<DepthwiseOptions> = {}) {
    super(1, filters, size, options as DepthwiseOptions);
  }
}

/** The same for images. */
export class SeparableConv2D extends Separable {
  constructor(filters: number, size: Extent, options: DepthwiseOptions = {}) {
    super(2, filters, size, options);
  }
}

export abstract class ConvTranspose extends Convolution {
  declare readonly filters: number;
  declare readonly outputPadding: readonly number[] | undefined;

  /** @internal */
  constructor(axes: number, filters: number, size: Extent, options: ConvTransposeOptions) {
    super(axes, size, options, "outputPadding");
    const label = new.target.name;
    const given = options.outputPadding;
    const outputPadding =
      given === undefined ? given : extent(label, "outputPadding", given, axes, margin);
    if (outputPadding?.some((extra, axis) => extra >= this.strides[axis])) {
      throw invalid(`${label}: outputPadding must be below the strides, got ${describe(given)}`);
    }
    fix<ConvTranspose>(this, { filters: count(label, "filters", filters), outputPadding });
  }

  /** @internal */
  protected addKernels(x: Tensor, channels: number): void {
    this.addWeights(x, [...this.size, this.filters, channels], this.filters);
  }

  /** @internal */
  protected convolve(x: Tensor): Tensor {
    const outputShape = this.outputPadding?.map((extra, axis) => {
      const last = this.padding === "same" ? this.span(axis) % 2 : this.span(axis);
      return x
        .dim(axis + 1)
        .sub(1)
        .mul(this.strides[axis])
        .add(last + extra);
    });
    const op = [df.conv1dTranspose, df.conv2dTranspose, df.conv3dTranspose][this.size.length - 1];
    return op(x, this.kernel, { ...this.window, outputShape });
  }
}

/** The transpose of a convolution, which lengthens sequences by its strides. */
export class Conv1DTranspose extends ConvTranspose {
  constructor(filters: number, size: Extent, options: ConvTransposeOptions = {}) {
    super(1, filters, size, options);
  }
}

/** The same for images. */
export class Conv2DTranspose extends ConvTranspose {
  constructor(filters: number, size: Extent, options: ConvTransposeOptions = {}) {
    super(2, filters, size, options);
  }
}

/** The same for volumes. */
export class Conv3DTranspose extends ConvTranspose {
  constructor(filters: number, size: Extent, options: ConvTransposeOptions = {}) {
    super(3, filters, size, options);
  }
}
