// Freezing: a function that needs no variable and calls no other.
import { DefunError, describe, invalid } from "../base/errors.js";
import { Variable } from "../dispatch/variable.js";
import { Graph } from "../graph/graph.js";
import { Handle } from "../values/handles.js";
import type { Tensor } from "../values/tensor.js";
import { core, coreError } from "../wasm/runtime.js";
import { traceOf } from "./concrete.js";
import type { ConcreteFunction } from "./types.js";

/**
 * A copy of `concrete` in which calls are inlined, and the variables that it closes over are
 * constants of their present values. A function that assigns to one is refused. Custom gradients
 * are not kept.
 */
export function freeze<Args extends unknown[], Result>(
  concrete: ConcreteFunction<Args, Result>,
): ConcreteFunction<Args, Result> {
  const source = traceOf(concrete);
  if (!source) {
    throw invalid(
      `freeze: expected a concrete function, such as f.concrete(...) gives, got ${describe(concrete)}`,
    );
  }
  const pointer = core.freeze(source.graph.pointer);
  if (!pointer) {
    const { code, message } = coreError();
    throw new DefunError(code, `freeze: ${message}`);
  }
  const graph = Graph.adopt(pointer);
  const isVariable = (capture: Tensor) =>
    capture instanceof Handle && capture.owner instanceof Variable;
  graph.dependencies.copyFrom(source.graph.dependencies, (capture) => !isVariable(capture));
  const frozen = source.withGraph(graph);
  const { outputs, parameters } = source;
  Object.assign(frozen, { outputs, parameters, reason: "frozen" });
  for (const [index, serial] of source.pinned) frozen.pinned.set(index, serial);
  return frozen.concrete as ConcreteFunction<Args, Result>;
}
