// Pooling of sequences, images and volumes, whose axes are [batch, ...space, channels].
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { checkOptions, choice, flag } from "../../internal.js";
import { type CallOptions, Layer } from "../module.js";
import { type Extent, extent, fix } from "../settings.js";
import { checkedMask, maskOf } from "./masking.js";
import { floatInput } from "./weights.js";

export interface PoolOptions {
  /** How far the window moves at each step: by default, 1 for a convolution and its size for a pool. */
  strides?: Extent;
  /** "valid", the default, adds none, and "same" keeps the size at a stride of 1. */
  padding?: "valid" | "same";
}

export abstract class Pool<Sizes extends readonly number[] = readonly number[]> extends Layer {
  declare readonly size: Sizes;
  declare readonly strides: Sizes;
  declare readonly padding: "valid" | "same";
  readonly #op: typeof df.maxPool;

  /** @internal */
  constructor(axes: number, op: typeof df.maxPool, size: Extent, options: PoolOptions) {
    super();
    const label = new.target.name;
    checkOptions(label, options, ["strides", "padding"]);
    this.#op = op;
    fix<Pool>(this, {
      size: extent(label, "size", size, axes),
      strides: extent(label, "strides", options.strides ?? size, axes),
      padding: choice(label, "padding", options.padding, ["valid", "same"]),
    });
  }

  protected override forward(x: TensorLike): Tensor {
    return this.#op(x, this.size, { strides: this.strides, padding: this.padding });
  }
}

/** The largest element in each window of a sequence, by default of 2. */
export class MaxPool1D extends Pool {
  constructor(size: Extent = 2, options: PoolOptions = {}) {
    super(1, df.maxPool1d, size, options);
  }
}

/** The same for images. */
export class MaxPool2D extends Pool<readonly [height: number, width: number]> {
  constructor(size: Extent = 2, options: PoolOptions = {}) {
    super(2, df.maxPool, size, options);
  }
}

/** The same for volumes. */
export class MaxPool3D extends Pool {
  constructor(size: Extent = 2, options: PoolOptions = {}) {
    super(3, df.maxPool3d, size, options);
  }
}

/** The mean of each window of a sequence, by default of 2, not counting padding. */
export class AvgPool1D extends Pool {
  constructor(size: Extent = 2, options: PoolOptions = {}) {
    super(1, df.avgPool1d, size, options);
  }
}

/** The same for images. */
export class AvgPool2D extends Pool<readonly [height: number, width: number]> {
  constructor(size: Extent = 2, options: PoolOptions = {}) {
    super(2, df.avgPool, size, options);
  }
}

/** The same for volumes. */
export class AvgPool3D extends Pool {
  constructor(size: Extent = 2, options: PoolOptions = {}) {
    super(3, df.avgPool3d, size, options);
  }
}

export interface GlobalPoolOptions {
  /** Keeps the axes of space, with size 1. */
  keepDims?: boolean;
}

export abstract class GlobalPool<Options extends CallOptions = CallOptions> extends Layer<
  TensorLike,
  Tensor,
  Options
> {
  declare readonly keepDims: boolean;
  readonly #axes: number[];
  readonly #reduce: typeof df.max;

  /** @internal */
  constructor(axes: number, reduce: typeof df.max, options: GlobalPoolOptions) {
    super();
    checkOptions(new.target.name, options, ["keepDims"]);
    this.#axes = [1, 2, 3].slice(0, axes);
    this.#reduce = reduce;
    fix<{ keepDims: boolean }>(this, {
      keepDims: flag(new.target.name, "keepDims", options.keepDims),
    });
  }

  protected override forward(x: TensorLike, _options?: Options): Tensor {
    const input = floatInput(this.constructor.name, x, this.#axes.length + 2);
    return this.#reduce(input, this.#axes, { keepDims: this.keepDims });
  }
}

/** The largest step of each channel. As in Keras, it takes no notice of a mask. */
export class GlobalMaxPool1D extends GlobalPool {
  constructor(options: GlobalPoolOptions = {}) {
    super(1, df.max, options);
  }
}

/** The largest pixel of each channel. */
export class GlobalMaxPool2D extends GlobalPool {
  constructor(options: GlobalPoolOptions = {}) {
    super(2, df.max, options);
  }
}

/** The same for volumes. */
export class GlobalMaxPool3D extends GlobalPool {
  constructor(options: GlobalPoolOptions = {}) {
    super(3, df.max, options);
  }
}

type MaskOptions = CallOptions & { mask?: TensorLike };

/** The mean of each channel, over the steps that `mask` or the input's mask keeps. With none it is 0. */
export class GlobalAvgPool1D extends GlobalPool<MaskOptions> {
  constructor(options: GlobalPoolOptions = {}) {
    super(1, df.mean, options);
  }

  /** @internal */
  protected override get callOptions(): readonly string[] {
    return ["mask"];
  }

  protected override forward(x: TensorLike, { mask = maskOf(x) }: MaskOptions): Tensor {
    if (mask === undefined) return super.forward(x);
    const input = floatInput("GlobalAvgPool1D", x, 3);
    const keeps = checkedMask("GlobalAvgPool1D", mask, input, 2).expandDims(-1);
    const sum = (steps: Tensor) => steps.sum(1, { keepDims: this.keepDims });
    return df.divNoNan(sum(df.where(keeps, input, 0)), sum(keeps.cast(input.dtype)));
  }
}

/** The mean of each channel of images. */
export class GlobalAvgPool2D extends GlobalPool {
  constructor(options: GlobalPoolOptions = {}) {
    super(2, df.mean, options);
  }
}

/** The same for volumes. */
export class GlobalAvgPool3D extends GlobalPool {
  constructor(options: GlobalPoolOptions = {}) {
    super(3, df.mean, options);
  }
}
