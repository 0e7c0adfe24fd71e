// Sparse tensors in variants, which is how `tf.map_fn` keeps them in its lists. As strings, the same
// ops are hosted.
import { concat, range, stack } from "../../../index.js";
import { Malformed } from "../../format/limits.js";
import { lowerHosted } from "../hosted/hosted-op.js";
import { serialized } from "../hosted/serialized.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { columnOf, countsOf, long, orderOf, splitsOf } from "./rows.js";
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

const serializeRows: Rewrite = (_, indices, values, sizes) => {
  const rows = columnOf(indices, 0);
  const [order, splits] = [orderOf(rows), splitsOf(countsOf(rows, sizes.gather(0)))];
  const [vector] = collect(splits.dim(0).sub(1), ["variant"], (i) => {
    const own = order.gather(range(splits.gather(i), splits.gather(i.add(1))));
    return [packed([indices.gather(own).slice([0, 1]), values.gather(own), sizes.slice([1])])];
  });
  return asVector(vector);
};

const deserialize: Rewrite = (node, variant) => {
  const dtype = node.dtype("dtype");
  const partsOf = (one = variant) => ({
    sparse_indices: partOf(one, 0, "int64", [-1, -1]),
    sparse_values: partOf(one, 1, dtype, [-1]),
    sparse_shape: partOf(one, 2, "int64", [-1]),
  });
  if (!isVector(variant)) return partsOf();
  const count = lengthOfList(variant);
  const [indices, values, shapes] = collect(count, ["int64", dtype, "int64"], (i) => {
    const row = partsOf(itemOf(variant, i, "variant"));
    const front = [
      [0, 0],
      [1, 0],
    ];
    return [row.sparse_indices.pad(front, long(i)), row.sparse_values, stack([row.sparse_shape])];
  });
  return {
    sparse_indices: joined(indices, "int64", [-1, -1]),
    sparse_values: joined(values, dtype, [-1]),
    sparse_shape: concat([stack([long(count)]), joined(shapes, "int64", [-1, -1]).max(0)], 0),
  };
};

/** `rewrite` where the attribute `type` says variant. */
const forVariants =
  (type: string, rewrite: Rewrite): Rewrite =>
  (node, ...inputs) => {
    if (node.dtype(type, "string") === "string")
      return lowerHosted(serialized[node.def.op], node, inputs);
    if (inputs.length < rewrite.length - 1) throw new Malformed("it has too few inputs");
    return rewrite(node, ...inputs);
  };

export const sparseVariants: Rewrites = {
  DeserializeSparse: forVariants("Tserialized", deserialize),
  SerializeManySparse: forVariants("out_type", serializeRows),
  SerializeSparse: forVariants("out_type", (_, indices, values, sizes) =>
    packed([indices, values, sizes]),
  ),
};
