// What losses and metrics check of labels and outputs. Nothing broadcasts, since labels of [n] beside
// outputs of [n, 1] would silently compare every pair.
import * as df from "../index.js";
import type { Tensor, TensorLike } from "../index.js";
import {
  applyAll,
  beforeCast,
  describe,
  type Dims,
  invalid,
  isFloat,
  ops,
  shapesAgree,
  toTensor,
} from "../internal.js";
import { atUserLine } from "./user-line.js";

/**
 * Whether labels that are most likely a mistake are refused, as in `fit` and `evaluate`. Elsewhere a loss
 * is its formula, for any labels.
 */
export let isStrict = false;

export function strictly<T>(measure: () => T): T {
  const before = isStrict;
  isStrict = true;
  try {
    return measure();
  } finally {
    isStrict = before;
  }
}

function cureOf(labels: Dims, wanted: Dims): string {
  if (!labels || !wanted) return "";
  if (shapesAgree([...labels, 1], wanted))
    return "; give them a last axis of 1, with df.expandDims(labels, -1)";
  if (shapesAgree(labels, [...wanted, 1]))
    return "; remove their last axis, with df.squeeze(labels, -1)";
  return "";
}

/** Checks that `labels` has the shape of `outputs`, or with `perRow`, that without its last axis. */
export function checkLabels(label: string, labels: Tensor, outputs: Tensor, perRow = false): void {
  const wanted = perRow ? (outputs.dims?.slice(0, -1) ?? null) : outputs.dims;
  const rule = `${label}: the labels must have the shape of the outputs${perRow ? " without the last axis" : ""}, got`;
  if (!shapesAgree(labels.dims, wanted) || (perRow && outputs.dims?.length === 0)) {
    throw invalid(
      `${rule} ${describe(labels)} and ${describe(outputs)}${cureOf(labels.dims, wanted)}`,
    );
  }
  if ([labels.dims, wanted].every((dims) => dims && !dims.includes(-1))) return;
  atUserLine(() => {
    const [given, whole] = [df.shape(labels), df.shape(outputs)];
    const needed = perRow ? df.stridedSlice(whole, [0], [-1]) : whole;
    // With its rank in front, and joined both ways round, a shape can be compared with one of another rank.
    const joined = (a: Tensor, b: Tensor) => df.concat([[df.size(a)], a, b]);
    const areRanksKnown = labels.dims && wanted;
    const isSame = areRanksKnown
      ? given.equal(needed)
      : joined(given, needed).equal(joined(needed, given));
    applyAll(ops.Assert, [isSame.all(), df.tensor(rule), given, whole]);
  });
}

export function floatOutputs(label: string, value: TensorLike): Tensor {
  const outputs = toTensor(value, label);
  if (isFloat(outputs)) return outputs;
  throw invalid(
    `${label}: the outputs, which come after the labels, must be floats, got ${describe(outputs)}`,
  );
}

/** The labels, in the dtype of the outputs and checked to have their shape, and the outputs. */
export function alike(label: string, labels: TensorLike, value: TensorLike): [Tensor, Tensor] {
  const outputs = floatOutputs(label, value);
  const targets = beforeCast(labels, outputs.dtype, label);
  checkLabels(label, targets, outputs);
  return [targets.cast(outputs.dtype), outputs];
}

/** Whether `outputs` has one more axis than `labels`, of this size. */
export const hasScoresEach = (size: number, { dims: labels }: Tensor, { dims: outputs }: Tensor) =>
  !!labels && outputs?.length === labels.length + 1 && outputs.at(-1) === size;

/** As `alike`, for two classes. A label for each example also goes with a lone output for each. */
export function binaryPair(label: string, labels: TensorLike, value: TensorLike): [Tensor, Tensor] {
  const outputs = floatOutputs(label, value);
  const given = beforeCast(labels, outputs.dtype, label);
  if (!hasScoresEach(1, given, outputs)) return alike(label, given, outputs);
  checkLabels(label, given, outputs, true);
  return [given.cast(outputs.dtype).expandDims(-1), outputs];
}

/** Stops the run with `message` unless `x` is within 0 and 1, or nearly. NaN passes, to show in the result. */
export function checkUnitRange(x: Tensor, message: string): void {
  atUserLine(() => df.assert(x.sub(0.5).abs().greater(0.5001).any().logicalNot(), message));
}
