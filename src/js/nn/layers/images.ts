// The layers for batches of images, whose axes are [batch, height, width, channels].
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { checkOptions, choice } from "../../internal.js";
import { KernelLayer } from "./dense.js";
import { Layer } from "../module.js";
import { count, type Extent, extent, fix } from "../settings.js";
import { floatInput, type KernelOptions, kernelSettings, withFeatures } from "./weights.js";

type Padding = "valid" | "same";
type Pair = readonly [height: number, width: number];

export interface PoolOptions {
  /** How far the window moves at each step: by default, 1 for a convolution and its size for a pool. */
  strides?: Extent;
  /** "valid", the default, adds none, and "same" keeps the size at a stride of 1. */
  padding?: Padding;
}

export interface Conv2DOptions extends KernelOptions, PoolOptions {
  /** How far apart the taps of the kernel are; 1 by default. */
  dilations?: Extent;
}

const windowSettings = (label: string, size: Extent, strides: Extent, padding?: Padding) => ({
  size: extent(label, "size", size),
  strides: extent(label, "strides", strides),
  padding: choice(label, "padding", padding, ["valid", "same"]),
});

/** A convolution with `filters` channels of output. */
export class Conv2D extends KernelLayer {
  declare readonly filters: number;
  declare readonly size: Pair;
  declare readonly strides: Pair;
  declare readonly dilations: Pair;
  declare readonly padding: Padding;

  constructor(filters: number, size: Extent, options: Conv2DOptions = {}) {
    const label = "Conv2D";
    super(kernelSettings(label, options, ["strides", "padding", "dilations"]));
    fix<Conv2D>(this, {
      filters: count(label, "filters", filters),
      ...windowSettings(label, size, options.strides ?? 1, options.padding),
      dilations: extent(label, "dilations", options.dilations ?? 1),
    });
  }

  protected override build(x: TensorLike): void {
    this.addWeights("Conv2D", floatInput("Conv2D", x, 4), this.size, this.filters);
  }

  protected override forward(x: TensorLike): Tensor {
    const { kernel, strides, padding, dilations } = this;
    const images = withFeatures("Conv2D", floatInput("Conv2D", x, 4), kernel.shape[2]);
    return this.finish(df.conv2d(images, kernel, { strides, padding, dilations }));
  }
}

export abstract class Pool2D extends Layer {
  declare readonly size: Pair;
  declare readonly strides: Pair;
  declare readonly padding: Padding;

  constructor(size: Extent = 2, options: PoolOptions = {}) {
    super();
    const label = new.target.name;
    checkOptions(label, options, ["strides", "padding"]);
    fix<Pool2D>(this, windowSettings(label, size, options.strides ?? size, options.padding));
  }
}

/** The largest pixel in each window, by default of 2x2. */
export class MaxPool2D extends Pool2D {
  protected override forward(x: TensorLike): Tensor {
    return df.maxPool(x, this.size, { strides: this.strides, padding: this.padding });
  }
}

/** The mean of each window, by default of 2x2, not counting padding. */
export class AvgPool2D extends Pool2D {
  protected override forward(x: TensorLike): Tensor {
    return df.avgPool(x, this.size, { strides: this.strides, padding: this.padding });
  }
}

/** The largest pixel of each channel. */
export class GlobalMaxPool2D extends Layer {
  protected override forward(x: TensorLike): Tensor {
    return floatInput("GlobalMaxPool2D", x, 4).max([1, 2]);
  }
}

/** The mean of each channel. */
export class GlobalAvgPool2D extends Layer {
  protected override forward(x: TensorLike): Tensor {
    return floatInput("GlobalAvgPool2D", x, 4).mean([1, 2]);
  }
}
