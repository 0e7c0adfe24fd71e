// What the ops on sparse and ragged tensors are made of: rows of uneven lengths, and the order and
// groups of coordinates. None of it costs more than a sort of the entries. Integers are int64.
import { argWhere, concat, range, type Tensor, topK, unique } from "../../../index.js";
import { apply, ops } from "../../../internal.js";
import { addAssert } from "./indexed.js";

export const long = (x: Tensor): Tensor => x.cast("int64");
/** The size of the first axis. */
export const lengthOf = (x: Tensor): Tensor => long(x.dim(0));
/** 0, 1, ... for each item along the first axis. */
export const positionsOf = (x: Tensor): Tensor => range(lengthOf(x));
/** The positions at which a vector is true. */
export const truePositions = (marks: Tensor): Tensor => argWhere(marks).reshape([-1]);
export const columnOf = (matrix: Tensor, column: number): Tensor =>
  matrix.gather(column, { axis: 1 });
/** Of a vector that may be empty, and has nothing below 0. */
export const largest = (x: Tensor): Tensor => x.max().maximum(0);

/** How often each number below `count` occurs. */
export const countsOf = (ids: Tensor, count: Tensor): Tensor =>
  ids.onesLike().segmentSum(ids, count);

/** Row splits: where each row starts, and then where the last ends. */
export const splitsOf = (lengths: Tensor): Tensor => lengths.cumsum(0).pad([[1, 0]]);

/** The length of each row. */
export function lengthsOf(splits: Tensor): Tensor {
  const all = long(splits);
  const lengths = all.slice([1]).sub(all.stridedSlice([0], [-1]));
  addAssert(
    lengths.greaterEqual(0).all().logicalAnd(all.gather(0).equal(0)),
    "row splits must rise from 0",
  );
  return lengths;
}

/** The row of each value of a ragged tensor, and its position in that row. */
export interface Cells {
  rows: Tensor;
  columns: Tensor;
}

/** `rows` is sorted, and `lengths` counts it. */
export const cellsOfRows = (rows: Tensor, lengths: Tensor): Cells => ({
  rows,
  columns: positionsOf(rows).sub(splitsOf(lengths).gather(rows)),
});

export function cellsOf(lengths: Tensor): Cells {
  const count = lengths.sum();
  const rowsEnded = countsOf(lengths.cumsum(0), count.add(1)).cumsum(0);
  return cellsOfRows(rowsEnded.stridedSlice([0], [-1]), lengths);
}

/** The positions that sort a vector of integers, in int32. Equal ones keep their order. */
export const orderOf = (keys: Tensor): Tensor => topK(keys.neg(), keys.dim(0)).indices;
export const inverseOf = (order: Tensor): Tensor => apply(ops.InvertPermutation, [order]);

/** The distinct keys in order, and which of them each key is. */
export function groupsOf(keys: Tensor): { distinct: Tensor; ids: Tensor } {
  const { values, indices } = unique(keys);
  const order = orderOf(values);
  return { distinct: values.gather(order), ids: long(inverseOf(order)).gather(indices) };
}

const stridesOf = (sizes: Tensor) =>
  sizes.maximum(1).cumprod(0, { exclusive: true, reverse: true });

/** The row-major position of each row of coordinates. */
export const offsetsOf = (indices: Tensor, sizes: Tensor): Tensor =>
  indices.mul(stridesOf(sizes)).sum(1);

export const coordinatesOf = (offsets: Tensor, sizes: Tensor): Tensor =>
  offsets.expandDims(1).floorDiv(stridesOf(sizes)).mod(sizes.maximum(1));

/** A matrix with a further column at its end. */
export const withColumn = (matrix: Tensor, column: Tensor): Tensor =>
  concat([matrix, column.expandDims(1)], 1);
