// Functions that are called before they are finished; see src/core/graph/recursion.h.
import type { Shaped } from "../base/spec.js";
import { marshalling, marshalSpecs } from "../wasm/marshal.js";
import { check, core } from "../wasm/runtime.js";
import type { Graph } from "./graph.js";

/** Lets `graph` be called while it is being built. */
export const declareResults = (graph: Graph, specs: readonly Shaped[]): void =>
  marshalling(() => core.declareResults(graph.pointer, marshalSpecs(specs)));

/** Completes those early calls, once every function that `graph` reaches is finished. */
export const closeRecursion = (graph: Graph): void => check(core.closeRecursion(graph.pointer));

/** After a failed trace, lets its cycle of recursive functions be freed. Out of memory, the cycle leaks. */
export const groupRecursion = (graph: Graph): void => void core.groupRecursion(graph.pointer);
