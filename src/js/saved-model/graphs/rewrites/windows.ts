// Patches of images, and convolution and pooling of volumes by the ops for images.
import { concat, range, shape, type Tensor } from "../../../index.js";
import { invalid, type Op, ops, sizeAlong, toIndices } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

/** An attribute that has a number for each axis. */
function perAxis(node: ImportedNode, name: string, count: number): number[] {
  if (node.channelsFirst) throw invalid("the channels must be last");
  return node.attr(name).list?.i.map(Number) ?? Array(count).fill(1);
}

const sizeOf = (x: Tensor, axis: number) => toIndices(sizeAlong(x, axis), "window");

/** Puts two axes in the place of one: the position of a window, and the position within it. */
function windowsAlong(
  node: ImportedNode,
  x: Tensor,
  axis: number,
  size: Tensor,
  stride: number,
  rate: number,
): Tensor {
  const length = sizeOf(x, axis);
  const span = size.sub(1).mul(rate).add(1);
  const last = node.text("padding") === "SAME" ? length.sub(1) : length.sub(span);
  const count = last.floorDiv(stride).add(1);
  const extra = count.sub(1).mul(stride).add(span).sub(length).maximum(0);
  const margins = [extra.floorDiv(2), extra.sub(extra.floorDiv(2))];
  const positions = range(count).mul(stride).expandDims(1).add(range(size).mul(rate));
  return x.pad(x.shape.map((_, i) => (i === axis ? margins : [0, 0]))).gather(positions, { axis });
}

const withRank = (x: Tensor, rank: number) => x.ensureShape(Array(rank).fill(null));

/** Joins the axes from `first` to `last` into one. */
function merged(x: Tensor, first: number, last: number): Tensor {
  const sizes = x.shape.map((_, axis) => sizeOf(x, axis));
  const joined = sizes.slice(first, last + 1).reduce((a, b) => a.mul(b));
  return x.reshape([...sizes.slice(0, first), joined, ...sizes.slice(last + 1)]);
}

/** Applies `f`, which takes images, to each layer of volumes. */
function byLayer(volumes: Tensor, f: (images: Tensor) => Tensor): Tensor {
  const images = f(merged(volumes, 0, 1));
  return images.reshape(concat([shape(volumes).slice([0], [2]), shape(images).slice([1])], 0));
}

const withoutDepth = ([batch, , ...rest]: number[]) => [batch, ...rest];

const extractPatches: Rewrite = (node, images) => {
  const [sizes, strides, rates] = ["ksizes", "strides", "rates"].map((name) =>
    perAxis(node, name, 4),
  );
  const cut = (x: Tensor, axis: number) =>
    windowsAlong(node, x, axis, toIndices(sizes[axis], "window"), strides[axis], rates[axis]);
  return merged([2, 1].reduce(cut, withRank(images, 4)).transpose([0, 1, 3, 2, 4, 5]), 3, 5);
};

/** The layers that a window covers become more channels. */
const conv3d: Rewrite = (node, volumes, filter) => {
  const [strides, dilations] = ["strides", "dilations"].map((name) => perAxis(node, name, 5));
  const windows = windowsAlong(
    node,
    withRank(volumes, 5),
    1,
    sizeOf(filter, 0),
    strides[1],
    dilations[1],
  );
  const flatFilter = merged(filter.transpose([1, 2, 3, 0, 4]), 2, 3);
  const attrs = {
    data_format: "NHWC",
    strides: withoutDepth(strides),
    dilations: withoutDepth(dilations),
  };
  return byLayer(
    merged(windows.transpose([0, 1, 3, 4, 5, 2]), 4, 5),
    (images) => node.lowerTo(ops.Conv2D, [images, flatFilter], attrs)[0],
  );
};

/** Pools each layer, and then across the layers. */
const pool3d =
  (op: Op): Rewrite =>
  (node, volumes) => {
    const [sizes, strides] = ["ksize", "strides"].map((name) => perAxis(node, name, 5));
    const pool = (x: Tensor, pick: (numbers: number[]) => number[]) =>
      node.lowerTo(op, [x], { data_format: "NHWC", ksize: pick(sizes), strides: pick(strides) })[0];
    const layers = byLayer(withRank(volumes, 5), (images) => pool(images, withoutDepth));
    const across = pool(merged(layers, 2, 3), ([, depth]) => [1, depth, 1, 1]);
    return across.reshape(concat([shape(across).slice([0], [2]), shape(layers).slice([2])], 0));
  };

export const windows: Rewrites = {
  AvgPool3D: pool3d(ops.AvgPool),
  Conv3D: conv3d,
  ExtractImagePatches: extractPatches,
  MaxPool3D: pool3d(ops.MaxPool),
};
