// Backpropagation through a range of a graph's nodes, which the core does.
import { withValues } from "../../graph/build.js";
import type { Graph } from "../../graph/graph.js";
import type { Node, SymbolicTensor } from "../../graph/node.js";
import { scope } from "../../graph/scope.js";
import type { Tensor } from "../../values/tensor.js";
import type { Pointer } from "../../wasm/exports.js";
import { check, core, marshalArea } from "../../wasm/runtime.js";
import { marshalAreaStruct } from "../../wasm/structs.js";
import { marshalPointers } from "../../wasm/transfer.js";
import { withIndexedSlices } from "./indexed-slices.js";

/** A gradient for each source; undefined for one that the outputs do not depend on. */
export type Gradients = (Tensor | undefined)[];

/** An output, and its gradient. */
export type Seed = readonly [output: Tensor, upstream: Tensor];

/** The nodes of a graph from `first` up to `end`, and the values in it that have gradients. */
export interface Span {
  readonly graph: Graph;
  readonly first: number;
  readonly end: number;
  readonly sources: readonly Tensor[];
  /** For a tape: its calls, each with what `tapedCall` gave. */
  readonly calls?: ReadonlyMap<Node, Pointer>;
}

/** The marshalled values, which are of `graph`. */
export function unmarshalValues(graph: Graph): (SymbolicTensor | undefined)[] {
  return marshalAreaStruct
    .values(marshalArea())
    .map((value) => (value[0] ? graph.valueAt(value) : undefined));
}

/** What stands for each of `tensors` in the graph that is being built. */
export const ownValues = (tensors: readonly Tensor[]): Tensor[] =>
  withValues(tensors, "", (builder) => {
    check(core.captureValues(builder));
    return unmarshalValues(scope!.graph) as Tensor[];
  });

/** Adds the gradients to the graph that is being built, which is that of `span` or one inside it. */
export function backprop(span: Span, seeds: readonly Seed[], source = ""): Gradients {
  const { graph, first, end, sources, calls = new Map<Node, Pointer>() } = span;
  const values = withValues([...sources, ...seeds.flat()], source, (builder) => {
    for (const node of calls.keys()) check(core.marshalNode(node.pointer));
    const taped = marshalPointers([...calls.values()]);
    check(core.gradients(builder, graph.pointer, first, end, sources.length, taped));
    return unmarshalValues(scope!.graph);
  });
  return sources.map((_, i) => {
    const [dense, indices, rows] = values.slice(3 * i, 3 * i + 3);
    return indices && sources[i].held
      ? withIndexedSlices(dense!, { indices, values: rows! })
      : dense;
  });
}
