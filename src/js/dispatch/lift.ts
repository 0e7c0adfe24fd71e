// Computing, while a trace is still open, the initial value of a variable that is made in it.
import type { Attrs } from "../graph/attrs.js";
import { Graph } from "../graph/graph.js";
import { SymbolicTensor } from "../graph/node.js";
import { openGraphs } from "../graph/scope.js";
import type { CompileListener } from "../run/compiled.js";
import { runGraph } from "../run/complete.js";
import type { Tensor } from "../values/tensor.js";
import type { Op } from "../wasm/op.js";
import { core } from "../wasm/runtime.js";
import { applyAll, applyGraph } from "./apply.js";
import { initScope } from "./graph-builder.js";
import { type Interceptor, interceptor, withInterceptor } from "./interceptors.js";

/** The value of a symbolic tensor, from the nodes that feed it. None may be an argument. */
function lift(tensor: SymbolicTensor): Tensor {
  const { node, outputIndex } = tensor;
  if (node.graph.level < 0) throw tensor.outOfScope();
  const pointer = core.lift(node.pointer, outputIndex);
  if (!pointer) core.locateTraceError();
  const graph = Graph.adopt(pointer);
  try {
    for (const open of openGraphs()) graph.dependOn(open);
    return runGraph(graph, [])[0];
  } finally {
    graph.release();
  }
}

/** Passes ops on with a value in the place of each symbolic input. */
class Lifter implements Interceptor {
  readonly outer = interceptor;
  // A random tensor must have one value, however often it is used.
  readonly #values = new Map<Tensor, Tensor>();

  readonly valueFor = (x: Tensor): Tensor => {
    if (!(x instanceof SymbolicTensor)) return x;
    if (!this.#values.has(x)) this.#values.set(x, lift(x));
    return this.#values.get(x)!;
  };

  apply(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[] {
    return withInterceptor(this.outer, () => applyAll(op, inputs.map(this.valueFor), attrs));
  }

  call(graph: Graph, inputs: readonly Tensor[], onCompile?: CompileListener): Tensor[] {
    return withInterceptor(this.outer, () =>
      applyGraph(graph, inputs.map(this.valueFor), onCompile),
    );
  }
}

/** Calls `callback` eagerly, letting it use and return symbolic tensors. */
export const eagerValue = (callback: () => Tensor): Tensor =>
  initScope(() => {
    const lifter = new Lifter();
    return lifter.valueFor(withInterceptor(lifter, callback));
  });
