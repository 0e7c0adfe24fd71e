// Connectionist temporal classification. Logits are [time, batch, classes].
import {
  argWhere,
  fill,
  range,
  scan,
  scatterUpdate,
  stack,
  type Tensor,
  vjp,
  where,
} from "../../../index.js";
import { toInt32 } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";

/** Each row of a matrix moved `by` places to the right, with `value` moved in. */
const shifted = (rows: Tensor, by: number, value: number) =>
  rows
    .pad(
      [
        [0, 0],
        [by, 0],
      ],
      value,
    )
    .slice([0, 0], [-1, rows.dim(1)]);

/** The kept elements of each row, moved to its start: a sparse matrix, and the length of each row. */
function compacted(rows: Tensor, kept: Tensor) {
  const [at, ones] = [argWhere(kept), kept.cast("int32")];
  const columns = ones.cumsum(1).sub(1).gatherNd(at);
  const indices = stack([at.gather(0, 1), columns], 1);
  return { indices, values: rows.gatherNd(at), lengths: ones.sum(1) };
}

function checkLengths(logits: Tensor, lengths: Tensor): void {
  addAssert(lengths.lessEqual(logits.dim(0)), "CTC: a sequence is longer than the logits");
}

const greedyDecoder: Rewrite = (node, logits, lengths) => {
  checkLengths(logits, lengths);
  const live = range(logits.dim(0)).less(lengths.expandDims(1));
  const best = logits.argMax(2).transpose([1, 0]);
  const blank = logits.dim(2).add(node.int("blank_index", -1)).mod(logits.dim(2));
  let kept = live.logicalAnd(best.notEqual(blank));
  if (node.attr("merge_repeated").b) kept = kept.logicalAnd(best.notEqual(shifted(best, 1, -1)));
  const path = compacted(best, kept);
  return {
    decoded_indices: path.indices.cast("int64"),
    decoded_values: path.values.cast("int64"),
    decoded_shape: stack([logits.dim(1), path.lengths.max().maximum(0)]).cast("int64"),
    log_probability: where(live, logits.max(2).transpose([1, 0]).neg(), 0).sum(1, {
      keepDims: true,
    }),
  };
};

/** Stands for the logarithm of zero, and keeps gradients finite. */
const IMPOSSIBLE = -1e30;

/** The states of each sequence, [batch, 2 labels + 1]: its labels, between blanks. */
function statesOf(node: ImportedNode, logits: Tensor, indices: Tensor, values: Tensor) {
  const [batch, blank] = [logits.dim(1), logits.dim(2).sub(1)];
  const width = indices.gather(1, 1).max().maximum(0).add(1);
  const given = scatterUpdate(fill([batch, width], blank), indices, values);
  let kept = given.less(blank);
  if (node.attr("preprocess_collapse_repeated").b) {
    kept = kept.logicalAnd(given.notEqual(shifted(given, 1, -1)));
  }
  const labels = compacted(given, kept);
  const blanks = fill([batch, width.mul(2).add(1)], blank);
  const states = scatterUpdate(blanks, labels.indices.mul([1, 2]).add([0, 1]), labels.values);
  return { states, isBlank: states.equal(blank), counts: labels.lengths };
}

const loss: Rewrite = (node, logits, indices, values, lengths) => {
  checkLengths(logits, lengths);
  const { states, isBlank, counts } = statesOf(node, logits, toInt32(indices), values);
  const solvable = lengths.greater(0).logicalAnd(counts.lessEqual(lengths));
  if (!node.attr("ignore_longer_outputs_than_inputs").b) {
    addAssert(counts.lessEqual(lengths), "CTCLoss: there are more labels than steps");
  }
  const merges = node.attr("ctc_merge_repeated").b ?? true;
  const mayStay = isBlank.logicalOr(merges);
  const maySkip = isBlank
    .logicalNot()
    .logicalAnd(states.notEqual(shifted(states, 2, -1)).logicalOr(!merges));
  const positions = range(states.dim(1));
  const isLast = positions.sub(counts.mul(2).expandDims(1)).add(1).floorDiv(2).equal(0);
  const live = range(logits.dim(0)).expandDims(1).less(lengths).expandDims(2);
  const start = fill([states.dim(0), 1], 0, logits.dtype).pad(
    [
      [0, 0],
      [0, states.dim(1).sub(1)],
    ],
    IMPOSSIBLE,
  );

  // The forward algorithm: the log probability of being in each state after each step.
  const logLikelihood = (logProbabilities: Tensor) => {
    const emitted = logProbabilities
      .transpose([1, 0, 2])
      .gather(states, { axis: 2, batchDims: 1 })
      .transpose([1, 0, 2]);
    const [last] = scan(
      (before, [now, isLive]) => {
        const ways = [
          where(mayStay, before, IMPOSSIBLE),
          shifted(before, 1, IMPOSSIBLE),
          where(maySkip, shifted(before, 2, IMPOSSIBLE), IMPOSSIBLE),
        ];
        return [where(isLive, stack(ways).logSumExp(0).add(now), before), null];
      },
      start,
      [emitted.maximum(IMPOSSIBLE), live],
    );
    return where(isLast, last, IMPOSSIBLE).logSumExp(1);
  };
  const [total, pullback] = vjp(logLikelihood, logits.logSoftmax());
  const possible = total.greater(IMPOSSIBLE / 2).logicalOr(total.isNaN());
  const [visits] = pullback(possible.cast(logits.dtype));
  return {
    loss: where(solvable, where(possible, total.neg(), Infinity), 0),
    gradient: where(live.logicalAnd(solvable.expandDims(1)), logits.softmax().sub(visits), 0),
  };
};

export const ctc: Rewrites = { CTCGreedyDecoder: greedyDecoder, CTCLoss: loss };
