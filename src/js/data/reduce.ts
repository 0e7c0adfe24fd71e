// `reduce`: a fold over a whole dataset, as one node.
import type { RunOptions, Tensor } from "../index.js";
import {
  applyGraph,
  checkFunction,
  completeAsync,
  conform,
  flattenState,
  markLine,
  ops,
  precondition,
  Run,
  scope,
  type Shaped,
  signalOf,
  specOf,
  stateNames,
  traceBody,
  unflatten,
} from "../internal.js";
import { addIterator, withTemporaryGraph } from "./iterator.js";
import { addDatasetOp, type Callback, callWithElement, type Recipe } from "./recipe.js";

function prepare({ layout, emit }: Recipe, initial: unknown, f: Callback) {
  checkFunction("reduce", "the callback", f);
  const state = flattenState(initial, "reduce", "the initial state");
  const count = state.leaves.length;
  const step = (leaves: Tensor[]) => {
    const before = unflatten(state.structure, leaves);
    const after = callWithElement(f, unflatten(layout.structure, leaves.slice(count)), before);
    return conform(after, state, { label: "reduce", root: "the next state", shapes: "any" });
  };
  const add = () => {
    // As in `whileLoop`, a shape that changes between steps is widened. The element's is fixed.
    const specs: Shaped[] = [...state.leaves.map(specOf), ...layout.leaves];
    const fixed = specs.map((_, i) => i >= count);
    const names = stateNames(f, state, "state");
    const graph = traceBody(f.name || "reduce", specs, step, markLine(), names, fixed);
    try {
      return addDatasetOp(ops._ReduceDataset, [addIterator(emit()), ...state.leaves], { f: graph });
    } finally {
      graph.release(scope!.graph);
    }
  };
  return { add, rebuild: (leaves: Tensor[]) => unflatten(state.structure, leaves) };
}

export function reduce(recipe: Recipe, initial: unknown, f: Callback): unknown {
  const { add, rebuild } = prepare(recipe, initial, f);
  return rebuild(scope ? add() : withTemporaryGraph(add, (graph) => applyGraph(graph, [])));
}

export async function reduceAsync(
  recipe: Recipe,
  initial: unknown,
  f: Callback,
  options?: RunOptions,
): Promise<unknown> {
  if (scope) throw precondition("reduceAsync cannot be traced; inside a trace, call reduce");
  const signal = signalOf(options);
  const { add, rebuild } = prepare(recipe, initial, f);
  const run = withTemporaryGraph(add, (graph) => Run.of(graph, []));
  return rebuild(await completeAsync(run, signal));
}
