// Graphs as a file has them: nodes that name their inputs, in any order.
import { Malformed } from "../format/limits.js";
import type { Message } from "../format/protobuf.js";

export type NodeDef = Message<"NodeDef">;

/** A reference to a node: "^node", "node", "node:1", or in a function "node:output:1". */
export interface Edge {
  node: string;
  output: string | undefined;
  index: number;
}

export const isControl = (edge: string): boolean => edge.startsWith("^");

export function parseEdge(edge: string): Edge {
  const [node, ...rest] = edge.replace(/^\^/, "").split(":");
  return { node, output: rest.length > 1 ? rest[0] : undefined, index: Number(rest.at(-1) ?? 0) };
}

/** A function body, or the part of a session's graph between some feeds and fetches. */
export interface Definition {
  /** What graphs and messages call it. */
  name: string;
  nodes: readonly NodeDef[];
  /** The edges that are fed. */
  parameters: readonly string[];
  results: readonly string[];
  /** The nodes that run for their effects. */
  targets: readonly string[];
}

/** TensorFlow's name for a function, without its `__inference_` prefix and its numeric suffix. */
export const plainName = (name: string): string =>
  name.replace(/^__inference_|_\d+$/g, "") || "function";

export function functionDefinition(def: Message<"FunctionDef">): Definition {
  const { name, inputs, outputs } = def.signature!;
  return {
    name: def.name || plainName(name),
    get nodes() {
      return def.nodes;
    },
    parameters: inputs.map((input) => input.name),
    results: outputs.map((output) => def.results.get(output.name) ?? output.name),
    targets: [...def.targets.values()],
  };
}

/**
 * The nodes that a definition needs, each after its inputs, and otherwise in the order of the file.
 * Throws `Malformed` if there is no such order.
 */
export function neededNodes({ nodes, parameters, results, targets }: Definition): NodeDef[] {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const nameOf = (edge: string) => parseEdge(edge).node;

  function inOrder(roots: readonly string[]): NodeDef[] {
    const seen = new Set(parameters.map(nameOf));
    const order: NodeDef[] = [];
    // A node on the stack has had its inputs put above it.
    const stack: (string | NodeDef)[] = [...roots].reverse();
    for (let top = stack.pop(); top !== undefined; top = stack.pop()) {
      if (typeof top !== "string") order.push(top);
      else if (!seen.has(top)) {
        const node = byName.get(top);
        if (!node) throw new Malformed(`it refers to a node ${JSON.stringify(top)} that it lacks`);
        seen.add(top);
        stack.push(node);
        for (let i = node.inputs.length; i-- > 0; ) stack.push(nameOf(node.inputs[i]));
      }
    }
    return order;
  }

  const needed = new Set(inOrder([...results, ...targets].map(nameOf)));
  return inOrder(nodes.filter((node) => needed.has(node)).map((node) => node.name));
}

/** The names of the functions that the attributes of a node refer to. */
export const calleesOf = (node: NodeDef): string[] =>
  [...node.attrs]
    .filter(([name]) => !name.startsWith("_"))
    .flatMap(([, { func, list }]) => (func ? [func] : (list?.func ?? [])))
    .map((func) => func.name);
