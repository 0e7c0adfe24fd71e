// Ops for looking at values when a graph runs.
import { describe, invalid } from "../../base/errors.js";
import { apply, applyAll } from "../../dispatch/apply.js";
import { type TensorLike, toTensor } from "../../dispatch/convert.js";
import type { Attrs } from "../../graph/attrs.js";
import { addNode } from "../../graph/build.js";
import type { Node } from "../../graph/node.js";
import { scope } from "../../graph/scope.js";
import { flatten } from "../../values/nest.js";
import { structureText } from "../../values/structure.js";
import { Tensor } from "../../values/tensor.js";
import { type Op, ops } from "../../wasm/op.js";
import { all } from "../reduce.js";

/** Applies an op that has no outputs. Gives its node, for graph mode. */
function perform(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Node | undefined {
  if (scope) return addNode(op, inputs, attrs);
  applyAll(op, inputs, attrs);
  return undefined;
}

// `describe` escapes it in the user's keys and strings.
const PLACEHOLDER = "\u001f";

/** A string scalar: text as it is, and tensors in TensorFlow's layout. */
function toText(value: unknown): Tensor {
  if (typeof value === "string") return toTensor(value, "print");
  if (value instanceof Tensor && value.dtype === "string" && value.dims?.length === 0) return value;
  const { structure, leaves } = flatten(value, "constants", "print", "the value");
  return apply(
    ops.StringFormat,
    leaves.map((leaf) => toTensor(leaf, "print")),
    {
      template: structureText(structure, () => PLACEHOLDER),
      placeholder: PLACEHOLDER,
    },
  );
}

/**
 * Writes a line to the console whenever this op runs, where `console.log` would write only while
 * tracing. It takes text, tensors and structures of them. While tracing, it gives its node.
 */
export function print(...values: unknown[]): Node | undefined {
  const texts = (values.length > 0 ? values : [""]).map(toText);
  const line = texts.length > 1 ? apply(ops.StringJoin, texts, { separator: " " }) : texts[0];
  return perform(ops.PrintV2, [line], { output_stream: "stdout", end: "\n" });
}

/**
 * Stops the run with `InvalidArgument` unless every element of `condition` is true. `data`, text and
 * tensors, makes the message. While tracing, it gives its node.
 */
export function assert(condition: TensorLike, ...data: TensorLike[]): Node | undefined {
  const holds = toTensor(condition, "assert");
  if (holds.dtype !== "bool")
    throw invalid(`assert: the condition must be bool, got ${describe(holds)}`);
  const message = (data.length > 0 ? data : ["the condition is false"]).map((x) =>
    toTensor(x, "assert"),
  );
  return perform(ops.Assert, [holds.dims?.length === 0 ? holds : all(holds), ...message], {
    summarize: 10,
  });
}
