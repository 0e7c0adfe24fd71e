// The one graph of a TensorFlow 1 model, and what its collections say about it.
import { isUint8Array } from "../../internal.js";
import { type Dims, dimsOf } from "../format/dtypes.js";
import { LIMITS, Malformed } from "../format/limits.js";
import { INIT_SIGNATURE } from "../format/names.js";
import { blank, decode, type Message, text } from "../format/protobuf.js";
import { readConstant } from "../format/values.js";
import {
  nameOf,
  neededNodes,
  type NodeDef,
  parseEdge,
  sharedNameOf,
} from "../graphs/definition.js";

type Info = Message<"TensorInfo">;

/** Where a variable is in a checkpoint. `slice` is as a saver spells it, or "" for the whole. */
export interface Stored {
  readonly key: string;
  readonly slice: string;
}

const INIT_COLLECTIONS = ["saved_model_main_op", "legacy_init_op"];
const PASSES_ON = /^(Ref)?(Identity|Enter|Switch)$/;
export const FILLS_TABLE = /^(InitializeTable|LookupTableImport)/;

/** Whether the graph is so old that an empty shape also stands for one that is not known. */
export const hasVagueShapes = (producer: number): boolean => producer <= 21;

/** The dense tensors of a signature's input or output, in the order of TensorFlow's components. */
export function edgesOf({ name, sparse, composite }: Info): string[] {
  if (sparse) return [sparse.indices, sparse.values, sparse.denseShape];
  return composite ? composite.components.flatMap(edgesOf) : [name ?? ""];
}

export class SessionGraph {
  readonly nodes: readonly NodeDef[];
  readonly #byName: Map<string, NodeDef>;

  constructor(readonly meta: Message<"MetaGraph">) {
    this.nodes = meta.graph!.nodes;
    this.#byName = new Map(this.nodes.map((node) => [node.name, node]));
  }

  node(edge: string): NodeDef | undefined {
    return this.#byName.get(nameOf(edge));
  }

  /** The node that a value comes from, through whatever only passes it on. */
  origin(edge = ""): { node: NodeDef | undefined; index: number } {
    for (let hops = 0; PASSES_ON.test(this.node(edge)?.op ?? "") && hops < LIMITS.nesting; hops++) {
      edge = this.node(edge)!.inputs[0] ?? "";
    }
    return { node: this.node(edge), index: parseEdge(edge).index };
  }

  /** What must run for `targets`. One that the graph lacks is an error only when it is run. */
  needed(targets: readonly string[]): NodeDef[] {
    const known = targets.filter((edge) => this.node(edge));
    return neededNodes({
      name: "",
      nodes: this.nodes,
      parameters: [],
      results: [],
      targets: known,
    });
  }

  /** The sizes that a shape gives. Old graphs and `Variable` cannot tell a scalar from any shape. */
  dims(shape: Message<"Shape"> | undefined, op?: string): Dims {
    const dims = shape ? dimsOf(shape) : null;
    const isOld = hasVagueShapes(this.meta.graph!.versions?.producer ?? Infinity);
    const isVague = op === "Variable" || (isOld && op !== "VariableV2" && op !== "VarHandleOp");
    return dims?.length === 0 && isVague ? null : dims;
  }

  variablesIn(collection: string): Message<"VariableDef">[] {
    const listed = this.meta.collections.get(collection)?.bytes?.values ?? [];
    return listed.map((item) => decode("VariableDef", item));
  }

  get signatures(): [string, Message<"SignatureDef">][] {
    return [...this.meta.signatures].filter(([name]) => name !== INIT_SIGNATURE);
  }

  /** The edges that any signature gives. */
  get served(): string[] {
    return this.signatures.flatMap(([, { outputs }]) => [...outputs.values()].flatMap(edgesOf));
  }

  get #mainOp(): string | undefined {
    const { signatures, collections } = this.meta;
    return (
      signatures.get(INIT_SIGNATURE)?.outputs.get(INIT_SIGNATURE)?.name ??
      INIT_COLLECTIONS.map((name) => collections.get(name)?.nodes?.values[0]).find(Boolean)
    );
  }

  /** What fills the tables among the nodes that `used` gives. A main op is left to do that itself. */
  fillers(used: () => readonly NodeDef[]): string[] {
    const all = this.meta.collections.get("table_initializer")?.nodes?.values ?? [];
    if (all.length === 0 || this.#mainOp !== undefined) return [];
    const identity = (node: NodeDef) => sharedNameOf(node) || node;
    const tables = new Set(used().map(identity));
    return all.filter((name) => {
      const filler = this.node(name);
      const table = this.origin(filler?.inputs[0]).node;
      const isOfTable = table && (FILLS_TABLE.test(filler!.op) || table.op.includes("HashTable"));
      return !isOfTable || tables.has(identity(table));
    });
  }

  /**
   * What runs once the variables are restored. With no main op, that is what sets the local
   * variables, and fills those of the tables that are used.
   */
  get initializers(): string[] {
    if (this.#mainOp !== undefined) return [this.#mainOp];
    const locals = this.variablesIn("local_variables").flatMap((def) => def.initializer || []);
    return [...locals, ...this.fillers(() => this.needed([...this.served, ...locals]))];
  }

  /** With no saver, as in a module of TensorFlow Hub, each global variable is under its own name. */
  #storedByName(): Map<NodeDef | undefined, Stored> {
    const entries = this.variablesIn("variables").map(({ tensor, slice }) => {
      const ranges = slice?.offsets.map((offset, axis) => `${offset},${slice.sizes[axis]}`);
      const stored = { key: slice?.name ?? nameOf(tensor), slice: ranges?.join(":") ?? "" };
      return [this.node(tensor), stored] as const;
    });
    return new Map(entries);
  }

  /** The variables that the saver assigns as they are stored, and all else that it runs. */
  get restoring(): { stored: Map<NodeDef | undefined, Stored>; rest: NodeDef[] } {
    const restore = this.meta.saver?.restore;
    if (!restore) return { stored: this.#storedByName(), rest: [] };
    if (!this.node(restore)) throw new Malformed(`it lacks its saver, ${JSON.stringify(restore)}`);
    const lists = new Map<NodeDef, unknown[][]>();
    const strings = (edge: string) =>
      readConstant(this.origin(edge).node?.attrs.get("value")?.tensor ?? blank("Tensor")).elements;
    const stored = new Map<NodeDef | undefined, Stored>();
    const rest: NodeDef[] = [];
    for (const node of this.needed([restore])) {
      const { node: source, index } = this.origin(node.inputs[1]);
      if (!/^Assign(VariableOp)?$/.test(node.op) || source?.op !== "RestoreV2") {
        rest.push(node);
        continue;
      }
      if (!lists.has(source)) lists.set(source, source.inputs.slice(1, 3).map(strings) as []);
      const names = lists.get(source)!.map((list) => list[index]);
      if (names.length < 2 || !names.every(isUint8Array))
        throw new Malformed(`${source.name} lacks a variable's name`);
      const [key, slice] = names.map(text);
      stored.set(this.origin(node.inputs[0]).node, { key, slice });
    }
    return { stored, rest };
  }

  /** The reference variables that may be given a value of another shape. */
  get reshaped(): Set<NodeDef | undefined> {
    const reshapes = ({ op, attrs }: NodeDef) =>
      op === "Assign" && attrs.get("validate_shape")?.b === false;
    const run = this.nodes.some(reshapes)
      ? this.needed([...this.served, ...this.initializers])
      : [];
    return new Set(run.filter(reshapes).map(({ inputs }) => this.origin(inputs[0]).node));
  }
}
