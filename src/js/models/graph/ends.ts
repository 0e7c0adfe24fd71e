// The signature of a GraphDef: which of its nodes are fed and fetched, and with what specs.
import { DefunError, Spec } from "../../index.js";
import { findOutput, invalid, type Trace } from "../../internal.js";
import {
  blank,
  checkLimit,
  coreOp,
  hasVagueShapes,
  isControl,
  LIMITS,
  type Message,
  nameOf,
  neededNodes,
  type NodeDef,
  parseEdge,
  type Runnable,
  type Session,
  specIn,
  typeNumber,
} from "../../saved-model/internal.js";
import type { Ends, Named } from "../options.js";
import { type Feed, signatureBetween } from "./signature.js";

const ANY_SHAPE: Message<"Shape"> = { dims: [], unknownRank: true };

/** Where an op states the type of its first output, the most telling attribute first. */
const TYPE_ATTRS = ["dtype", "DstT", "out_type", "output_type", "Tparams", "T"];

/** Nodes that nothing uses, and that are still no results: they act, or only hold something. */
const NO_RESULT =
  /^(NoOp|Placeholder.*|Assign.*|Initialize.*|LookupTable(Import|Insert).*|Save.*|Restore.*|MergeV2Checkpoints|Variable.*|VarHandleOp|.*HashTable.*|.*Summary.*|TensorArrayClose.*|ControlTrigger)$/;

const isPlaceholder = ({ op }: NodeDef) => op === "Placeholder" || op === "PlaceholderV2";

/** For a core op. How many outputs any other has is known only once it is lowered. */
function outputCount({ op, attrs }: NodeDef): number | undefined {
  const outputs = coreOp(op)?.info.outputs;
  if (!outputs?.length) return outputs?.length;
  const types = attrs.get("Tout") ?? attrs.get("T");
  const counts = op === "ShapeN" ? ["N"] : ["num_split", "num", "num_partitions"];
  const number = counts.map((name) => attrs.get(name)).find(Boolean)?.i;
  return Number(types?.list?.type.length ?? number ?? outputs.length);
}

export interface OwnEnds extends Ends {
  /** Whether each of `outputs` is a node, and stands for all that it gives. */
  areNodes?: boolean;
}

type Chosen = OwnEnds & Required<Ends>;

export class GraphEnds {
  readonly #nodes: readonly NodeDef[];
  readonly #byName: Map<string, NodeDef>;
  readonly #producer: number;

  constructor(
    readonly file: string,
    graph: Message<"GraphDef">,
  ) {
    this.#nodes = graph.nodes;
    this.#byName = new Map(graph.nodes.map((node) => [node.name, node]));
    this.#producer = graph.versions?.producer ?? 0;
  }

  /** The nodes that `outputs` need, given `inputs`. */
  needed(inputs: Iterable<string>, outputs: Iterable<string>): NodeDef[] {
    const [parameters, results] = [[...inputs], [...outputs]];
    return neededNodes({ name: "", nodes: this.#nodes, parameters, results, targets: [] });
  }

  #edges(option: string, names: Named): Map<string, string> {
    const edgeOf = (wanted: string) => {
      const [name, index] = findOutput(`load: ${option}`, wanted, this.#byName);
      if (index < (outputCount(this.#byName.get(name)!) ?? Infinity)) return `${name}:${index}`;
      throw invalid(`load: ${option}: ${name} has no output ${index}`);
    };
    return new Map(Array.from(names, ([key, name]) => [key, edgeOf(name)]));
  }

  lastNodes(): { outputs: Named; areNodes: true } {
    const used = new Set(this.#nodes.flatMap(({ inputs }) => inputs.map(nameOf)));
    // A cond of TensorFlow 1 leaves a marker for each branch, which has a value only in that one.
    const isMarker = ({ op, inputs }: NodeDef) =>
      op === "Switch" ||
      (op === "Identity" && this.#byName.get(nameOf(inputs[0] ?? ""))?.op === "Switch");
    const last = this.#nodes.filter(
      (node) =>
        !used.has(node.name) &&
        !NO_RESULT.test(node.op) &&
        !isMarker(node) &&
        outputCount(node) !== 0,
    );
    const computed = last.filter(({ inputs }) => !inputs.every(isControl));
    const names = (computed.length > 0 ? computed : last).map(({ name }) => name);
    checkLimit(this.file, names.length, LIMITS.parts, "outputs or more");
    const outputs = new Map(names.map((name) => [name, name]));
    if (outputs.size > 0) return { outputs, areNodes: true };
    throw invalid(`${this.file} has no last node that gives a tensor; name some as the outputs`);
  }

  /**
   * The edges to feed and to fetch. What is `given` takes the place of the model's `own` ends, and
   * those the place of its placeholders and its last nodes.
   */
  choose(given: Ends, own: OwnEnds): Chosen {
    const { outputs, areNodes } = given.outputs
      ? { outputs: this.#edges("outputs", given.outputs) }
      : own.outputs
        ? { outputs: own.outputs, areNodes: own.areNodes }
        : this.lastNodes();
    const inputs = given.inputs ? this.#edges("inputs", given.inputs) : new Map(own.inputs);
    const fed = [...inputs.values()].map((edge) => `${nameOf(edge)}:${parseEdge(edge).index}`);
    checkLimit(this.file, fed.length, LIMITS.parts, "inputs");
    const repeated = fed.find((edge, i) => fed.indexOf(edge) < i);
    if (repeated) throw invalid(`load: ${repeated} is among the inputs of ${this.file} twice`);

    const needed = this.needed(fed, outputs.values());
    const used = new Set(
      [...needed.flatMap((node) => node.inputs), ...outputs.values()].map(nameOf),
    );
    if (given.outputs && !given.inputs) {
      for (const [key, edge] of inputs) if (!used.has(nameOf(edge))) inputs.delete(key);
    }
    const unfed = needed.filter(isPlaceholder).map(({ name }) => name);
    // A placeholder with a default is as a rule a switch, such as that for training.
    if (!given.inputs && inputs.size + unfed.length === 0) {
      for (const { name, op } of needed) if (op === "PlaceholderWithDefault") unfed.push(name);
    }
    if (given.inputs && unfed.length > 0) {
      throw invalid(`load: the outputs also depend on ${unfed.join(", ")}; add that to the inputs`);
    }
    for (const name of unfed) inputs.set(name, name);
    return { inputs, outputs, areNodes };
  }

  #placeholderSpec({ attrs }: NodeDef, key: string): Spec {
    const { shape = ANY_SHAPE } = attrs.get("shape") ?? blank("Attr");
    const isAny = shape.dims.length === 0 && hasVagueShapes(this.#producer);
    return specIn(attrs.get("dtype")?.type ?? 0, isAny ? ANY_SHAPE : shape, key);
  }

  /** What the file says of an edge, for one whose own inputs cannot be built. */
  #statedSpec(edge: string, key: string): Spec | undefined {
    const { node, index } = parseEdge(edge);
    const { op, attrs } = this.#byName.get(node)!;
    const list = (attrs.get("output_types") ?? attrs.get("component_types") ?? attrs.get("Tout"))
      ?.list;
    const shapes = (
      attrs.get("_output_shapes") ??
      attrs.get("output_shapes") ??
      attrs.get("shapes")
    )?.list;
    const single = TYPE_ATTRS.map((name) => attrs.get(name)?.type).find(
      (type) => type !== undefined,
    );
    const type = list?.type[index] ?? (op.startsWith("Resize") ? typeNumber("float32") : single);
    return type === undefined ? undefined : specIn(type, shapes?.shape[index] ?? ANY_SHAPE, key);
  }

  /** An inner node's spec is the one that it gets when the graph before it is built. */
  #specOf(session: Runnable, edge: string, key: string): Spec {
    const node = this.#byName.get(nameOf(edge))!;
    if (node.op.startsWith("Placeholder")) return this.#placeholderSpec(node, key);
    const outputs = new Map([[key, edge]]);
    try {
      const probe = this.#build(session, this.choose({}, { outputs }));
      const [{ code, dims, held }] = probe.outputs!.leaves;
      probe.dispose();
      return new Spec(code, dims, held, key);
    } catch (error) {
      const stated =
        error instanceof DefunError &&
        error.code === "Unimplemented" &&
        this.#statedSpec(edge, key);
      if (stated) return stated;
      throw error;
    }
  }

  #build(session: Runnable, { inputs, outputs, areNodes }: Chosen): Trace {
    const feedOf = ([key, edge]: [string, string]): Feed => ({
      edge,
      spec: this.#specOf(session, edge, key),
    });
    return signatureBetween(session, Array.from(inputs, feedOf), outputs, areNodes);
  }

  /** Also fills the tables that it uses. The caller owns the trace. */
  signature(session: Session, chosen: Chosen): Trace {
    session.fillTables(this.needed(chosen.inputs.values(), chosen.outputs.values()));
    return this.#build(session.runnable, chosen);
  }
}
