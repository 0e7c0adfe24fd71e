// Copies graphs to the page, so that they can be read while the code is busy and after it is stopped.
import * as df from "defun";
import type { NodeAddress, NodeKind, NodeView } from "../protocol.ts";
import { clip } from "../ui/format.ts";
import { send } from "./outbox.ts";
import { describe, summarize, typeOf } from "./preview.ts";
import { lineIn } from "./program.ts";

const KINDS: [RegExp, NodeKind][] = [
  [/^Const$/, "constant"],
  [/^Placeholder$/, "argument"],
  [/PartitionedCall$/, "call"],
  [/PyFunc/, "host"],
  [/Variable|^VarHandleOp$|^Resource/, "variable"],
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
function appearance(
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
      return { kind, title: node.op };
  }
}

const BARE = { op: "", controlInputs: [], outputTypes: [], attrs: [], functions: [], device: "" };

function viewNodes(graph: df.Graph, indices: Map<df.Node, number>): NodeView[] {
  const given = new Map<df.Node, NodeKind>();
  for (const { node } of graph.parameters) given.set(node, "argument");
  for (const { node } of graph.captures) given.set(node, "capture");
  for (const node of given.keys()) {
    if (typeOf(node.outputs[0]).startsWith("resource")) given.set(node, "variable");
  }
  const isDrawn = ({ node }: df.SymbolicTensor) => indices.has(node);
  const nameOf = ({ node, outputIndex }: df.SymbolicTensor) =>
    outputIndex > 0 ? `${node.name}:${outputIndex}` : node.name;

  function wiring(inputs: df.SymbolicTensor[]) {
    const texts = (drawn: (input: df.SymbolicTensor) => string) =>
      inputs.map((input) => (isDrawn(input) ? drawn(input) : constantText(input.node)));
    return {
      inputs: inputs
        .filter(isDrawn)
        .map((x) => ({ node: indices.get(x.node)!, output: x.outputIndex })),
      operands: texts(nameOf),
      subtitle: inputs.every(isDrawn) ? "" : `(${texts(() => "•").join(", ")})`,
    };
  }

  const nodes = [...indices.keys()].map((node): NodeView => {
    const functions = functionsOf(node);
    return {
      name: node.name,
      op: node.op,
      ...wiring(node.inputs),
      ...appearance(node, given.get(node), functions.length > 0),
      controlInputs: node.controlInputs.map((input) => indices.get(input)!),
      outputTypes: node.outputs.map(typeOf),
      attrs: Object.entries(node.attrs).map(([name, value]) => [name, attrText(value)]),
      functions,
      device: node.device,
      line: lineIn(node.source),
    };
  });
  const results = graph.results.map((tensor, i, { length }): NodeView => {
    const name = length === 1 ? "result" : `result ${i}`;
    return { ...BARE, ...wiring([tensor]), name, kind: "result", title: name, line: 0 };
  });
  return [...nodes, ...results];
}

function copy(graph: df.Graph, id: number): number {
  const indices = new Map(nodesToDraw(graph).map((node, index) => [node, index]));
  // Noted first, since a recursive function reaches itself.
  snapshots.set(graph, { id, size: graph.nodes.length, indices });
  const nodes = viewNodes(graph, indices);
  const { name } = graph;
  send({ type: "graph", graph: { id, name, nodes, text: String(graph), dot: graph.toDot() } });
  return id;
}

/** Gives the page's id for a graph, after sending it unless the page has it as it is now. */
export function snapshot(graph: df.Graph): number {
  const known = snapshots.get(graph);
  if (known?.size === graph.nodes.length) return known.id;
  return copy(graph, known?.id ?? graphCount++);
}

/** Sends a graph under a new id, so that the page keeps its earlier states too. */
export const snapshotAnew = (graph: df.Graph): number => copy(graph, graphCount++);

export function addressOf(node: df.Node): NodeAddress | undefined {
  const known = snapshots.get(node.graph);
  const index = known?.indices.get(node);
  return known && index !== undefined ? { graph: known.id, node: index } : undefined;
}
