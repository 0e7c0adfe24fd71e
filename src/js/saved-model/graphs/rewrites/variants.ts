// Variants that hold the parts of a ragged or a sparse tensor. Here one is a list of its parts, each
// in a list of its own since their dtypes differ. A vector of variants is a list of those.
import { type DType, stack, type Tensor, tensor, whileLoop } from "../../../index.js";
import { apply, applyAll, type Dims, ops, toIndices } from "../../../internal.js";
import type { ImportedNode, Rewrites } from "../imported-node.js";

/** The lists that stand for vectors of variants. The core's variants are all scalars. */
const vectors = new WeakSet<Tensor>();

export const isVector = (list: Tensor): boolean => vectors.has(list);

export function asVector(list: Tensor): Tensor {
  vectors.add(list);
  return list;
}

const integers = (value: number | readonly number[]) => toIndices(value, "ragged");
export const lengthOfList = (list: Tensor) => apply(ops.TensorListLength, [list]);
const emptyList = (dtype: string) =>
  apply(ops.EmptyTensorList, [integers(-1), integers(-1)], { element_dtype: dtype });
const pushed = (list: Tensor, item: Tensor) => apply(ops.TensorListPushBack, [list, item]);
const listOf = (items: readonly Tensor[]) =>
  items.reduce((list, item) => pushed(list, item), emptyList(items[0].dtype));
export const itemOf = (list: Tensor, index: Tensor, dtype: string, dims: Dims = null) =>
  apply(ops.TensorListGetItem, [list, index, integers(dims ?? -1)], { element_dtype: dtype });

/** Lists of what `f` gives for each number below `count`, one list for each of `dtypes`. */
export function collect(
  count: Tensor,
  dtypes: readonly string[],
  f: (i: Tensor) => Tensor[],
): Tensor[] {
  const step = (i: Tensor, ...lists: Tensor[]) => [
    i.add(1),
    ...f(i).map((item, j) => pushed(lists[j], item)),
  ];
  return whileLoop<Tensor[]>((i) => i.less(count), step, [
    integers(0),
    ...dtypes.map(emptyList),
  ]).slice(1);
}

export const packed = (parts: readonly Tensor[]): Tensor =>
  listOf(parts.map((part) => listOf([part])));

export const partOf = (variant: Tensor, i: number, dtype: DType, dims: Dims): Tensor =>
  itemOf(itemOf(variant, integers(i), "variant"), integers(0), dtype, dims);

/** The items of a list, concatenated. */
export function joined(list: Tensor, dtype: DType, dims: Dims): Tensor {
  const inputs = [list, integers(dims ?? -1), tensor([], { dtype: "int64" })];
  return applyAll(ops.TensorListConcatV2, inputs, { element_dtype: dtype })[0];
}

const holdsVariants = (node: ImportedNode) => (node.dtype("element_dtype") as string) === "variant";

export const variants: Rewrites = {
  Shape: (node, x) =>
    vectors.has(x)
      ? stack([lengthOfList(x)]).cast(node.dtype("out_type", "int32"))
      : node.lowerTo(ops.Shape, [x]),
  TensorListFromTensor: (node, x, dims) =>
    vectors.has(x) ? x : node.lowerTo(ops.TensorListFromTensor, [x, dims]),
  TensorListStack: (node, list, dims) =>
    holdsVariants(node) ? asVector(list) : node.lowerTo(ops.TensorListStack, [list, dims]),
};
