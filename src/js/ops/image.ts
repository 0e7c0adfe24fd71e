// Images: ops on batches of images, whose axes are [batch, height, width, channels].
import { invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import {
  choice,
  fixedIntegers,
  type Indices,
  type Settings,
  settings,
  sizeAlong,
  toInt32,
  toVector,
} from "./arguments.js";
import { add, maximum, mul, sub } from "./arithmetic.js";
import { expandDims, squeeze } from "./layout.js";
import { cast } from "./values.js";

/** One number for both the height and the width, or one for each. */
type Extent = number | readonly number[];

interface WindowOptions {
  /** How far the window moves at each step: by default, 1 for a convolution and its size for a pool. */
  strides?: Extent;
  /**
   * "valid", the default, adds none, and "same" keeps the size at a stride of 1. Or the pixels to
   * add: on every side, as [height, width], or as [[top, bottom], [left, right]].
   */
  padding?: "valid" | "same" | Extent | readonly (readonly number[])[];
}

/** An extent as TensorFlow has it, with a number for each of the four axes. */
function forFourAxes(label: string, name: string, extent: Extent | undefined): number[] {
  const items = fixedIntegers(label, name, extent);
  if (items.length === 4) return items;
  if (items.length === 1 || items.length === 2) return [1, items[0], items.at(-1)!, 1];
  throw invalid(
    `${label}: ${name} must be a number or [height, width], got ${items.length} numbers`,
  );
}

function paddingAttrs(
  label: string,
  padding: WindowOptions["padding"],
): { padding: string; explicit_paddings?: number[] } {
  if (typeof padding !== "number" && !Array.isArray(padding)) {
    return { padding: choice(label, "padding", padding, ["valid", "same"]).toUpperCase() };
  }
  const axes = typeof padding === "number" ? [padding, padding] : padding;
  const pads = axes.flatMap((sides) =>
    fixedIntegers(label, "padding", Array.isArray(sides) ? sides : [sides, sides]),
  );
  const isPairs = axes.every((sides) =>
    Array.isArray(sides) ? sides.length === 2 : axes.length === 2,
  );
  if (!isPairs || (axes.length !== 2 && axes.length !== 4)) {
    throw invalid(
      `${label}: padding must be [height, width] or [[top, bottom], [left, right]], got ${JSON.stringify(pads)}`,
    );
  }
  return {
    padding: "EXPLICIT",
    explicit_paddings: axes.length === 2 ? [0, 0, ...pads, 0, 0] : pads,
  };
}

interface ConvOptions extends WindowOptions {
  /** The distance between the pixels under the filter, 1 by default. */
  dilations?: Extent;
}

const CONV_OPTIONS = ["strides", "padding", "dilations"] as const;

const convAttrs = (label: string, { strides = 1, padding, dilations = 1 }: ConvOptions) => ({
  strides: forFourAxes(label, "strides", strides),
  dilations: forFourAxes(label, "dilations", dilations),
  ...paddingAttrs(label, padding),
});

function convolve(op: Op, x: TensorLike, filter: TensorLike, rest: readonly unknown[]): Tensor {
  const attrs = convAttrs(op.label, settings<ConvOptions>(op.label, rest, CONV_OPTIONS));
  return apply(op, alike([x, filter], op.label), attrs);
}

/**
 * Slides a filter of [height, width, in, out] over images. Images with a multiple of `in` channels
 * are convolved in that many groups.
 */
export const conv2d = (
  x: TensorLike,
  filter: TensorLike,
  ...rest: [options?: ConvOptions]
): Tensor => convolve(ops.Conv2D, x, filter, rest);

/** Convolves each channel on its own, with a filter of [height, width, channels, multiplier]. */
export const depthwiseConv2d = (
  x: TensorLike,
  filter: TensorLike,
  ...rest: [options?: ConvOptions]
): Tensor => convolve(ops.DepthwiseConv2dNative, x, filter, rest);

interface TransposeOptions extends ConvOptions {
  /** The result's [height, width], or its whole shape: a strided `conv2d` maps several to one. */
  outputShape?: Indices;
}

/** The height or width that Keras gives a transposed convolution. */
function enlarged(
  x: Tensor,
  filter: Tensor,
  attrs: ReturnType<typeof convAttrs>,
  axis: number,
): Tensor {
  const stride = attrs.strides[axis];
  const spread = mul(x.dim(axis), stride);
  if (attrs.padding === "SAME") return spread;
  const overhang = add(mul(sub(filter.dim(axis - 1), 1), attrs.dilations[axis]), 1 - stride);
  const pads = attrs.explicit_paddings;
  return add(
    spread,
    pads ? sub(overhang, pads[2 * axis] + pads[2 * axis + 1]) : maximum(overhang, 0),
  );
}

/**
 * The transpose of `conv2d`, which enlarges images by its strides. The filter is
 * [height, width, out, in].
 */
export function conv2dTranspose(
  x: TensorLike,
  filter: TensorLike,
  ...rest: Settings<Indices, TransposeOptions>
): Tensor {
  const label = "conv2dTranspose";
  const given = settings<TransposeOptions>(label, rest, ["outputShape", ...CONV_OPTIONS]);
  const attrs = convAttrs(label, given);
  const [images, weights] = alike([x, filter], label);
  for (const [name, { dims }] of Object.entries({ "the input": images, "the filter": weights })) {
    if (dims && dims.length !== 4)
      throw invalid(`${label}: ${name} must have rank 4, got rank ${dims.length}`);
  }
  const shape = given.outputShape ?? [
    sizeAlong(images, 0),
    enlarged(images, weights, attrs, 1),
    enlarged(images, weights, attrs, 2),
    sizeAlong(weights, 2),
  ];
  return apply(ops.Conv2DBackpropInput, [toInt32(toVector(shape, label)), weights, images], attrs);
}

interface PoolOptions extends WindowOptions {
  /** The size of the window. */
  size?: Extent;
}

function pool(op: Op, x: TensorLike, rest: readonly unknown[]): Tensor {
  const { label } = op;
  const {
    size,
    strides = size,
    padding,
  } = settings<PoolOptions>(label, rest, ["size", "strides", "padding"]);
  if (op === ops.AvgPool) choice(label, "padding", padding, ["valid", "same"]);
  return apply(op, [toTensor(x, label)], {
    ksize: forFourAxes(label, "size", size),
    strides: forFourAxes(label, "strides", strides),
    ...paddingAttrs(label, padding),
  });
}

/** The largest pixel in each window of `size`. By default the windows lie side by side. */
export const maxPool = (x: TensorLike, ...rest: Settings<Extent, PoolOptions>): Tensor =>
  pool(ops.MaxPool, x, rest);

/** The mean of each window of `size`, not counting padding, which is "valid" or "same". */
export const avgPool = (x: TensorLike, ...rest: Settings<Extent, PoolOptions>): Tensor =>
  pool(ops.AvgPool, x, rest);

interface ResizeOptions {
  /** Bilinear by default. */
  method?: "bilinear" | "nearest";
}

/** Scales images, or one image, to [height, width], with half-pixel centres. Gives float32. */
export function resize(x: TensorLike, size: Indices, ...rest: [options?: ResizeOptions]): Tensor {
  const given = settings<ResizeOptions>("resize", rest, ["method"]);
  const method = choice("resize", "method", given.method, ["bilinear", "nearest"]);
  const images = toTensor(x, "resize");
  if (images.rank === 3) return squeeze(resize(expandDims(images), size, given), 0);
  const op = method === "nearest" ? ops.ResizeNearestNeighbor : ops.ResizeBilinear;
  const resized = apply(op, [images, toInt32(toVector(size, "resize"))], {
    half_pixel_centers: true,
  });
  return cast(resized, "float32");
}
