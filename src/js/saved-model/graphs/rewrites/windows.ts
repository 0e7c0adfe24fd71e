// Patches of images.
import { range, type Tensor } from "../../../index.js";
import { invalid, sizeAlong, toIndices } from "../../../internal.js";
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

const extractPatches: Rewrite = (node, images) => {
  const [sizes, strides, rates] = ["ksizes", "strides", "rates"].map((name) =>
    perAxis(node, name, 4),
  );
  const cut = (x: Tensor, axis: number) =>
    windowsAlong(node, x, axis, toIndices(sizes[axis], "window"), strides[axis], rates[axis]);
  return merged([2, 1].reduce(cut, withRank(images, 4)).transpose([0, 1, 3, 2, 4, 5]), 3, 5);
};

export const windows: Rewrites = {
  ExtractImagePatches: extractPatches,
};
