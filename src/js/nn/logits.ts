// Finding the logits behind probabilities, in the graph that is being traced.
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
