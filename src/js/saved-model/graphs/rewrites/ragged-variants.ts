// Ragged tensors in variants, which is how `tf.map_fn` keeps them in its lists. Here an encoded ragged
// tensor is a list of its parts, each in a list of its own since their dtypes differ. A vector of
// encoded tensors is a list of those.
import { DefunError, type DType, stack, type Tensor, tensor, whileLoop } from "../../../index.js";
import { apply, applyAll, type Dims, ops, toIndices } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";
import { gatherRows, type Ragged, raggedIn, raggedOutputs } from "./ragged.js";
import { lengthOf, lengthsOf, long, splitsOf } from "./rows.js";

/** The lists that stand for vectors of variants. The core's variants are all scalars. */
const vectors = new WeakSet<Tensor>();

function asVector(list: Tensor): Tensor {
  vectors.add(list);
  return list;
}

const integers = (value: number | readonly number[]) => toIndices(value, "ragged");
const lengthOfList = (list: Tensor) => apply(ops.TensorListLength, [list]);
const emptyList = (dtype: string) =>
  apply(ops.EmptyTensorList, [integers(-1), integers(-1)], { element_dtype: dtype });
const pushed = (list: Tensor, item: Tensor) => apply(ops.TensorListPushBack, [list, item]);
const listOf = (items: readonly Tensor[]) =>
  items.reduce((list, item) => pushed(list, item), emptyList(items[0].dtype));
const itemOf = (list: Tensor, index: Tensor, dtype: string, dims: Dims = null) =>
  apply(ops.TensorListGetItem, [list, index, integers(dims ?? -1)], { element_dtype: dtype });

/** Lists of what `f` gives for each number below `count`, one list for each of `dtypes`. */
function collect(count: Tensor, dtypes: readonly string[], f: (i: Tensor) => Tensor[]): Tensor[] {
  const step = (i: Tensor, ...lists: Tensor[]) => [
    i.add(1),
    ...f(i).map((item, j) => pushed(lists[j], item)),
  ];
  return whileLoop<Tensor[]>((i) => i.less(count), step, [
    integers(0),
    ...dtypes.map(emptyList),
  ]).slice(1);
}

const encoded = ({ splits, values }: Ragged) =>
  listOf([...splits.map(long), values].map((part) => listOf([part])));

function decoded(list: Tensor, levels: number, dtype: DType, dims: Dims): Ragged {
  addAssert(
    lengthOfList(list).equal(levels + 1),
    `a variant does not hold a ragged tensor of ragged rank ${levels}`,
  );
  const part = (i: number, dtype: DType, dims: Dims) =>
    itemOf(itemOf(list, integers(i), "variant"), integers(0), dtype, dims);
  return {
    splits: Array.from({ length: levels }, (_, i) => part(i, "int64", [-1])),
    values: part(levels, dtype, dims),
  };
}

const toVariant: Rewrite = (node, ...inputs) => {
  const whole = raggedIn(node, "RAGGED_RANK", inputs);
  if (!node.attr("batched_input").b) return encoded(whole);
  const isDense = whole.splits.length === 0;
  const rowAt = (i: Tensor): Ragged => {
    if (isDense) return { splits: [], values: whole.values.gather(i) };
    const { splits, values } = gatherRows(whole, stack([i]));
    return { splits: splits.slice(1), values };
  };
  const count = inputs[0].dim(0).sub(isDense ? 0 : 1);
  return asVector(collect(count, ["variant"], (i) => [encoded(rowAt(i))])[0]);
};

/** The ragged tensor whose rows are the items of a vector of variants. */
function stacked(vector: Tensor, levels: number, dtype: DType, dims: Dims): Ragged {
  const lists = collect(lengthOfList(vector), [...new Array(levels).fill("int64"), dtype], (i) => {
    const { splits, values } = decoded(itemOf(vector, i, "variant"), levels - 1, dtype, dims);
    const lengths = splits.map(lengthsOf);
    return [stack([lengthOf(lengths[0] ?? values)]), ...lengths, values];
  });
  const joined = (list: Tensor, dtype: DType, dims: Dims) => {
    const inputs = [list, integers(dims ?? -1), tensor([], { dtype: "int64" })];
    return applyAll(ops.TensorListConcatV2, inputs, { element_dtype: dtype })[0];
  };
  return {
    splits: lists.slice(0, levels).map((list) => splitsOf(joined(list, "int64", [-1]))),
    values: joined(lists[levels], dtype, dims),
  };
}

const fromVariant: Rewrite = (node, variant) => {
  const levels = node.count("output_ragged_rank");
  const given = node.int("input_ragged_rank", -1);
  const rank = given < 0 ? Number(vectors.has(variant)) : levels - given;
  if (rank < 0 || rank > levels) throw new Malformed("its ragged ranks do not match");
  if (rank > 1)
    throw new DefunError("Unimplemented", "defun has only scalars and vectors of ragged variants");
  const declared = node.declaredDims(levels);
  const dims = declared?.map((size, axis) => (axis === 0 ? -1 : size)) ?? null;
  return raggedOutputs(
    node,
    (rank === 0 ? decoded : stacked)(variant, levels, node.dtype("Tvalues"), dims),
  );
};

const holdsVariants = (node: ImportedNode) => (node.dtype("element_dtype") as string) === "variant";

export const raggedVariants: Rewrites = {
  RaggedTensorFromVariant: fromVariant,
  RaggedTensorToVariant: toVariant,
  Shape: (node, x) =>
    vectors.has(x)
      ? stack([lengthOfList(x)]).cast(node.dtype("out_type", "int32"))
      : node.lowerTo(ops.Shape, [x]),
  TensorListFromTensor: (node, x, dims) =>
    vectors.has(x) ? x : node.lowerTo(ops.TensorListFromTensor, [x, dims]),
  TensorListStack: (node, list, dims) =>
    holdsVariants(node) ? asVector(list) : node.lowerTo(ops.TensorListStack, [list, dims]),
};
