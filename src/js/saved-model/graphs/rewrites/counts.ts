// Counting the integers in each row of a dense, sparse or ragged tensor, into a dense or a sparse one.
import { concat, range, shape, size, stack, type Tensor, tensor, where } from "../../../index.js";
import type { ImportedNode, Outputs, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";
import {
  cellsOf,
  columnOf,
  coordinatesOf,
  groupsOf,
  largest,
  lengthOf,
  lengthsOf,
  long,
  truePositions,
} from "./rows.js";

/** A vector of values with the row of each, and the shape that the rows lie in: [] or [count]. */
interface Rows {
  values: Tensor;
  rows: Tensor;
  leading: Tensor;
}

const withoutLast = (sizes: Tensor) => long(sizes).stridedSlice([0], [-1]);

function denseRows(x: Tensor): Rows {
  const leading = withoutLast(shape(x));
  const values = x.reshape([-1]);
  const width = lengthOf(values).floorDiv(leading.prod().maximum(1));
  return { values, rows: range(lengthOf(values)).floorDiv(width.maximum(1)), leading };
}

function sparseRows(indices: Tensor, values: Tensor, sizes: Tensor): Rows {
  addAssert(
    indices.greaterEqual(0).logicalAnd(indices.less(sizes)),
    "an index of a sparse tensor is out of range",
  );
  const rows = where(size(sizes).greater(1), columnOf(indices, 0), 0);
  return { values, rows, leading: withoutLast(sizes).stridedSlice([0], [1]) };
}

function raggedRows(splits: Tensor, values: Tensor): Rows {
  const lengths = lengthsOf(splits);
  return { values, rows: cellsOf(lengths).rows, leading: long(shape(lengths)) };
}

/** What `sum` makes of the weights. No weights means that each is 1. */
function totals(
  node: ImportedNode,
  values: Tensor,
  weights: Tensor,
  sum: (weights: Tensor) => Tensor,
): Tensor {
  addAssert(values.greaterEqual(0), "bincount: a value is negative");
  if (node.attr("binary_output").b) return sum(values.onesLike()).minimum(1).cast(weights.dtype);
  const missing = size(values).sub(size(weights));
  addAssert(
    missing.equal(0).logicalOr(size(weights).equal(0)),
    "bincount: each value needs one weight",
  );
  return sum(weights.reshape([-1]).pad([[0, missing.maximum(0)]], 1));
}

function toDense(
  node: ImportedNode,
  { values, rows, leading }: Rows,
  count: Tensor,
  weights: Tensor,
): Tensor {
  const [ids, bins] = [long(values), long(count)];
  const sizes = concat([leading, stack([bins])], 0);
  addAssert(
    sizes
      .cast("float64")
      .prod()
      .less(2 ** 31),
    "bincount: there are too many bins",
  );
  const positions = where(ids.less(bins), rows.mul(bins).add(ids), -1);
  return totals(node, values, weights, (each) => each.segmentSum(positions, sizes.prod())).reshape(
    sizes,
  );
}

function toSparse(node: ImportedNode, { values, rows, leading }: Rows, weights: Tensor): Outputs {
  const [least, most] = ["minlength", "maxlength"].map((name) => node.attr(name).i ?? -1n);
  const all = long(values);
  const kept = most < 0 ? range(all.dim(0)) : truePositions(all.less(most));
  // Numbering the distinct values keeps a row and a value together within an int64.
  const bins = groupsOf(all.gather(kept));
  const width = lengthOf(bins.distinct).maximum(1);
  const { distinct, ids } = groupsOf(rows.gather(kept).mul(width).add(bins.ids));
  const rowIndices = coordinatesOf(distinct.floorDiv(width), leading);
  const length = most < 0 ? largest(bins.distinct).add(1).maximum(least) : tensor(most);
  return {
    output_indices: concat(
      [rowIndices, bins.distinct.gather(distinct.mod(width)).expandDims(1)],
      1,
    ),
    output_values: totals(node, values, weights, (each) =>
      each.gather(kept).segmentSum(ids, lengthOf(distinct)),
    ),
    output_dense_shape: concat([leading, stack([length])], 0),
  };
}

export const counts: Rewrites = {
  Bincount: (node, x, count, weights) => toDense(node, denseRows(x.reshape([-1])), count, weights),
  DenseBincount: (node, x, count, weights) => toDense(node, denseRows(x), count, weights),
  RaggedBincount: (node, splits, values, count, weights) =>
    toDense(node, raggedRows(splits, values), count, weights),
  SparseBincount: (node, indices, values, sizes, count, weights) =>
    node.asDeclared(toDense(node, sparseRows(indices, values, sizes), count, weights)),
  DenseCountSparseOutput: (node, x, weights) => toSparse(node, denseRows(x), weights),
  RaggedCountSparseOutput: (node, splits, values, weights) =>
    toSparse(node, raggedRows(splits, values), weights),
  SparseCountSparseOutput: (node, indices, values, sizes, weights) =>
    toSparse(node, sparseRows(indices, values, sizes), weights),
};
