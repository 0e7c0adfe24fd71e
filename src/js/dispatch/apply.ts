// The one dispatch that every op passes: it runs now, or becomes a node.
import { addCall, addNode } from "../graph/build.js";
import { tape } from "../transforms/tape.js";
import type { Graph } from "../graph/graph.js";
import { eagerDevice, runNodes } from "./placement.js";
import { liftAll } from "./lift.js";
import type { Op } from "../wasm/op.js";
import { runGraph } from "../run/run.js";
import { scope } from "../graph/scope.js";
import type { Tensor } from "../values/tensor.js";
import type { Trace } from "../tracing/trace.js";
import { type Attrs, marshalAttrs } from "../graph/attrs.js";
import { check, core } from "../wasm/runtime.js";
import { unmarshalTensors, marshalTensor } from "../values/marshal.js";

export { type Op, ops } from "../wasm/op.js";

function evaluate(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[] {
  // An op that may suspend needs the executor, and so does one that runs elsewhere.
  if (op.info.awaited || eagerDevice) {
    return runNodes(inputs, (parameters) => addNode(op, parameters, attrs, { source: "" }).outputs);
  }
  try {
    for (let i = 0; i < inputs.length; i++) marshalTensor(inputs[i]);
    marshalAttrs(op, attrs);
    check(core.evaluate(op.id));
    return unmarshalTensors();
  } finally {
    core.clear();
  }
}

/** Applies an op, and gives all its outputs. An input that is a variable is read. */
export function applyAll(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[] {
  if (scope) return addNode(op, inputs, attrs).outputs;
  return tape ? tape.apply(op, liftAll(inputs), attrs) : evaluate(op, liftAll(inputs), attrs);
}

/** The same for a call of a function on its declared parameters. */
export function applyGraph(graph: Graph, inputs: readonly Tensor[], trace?: Trace): Tensor[] {
  if (scope) return addCall(graph, inputs).outputs;
  if (tape) return tape.call(graph, liftAll(inputs));
  if (!eagerDevice) return runGraph(graph, liftAll(inputs), trace);
  return runNodes(liftAll(inputs), (parameters) => addCall(graph, parameters, "").outputs);
}

/** Applies an op, and gives its first output. */
export const apply = (op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor =>
  applyAll(op, inputs, attrs)[0];
