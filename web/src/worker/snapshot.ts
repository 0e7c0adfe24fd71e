// Copies graphs to the page, so that they can be read while the code is busy and after it is stopped.
import * as df from "defun";
import type { NodeAddress, NodeKind, NodeView } from "../protocol.ts";
import { clip } from "../ui/format.ts";
import { send } from "./outbox.ts";
import { lineIn } from "./places.ts";
import { describe, summarize, typeOf } from "./preview.ts";

const KINDS: [RegExp, NodeKind][] = [
  [/^Const$/, "constant"],
  [/^Placeholder$/, "argument"],
  [/PartitionedCall$/, "call"],
  [/PyFunc/, "host"],
  [/^VarHandleOp$/, "variable"],
  [/Variable|^Resource/, "access"],
];

interface Snapshot {
  id: number;
  /** How many nodes the graph had. */
  size: number;
  /** Of the nodes that are drawn. */
  indices: Map<df.Node, number>;
}

const snapshots = new WeakMap<df.Graph, Snapshot>();
let graphCount = 0;

export const newGraphId = (): number => graphCount++;

function functionsOf(node: df.Node): NodeView["functions"] {
  return Object.entries(node.attrs).flatMap(([name, value]) =>
    [value].flat().flatMap((item, i) => {
      if (!(item instanceof df.Graph)) return [];
      return [{ role: Array.isArray(value) ? `${name}[${i}]` : name, graph: snapshot(item) }];
    }),
  );
}

function attrText(value: unknown): string {
  if (value instanceof df.Graph) return value.name;
  if (Array.isArray(value)) return `[${value.map(attrText).join(", ")}]`;
  return clip(typeof value === "string" ? value : describe(value), 200);
}

function devicesOf({ device, attrs: { devices } }: df.Node): string[] {
  return Array.isArray(devices) ? devices.map((n) => `cpu:${n}`) : [device].filter(Boolean);
}

const constantText = (node: df.Node) => clip(summarize(node.attrs.value as df.Tensor), 18);

/** A constant that only feeds ops is written inside them, which halves most drawings. */
function nodesToDraw(graph: df.Graph): df.Node[] {
  const { nodes } = graph;
  const feeding = new Set(nodes.flatMap(({ inputs }) => inputs.map(({ node }) => node)));
  for (const { node } of graph.results) feeding.delete(node);
  for (const node of nodes.flatMap(({ controlInputs }) => controlInputs)) feeding.delete(node);
  return nodes.filter((n) => !(n.op === "Const" && feeding.has(n) && !n.controlInputs.length));
}

/** How a node looks. `given` is its kind if it stands for an input of the graph. */
export function appearance(
  node: df.Node,
  given: NodeKind | undefined,
  hasFunctions: boolean,
): Pick<NodeView, "kind" | "title"> & { subtitle?: string } {
  const byOp = KINDS.find(([pattern]) => pattern.test(node.op))?.[1];
  const kind = given ?? byOp ?? (hasFunctions ? "control" : "op");
  if (given || kind === "argument") return { kind, title: node.name };
  switch (kind) {
    case "constant":
      return { kind, title: constantText(node) };
    case "call":
      return { kind, title: attrText(node.attrs.f), subtitle: "call" };
    case "host":
      return { kind, title: attrText(node.attrs.token) || node.name, subtitle: "host" };
    default:
      return { kind, title: node.op.replace(/^_/, "") };
  }
}

export const BARE = {
  op: "",
  subtitle: "",
  operands: [],
  inputs: [],
  controlInputs: [],
  outputTypes: [],
  attrs: [],
  functions: [],
  devices: [],
  lines: [],
};

/** An input. One with no `port` is a constant that is not drawn, and its text is its value. */
interface Operand {
  text: string;
  port?: NodeView["inputs"][number];
}

export function operandsOf(all: Operand[]): Pick<NodeView, "inputs" | "operands" | "subtitle"> {
  const inputs = all.flatMap(({ port }) => port ?? []);
  const brief = all.map(({ text, port }) => (port ? "•" : text)).join(", ");
  const subtitle = inputs.length < all.length ? `(${brief})` : "";
  return { inputs, operands: all.map(({ text }) => text), subtitle };
}

export function resultNode(name: string, operand: Operand): NodeView {
  return { ...BARE, ...operandsOf([operand]), name, kind: "result", title: name };
}

/** The nodes that stand for a function's arguments and then its captures, with their kinds. */
export function givenKinds({ parameters, captures }: df.Graph): Map<df.Node, NodeKind> {
  const entry = (kind: NodeKind) => (tensor: df.SymbolicTensor) =>
    [tensor.node, typeOf(tensor).startsWith("resource<") ? "variable" : kind] as const;
  return new Map([...parameters.map(entry("argument")), ...captures.map(entry("capture"))]);
}

function viewNodes(graph: df.Graph, indices: Map<df.Node, number>): NodeView[] {
  const given = givenKinds(graph);
  const operand = ({ node, outputIndex: output }: df.SymbolicTensor): Operand => {
    if (!indices.has(node)) return { text: constantText(node) };
    const text = output > 0 ? `${node.name}:${output}` : node.name;
    return { text, port: { node: indices.get(node)!, output } };
  };
  const nodes = [...indices.keys()].map((node): NodeView => {
    const functions = functionsOf(node);
    return {
      name: node.name,
      op: node.op,
      ...operandsOf(node.inputs.map(operand)),
      ...appearance(node, given.get(node), functions.length > 0),
      controlInputs: node.controlInputs.map((input) => indices.get(input)!),
      outputTypes: node.outputs.map(typeOf),
      attrs: Object.entries(node.attrs).map(([name, value]) => [name, attrText(value)]),
      functions,
      devices: devicesOf(node),
      lines: [lineIn(node.source)].filter(Boolean),
    };
  });
  const results = graph.results.map((tensor, i, { length }) =>
    resultNode(length === 1 ? "result" : `result ${i}`, operand(tensor)),
  );
  return [...nodes, ...results];
}

function copy(graph: df.Graph, id: number): number {
  const indices = new Map(nodesToDraw(graph).map((node, index) => [node, index]));
  // Noted first, since a recursive function reaches itself.
  snapshots.set(graph, { id, size: graph.nodes.length, indices });
  const nodes = viewNodes(graph, indices);
  const written = { text: String(graph), dot: graph.toDot() };
  send({ type: "graph", graph: { id, name: graph.name, nodes, written } });
  return id;
}

/** Gives the page's id for a graph, after sending it unless the page has it as it is now. */
export function snapshot(graph: df.Graph): number {
  const known = snapshots.get(graph);
  if (known?.size === graph.nodes.length) return known.id;
  return copy(graph, known?.id ?? newGraphId());
}

/** Sends a graph under a new id, so that the page keeps its earlier states too. */
export const snapshotAnew = (graph: df.Graph): number => copy(graph, newGraphId());

export function addressOf(node: df.Node): NodeAddress | undefined {
  const known = snapshots.get(node.graph);
  const index = known?.indices.get(node);
  return known && index !== undefined ? { graph: known.id, node: index } : undefined;
}
