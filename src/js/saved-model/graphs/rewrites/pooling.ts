// The pooling ops that the core lacks, and dilation, which is max pooling with an offset for each tap.
import { fill, range, size, type Tensor, tensor, where, whileLoop } from "../../../index.js";
import { ops, toInt32 } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { wrappingCast } from "../narrow/carriers.js";
import { backprop } from "./backprop.js";
import { spatial, windowPixels } from "./patches.js";

export const LOWEST_FLOAT32 = -3.4028234663852886e38;

/** What TensorFlow starts a maximum from. */
const LOWEST: Record<string, number | bigint> = {
  float32: LOWEST_FLOAT32,
  float64: -Number.MAX_VALUE,
  int32: -(2 ** 31),
  int64: -(2n ** 63n),
  uint8: 0,
};

/** The pixels of the windows down and across, as from `windowPixels`. */
type Windows = readonly Tensor[];

const flat = (x: Tensor) => x.reshape([-1]);
/** Bytes wrap, as in TensorFlow. */
const sum = (a: Tensor, b: Tensor) =>
  a.dtype === "uint8" ? wrappingCast(a.cast("int32").add(b.cast("int32")), "uint8") : a.add(b);
const elementsPerImage = (x: Tensor) => x.dim(1).mul(x.dim(2)).mul(x.dim(3));
const imageStarts = (x: Tensor) => range(x.dim(0)).mul(elementsPerImage(x)).reshape([-1, 1, 1, 1]);

/**
 * Finds the first largest element of each window, once `offsets` of [height, width, channels] are
 * added. Gives its position in all of `images` and in `offsets`. With `floor`, only what is above
 * that counts, and `found` tells where anything is. It takes one tap at a time, so it needs no more
 * memory than its result does.
 */
function findLargest(images: Tensor, windows: Windows, floor?: Tensor, offsets?: Tensor) {
  const x = images.stopGradient().ensureShape([null, null, null, null]);
  const [down, across] = windows;
  const result = [x.dim(0), down.dim(0), across.dim(0), x.dim(3)];
  const step = (tap: Tensor, best: Tensor, pixel: Tensor, winner: Tensor) => {
    const taps = [tap.floorDiv(across.dim(1)), tap.mod(across.dim(1))];
    const [rows, columns] = windows.map((pixels, i) => {
      const wanted = pixels.gather(taps[i], 1);
      const at = wanted.clip(0, x.dim(i + 1).sub(1));
      const spread = (y: Tensor) => y.reshape(i === 0 ? [-1, 1, 1] : [-1, 1]);
      return { at, spread: spread(at), inside: spread(at.equal(wanted)) };
    });
    let value = x.gather(rows.at, 1).gather(columns.at, 2);
    if (offsets) value = sum(value, offsets.stopGradient().gather(taps[0]).gather(taps[1]));
    const beats = floor ? value.greater(best) : value.greater(best).logicalOr(winner.less(0));
    const wins = beats.logicalAnd(rows.inside).logicalAnd(columns.inside);
    const here = rows.spread.mul(x.dim(2)).add(columns.spread);
    return [
      tap.add(1),
      where(wins, value, best),
      where(wins, here, pixel),
      where(wins, tap, winner),
    ];
  };
  const none = fill(result, -1, "int32");
  const [, , pixel, winner] = whileLoop(
    (tap: Tensor) => tap.less(down.dim(1).mul(across.dim(1))),
    step,
    [tensor(0, { dtype: "int32" }), fill(result, floor ?? 0, x.dtype), none.zerosLike(), none],
  ) as Tensor[];
  const inChannel = (position: Tensor) => position.mul(x.dim(3)).add(range(x.dim(3)));
  return {
    element: inChannel(pixel).add(imageStarts(x)),
    offset: inChannel(winner.maximum(0)),
    found: winner.greaterEqual(0),
  };
}

/** As in TensorFlow, NaN is passed over, and the result is never below the lowest finite number. */
export function largest(x: Tensor, windows: Windows, offsets?: Tensor): Tensor {
  const lowest = tensor(LOWEST[x.dtype], { dtype: x.dtype });
  const { element, offset, found } = findLargest(x, windows, lowest, offsets);
  const value = flat(x).gather(element);
  return where(found, offsets ? sum(value, flat(offsets).gather(offset)) : value, lowest);
}

function dilate(node: ImportedNode, x: Tensor, filter: Tensor): Tensor {
  const [strides, rates] = [spatial(node, "strides"), spatial(node, "rates")];
  const windows = [0, 1].map((i) =>
    windowPixels(node, x.dim(i + 1), filter.dim(i), strides[i], rates[i]),
  );
  return largest(x, windows, filter);
}

const maxPoolWithArgmax: Rewrite = (node, x) => {
  const [sizes, strides] = [spatial(node, "ksize"), spatial(node, "strides")];
  const windows = [0, 1].map((i) => windowPixels(node, x.dim(i + 1), sizes[i], strides[i]));
  const { element } = findLargest(x, windows);
  const argmax = node.attr("include_batch_in_index").b ? element : element.sub(imageStarts(x));
  return { output: flat(x).gather(element), argmax: argmax.cast(node.dtype("Targmax", "int64")) };
};

/** The positions in all of `x` that the `argmax` of such a node stands for. */
const elementsAt = (node: ImportedNode, x: Tensor, argmax: Tensor) =>
  toInt32(argmax).add(node.attr("include_batch_in_index").b ? 0 : imageStarts(x));

/** Zeros like `x`, with `values` added at positions in all of it. */
const sentTo = (x: Tensor, elements: Tensor, values: Tensor) =>
  flat(values)
    .segmentSum(flat(elements), size(x))
    .reshape([0, 1, 2, 3].map((axis) => x.dim(axis)));

/** The sizes and the strides are tensors. */
const windowsOf = (node: ImportedNode, x: Tensor, sizes: Tensor, strides: Tensor) =>
  [1, 2].map((axis) => windowPixels(node, x.dim(axis), sizes.gather(axis), strides.gather(axis)));

/** TensorFlow can also pool the channels, and then nothing else. */
const maxPool: Rewrite = (node, x) => {
  const [depth, stride] = ["ksize", "strides"].map((name) =>
    Number(node.attr(name).list?.i[3] ?? 1),
  );
  const _skips_nan = !node.isOfFormat1;
  if (depth === 1) return node.lowerTo(ops.MaxPool, [x], { _skips_nan });
  const [batch, height, width, channels] = [0, 1, 2, 3].map((axis) => x.dim(axis));
  const [pooled] = node.lowerTo(ops.MaxPool, [x.reshape([batch, height.mul(width), channels, 1])], {
    ksize: [1, 1, depth, 1],
    strides: [1, 1, stride, 1],
    _skips_nan,
  });
  return pooled.reshape([batch, height, width, pooled.dim(2)]);
};

export const pooling: Rewrites = {
  Dilation2D: dilate,
  Dilation2DBackpropFilter: (node, x, filter, dy) =>
    backprop((f) => dilate(node, x, f), filter, dy),
  Dilation2DBackpropInput: (node, x, filter, dy) => backprop((x) => dilate(node, x, filter), x, dy),
  MaxPool: maxPool,
  MaxPoolV2: (node, x, sizes, strides) => largest(x, windowsOf(node, x, sizes, strides)),
  MaxPoolGradV2: (node, x, _, dy, sizes, strides) =>
    sentTo(x, findLargest(x, windowsOf(node, x, sizes, strides)).element, dy),
  MaxPoolGradGradV2: (node, x, _, ddx, sizes, strides) =>
    flat(ddx).gather(findLargest(x, windowsOf(node, x, sizes, strides)).element),
  MaxPoolWithArgmax: maxPoolWithArgmax,
  MaxPoolGradWithArgmax: (node, x, dy, argmax) => sentTo(x, elementsAt(node, x, argmax), dy),
  MaxPoolGradGradWithArgmax: (node, x, ddx, argmax) =>
    flat(ddx).gather(elementsAt(node, x, argmax)),
};
