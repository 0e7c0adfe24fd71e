// Computing, while a trace is still open, the initial value of a variable that is made in it.
import { Graph } from "../graph/graph.js";
import { SymbolicTensor } from "../graph/node.js";
import { runGraph } from "../run/run.js";
import { initScope, openGraphs } from "../graph/scope.js";
import type { Tensor } from "../values/tensor.js";
import { core } from "../wasm/runtime.js";

let lifting = false;

/** The value of a symbolic tensor, from the nodes that feed it. None may be an argument. */
function lift(tensor: SymbolicTensor): Tensor {
  const { node, outputIndex } = tensor;
  if (node.graph.level < 0) throw tensor.outOfScope();
  const pointer = core.lift(node.pointer, outputIndex);
  if (!pointer) core.locateTraceError();
  const graph = Graph.adopt(pointer);
  try {
    for (const open of openGraphs()) graph.related.add(open);
    return runGraph(graph, [])[0];
  } finally {
    graph.release();
  }
}

/** The inputs of an eager op. Inside `eagerValue`, symbolic ones are computed first. */
export const liftAll = (inputs: readonly Tensor[]): readonly Tensor[] =>
  lifting ? inputs.map((x) => (x instanceof SymbolicTensor ? lift(x) : x)) : inputs;

/** Calls `callback` eagerly, letting it use and return symbolic tensors. */
export function eagerValue(callback: () => Tensor): Tensor {
  const before = lifting;
  lifting = true;
  try {
    return initScope(() => liftAll([callback()])[0]);
  } finally {
    lifting = before;
  }
}
