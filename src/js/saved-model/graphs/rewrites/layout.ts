// Rearrangements that are reshapes and transposes.
import { concat, type Index, scatterAdd, type Tensor, unstack } from "../../../index.js";
import { invalid, ops, sizeAlong, toIndices, toInt32 } from "../../../internal.js";
import type { ImportedNode, Rewrites } from "../imported-node.js";

const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);

/** The size along each axis, as a number where it is known. */
function sizesOf(x: Tensor): Index[] {
  if (!x.dims) throw invalid("the rank of its input must be known");
  return x.dims.map((_, axis) => sizeAlong(x, axis));
}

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

export const layout: Rewrites = {
  Concat: (_, axis, ...parts) => concat(parts, axis),
  Gather: (_, x, indices) => x.gather(indices),
  TopK: (node, x) => {
    const [values, indices] = node.lowerTo(ops.TopKV2, [x, scalar(node.int("k", 1))]);
    return { values, indices };
  },
  TensorScatterSub: (_, x, indices, updates) => scatterAdd(x, indices, updates.neg()),
  SpaceToBatchND: (_, x, blocks, paddings) => spaceToBatch(x, blocks, paddings),
  BatchToSpaceND: (_, x, blocks, crops) => batchToSpace(x, blocks, crops),
  SpaceToDepth: (node, images) =>
    channelsLast(node, images, (x) => spaceToDepth(x, node.int("block_size", 0))),
  DepthToSpace: (node, images) =>
    channelsLast(node, images, (x) => depthToSpace(x, node.int("block_size", 0))),
};
