// Sparse tensors, as the dense tensors that they are made of. An op costs what its entries and its
// result do, whatever the dense shape.
import {
  concat,
  matmul,
  range,
  rank,
  scatterAdd,
  scatterUpdate,
  shape,
  size,
  stack,
  type Tensor,
  tensor,
  where,
  zeros,
} from "../../../index.js";
import { Malformed } from "../../format/limits.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";
import { truncatedQuotient } from "./math.js";
import {
  columnOf,
  coordinatesOf,
  countsOf,
  groupsOf,
  inverseOf,
  lengthOf,
  long,
  offsetsOf,
  orderOf,
  truePositions,
} from "./rows.js";

interface Sparse {
  indices: Tensor;
  values: Tensor;
  sizes: Tensor;
}

const outputsOf = ({ indices, values, sizes }: Sparse) => ({
  output_indices: indices,
  output_values: values,
  output_shape: sizes,
});

/** Makes sure that `offsetsOf` tells the entries apart. */
function checkIndices(indices: Tensor, sizes: Tensor): void {
  addAssert(
    indices.greaterEqual(0).logicalAnd(indices.less(sizes)),
    "an index of a sparse tensor is out of range",
  );
  addAssert(
    sizes
      .cast("float64")
      .prod()
      .lessEqual(2 ** 63),
    "the shape of a sparse tensor has more than 2^63 elements",
  );
}

function checkedOffsets(indices: Tensor, sizes: Tensor): Tensor {
  checkIndices(indices, sizes);
  return offsetsOf(indices, sizes);
}

const entriesAt = ({ indices, values, sizes }: Sparse, positions: Tensor): Sparse => ({
  indices: indices.gather(positions),
  values: values.gather(positions),
  sizes,
});

const reordered = (x: Sparse) => entriesAt(x, orderOf(checkedOffsets(x.indices, x.sizes)));

/** For each axis, whether it is among `axes`, which may count from the end. */
function axisMask(axes: Tensor, sizes: Tensor): Tensor {
  const [given, count] = [long(axes).reshape([-1, 1]), lengthOf(sizes)];
  addAssert(
    given.less(count).logicalAnd(given.greaterEqual(count.neg())),
    "an axis of a sparse tensor is out of range",
  );
  return given.mod(count.maximum(1)).equal(range(count)).any(0);
}

const concatenate: Rewrite = (node, ...inputs) => {
  const count = inputs.length / 3;
  if (count === 0 || count % 1) throw new Malformed("its inputs are not in threes");
  const [indices, values, shapes] = [0, 1, 2].map((i) => inputs.slice(i * count, (i + 1) * count));
  const isAxis = axisMask(tensor(node.int("concat_dim", 0), { dtype: "int64" }), shapes[0]);
  const all = stack(shapes);
  addAssert(
    isAxis.logicalOr(all.equal(shapes[0])),
    "sparse concat: the shapes differ on another axis",
  );
  const starts = where(isAxis, all.cumsum(0, { exclusive: true }), 0).unstack();
  return outputsOf(
    reordered({
      indices: concat(
        indices.map((part, i) => part.add(starts[i])),
        0,
      ),
      values: concat(values, 0),
      sizes: where(isAxis, all.sum(0), shapes[0]),
    }),
  );
};

const positionsInBox = (indices: Tensor, sizes: Tensor) =>
  truePositions(indices.greaterEqual(0).logicalAnd(indices.less(sizes)).all(1));

const slice: Rewrite = (_, indices, values, whole, start, wanted) => {
  const box = {
    indices: indices.sub(start),
    values,
    sizes: wanted.minimum(whole.sub(start)).maximum(0),
  };
  return outputsOf(entriesAt(box, positionsInBox(box.indices, wanted)));
};

/** The least box that holds the entries of the slice holds no others. */
const sliceGrad: Rewrite = (_, upstream, indices, start, sliced) => {
  const kept = positionsInBox(indices.sub(start), sliced.max(0).maximum(-1).add(1));
  return upstream.segmentSum(kept, indices.dim(0));
};

/** The first parts are longer by one, if the axis does not divide evenly. */
const split: Rewrite = (node, axis, indices, values, sizes) => {
  const count = node.count("num_split", 1);
  checkIndices(indices, sizes);
  const isAxis = axisMask(axis, sizes);
  const along = (x: Tensor) => where(isAxis, x, 0).sum(-1);
  addAssert(
    along(sizes).greaterEqual(count),
    "sparse split: there are more parts than the axis has positions",
  );
  const [short, extra] = [along(sizes).floorDiv(count), along(sizes).mod(count)];
  const startOf = (part: Tensor) => part.mul(short).add(part.minimum(extra));
  const position = along(indices);
  const parts = position
    .floorDiv(short.add(1))
    .maximum(position.sub(extra).floorDiv(short.maximum(1)));
  const moved = where(isAxis, position.sub(startOf(parts)).expandDims(1), indices);
  const sorted = entriesAt({ indices: moved, values, sizes }, orderOf(parts));
  const each = range(count, { dtype: "int64" });
  const lengths = countsOf(parts, lengthOf(each)).ensureShape([count]);
  const widths = startOf(each.add(1)).sub(startOf(each));
  return {
    output_indices: sorted.indices.split(lengths),
    output_values: sorted.values.split(lengths),
    output_shape: where(isAxis, widths.expandDims(1), sizes).unstack(0, { count }),
  };
};

const reshape: Rewrite = (_, indices, from, wanted) => {
  const rest = from.prod().floorDiv(wanted.prod().abs().maximum(1));
  const to = where(wanted.less(0), rest, wanted);
  const isClear = wanted.minimum(0).sum().greaterEqual(-1);
  addAssert(
    to.prod().equal(from.prod()).logicalAnd(isClear),
    "sparse reshape: the shapes differ in size",
  );
  return { output_indices: coordinatesOf(offsetsOf(indices, from), to), output_shape: to };
};

type GroupReduction = (values: Tensor, ids: Tensor, count: Tensor) => Tensor;

const groupSum: GroupReduction = (values, ids, count) => values.segmentSum(ids, count);

/** `segmentMax` starts from the lowest finite number. */
const groupMax: GroupReduction = (values, ids, count) => {
  const most = values.segmentMax(ids, count);
  if (!values.dtype.startsWith("float")) return most;
  const others = groupSum(long(values.notEqual(-Infinity)), ids, count);
  return where(others.greater(0), most, -Infinity);
};

/** The shape of a reduction, and the value at each offset in it that has entries. */
function reduced(node: ImportedNode, reduce: GroupReduction, x: Sparse, axes: Tensor) {
  checkIndices(x.indices, x.sizes);
  const isReduced = axisMask(axes, x.sizes);
  const kept = where(isReduced, 1, x.sizes);
  const { distinct, ids } = groupsOf(offsetsOf(where(isReduced, 0, x.indices), kept));
  return {
    offsets: distinct,
    values: reduce(x.values, ids, lengthOf(distinct)),
    sizes: node.attr("keep_dims").b ? kept : kept.gather(truePositions(isReduced.logicalNot())),
  };
}

const reduceToDense =
  (reduce: GroupReduction): Rewrite =>
  (node, indices, given, whole, axes) => {
    const { offsets, values, sizes } = reduced(
      node,
      reduce,
      { indices, values: given, sizes: whole },
      axes,
    );
    return node.asDeclared(values.segmentSum(offsets, sizes.prod()).reshape(sizes));
  };

const reduceToSparse =
  (reduce: GroupReduction): Rewrite =>
  (node, indices, given, whole, axes) => {
    const { offsets, values, sizes } = reduced(
      node,
      reduce,
      { indices, values: given, sizes: whole },
      axes,
    );
    return outputsOf({ indices: coordinatesOf(offsets, sizes), values, sizes });
  };

const softmax: Rewrite = (_, given, logits, sizes) => {
  const { indices, values } = reordered({ indices: given, values: logits, sizes });
  const rows = offsetsOf(indices, sizes).floorDiv(sizes.gather(size(sizes).sub(1)).maximum(1));
  const { distinct, ids } = groupsOf(rows);
  const overRow = (reduce: GroupReduction, x: Tensor) =>
    reduce(x, ids, lengthOf(distinct)).gather(ids);
  const powers = values.sub(overRow(groupMax, values.stopGradient())).exp();
  return powers.div(overRow(groupSum, powers));
};

/** `f` of two sparse tensors wherever either has an entry. */
const overUnion =
  (f: (a: Tensor, b: Tensor) => Tensor): Rewrite =>
  (_, aIndices, a, sizes, bIndices, b, bSizes) => {
    addAssert(sizes.equal(bSizes), "the shapes of two sparse tensors differ");
    const { distinct, ids } = groupsOf(checkedOffsets(concat([aIndices, bIndices], 0), sizes));
    const [aIds, bIds] = ids.expandDims(1).split(stack([a.dim(0), b.dim(0)]));
    const blank = zeros(shape(distinct), a.dtype);
    return {
      output_indices: coordinatesOf(distinct, sizes),
      output_values: f(scatterUpdate(blank, aIds, a), scatterUpdate(blank, bIds, b)),
    };
  };

/** `f` of each value and the element of a dense tensor that broadcasts to its place. */
const withDense =
  (f: (values: Tensor, others: Tensor) => Tensor): Rewrite =>
  (_, indices, values, sizes, dense) => {
    const own = long(shape(dense).pad([[size(sizes).sub(rank(dense)), 0]], 1));
    addAssert(own.equal(1).logicalOr(own.equal(sizes)), "a dense tensor does not fit a sparse one");
    const places = where(own.equal(1), 0, indices);
    return f(values, dense.reshape([-1]).gather(checkedOffsets(places, own)));
  };

/** Gives each empty row one entry. `indexOf` makes the indices of those, from their rows. */
function fillEmptyRows(
  x: Omit<Sparse, "sizes">,
  rows: Tensor,
  count: Tensor,
  fallback: Tensor,
  indexOf: (rows: Tensor) => Tensor,
) {
  addAssert(rows.greaterEqual(0), "a row of a sparse tensor is negative");
  const isEmpty = countsOf(rows, count).equal(0);
  const added = long(truePositions(isEmpty));
  const order = orderOf(concat([rows, added], 0));
  return {
    output_values: concat([x.values, fallback.broadcastTo(shape(added))], 0).gather(order),
    empty_row_indicator: isEmpty,
    reverse_index_map: long(inverseOf(order).slice([0], shape(rows))),
    indices: concat([x.indices, indexOf(added)], 0).gather(order),
  };
}

const fillEmptyRowsGrad: Rewrite = (_, positions, upstream) => ({
  d_values: upstream.gather(positions),
  d_default_value: where(countsOf(positions, lengthOf(upstream)).equal(0), upstream, 0).sum(),
});

export const sparse: Rewrites = {
  RaggedFillEmptyRows(_, rows, values, count, fallback) {
    const { indices, ...rest } = fillEmptyRows(
      { indices: rows, values },
      rows,
      count,
      fallback,
      (added) => added,
    );
    return { output_value_rowids: indices, ...rest };
  },
  RaggedFillEmptyRowsGrad: fillEmptyRowsGrad,
  SparseConcat: concatenate,
  SparseDenseCwiseAdd: withDense((x, y) => x.add(y)),
  SparseDenseCwiseDiv: withDense((x, y) =>
    x.dtype.startsWith("int") ? truncatedQuotient(x, y) : x.div(y),
  ),
  SparseDenseCwiseMul: withDense((x, y) => x.mul(y)),
  SparseFillEmptyRows(_, given, values, sizes, fallback) {
    const firstCells = (added: Tensor) =>
      where(range(size(sizes)).equal(0), added.expandDims(1), 0);
    const x = { indices: given, values };
    const { indices, ...rest } = fillEmptyRows(
      x,
      columnOf(given, 0),
      sizes.gather(0),
      fallback,
      firstCells,
    );
    return { output_indices: indices, ...rest };
  },
  SparseFillEmptyRowsGrad: fillEmptyRowsGrad,
  SparseMatMul: (node, a, b) =>
    matmul(a, b, {
      transposeA: node.attr("transpose_a").b,
      transposeB: node.attr("transpose_b").b,
    }),
  SparseReduceMax: reduceToDense(groupMax),
  SparseReduceMaxSparse: reduceToSparse(groupMax),
  SparseReduceSum: reduceToDense(groupSum),
  SparseReduceSumSparse: reduceToSparse(groupSum),
  SparseReorder(_, given, values, sizes) {
    const { output_indices, output_values } = outputsOf(
      reordered({ indices: given, values, sizes }),
    );
    return { output_indices, output_values };
  },
  SparseReshape: reshape,
  SparseSlice: slice,
  SparseSliceGrad: sliceGrad,
  SparseSoftmax: softmax,
  SparseSparseMaximum: overUnion((a, b) => a.maximum(b)),
  SparseSparseMinimum: overUnion((a, b) => a.minimum(b)),
  SparseSplit: split,
  SparseTensorDenseAdd(_, indices, values, sizes, dense) {
    addAssert(long(sizes).equal(long(shape(dense))), "a dense tensor does not fit a sparse one");
    return scatterAdd(dense, indices, values);
  },
};
