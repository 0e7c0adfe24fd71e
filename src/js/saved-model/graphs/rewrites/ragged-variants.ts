// Ragged tensors in variants, which is how `tf.map_fn` keeps them in its lists.
import { DefunError, type DType, stack, type Tensor } from "../../../index.js";
import type { Dims } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";
import { gatherRows, type Ragged, raggedIn, raggedOutputs } from "./ragged.js";
import { lengthOf, lengthsOf, long, splitsOf } from "./rows.js";
import {
  asVector,
  collect,
  isVector,
  itemOf,
  joined,
  lengthOfList,
  packed,
  partOf,
} from "./variants.js";

const encoded = ({ splits, values }: Ragged) => packed([...splits.map(long), values]);

function decoded(list: Tensor, levels: number, dtype: DType, dims: Dims): Ragged {
  addAssert(
    lengthOfList(list).equal(levels + 1),
    `a variant does not hold a ragged tensor of ragged rank ${levels}`,
  );
  return {
    splits: Array.from({ length: levels }, (_, i) => partOf(list, i, "int64", [-1])),
    values: partOf(list, levels, dtype, dims),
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
  return {
    splits: lists.slice(0, levels).map((list) => splitsOf(joined(list, "int64", [-1]))),
    values: joined(lists[levels], dtype, dims),
  };
}

const fromVariant: Rewrite = (node, variant) => {
  const levels = node.count("output_ragged_rank");
  const given = node.int("input_ragged_rank", -1);
  const rank = given < 0 ? Number(isVector(variant)) : levels - given;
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

export const raggedVariants: Rewrites = {
  RaggedTensorFromVariant: fromVariant,
  RaggedTensorToVariant: toVariant,
};
