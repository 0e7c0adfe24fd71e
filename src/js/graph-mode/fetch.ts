// Running part of a graph: placeholders, feeds and fetches.
import { isHandle } from "../base/dtype.js";
import { checkOptions, checkType, describe, invalid, precondition } from "../base/errors.js";
import { unproxied } from "../base/proxies.js";
import { Spec } from "../base/spec.js";
import { type TensorLike, toDType } from "../dispatch/convert.js";
import { initScope } from "../dispatch/graph-builder.js";
import { toValue } from "../dispatch/signature.js";
import { addNode } from "../graph/build.js";
import type { Graph } from "../graph/graph.js";
import { Node, SymbolicTensor } from "../graph/node.js";
import { scope } from "../graph/scope.js";
import { type RunOptions, signalOf } from "../run/abort.js";
import { complete, completeAsync } from "../run/complete.js";
import { Run } from "../run/run.js";
import type { Traced } from "../tracing/types.js";
import { flatten, unflatten } from "../values/nest.js";
import { Tensor } from "../values/tensor.js";
import { marshalling } from "../wasm/marshal.js";
import { ops } from "../wasm/op.js";
import { check, checked, core } from "../wasm/runtime.js";
import { relayOf } from "./subscribe.js";

/** A Map or pairs, from tensors of the graph to their values. */
export type Feeds = Iterable<readonly [Tensor, TensorLike]>;

export type Fetched<T> = Traced<T>;

/** A tensor of a graph whose value `graph.run` must be fed. It is made inside `graph.build`. */
export function placeholder(spec: Spec, options: { name?: string } = {}): Tensor {
  if (!(spec instanceof Spec)) throw invalid(`placeholder: expected a spec, got ${describe(spec)}`);
  checkOptions("placeholder", options, ["name"]);
  checkType("placeholder", "name", options.name, "string");
  if (scope?.kind !== "graph") {
    throw precondition(
      "placeholder: it can only be made inside graph.build; a function has arguments",
    );
  }
  return addNode(ops.Placeholder, [], { shape: spec }, { name: options.name ?? spec.name }).output(
    0,
  );
}

function ownNode(graph: Graph, node: Node, role: string): Node {
  if (node.graph === graph) return node;
  throw invalid(`graph.run: ${role} belongs to another graph, ${node.graph.name}`);
}

function readFeeds(graph: Graph, feeds: Feeds | undefined): [SymbolicTensor, Tensor][] {
  if (feeds == null) return [];
  const refuse = (value: unknown) =>
    invalid(
      `graph.run: feeds must be a Map or pairs of a symbolic tensor and its value, got ${describe(value)}`,
    );
  if (typeof feeds[Symbol.iterator] !== "function") throw refuse(feeds);
  return Array.from(feeds, (pair) => {
    if (!Array.isArray(pair) || !(pair[0] instanceof SymbolicTensor)) throw refuse(pair);
    const [target, value] = [unproxied(pair[0]), pair[1]];
    const label = `graph.run: the feed of ${ownNode(graph, target.node, "a fed tensor").name}`;
    return [
      target,
      toValue(isHandle(target.code) ? value : toDType(value, target.dtype, label), label),
    ];
  });
}

/** Starts the run, and gives the function that arranges its results. */
function start(
  graph: Graph,
  fetches: unknown,
  feeds?: Feeds,
): [Run, (results: Tensor[]) => unknown] {
  const fed = readFeeds(graph, feeds);
  const { structure, leaves } = flatten(fetches, "leaves", "graph.run", "fetches");
  const run = marshalling(() => {
    for (const [target, value] of fed) {
      value.marshal();
      check(core.marshalValue(target.node.pointer, target.outputIndex));
    }
    for (const leaf of leaves) {
      if (leaf instanceof Node) {
        check(core.marshalNode(ownNode(graph, leaf, "a fetched node").pointer));
      } else if (leaf instanceof SymbolicTensor) {
        const { node, outputIndex } = relayOf(leaf);
        check(core.marshalValue(ownNode(graph, node, "a fetched tensor").pointer, outputIndex));
      } else if (!(leaf instanceof Tensor)) {
        throw invalid(`graph.run: a fetch must be a tensor or a node, got ${describe(leaf)}`);
      }
    }
    return new Run(graph, checked(core.startFetch(graph.pointer)));
  });
  const arrange = (results: Tensor[]) => {
    let next = 0;
    const values = leaves.map((leaf) => {
      if (leaf instanceof Node) return undefined;
      return leaf instanceof SymbolicTensor ? results[next++] : toValue(leaf, "graph.run");
    });
    return unflatten(structure, values);
  };
  return [run, arrange];
}

export function fetchValues(graph: Graph, fetches: unknown, feeds?: Feeds): unknown {
  return initScope(() => {
    const [run, arrange] = start(graph, fetches, feeds);
    return arrange(complete(run));
  });
}

export async function fetchValuesAsync(
  graph: Graph,
  fetches: unknown,
  feeds?: Feeds,
  options?: RunOptions,
) {
  if (scope) throw precondition("graph.runAsync cannot be called while a graph is being built");
  const signal = signalOf(options);
  const [run, arrange] = start(graph, fetches, feeds);
  return arrange(await completeAsync(run, signal));
}
