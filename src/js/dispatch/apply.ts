// The one dispatch that every op and call passes.
import type { Attrs } from "../graph/attrs.js";
import type { Graph } from "../graph/graph.js";
import type { CompileListener } from "../run/compiled.js";
import type { Tensor } from "../values/tensor.js";
import { inheritWeakness } from "../values/weak.js";
import type { Op } from "../wasm/op.js";
import { evaluator } from "./evaluate.js";
import { interceptor } from "./interceptors.js";

/** Applies an op, and gives all its outputs. An input that is a variable is read. */
export const applyAll = (op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[] =>
  (interceptor ?? evaluator).apply(op, inputs, attrs);

/** Applies an op, and gives its first output. */
export function apply(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor {
  const result = (interceptor ?? evaluator).apply(op, inputs, attrs)[0];
  // Where the data is weak, the first or the second input is.
  if (result && (inputs[0]?.weak || inputs[1]?.weak)) inheritWeakness(result, op.name, inputs);
  return result;
}

/** Calls a function on its declared parameters. */
export const applyGraph = (
  graph: Graph,
  inputs: readonly Tensor[],
  onCompile?: CompileListener,
): Tensor[] => (interceptor ?? evaluator).call(graph, inputs, onCompile);
