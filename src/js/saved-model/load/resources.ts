// What the functions of a TensorFlow 2 model capture: variables, constants, assets and tables.
import { LookupTable, Tensor, tensor, Variable } from "../../index.js";
import { describe, EagerTensor, randomState } from "../../internal.js";
import type { Checkpoint } from "../format/checkpoint.js";
import { typeName } from "../format/dtypes.js";
import { damaged } from "../format/limits.js";
import { CREATE, DEFAULT_VALUE, INITIALIZE, RANDOM_STATE } from "../format/names.js";
import { INDEX_FILE } from "../format/paths.js";
import type { Message } from "../format/protobuf.js";
import { specIn, tensorOf } from "../format/tensors.js";
import { canRead, readConstant } from "../format/values.js";
import { MutableTable, TABLE_OPS } from "../graphs/tables.js";
import { Asset, type Model } from "./model.js";
import { childOf, constantsIn, descendants } from "./object-graph.js";
import { tableDefault } from "./table-defaults.js";

type SavedObject = Message<"SavedObject">;

/** Stands for a resource that cannot be made, and names the unsupported ops or dtypes. */
type Unsupported = readonly string[];
type Resource = Tensor | LookupTable | Asset | Unsupported;

export class Resources {
  readonly #made = new Map<number, Resource>();
  readonly #nodes: readonly SavedObject[];
  /** What the checkpoint has for each mutable table, until that is made. */
  readonly #entries = new Map<number, { keys: Tensor; values: Tensor }>();

  constructor(
    readonly model: Model,
    readonly graph: Message<"ObjectGraph">,
  ) {
    this.#nodes = graph.nodes;
    model.gradients.capture = (id) => this.#capture(id);
  }

  /** Undefined if the object is of another kind, or is unsupported. */
  at(id: number): object | undefined {
    const made = this.#made.get(id);
    return Array.isArray(made) ? undefined : made;
  }

  trace(name: string): Message<"SavedTrace"> {
    const trace = this.graph.traces.get(name);
    if (trace) return trace;
    throw damaged(this.model.file, `it lacks the signature of ${JSON.stringify(name)}`);
  }

  /** What a function takes for an object; undefined if it is of another kind, or is unsupported. */
  #capture(id: number): Tensor | undefined {
    const made = this.#made.get(id);
    if (made instanceof Variable || made instanceof LookupTable) return made.handle;
    if (made instanceof Asset) return this.model.pathOf(made);
    return made instanceof Tensor ? made : undefined;
  }

  /** The tensors that the function `name` takes after its arguments. */
  capturesOf(name: string): { captures: Tensor[]; unsupported: string[] } {
    const captures: Tensor[] = [];
    const unsupported: string[] = [];
    for (const id of this.trace(name).captures) {
      const [tensor, made] = [this.#capture(id), this.#made.get(id)];
      if (tensor) captures.push(tensor);
      else unsupported.push(...((made as Unsupported) ?? ["a captured object of an unknown kind"]));
    }
    return { captures, unsupported };
  }

  /** The variables that properties lead to, and then those that are only captured. */
  get variableIds(): number[] {
    const captured = [...this.graph.traces.values()].flatMap((trace) => trace.captures);
    const ids = new Set([...descendants(this.#nodes, 0), ...captured]);
    return [...ids].filter((id) => this.#nodes[id]?.variable && id !== this.#randomStateId);
  }

  get #randomStateId(): number | undefined {
    return childOf(this.#nodes[0], RANDOM_STATE);
  }

  /** The objects of a checkpoint have the same numbers as those of its model. */
  async readVariables(checkpoint: Checkpoint): Promise<void> {
    const { model } = this;
    const objects = (await checkpoint.objects()) ?? [];
    for (const id of this.variableIds) {
      const { dtype, shape, name, fullName, trainable } = this.#nodes[id].variable!;
      if (!canRead(dtype)) {
        this.#made.set(id, [`variables of ${typeName(dtype)}`]);
        continue;
      }
      const value = await checkpoint.variable(objects[id], name);
      const declared = specIn(dtype, shape);
      const made = model.variable(value, fullName || name || "variable", trainable, declared.dims);
      if (made.code !== declared.code) {
        const cause = `${name} is ${describe(made)} there, so it may be another model's`;
        throw damaged(model.files.describe(INDEX_FILE), cause);
      }
      this.#made.set(id, made);
    }
  }

  async readTables(checkpoint: Checkpoint): Promise<void> {
    if (!this.#nodes.some((node) => node.resource)) return;
    for (const [id, { attributes }] of ((await checkpoint.objects()) ?? []).entries()) {
      // Versions of TensorFlow differ in whether they list the two entries or their common prefix.
      const prefix = attributes[0]?.key.replace(/-(keys|values)$/, "");
      if (!this.#nodes[id]?.resource || !checkpoint.has(`${prefix}-keys`)) continue;
      const read = async (part: string) => tensorOf(await checkpoint.read(`${prefix}-${part}`));
      this.#entries.set(id, { keys: await read("keys"), values: await read("values") });
    }
  }

  /** The name of the one trace of the function that is the child `name` of a table. */
  #method(table: SavedObject, name: string): string | undefined {
    const node = this.#nodes[childOf(table, name) ?? -1];
    return node?.function?.traces[0] ?? node?.concrete?.trace;
  }

  #table(id: number, node: SavedObject): Resource {
    const create = this.#method(node, CREATE);
    if (create === undefined) return [];
    const { model } = this;
    const definition = model.library.definition(create);
    const maker = definition.nodes.find(({ op }) => TABLE_OPS.test(op));
    if (!maker) {
      const unsupported = definition.nodes
        .map(({ op }) => op)
        .filter((op) => !/^(Identity|NoOp|Const)$/.test(op));
      // A model of TensorFlow 1 that was saved again keeps its initializer in a resource that is none.
      return unsupported.length > 0 ? unsupported : tensor(0);
    }
    const reservedKeys = model.inputsOf(maker, definition, this.capturesOf(create).captures);
    if (reservedKeys.some(({ rank }) => rank > 0)) return [`${maker.op} whose keys are vectors`];
    const defaultValue = this.#defaultOf(id, node);
    return maker.op.startsWith("HashTable")
      ? model.ownTable(maker, defaultValue)
      : model.table(maker, defaultValue, reservedKeys);
  }

  #defaultOf(id: number, table: SavedObject): Tensor | undefined {
    const own = this.#made.get(childOf(table, DEFAULT_VALUE) ?? -1);
    if (own instanceof Tensor) return own;
    const source = tableDefault(this.model.library, this.graph, id);
    const found =
      typeof source === "object"
        ? canRead(source.dtype) && tensorOf(readConstant(source))
        : this.#made.get(source ?? -1);
    // A lookup may also be passed a default for each key.
    return found instanceof EagerTensor && found.rank === 0 ? found : undefined;
  }

  #restore(id: number): void {
    const [table, entries] = [this.at(id), this.#entries.get(id)];
    if (entries && table instanceof MutableTable) table.import(entries.keys, entries.values);
    this.#entries.delete(id);
  }

  #fill(id: number, node: SavedObject): void {
    const name = this.#method(node, INITIALIZE);
    if (name === undefined || !this.at(id)) return;
    const { model } = this;
    let { captures, unsupported } = this.capturesOf(name);
    if (unsupported.length === 0)
      unsupported = model.initialize(model.library.definition(name), captures);
    if (unsupported.length > 0) this.#made.set(id, unsupported);
  }

  /** Makes the constants, assets and tables. */
  makeRest(): void {
    const { model } = this;
    const constantOf = constantsIn(model.meta);
    for (const [id, node] of this.#nodes.entries()) {
      const { asset } = node;
      // A loaded function draws from this program's random state, as a traced one does.
      if (id === this.#randomStateId) this.#made.set(id, randomState());
      if (asset && model.assets[asset.index]) this.#made.set(id, model.assets[asset.index]);
      const value = constantOf(node);
      if (!value) continue;
      const { dtype } = value;
      const unsupported = [`constants of ${typeName(dtype)}`];
      this.#made.set(id, canRead(dtype) ? tensorOf(readConstant(value)) : unsupported);
    }
    const tables = [...this.#nodes.entries()].filter(([, node]) => node.resource);
    for (const [id, node] of tables) this.#made.set(id, this.#table(id, node));
    for (const [id] of tables) this.#restore(id);
    for (const [id, node] of tables) this.#fill(id, node);
  }
}
