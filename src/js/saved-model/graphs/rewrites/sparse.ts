// Sparse and ragged tensors, as the dense tensors that they are made of.
import {
  argWhere,
  concat,
  range,
  rank,
  scatterNd,
  scatterUpdate,
  shape,
  size,
  stack,
  type Tensor,
  topK,
  where,
} from "../../../index.js";
import { ops, toInt32 } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import { text } from "../../format/protobuf.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { addAssert, binned } from "./indexed.js";

const stridesOf = (sizes: Tensor) => sizes.cumprod(0, { exclusive: true, reverse: true });
const offsetsOf = (indices: Tensor, sizes: Tensor) => indices.mul(stridesOf(sizes)).sum(1);
const countsOf = (ids: Tensor, count: Tensor) => ids.onesLike().segmentSum(ids, count);

/** The positions that sort a vector of integers. Equal ones keep their order. */
const orderOf = (keys: Tensor) => topK(keys.neg(), keys.dim(0)).indices;

/** The row of each value of a ragged tensor. */
function rowsOf(splits: Tensor): Tensor {
  const ends = toInt32(splits).slice([1]);
  const count = toInt32(splits.max());
  return countsOf(ends, count.add(1)).cumsum(0).slice([0], [count]);
}

const raggedToDense: Rewrite = (node, wanted, values, fallback, ...tensors) => {
  const kinds = node.attr("row_partition_types").list?.s.map((kind) => text(kind)) ?? [];
  if (kinds.length === 0 || kinds.length !== tensors.length) {
    throw new Malformed("its row partitions do not match their types");
  }
  const hasCount = kinds[0] === "FIRST_DIM_SIZE";
  const count = hasCount ? toInt32(tensors[0]) : tensors[0].dim(0).sub(1);
  const natural = [count];
  let positions = range(count).expandDims(1);
  for (let i = hasCount ? 1 : 0; i < kinds.length; i++) {
    const rows = kinds[i] === "ROW_SPLITS" ? rowsOf(tensors[i]) : toInt32(tensors[i]);
    const lengths = countsOf(rows, positions.dim(0));
    const columns = range(rows.dim(0)).sub(lengths.cumsum(0, { exclusive: true }).gather(rows));
    positions = concat([positions.gather(rows), columns.expandDims(1)], 1);
    natural.push(lengths.max().maximum(0));
  }
  const whole = concat([stack(natural), shape(values).slice([1])], 0);
  const sizes = where(wanted.less(0), whole, toInt32(wanted));
  const kept = argWhere(positions.less(sizes.slice([0], [natural.length])).all(1));
  return scatterUpdate(
    fallback.broadcastTo(sizes),
    positions.gatherNd(kept),
    values.gatherNd(kept),
  );
};

const fillEmptyRows: Rewrite = (_, indices, values, sizes, fallback) => {
  const rowOf = (entries: Tensor) => entries.gather(0, { axis: 1 });
  const isEmpty = countsOf(rowOf(indices), toInt32(sizes.gather(0))).equal(0);
  const added = argWhere(isEmpty)
    .cast("int64")
    .pad([
      [0, 0],
      [0, size(sizes).sub(1)],
    ]);
  const all = concat([indices, added], 0);
  const order = orderOf(rowOf(all));
  return {
    output_indices: all.gather(order),
    output_values: concat([values, fallback.broadcastTo([added.dim(0)])], 0).gather(order),
    empty_row_indicator: isEmpty,
    reverse_index_map: orderOf(order)
      .slice([0], [values.dim(0)])
      .cast("int64"),
  };
};

const reshape: Rewrite = (_, indices, from, wanted) => {
  const rest = from.prod().floorDiv(wanted.prod().abs().maximum(1));
  const to = where(wanted.less(0), rest, wanted);
  addAssert(to.prod().equal(from.prod()), "sparse reshape: the shapes differ in size");
  const offsets = offsetsOf(indices, from).expandDims(1);
  return { output_indices: offsets.floorDiv(stridesOf(to)).mod(to), output_shape: to };
};

/** `f` of each value and the element of a dense tensor that broadcasts to its place. */
const withDense =
  (f: (values: Tensor, others: Tensor) => Tensor): Rewrite =>
  (_, indices, values, sizes, dense) => {
    const own = shape(dense)
      .pad([[size(sizes).sub(rank(dense)), 0]], 1)
      .cast("int64");
    addAssert(own.equal(1).logicalOr(own.equal(sizes)), "a dense tensor does not fit a sparse one");
    return f(values, dense.reshape([-1]).gather(offsetsOf(indices.mod(own), own)));
  };

export const sparse: Rewrites = {
  RaggedTensorToTensor: raggedToDense,
  RaggedBincount: (node, splits, values, bins, weights) =>
    binned(node, rowsOf(splits), splits.dim(0).sub(1), values, bins, weights),
  SparseDenseCwiseAdd: withDense((x, y) => x.add(y)),
  SparseDenseCwiseDiv: withDense((x, y) => x.div(y)),
  SparseDenseCwiseMul: withDense((x, y) => x.mul(y)),
  SparseFillEmptyRows: fillEmptyRows,
  SparseReduceSum: (node, indices, values, sizes, axes) =>
    node.lowerTo(ops.Sum, [scatterNd(indices, values, sizes), axes]),
  SparseReorder(_, indices, values, sizes) {
    const order = orderOf(offsetsOf(indices, sizes));
    return { output_indices: indices.gather(order), output_values: values.gather(order) };
  },
  SparseReshape: reshape,
};
