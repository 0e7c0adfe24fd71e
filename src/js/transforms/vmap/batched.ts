// Vectorising a callback on tensors, which the core does.
import { Spec } from "../../base/spec.js";
import { type TensorLike, toIndices } from "../../dispatch/convert.js";
import { markLine, withValues } from "../../graph/build.js";
import type { Graph } from "../../graph/graph.js";
import { scope } from "../../graph/scope.js";
import { observed, since } from "../../run/events.js";
import { notify } from "../../tracing/observe.js";
import { unflatten } from "../../values/nest.js";
import type { Tensor } from "../../values/tensor.js";
import { check, core, marshalArea } from "../../wasm/runtime.js";
import { marshalAreaStruct } from "../../wasm/structs.js";
import { consuming, traceCallback } from "../callbacks.js";

export interface Batch {
  readonly label: string;
  readonly name: string;
  readonly size: TensorLike;
  /** Each has the batch as its first axis. */
  readonly inputs: readonly Tensor[];
  /** Whether effects on what the elements share happen once, and not for each. */
  readonly sharesEffects?: boolean;
}

function vectorise(graph: Graph, { label, size, inputs, sharesEffects = false }: Batch): Tensor[] {
  const start = performance.now();
  const outer = scope!.graph;
  const values = withValues([toIndices(size, label), ...inputs], markLine(), (builder) => {
    check(core.vmap(builder, graph.pointer, sharesEffects));
    return marshalAreaStruct.values(marshalArea());
  });
  outer.dependOn(graph);
  const results = values.splice(0, graph.results.length).map((value) => outer.valueAt(value));
  for (const pointer of observed ? new Set(values.map(([node]) => node)) : []) {
    const { op, source } = graph.reachNode(pointer);
    notify({ type: "fallback", name: graph.name, op, source, ...since(start) });
  }
  return results;
}

/** Adds nodes that do what `callback` does for each element of the batch, and gives its results stacked. */
export function addBatched(batch: Batch, callback: (elements: Tensor[]) => unknown): unknown {
  const specs = batch.inputs.map((x) => new Spec(x.code, x.dims?.slice(1) ?? null));
  const body = traceCallback(batch.label, batch.name, specs, callback);
  return consuming(body, () => unflatten(body.structure, vectorise(body.graph, batch)));
}
