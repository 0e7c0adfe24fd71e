// Convolutions of sequences, images and volumes. Their first axis is the batch and their last the
// channels: an image's are [batch, height, width, channels].
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import {
  applyAs,
  type Indices,
  type Settings,
  settings,
  sizeAlong,
  toInt32,
  toVector,
} from "./arguments.js";
import { add, maximum, mul, sub } from "./arithmetic.js";
import { concat } from "./joining.js";
import { expandDims, pad, squeeze } from "./layout.js";
import { slice } from "./slicing.js";
import {
  type Extent,
  paddingAttrs,
  readExtent,
  readPadding,
  type WindowOptions,
  withAxes,
  withHeight,
  withoutHeight,
} from "./windows.js";

interface ConvOptions extends WindowOptions {
  /** The distance between the pixels under the filter, 1 by default. */
  dilations?: Extent;
}

const CONV_OPTIONS = ["strides", "padding", "dilations"] as const;

const readWindow = (label: string, given: ConvOptions, axes: number) => ({
  strides: readExtent(label, "strides", given.strides ?? 1, axes),
  dilations: readExtent(label, "dilations", given.dilations ?? 1, axes),
  padding: readPadding(label, given.padding, axes),
});

type Window = ReturnType<typeof readWindow>;

const windowOf = (label: string, rest: readonly unknown[], axes: number) =>
  readWindow(label, settings<ConvOptions>(label, rest, CONV_OPTIONS), axes);

const attrsOf = (window: Window) => ({ ...window, ...paddingAttrs(window.padding) });

/** A sequence is convolved as an image whose height is 1. */
const sequenceAttrs = ({ strides, dilations, padding }: Window) =>
  attrsOf({
    strides: withHeight(strides, 1),
    dilations: withHeight(dilations, 1),
    padding: Array.isArray(padding) ? withHeight(padding, [0, 0]) : padding,
  });

const operandsOf = (label: string, x: TensorLike, filter: TensorLike, axes: number) =>
  alike([x, filter], label).map((operand, i) =>
    withAxes(label, i === 0 ? "the input" : "the filter", operand, axes),
  );

/** Slides a filter of [width, in, out] over sequences of [batch, width, channels], as `conv2d` does. */
export function conv1d(
  x: TensorLike,
  filter: TensorLike,
  ...rest: [options?: ConvOptions]
): Tensor {
  const attrs = sequenceAttrs(windowOf("conv1d", rest, 1));
  const [input, weights] = operandsOf("conv1d", x, filter, 1);
  return squeeze(
    applyAs(
      "conv1d",
      withoutHeight,
      ops.Conv2D,
      [expandDims(input, 1), expandDims(weights)],
      attrs,
    ),
    1,
  );
}

const convolveImages = (op: Op, x: TensorLike, filter: TensorLike, rest: readonly unknown[]) =>
  apply(op, alike([x, filter], op.label), attrsOf(windowOf(op.label, rest, 2)));

/**
 * Slides a filter of [height, width, in, out] over images. Images with a multiple of `in` channels
 * are convolved in that many groups.
 */
export const conv2d = (
  x: TensorLike,
  filter: TensorLike,
  ...rest: [options?: ConvOptions]
): Tensor => convolveImages(ops.Conv2D, x, filter, rest);

/** Convolves each channel on its own, with a filter of [height, width, channels, multiplier]. */
export const depthwiseConv2d = (
  x: TensorLike,
  filter: TensorLike,
  ...rest: [options?: ConvOptions]
): Tensor => convolveImages(ops.DepthwiseConv2dNative, x, filter, rest);

/**
 * Slides a filter of [depth, height, width, in, out] over volumes of
 * [batch, depth, height, width, channels], as `conv2d` does.
 */
export function conv3d(
  x: TensorLike,
  filter: TensorLike,
  ...rest: [options?: ConvOptions]
): Tensor {
  const window = windowOf("conv3d", rest, 3);
  const [input, weights] = operandsOf("conv3d", x, filter, 3);
  // The ops for volumes take no explicit padding.
  return Array.isArray(window.padding)
    ? apply(ops.Conv3D, [pad(input, window.padding), weights], { ...window, padding: "VALID" })
    : apply(ops.Conv3D, [input, weights], attrsOf(window));
}

interface TransposeOptions extends ConvOptions {
  /**
   * The result's shape, with or without the batch and the channels: a strided convolution maps
   * several to one.
   */
  outputShape?: Indices;
}

type TransposeSettings = Settings<Indices, TransposeOptions>;

/** The size that Keras gives a transposed convolution along an axis. */
function enlarged(x: Tensor, filter: Tensor, window: Window, axis: number): Tensor {
  const { strides, dilations, padding } = window;
  const spread = mul(x.dim(axis), strides[axis]);
  if (padding === "SAME") return spread;
  const overhang = add(mul(sub(filter.dim(axis - 1), 1), dilations[axis]), 1 - strides[axis]);
  return add(
    spread,
    padding === "VALID" ? maximum(overhang, 0) : sub(overhang, padding[axis][0] + padding[axis][1]),
  );
}

function readTranspose(
  label: string,
  x: TensorLike,
  filter: TensorLike,
  rest: TransposeSettings,
  axes: number,
) {
  const given = settings<TransposeOptions>(label, rest, ["outputShape", ...CONV_OPTIONS]);
  const window = readWindow(label, given, axes);
  const [input, weights] = operandsOf(label, x, filter, axes);
  const sizes = toInt32(
    toVector(
      given.outputShape ??
        Array.from({ length: axes }, (_, i) => enlarged(input, weights, window, i + 1)),
      label,
    ),
  );
  const sizeOf = (operand: Tensor, axis: number) => toVector(sizeAlong(operand, axis), label);
  const shape =
    sizes.dims?.[0] === axes ? concat([sizeOf(input, 0), sizes, sizeOf(weights, axes)]) : sizes;
  return { input, weights, window, shape };
}

/** The transpose of `conv1d`. The filter is [width, out, in]. */
export function conv1dTranspose(
  x: TensorLike,
  filter: TensorLike,
  ...rest: TransposeSettings
): Tensor {
  const label = "conv1dTranspose";
  const { input, weights, window, shape } = readTranspose(label, x, filter, rest, 1);
  const sizes = concat([slice(shape, [0], [1]), [1], slice(shape, [1])]);
  const inputs = [sizes, expandDims(weights), expandDims(input, 1)];
  return squeeze(
    applyAs(label, withoutHeight, ops.Conv2DBackpropInput, inputs, sequenceAttrs(window)),
    1,
  );
}

/**
 * The transpose of `conv2d`, which enlarges images by its strides. The filter is
 * [height, width, out, in].
 */
export function conv2dTranspose(
  x: TensorLike,
  filter: TensorLike,
  ...rest: TransposeSettings
): Tensor {
  const { input, weights, window, shape } = readTranspose("conv2dTranspose", x, filter, rest, 2);
  return apply(ops.Conv2DBackpropInput, [shape, weights, input], attrsOf(window));
}

/** The transpose of `conv3d`. The filter is [depth, height, width, out, in]. */
export function conv3dTranspose(
  x: TensorLike,
  filter: TensorLike,
  ...rest: TransposeSettings
): Tensor {
  const { input, weights, window, shape } = readTranspose("conv3dTranspose", x, filter, rest, 3);
  const [op, { padding }] = [ops.Conv3DBackpropInputV2, window];
  if (!Array.isArray(padding)) return apply(op, [shape, weights, input], attrsOf(window));
  const margins = padding.map(([before, after]) => before + after);
  const padded = apply(op, [add(shape, margins), weights, input], { ...window, padding: "VALID" });
  const starts = padding.map(([before]) => before);
  return slice(padded, starts, shape);
}
