// Rearrangements: reshapes, transposes, and older names for the ops that move elements.
import {
  argWhere,
  concat,
  type Index,
  range,
  scatterAdd,
  scatterUpdate,
  shape,
  size,
  type Tensor,
  tensor,
  unstack,
  zeros,
} from "../../../index.js";
import { ops, sizeAlong, toIndices, toInt32 } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";

const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);

/** The size along each axis of a tensor of known rank, as a number where it is known. */
const sizesOf = (x: Tensor): Index[] => x.dims!.map((_, axis) => sizeAlong(x, axis));

const scalar = (size: Index) => toIndices(size, "reshape");
const times = (a: Index, b: Index) => scalar(a).mul(scalar(b));
const over = (a: Index, b: Index) => scalar(a).floorDiv(scalar(b));

const pairsIn = (table: Tensor) => unstack(toInt32(table)).map((pair) => unstack(pair));

function spaceToBatch(x: Tensor, blockShape: Tensor, paddings: Tensor): Tensor {
  const blocks = unstack(toInt32(blockShape));
  const m = blocks.length;
  const padded = x.pad([
    [0, 0],
    ...pairsIn(paddings),
    ...sizesOf(x)
      .slice(m + 1)
      .map(() => [0, 0]),
  ]);
  const [batch, ...sizes] = sizesOf(padded);
  const outer = blocks.map((block, i) => over(sizes[i], block));
  const rest = sizes.slice(m);
  const order = [...upTo(m).map((i) => 2 * i + 2), 0, ...upTo(m).map((i) => 2 * i + 1)];
  return padded
    .reshape([batch, ...blocks.flatMap((block, i) => [outer[i], block]), ...rest])
    .transpose([...order, ...rest.map((_, i) => 2 * m + 1 + i)])
    .reshape([blocks.reduce(times, batch), ...outer, ...rest]);
}

function batchToSpace(x: Tensor, blockShape: Tensor, crops: Tensor): Tensor {
  const blocks = unstack(toInt32(blockShape));
  const m = blocks.length;
  const [all, ...sizes] = sizesOf(x);
  const batch = blocks.reduce(over, all);
  const rest = sizes.slice(m);
  const whole = blocks.map((block, i) => times(sizes[i], block));
  const order = [m, ...upTo(m).flatMap((i) => [m + 1 + i, i])];
  const amounts = pairsIn(crops.ensureShape([m, 2]));
  return x
    .reshape([...blocks, batch, ...sizes])
    .transpose([...order, ...rest.map((_, i) => 2 * m + 1 + i)])
    .reshape([batch, ...whole, ...rest])
    .slice(
      [0, ...amounts.map(([before]) => before)],
      [-1, ...amounts.map(([before, after], i) => whole[i].sub(before).sub(after))],
    );
}

/** Applies `f`, which takes images with their channels last, whatever the node's format. */
function channelsLast(node: ImportedNode, images: Tensor, f: (images: Tensor) => Tensor): Tensor {
  if (!node.channelsFirst) return f(images);
  return f(images.transpose([0, 2, 3, 1])).transpose([0, 3, 1, 2]);
}

const imageSizes = (x: Tensor) => upTo(4).map((axis) => sizeAlong(x, axis));
const SWAP_MIDDLE = [0, 1, 3, 2, 4, 5];

function spaceToDepth(x: Tensor, block: number): Tensor {
  const [batch, height, width, depth] = imageSizes(x);
  const [rows, columns] = [over(height, block), over(width, block)];
  return x
    .reshape([batch, rows, block, columns, block, depth])
    .transpose(SWAP_MIDDLE)
    .reshape([batch, rows, columns, times(depth, block * block)]);
}

function depthToSpace(x: Tensor, block: number): Tensor {
  const [batch, rows, columns, all] = imageSizes(x);
  const depth = over(all, block * block);
  return x
    .reshape([batch, rows, columns, block, block, depth])
    .transpose(SWAP_MIDDLE)
    .reshape([batch, times(rows, block), times(columns, block), depth]);
}

const squareBlock = (node: ImportedNode) =>
  tensor([0, 0].fill(node.int("block_size", 0)), { dtype: "int32" });

/** `x` with `value` in the place of the node's strided slice of it. */
export function withSlice(
  node: ImportedNode,
  x: Tensor,
  begin: Tensor,
  end: Tensor,
  strides: Tensor,
  value: Tensor,
): Tensor {
  const offsets = range(size(x)).reshape(shape(x));
  const [positions] = node.lowerTo(ops.StridedSlice, [offsets, begin, end, strides]);
  const values = value.broadcastTo(shape(positions)).reshape([-1]);
  return scatterUpdate(x.reshape([-1]), positions.reshape([-1, 1]), values).reshape(shape(x));
}

/** Rows are numbered modulo their count. TensorFlow reuses the memory of `x`; this leaves it. */
const onRows =
  (scatter: typeof scatterAdd): Rewrite =>
  (_, x, rows, values) =>
    scatter(x, rows.mod(x.dim(0)).expandDims(1), values);

const scatterSub: typeof scatterAdd = (x, indices, updates) =>
  scatterAdd(x, indices, tensor(updates).neg());

const unravelIndex: Rewrite = (_, offsets, sizes) => {
  addAssert(offsets.less(sizes.prod()), "unravel_index: an index is out of range");
  const strides = sizes.cumprod(0, { exclusive: true, reverse: true });
  return offsets.expandDims(-1).floorDiv(strides).mod(sizes).transpose();
};

export const layout: Rewrites = {
  Concat: (_, axis, ...parts) => concat(parts, axis),
  Gather: (_, x, indices) => x.gather(indices),
  TopK: (node, x) => {
    const [values, indices] = node.lowerTo(ops.TopKV2, [x, scalar(node.int("k", 1))]);
    return { values, indices };
  },
  ParallelConcat: (_, ...parts) => concat(parts, 0),
  Reverse: (_, x, isReversed) => x.reverse(argWhere(isReversed).reshape([-1])),
  Empty: (node, sizes) => zeros(sizes, node.dtype("dtype")),
  UnravelIndex: unravelIndex,
  TensorScatterSub: (_, x, indices, updates) => scatterSub(x, indices, updates),
  ScatterNdNonAliasingAdd: (_, x, indices, updates) => scatterAdd(x, indices, updates),
  TensorStridedSliceUpdate: withSlice,
  InplaceUpdate: onRows(scatterUpdate),
  InplaceAdd: onRows(scatterAdd),
  InplaceSub: onRows(scatterSub),
  SpaceToBatch: (node, x, paddings) => spaceToBatch(node.ranked(x), squareBlock(node), paddings),
  BatchToSpace: (node, x, crops) => batchToSpace(node.ranked(x), squareBlock(node), crops),
  SpaceToBatchND: (node, x, blocks, paddings) => spaceToBatch(node.ranked(x), blocks, paddings),
  BatchToSpaceND: (node, x, blocks, crops) => batchToSpace(node.ranked(x), blocks, crops),
  SpaceToDepth: (node, images) =>
    channelsLast(node, images, (x) => spaceToDepth(x, node.int("block_size", 0))),
  DepthToSpace: (node, images) =>
    channelsLast(node, images, (x) => depthToSpace(x, node.int("block_size", 0))),
};
