// Telling logits from probabilities, in the graph that is being traced.
import type { Tensor } from "../index.js";

const KEEPS_SHAPE = ["Identity", "EnsureShape"];
const KEEPS_ELEMENTS = [...KEEPS_SHAPE, "Reshape", "Squeeze", "ExpandDims"];

/** The input of the `op` that made `x`, if one did. That of a sigmoid may have another shape. */
export function logitsOf(x: Tensor, op: "Sigmoid" | "Softmax"): Tensor | undefined {
  const skipped = op === "Sigmoid" ? KEEPS_ELEMENTS : KEEPS_SHAPE;
  let { node } = x;
  while (node && skipped.includes(node.op)) node = node.inputs[0].node;
  return node?.op === op ? node.inputs[0] : undefined;
}

export type ScoreKind = "logits" | "probabilities";

const takenAs = new WeakMap<Tensor, ScoreKind>();

/** Notes what a loss has taken a model's outputs for, so that the metrics of that trace can agree. */
export function takeAs(kind: ScoreKind, outputs: Tensor): void {
  if (outputs.node) takenAs.set(outputs, kind);
}

/** What `outputs` are, if the op that made them or a loss that took them tells. */
export const kindOf = (outputs: Tensor): ScoreKind | undefined =>
  logitsOf(outputs, "Sigmoid") || logitsOf(outputs, "Softmax")
    ? "probabilities"
    : takenAs.get(outputs);
