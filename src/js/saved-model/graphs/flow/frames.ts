// Finds the loops of TensorFlow 1. The nodes of one are a frame, which values Enter and Exit. Each of
// its variables is a Merge of an Enter and a NextIteration, and then a Switch on the LoopCond, which
// leads to the body or to an Exit.
import { checkLimit, LIMITS } from "../../format/limits.js";
import { text } from "../../format/protobuf.js";
import {
  dataInputs,
  type Definition,
  inOrder,
  isControl,
  nameOf,
  neededNodes,
  type NodeDef,
  variantOf,
} from "../definition.js";
import { blockOf } from "./branches.js";
import { Origins, plainOp, USES_CELL } from "./origins.js";
import { type Block, type Loop, type Unit, Unstructured } from "./steps.js";

interface Frame {
  readonly outer: Frame | undefined;
  readonly depth: number;
  /** An Enter and an Exit are among the nodes of the frame outside. */
  readonly nodes: NodeDef[];
  readonly inner: Map<string, Frame>;
  readonly exits: NodeDef[];
}

const newFrame = (outer?: Frame): Frame => ({
  outer,
  depth: outer ? outer.depth + 1 : 0,
  nodes: [],
  inner: new Map(),
  exits: [],
});

/** The units that `roots` lead to, each after its inputs. */
function closure(units: readonly Unit[], roots: readonly string[]): Unit[] {
  const byName = new Map(units.map((unit) => [unit.name, unit]));
  const find = (edges: readonly string[]) => edges.flatMap((e) => byName.get(nameOf(e)) ?? []);
  const inputsOf = (unit: Unit) => find(unit.inputs);
  const needed = new Set(inOrder(find(roots), inputsOf));
  return inOrder(
    units.filter((unit) => needed.has(unit)),
    inputsOf,
  );
}

class Frames {
  readonly #root = newFrame();
  readonly #byName: Map<string, NodeDef>;
  readonly #origins: Origins;
  /** The frame that the outputs of each node are in. */
  readonly #frames = new Map<string, Frame>();

  constructor(needed: readonly NodeDef[]) {
    this.#byName = new Map(needed.map((node) => [node.name, node]));
    const nodes = inOrder(needed, (node) =>
      node.inputs.flatMap((edge) =>
        this.#isBackEdge(edge) ? [] : (this.#byName.get(nameOf(edge)) ?? []),
      ),
    );
    this.#origins = new Origins(nodes);
    for (const node of nodes) this.#place(node);
  }

  #isBackEdge(edge: string): boolean {
    const node = this.#byName.get(nameOf(edge));
    return node !== undefined && plainOp(node) === "NextIteration";
  }

  #place(node: NodeDef): void {
    let frame = this.#root;
    for (const edge of node.inputs) {
      const from = this.#frames.get(nameOf(edge));
      if (from && from.depth > frame.depth) frame = from;
    }
    if (plainOp(node) === "Exit") {
      if (!frame.outer) throw new Unstructured("an Exit outside any loop");
      frame.exits.push(node);
      frame = frame.outer;
    }
    frame.nodes.push(node);
    if (plainOp(node) === "Enter") {
      const name = text(node.attrs.get("frame_name")?.s ?? new Uint8Array());
      if (!frame.inner.has(name)) frame.inner.set(name, newFrame(frame));
      frame = frame.inner.get(name)!;
      checkLimit("a graph", frame.depth, LIMITS.nesting, "or more loops within each other");
    }
    this.#frames.set(node.name, frame);
  }

  #isVariable(node: NodeDef): boolean {
    return plainOp(node) === "Merge" && node.inputs.some((edge) => this.#isBackEdge(edge));
  }

  #unit(node: NodeDef, inputs = node.inputs): Unit {
    const [data, predicate] = dataInputs(node);
    // The Switch of a loop is only reached in the body, where it passes its input on.
    const isLoopSwitch =
      plainOp(node) === "Switch" && this.#origins.node(predicate ?? "")?.op === "LoopCond";
    const kept = isLoopSwitch ? [data, ...inputs.filter(isControl)] : inputs;
    const def = kept === node.inputs ? node : variantOf(node, { inputs: kept });
    const step = { kind: "node", def, cell: this.#origins.cell(node) } as const;
    return { name: node.name, inputs: kept, step, writes: this.#origins.writes(node) };
  }

  /** The units of a frame, but for its variables. Each loop in it is one. */
  #units(frame: Frame): Unit[] {
    const loops: Unit[] = [];
    const exits = new Map<NodeDef, string[]>();
    for (const inner of frame.inner.values()) {
      const unit = this.#loop(inner);
      const places = new Map(unit.step.variables.map(({ name }, i) => [name, i]));
      loops.push(unit);
      for (const exit of inner.exits) {
        const place = places.get(nameOf(this.#origins.edge(exit.inputs[0])));
        if (place === undefined || exit.inputs.length > 1)
          throw new Unstructured("an Exit of what is no loop variable");
        exits.set(exit, [`${unit.name}:${place}`]);
      }
    }
    const nodes = frame.nodes.filter((node) => !this.#isVariable(node));
    return [...nodes.map((node) => this.#unit(node, exits.get(node))), ...loops];
  }

  #loop(frame: Frame): Unit & { step: Loop } {
    const conditions = frame.nodes.filter(({ op }) => op === "LoopCond");
    if (conditions.length !== 1) throw new Unstructured("a loop without exactly one LoopCond");
    const [{ name }] = conditions;
    const merges = frame.nodes.filter((node) => this.#isVariable(node));
    const variables = merges.map((merge) => {
      const inputs = dataInputs(merge);
      if (this.#isBackEdge(inputs[0] ?? "")) inputs.reverse();
      if (inputs.length === 2 && !this.#isBackEdge(inputs[0])) return variantOf(merge, { inputs });
      throw new Unstructured("a loop variable without exactly one Enter and one NextIteration");
    });

    const units = this.#units(frame);
    const block = (results: string[], targets: string[] = []): Block =>
      blockOf(closure(units, [...results, ...targets]), results, this.#origins);
    const test = block(
      [name],
      merges.flatMap(({ inputs }) => inputs.filter(isControl)),
    );
    const body = block(variables.map(({ inputs }) => inputs[1]));

    const own = new Set([...units, ...merges].map((item) => item.name));
    const edges = [...merges, ...units].flatMap(({ inputs }) => inputs);
    const inputs = [...new Set(edges.filter((edge) => !own.has(nameOf(edge))))];
    const cells = new Set(units.flatMap((unit) => unit.writes));
    const writes = [...cells].filter(({ maker }) => !own.has(maker.name));
    return { name, inputs, writes, step: { kind: "loop", name, variables, test, body, writes } };
  }

  block(results: readonly string[]): Block {
    const units = this.#units(this.#root);
    const all = units.map(({ name }) => name);
    return blockOf(closure(units, all), results, this.#origins);
  }
}

const isDataflow = (node: NodeDef) =>
  /^(Switch|Merge|Enter)$/.test(plainOp(node)) || USES_CELL.test(node.op);

/** The steps that a definition needs. Throws `Malformed` or `Unstructured`. */
export function structure(definition: Definition): Block {
  const { results } = definition;
  const nodes = neededNodes(definition);
  if (nodes.some(isDataflow)) return new Frames(nodes).block(results);
  return { steps: nodes.map((def) => ({ kind: "node", def })), results };
}
