// Graphs as a file has them: nodes that name their inputs, in any order.
import { Malformed } from "../format/limits.js";
import { type Message, text } from "../format/protobuf.js";

export type NodeDef = Message<"NodeDef">;

/** A reference to a node: "^node", "node", "node:1", or in a function "node:output:1". */
export interface Edge {
  node: string;
  output: string | undefined;
  index: number;
}

export const isControl = (edge: string): boolean => edge.startsWith("^");

export function parseEdge(edge: string): Edge {
  const node = nameOf(edge);
  if (!edge.includes(":")) return { node, output: undefined, index: 0 };
  const parts = edge.split(":");
  return { node, output: parts.length > 2 ? parts[1] : undefined, index: Number(parts.at(-1)) };
}

export function nameOf(edge: string): string {
  const colon = edge.indexOf(":");
  return edge.slice(isControl(edge) ? 1 : 0, colon < 0 ? undefined : colon);
}

export const dataInputs = ({ inputs }: NodeDef): string[] =>
  inputs.filter((edge) => !isControl(edge));

/** The name under which nodes share a variable or a table, or "". */
export const sharedNameOf = ({ name, attrs }: NodeDef): string =>
  text(attrs.get("shared_name")?.s ?? new Uint8Array()) ||
  (attrs.get("use_node_name_sharing")?.b ? name : "");

/** A node like `def`, but for some fields. */
export const variantOf = (def: NodeDef, changes: Partial<NodeDef>): NodeDef =>
  Object.assign(Object.create(def), changes);

/** A function body, or the part of a session's graph between some feeds and fetches. */
export interface Definition {
  /** What graphs and messages call it. */
  name: string;
  /** Its name in the file, if it is a function. */
  key?: string;
  nodes: readonly NodeDef[];
  /** The edges that are fed. */
  parameters: readonly string[];
  /** Their types, where no node declares them. */
  types?: readonly number[];
  results: readonly string[];
  /** The nodes that run for their effects. */
  targets: readonly string[];
}

/** TensorFlow's name for a function, without its `__inference_` prefix and its numeric suffix. */
export const plainName = (name: string): string =>
  name.replace(/^__inference_|_\d+$/g, "") || "function";

export function functionDefinition(
  def: Message<"FunctionDef">,
  nodes: () => NodeDef[],
): Definition {
  const { name, inputs, outputs } = def.signature!;
  return {
    name: def.name || plainName(name),
    key: name,
    get nodes() {
      return nodes().map((node) => node.original ?? node);
    },
    parameters: inputs.map((input) => input.name),
    types: inputs.map((input) => input.dtype),
    results: outputs.map((output) => def.results.get(output.name) ?? output.name),
    targets: [...def.targets.values()],
  };
}

/** TensorFlow's type for each parameter, or 0 where that is not known. */
export function parameterTypes({ types, nodes, parameters }: Definition): readonly number[] {
  if (types) return types;
  const declared = new Map(nodes.map(({ name, attrs }) => [name, attrs.get("dtype")?.type]));
  return parameters.map((edge) => declared.get(nameOf(edge)) ?? 0);
}

/** What `roots` lead to, depth first, each after its inputs unless they form a cycle. */
export function inOrder<T>(roots: readonly T[], inputsOf: (item: T) => readonly T[]): T[] {
  const seen = new Set<T>();
  const order: T[] = [];
  // An item that is open has had its inputs put above it.
  const stack = roots.map((item) => ({ item, isOpen: false })).reverse();
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { item } = top;
    if (top.isOpen) order.push(item);
    if (seen.has(item)) continue;
    seen.add(item);
    stack.push({ item, isOpen: true });
    const inputs = inputsOf(item);
    for (let i = inputs.length; i-- > 0; ) stack.push({ item: inputs[i], isOpen: false });
  }
  return order;
}

/**
 * The nodes that a definition needs, each after its inputs, and otherwise in the order of the file.
 * Throws `Malformed` if it lacks one.
 */
export function neededNodes({ nodes, parameters, results, targets }: Definition): NodeDef[] {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  // A node of which one output is fed still runs for the others.
  const output = (edge: string) => `${nameOf(edge)}:${parseEdge(edge).index}`;
  const fed = new Set(parameters.flatMap((edge) => [output(edge), `^${nameOf(edge)}`]));
  const isFed = (edge: string) =>
    fed.has(`^${nameOf(edge)}`) && (isControl(edge) || fed.has(output(edge)));
  const maker = (edge: string) => {
    const node = byName.get(nameOf(edge));
    if (node) return node;
    throw new Malformed(`it refers to a node ${JSON.stringify(nameOf(edge))} that it lacks`);
  };
  const makers = (edges: readonly string[]) => edges.filter((edge) => !isFed(edge)).map(maker);

  const inputsOf = new Map<NodeDef, NodeDef[]>();
  const needed = new Set(makers([...results, ...targets]));
  for (const node of needed) {
    const inputs = makers(node.inputs);
    inputsOf.set(node, inputs);
    for (const input of inputs) needed.add(input);
  }
  return inOrder(
    nodes.filter((node) => needed.has(node)),
    (node) => inputsOf.get(node)!,
  );
}

/** The names of the functions that the attributes of a node refer to. */
export function calleesOf(node: NodeDef): string[] {
  const names: string[] = [];
  node.attrs.forEach(({ func, list }, key) => {
    if (key.startsWith("_")) return;
    for (const { name } of func ? [func] : (list?.func ?? [])) names.push(name);
  });
  return names;
}
