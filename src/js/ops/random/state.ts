// The state that random ops draw from: one variable that holds a key and a counter.
import { applyAll } from "../../dispatch/apply.js";
import { tensor } from "../../dispatch/convert.js";
import { initScope, traceGraph } from "../../dispatch/graph-builder.js";
import { type Variable, variable } from "../../dispatch/variable.js";
import { addCall } from "../../graph/build.js";
import type { Graph } from "../../graph/graph.js";
import { scope } from "../../graph/scope.js";
import { runGraph } from "../../run/complete.js";
import type { Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import { core } from "../../wasm/runtime.js";

let state: Variable | undefined;
let advance: Graph | undefined;

export function randomState(): Variable {
  state ??= initScope(() => {
    const key = BigInt(Math.floor(Math.random() * Number.MAX_SAFE_INTEGER));
    const made = variable([key, 0n], { name: "random_state" });
    core.markRandom(made.resource.pointer);
    return made;
  });
  return state;
}

/** A pair that no other draw gets, on any device. */
export function nextSeed(): Tensor {
  const body = () => applyAll(ops._ReadAndAddVariable, [randomState().handle, tensor([0n, 1n])]);
  advance ??= initScope(() => traceGraph("next_seed", [], body, ""));
  return scope ? addCall(advance, []).output(0) : runGraph(advance, [])[0];
}
