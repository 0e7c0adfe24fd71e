// A ragged argument is an array of plain tensors, so nothing but these checks makes it well formed.
import { concat, stack, type Tensor } from "../../index.js";
import { addAssert } from "../graphs/rewrites/indexed.js";

/** Which leaves a ragged tensor is: its flat values, then its row splits from the outermost in. */
export type RaggedLeaves = readonly number[];

export const RAGGED_FORM =
  "a ragged tensor is given as [values, splits], so the rows [[1, 2], [3]] are [[1, 2, 3], [0, 2, 3]]";

/** Stops the run unless each level of splits divides up the next. `paths` name the leaves. */
export function checkSplits(
  [values, ...levels]: RaggedLeaves,
  leaves: readonly Tensor[],
  paths: readonly string[],
): void {
  let count = leaves[values].dim(0);
  for (const level of [...levels].reverse()) {
    const splits = leaves[level].cast("int64");
    const items = level === levels.at(-1) ? "values" : `rows in ${paths[level + 1]}`;
    const rows = splits.dim(0).sub(1);
    // With a zero before them and the count after, the steps at both ends are zero.
    const steps = concat([splits, stack([count.cast("int64")])]).sub(splits.pad([[1, 0]]));
    const outer = steps.gather(stack([0, rows.add(1)]));
    addAssert(
      steps.min().equal(0).logicalAnd(outer.max().equal(0)).logicalAnd(rows.greaterEqual(0)),
      `${paths[level]} must start at 0, never fall, and end at the number of ${items}; ${RAGGED_FORM}`,
    );
    count = rows;
  }
}
