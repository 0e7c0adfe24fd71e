// Freezing: a function that needs no variable and calls no other.
import { DefunError } from "../base/errors.js";
import { Variable } from "../dispatch/variable.js";
import { Graph } from "../graph/graph.js";
import { Handle } from "../values/handles.js";
import type { Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { core, coreError } from "../wasm/runtime.js";
import { traceToCopy } from "./concrete.js";
import type { AnyConcrete, ConcreteFunction } from "./types.js";

/** Takes what a pass has made, or throws its error under `label`. */
export function adoptCopy(label: string, pointer: Pointer): Graph {
  if (pointer) return Graph.adopt(pointer);
  const { code, message } = coreError();
  throw new DefunError(code, `${label}: ${message}`);
}

/**
 * A copy of `concrete` in which calls are inlined, and the variables that it closes over are
 * constants of their present values. A function that assigns to one is refused. Custom gradients
 * are not kept.
 */
export function freeze<Concrete extends AnyConcrete>(concrete: Concrete): Concrete;
export function freeze<Args extends unknown[], Result>(
  concrete: ConcreteFunction<Args, Result>,
): ConcreteFunction<Args, Result>;
export function freeze(concrete: AnyConcrete): AnyConcrete {
  const source = traceToCopy("freeze", concrete);
  const graph = adoptCopy("freeze", core.freeze(source.graph.pointer));
  const isVariable = (capture: Tensor) =>
    capture instanceof Handle && capture.owner instanceof Variable;
  graph.dependencies.copyFrom(source.graph.dependencies, (capture) => !isVariable(capture));
  const frozen = source.withGraph(graph);
  frozen.takeParametersOf(source);
  Object.assign(frozen, { outputs: source.outputs, reason: "frozen" });
  return frozen.concrete;
}
