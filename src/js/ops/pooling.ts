// Pooling of sequences, images and volumes, whose axes are those of the convolutions.
import { describe } from "../base/errors.js";
import { type TensorLike, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import { applyAs, choice, type Index, type Settings, settings, sizeAlong } from "./arguments.js";
import { mul } from "./arithmetic.js";
import { expandDims, reshape, squeeze } from "./layout.js";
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

interface PoolOptions extends WindowOptions {
  /** The size of the window. */
  size?: Extent;
}

type PoolSettings = Settings<Extent, PoolOptions>;

/** Picks the items for the four axes of images from a list, and `none` for an axis left alone. */
type AxisPicker = <T>(list: readonly T[], none: T) => T[];

/** Reads the settings, and gives the function that pools images by some of them. */
function pooler(op: Op, label: string, rest: PoolSettings, axes: number) {
  const given = settings<PoolOptions>(label, rest, ["size", "strides", "padding"]);
  if (op === ops.AvgPool) choice(label, "padding", given.padding, ["valid", "same"]);
  const size = readExtent(label, "size", given.size, axes);
  const strides = readExtent(label, "strides", given.strides ?? size, axes);
  const padding = readPadding(label, given.padding, axes);
  return (
    images: Tensor,
    pick: AxisPicker = (list) => [...list],
    reword = (message: string) => message,
  ) =>
    applyAs(label, reword, op, [images], {
      ksize: pick(size, 1),
      strides: pick(strides, 1),
      ...paddingAttrs(Array.isArray(padding) ? pick(padding, [0, 0]) : padding),
    });
}

/** The largest pixel in each window of `size`. By default the windows lie side by side. */
export const maxPool = (x: TensorLike, ...rest: PoolSettings): Tensor =>
  pooler(ops.MaxPool, "maxPool", rest, 2)(toTensor(x, "maxPool"));

/** The mean of each window of `size`, not counting padding, which is "valid" or "same". */
export const avgPool = (x: TensorLike, ...rest: PoolSettings): Tensor =>
  pooler(ops.AvgPool, "avgPool", rest, 2)(toTensor(x, "avgPool"));

function poolSequences(op: Op, label: string, x: TensorLike, rest: PoolSettings): Tensor {
  const pool = pooler(op, label, rest, 1);
  const images = expandDims(withAxes(label, "the input", toTensor(x, label), 1), 1);
  return squeeze(pool(images, withHeight, withoutHeight), 1);
}

/** `maxPool` of sequences of [batch, width, channels]. */
export const maxPool1d = (x: TensorLike, ...rest: PoolSettings): Tensor =>
  poolSequences(ops.MaxPool, "maxPool1d", x, rest);

/** `avgPool` of sequences of [batch, width, channels]. */
export const avgPool1d = (x: TensorLike, ...rest: PoolSettings): Tensor =>
  poolSequences(ops.AvgPool, "avgPool1d", x, rest);

const sizesOf = (x: Tensor) => x.shape.map((_, axis) => sizeAlong(x, axis));

const times = (a: Index, b: Index) =>
  typeof a === "number" && typeof b === "number" ? a * b : mul(a, b);

/** Pools each layer and then across the layers, which takes fewer steps than each box would. */
function poolVolumes(op: Op, label: string, x: TensorLike, rest: PoolSettings): Tensor {
  const pool = pooler(op, label, rest, 3);
  const volumes = withAxes(label, "the input", toTensor(x, label), 3);
  const [batch, depth, ...layer] = sizesOf(volumes);
  const ofVolumes = (message: string) => message.replace(/\w+\[.*?\]/, describe(volumes));
  const layers = pool(
    reshape(volumes, [times(batch, depth), ...layer]),
    (list) => list.filter((_, axis) => axis !== 1),
    ofVolumes,
  );
  const [, height, width, channels] = sizesOf(layers);
  const across = pool(
    reshape(layers, [batch, depth, times(height, width), channels]),
    (list, none) => [none, list[1], none, none],
    (message) => ofVolumes(message).replace("height", "depth"),
  );
  return reshape(across, [batch, sizeAlong(across, 1), height, width, channels]);
}

/** `maxPool` of volumes of [batch, depth, height, width, channels]. */
export const maxPool3d = (x: TensorLike, ...rest: PoolSettings): Tensor =>
  poolVolumes(ops.MaxPool, "maxPool3d", x, rest);

/** `avgPool` of volumes of [batch, depth, height, width, channels]. */
export const avgPool3d = (x: TensorLike, ...rest: PoolSettings): Tensor =>
  poolVolumes(ops.AvgPool, "avgPool3d", x, rest);
