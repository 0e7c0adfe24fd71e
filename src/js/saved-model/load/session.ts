// A TensorFlow 1 model: one graph, whose variables a saver restores, and signatures that name its
// tensors.
import { type DType, type Tensor, type Variable, zeros } from "../../index.js";
import type { Dims } from "../../internal.js";
import type { Checkpoint } from "../format/checkpoint.js";
import { dtypeOf } from "../format/dtypes.js";
import { checkLimit, LIMITS, parsing } from "../format/limits.js";
import { decode, type Message } from "../format/protobuf.js";
import { sliceOf } from "../format/slices.js";
import { rawTensorOf, tensorOf } from "../format/tensors.js";
import { canRead, type RawTensor } from "../format/values.js";
import { type Definition, nameOf, type NodeDef, sharedNameOf } from "../graphs/definition.js";
import { TABLE_OPS } from "../graphs/tables.js";
import type { Model } from "./model.js";
import { SessionGraph } from "./session-graph.js";
import { type Runnable, signatureOf } from "./session-signatures.js";

const VARIABLE_OPS = /^(Variable|VariableV2|VarHandleOp)$/;

/** Older models list their assets in a collection. */
export function assetsOf(meta: Message<"MetaGraph">): readonly Message<"AssetFile">[] {
  const listed = meta.collections.get("saved_model_assets")?.any?.values ?? [];
  return meta.assets.length > 0 ? meta.assets : listed.map((any) => decode("AssetFile", any.value));
}

const typeOf = (node: NodeDef) => node.attrs.get("dtype")?.type ?? 0;

/** A variable that the checkpoint does not hold is left to the model's initializer. */
function blankValue(node: NodeDef, dims: Dims): RawTensor {
  const shape = dims?.map((size) => Math.max(size, 0)) ?? [];
  const count = shape.reduce((a, b) => a * b, 1);
  checkLimit(`the variable ${node.name}`, 8 * count, LIMITS.repeatedBytes);
  return rawTensorOf(zeros(shape, dtypeOf(typeOf(node)) as DType));
}

export class Session {
  readonly variables: Variable[] = [];
  readonly #model: Model;
  readonly #graph: SessionGraph;
  /** The tensor that is fed for each node that is a variable, a table or the path of an asset. */
  readonly #bound = new Map<string, Tensor>();
  /** What is unsupported in the saver or the initializer. */
  readonly #unsupported: string[] = [];
  /** The nodes of the saver that do more than assign a stored value. */
  #restOfSaver: NodeDef[] = [];
  /** The initializers that have run. */
  readonly #done = new Set<string>();

  constructor(model: Model) {
    this.#model = model;
    this.#graph = new SessionGraph(model.meta);
  }

  #definition(
    name: string,
    fed: readonly string[],
    results: readonly string[],
    targets: readonly string[] = [],
  ): Definition {
    const parameters = [...fed, ...this.#bound.keys()];
    return { name, nodes: this.#graph.nodes, parameters, results, targets };
  }

  /** The nodes of each variable. Those that have one `shared_name` are the same. */
  #variableNodes(): NodeDef[][] {
    const groups = new Map<string | NodeDef, NodeDef[]>();
    for (const node of this.#graph.nodes) {
      if (!VARIABLE_OPS.test(node.op) || !canRead(typeOf(node))) continue;
      const name = sharedNameOf(node);
      const key = name ? `${node.op} ${name}` : node;
      if (!groups.get(key)?.push(node)) groups.set(key, [node]);
    }
    return [...groups.values()];
  }

  async readVariables(checkpoint: () => Promise<Checkpoint>): Promise<void> {
    const model = this.#model;
    const graph = this.#graph;
    const [{ stored, rest }, reshaped, listed] = parsing(
      model.file,
      () => [graph.restoring, graph.reshaped, graph.variablesIn("trainable_variables")] as const,
    );
    const trainable = new Set(listed.map(({ tensor }) => nameOf(tensor)));
    // The parts of a partitioned variable follow each other, and are cut from one value.
    let last: { key: string; value: RawTensor } | undefined;
    for (const nodes of this.#variableNodes()) {
      const node = nodes.find((each) => stored.has(each)) ?? nodes[0];
      const { key, slice } = stored.get(node) ?? {};
      if (key !== undefined && key !== last?.key)
        last = { key, value: await (await checkpoint()).read(key) };
      const declared = graph.dims(node.attrs.get("shape")?.shape, node.op);
      const value = parsing(model.file, () => {
        if (key === undefined) return blankValue(node, declared);
        return slice ? rawTensorOf(sliceOf(tensorOf(last!.value), slice)) : last!.value;
      });
      // Only an Assign that says so changes the shape of a reference variable.
      const isResource = node.op === "VarHandleOp";
      const mayChange = isResource || key === undefined;
      const dims = nodes.some((each) => reshaped.has(each))
        ? null
        : mayChange
          ? declared
          : value.shape;
      const variable = model.variable(value, node.name, trainable.has(node.name), dims);
      this.variables.push(variable);
      for (const { name } of nodes) this.#bound.set(name, isResource ? variable.handle : variable);
    }
    this.#restOfSaver = rest;
  }

  #run(name: string, targets: readonly string[]): void {
    if (targets.length === 0) return;
    const definition = this.#definition(name, [], [], targets);
    this.#unsupported.push(...this.#model.initialize(definition, [...this.#bound.values()]));
  }

  /** Makes the tables, restores what is not a plain variable, and runs the model's initializer. */
  async initialize(checkpoint: () => Promise<Checkpoint>): Promise<void> {
    const model = this.#model;
    const graph = this.#graph;
    const isBound = (edge: string) => this.#bound.has(graph.origin(edge).node?.name ?? "");
    const restorers = parsing(model.file, () => {
      assetsOf(model.meta).forEach(({ tensor }, i) => {
        this.#bound.set(nameOf(tensor?.name ?? ""), model.pathOf(model.assets[i]));
      });
      for (const node of graph.nodes) {
        if (!TABLE_OPS.test(node.op) || node.op.startsWith("Anonymous")) continue;
        const definition = this.#definition("a table", [], []);
        const reservedKeys = model.inputsOf(node, definition, [...this.#bound.values()]);
        this.#bound.set(node.name, model.table(node, undefined, reservedKeys).handle);
      }
      return this.#restOfSaver.filter(({ inputs }) => inputs.some(isBound)).map(({ name }) => name);
    });
    if (restorers.length > 0) model.restoring = await (await checkpoint()).readAll();
    parsing(model.file, () => {
      this.#run("the saver", restorers);
      model.restoring = undefined;
      this.#runOnce(graph.initializers);
    });
  }

  #runOnce(initializers: readonly string[]): void {
    const targets = initializers.filter((name) => !this.#done.has(name));
    for (const name of targets) this.#done.add(name);
    this.#run("the initializer", targets);
  }

  /** For a signature that the model does not list: fills the tables among its nodes. */
  fillTables(needed: readonly NodeDef[]): void {
    this.#runOnce(this.#graph.fillers(() => needed));
  }

  /** Once it has been initialized. */
  get runnable(): Runnable {
    return {
      graph: this.#graph,
      library: this.#model.library,
      captures: [...this.#bound.values()],
      unsupported: this.#unsupported,
      definition: this.#definition.bind(this),
      own: this.#model.own.bind(this.#model),
    };
  }

  signatures(): [string, unknown][] {
    const session = this.runnable;
    return this.#graph.signatures.map(([name, def]) => [
      name,
      signatureOf(session, name, def).concrete,
    ]);
  }
}
