// The sparse segment ops, which `embedding_lookup_sparse` is made of: they combine chosen rows of a
// table by segment. The gradient of the table is then IndexedSlices.
import type { Tensor } from "../../../index.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";
import { alignedWith } from "./math.js";
import { countsOf, groupsOf, lengthOf } from "./rows.js";

/** The four ops of one combiner, which divides a segment's sum by `divisorOf` its number of rows. */
function combiner(name: string, divisorOf?: (count: Tensor) => Tensor): Rewrites {
  function scaled(segments: Tensor, ids: Tensor): Tensor {
    if (!divisorOf) return segments;
    const counts = countsOf(ids, segments.dim(0)).maximum(1).cast(segments.dtype);
    return segments.div(alignedWith(divisorOf(counts), segments));
  }
  const combine: Rewrite = (_, table, rows, ids, count) => {
    addAssert(ids.greaterEqual(0), "a segment id is negative");
    return scaled(table.gather(rows).segmentSum(ids, count), ids);
  };
  const spread = (upstream: Tensor, ids: Tensor) => scaled(upstream, ids).gather(ids);
  return {
    [name]: (node, table, rows, ids) =>
      combine(node, table, rows, ids, ids.max().maximum(-1).add(1)),
    [`${name}WithNumSegments`]: combine,
    [`${name}Grad`]: (_, upstream, rows, ids, count) =>
      spread(upstream, ids).segmentSum(rows, count),
    [`${name}GradV2`]: (_, upstream, rows, ids) => {
      const { distinct, ids: places } = groupsOf(rows);
      const output = spread(upstream, ids).segmentSum(places, lengthOf(distinct));
      return { output, sorted_unique_indices: distinct };
    },
  };
}

export const embeddings: Rewrites = {
  ...combiner("SparseSegmentSum"),
  ...combiner("SparseSegmentMean", (count) => count),
  ...combiner("SparseSegmentSqrtN", (count) => count.sqrt()),
};
