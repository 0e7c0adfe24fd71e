// Pruning: the function between some nodes of another.
import { isHandle } from "../base/dtype.js";
import { checkOptions, describe, invalid } from "../base/errors.js";
import { specOf } from "../base/spec.js";
import type { Graph } from "../graph/graph.js";
import { findOutput } from "../graph/names.js";
import type { Node, SymbolicTensor } from "../graph/node.js";
import { flatten } from "../values/nest.js";
import type { Tensor } from "../values/tensor.js";
import { marshalling } from "../wasm/marshal.js";
import { check, core } from "../wasm/runtime.js";
import { traceToCopy } from "./concrete.js";
import { adoptCopy } from "./freeze.js";
import { Trace } from "./trace.js";
import type { AnyConcrete, ConcreteFunction } from "./types.js";

/** The name of a node, such as "pool/Mean" or "split:1"; or an array or an object of such names. */
export type NodeNames = string | readonly string[] | { readonly [key: string]: string };

/** `Names` with a `T` for each name. */
type Each<Names, T> = Names extends string ? T : { -readonly [K in keyof Names]: T };

type ArgsFor<Names> = Names extends readonly string[]
  ? Each<Names, Tensor>
  : Names extends NodeNames
    ? [inputs: Each<Names, Tensor>]
    : unknown[];

function valueNamed(nodes: ReadonlyMap<string, Node>, wanted: unknown): SymbolicTensor {
  if (typeof wanted !== "string") {
    throw invalid(`prune: expected the name of a node, got ${describe(wanted)}`);
  }
  const [name, index] = findOutput("prune", wanted, nodes);
  // What was one node with several outputs, such as a call, may now be a node for each.
  const value = nodes.get(`${name}:${index}`)?.output(0) ?? nodes.get(name)!.output(index);
  if (value && !isHandle(value.code)) return value;
  throw invalid(`prune: ${name} has no output ${index} that is a tensor`);
}

function cut(flat: Graph, inputs: SymbolicTensor[], outputs: SymbolicTensor[]): Graph {
  const repeated = inputs.find((x, i) => inputs.indexOf(x) < i);
  if (repeated) throw invalid(`prune: ${repeated.node.name} is among the inputs twice`);
  return marshalling(() => {
    for (const x of [...inputs, ...outputs])
      check(core.marshalValue(x.node.pointer, x.outputIndex));
    return adoptCopy("prune", core.prune(flat.pointer, inputs.length));
  });
}

/**
 * The part of `concrete` that computes the nodes `outputs` from the nodes `inputs`, which may also
 * be inside the functions that it calls. The result takes and gives tensors in the places of the
 * names: an array of inputs is its list of arguments. Either defaults to what `concrete` has. It
 * shares its variables with `concrete`, and has only the effects that its outputs depend on.
 */
export function prune<
  Concrete extends AnyConcrete,
  const Inputs extends NodeNames | undefined = undefined,
  const Outputs extends NodeNames | undefined = undefined,
>(
  concrete: Concrete,
  options: { inputs?: Inputs; outputs?: Outputs },
): ConcreteFunction<
  ArgsFor<Inputs>,
  Outputs extends NodeNames ? Each<Outputs, Tensor> : ReturnType<Concrete>
> {
  const source = traceToCopy("prune", concrete);
  checkOptions("prune", options, ["inputs", "outputs"]);
  const { inputs, outputs } = options ?? {};
  const flat = adoptCopy("prune", core.inlineCalls(source.graph.pointer));
  try {
    const nodes = new Map(flat.nodes.map((node) => [node.name, node]));
    const find = (names: unknown, root: string) => {
      const { structure, leaves } = flatten(names, "leaves", "prune", root);
      const values = leaves.map((name) => valueNamed(nodes, name));
      return { values, signature: { structure, leaves: values.map(specOf) } };
    };
    const args: unknown[] = Array.isArray(inputs) ? inputs : [inputs];
    const fed = inputs === undefined ? undefined : find(args, "inputs");
    const fetched = outputs === undefined ? undefined : find(outputs, "outputs");
    const graph = cut(flat, fed?.values ?? flat.parameters, fetched?.values ?? flat.results);
    graph.dependencies.copyFrom(source.graph.dependencies, () => true);

    const nameOf = (i: number) => (typeof args[i] === "string" ? args[i] : "inputs");
    const pruned = fed ? new Trace(graph, fed.signature, nameOf) : source.withGraph(graph);
    if (fed) pruned.describeParameters();
    else pruned.takeParametersOf(source);
    Object.assign(pruned, { outputs: fetched?.signature ?? source.outputs, reason: "pruned" });
    return pruned.concrete as never;
  } finally {
    flat.release();
  }
}
