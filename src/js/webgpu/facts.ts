// What a function holds, in itself or in the functions that it reaches. Each is looked for once.
import type { Graph } from "../index.js";
import { coreError, type Pointer } from "../internal.js";
import { compiler } from "./module.js";

function fact(find: (graph: Pointer) => number): (graph: Graph) => boolean {
  const known = new WeakMap<Graph, boolean>();
  return (graph) => {
    if (!known.has(graph)) {
      const answer = find(graph.pointer);
      if (answer < 0) throw coreError();
      known.set(graph, answer > 0);
    }
    return known.get(graph)!;
  };
}

/** Whether `device("gpu:0", ...)` has placed a part of it. */
export const isPlaced = fact((graph) => compiler.hasGpuNode(graph));
export const writesVariables = fact((graph) => compiler.writesVariables(graph));
export const hasLoop = fact((graph) => compiler.hasLoop(graph));
/** Whether it has a host op, or a pipeline, which may have one. */
export const mayCallBack = fact((graph) => compiler.mayCallBack(graph));
/** Whether parts of it may run on other threads. */
export const hasTasks = fact((graph) => compiler.hasTasks(graph));
