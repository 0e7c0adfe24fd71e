// A TensorFlow 1 model: one graph, whose variables a saver restores, and signatures that name its
// tensors.
import { type Tensor, type Variable, zeros } from "../../index.js";
import { isUint8Array } from "../../internal.js";
import type { Checkpoint } from "../format/checkpoint.js";
import { canHold, typeName } from "../format/dtypes.js";
import { checkLimit, LIMITS, Malformed, parsing } from "../format/limits.js";
import { INIT_SIGNATURE } from "../format/names.js";
import { blank, decode, type Message, text } from "../format/protobuf.js";
import { rawTensorOf, specIn, tensorOf } from "../format/tensors.js";
import { canRead, extentOf, readConstant } from "../format/values.js";
import { type Definition, neededNodes, type NodeDef, parseEdge } from "../graphs/definition.js";
import { TABLE_OPS } from "../graphs/tables.js";
import { CallingConvention } from "./calling-convention.js";
import type { Model } from "./model.js";
import { asSignature, LoadedTrace, namedInputs } from "./trace.js";

type Info = Message<"TensorInfo">;

const VARIABLE_OPS = /^(Variable|VariableV2|VarHandleOp)$/;
const INIT_COLLECTIONS = ["saved_model_main_op", "legacy_init_op"];

/** Older models list their assets in a collection. */
export function assetsOf(meta: Message<"MetaGraph">): readonly Message<"AssetFile">[] {
  const listed = meta.collections.get("saved_model_assets")?.any?.values ?? [];
  return meta.assets.length > 0 ? meta.assets : listed.map((any) => decode("AssetFile", any.value));
}

/** Applies a saver's slice spec, such as "10 3 0,5:-": the full shape, then a range for each axis. */
function sliceOf(value: Tensor, slice: string): Tensor {
  const ranges = slice.split(" ").at(-1)!.split(":");
  const bounds = ranges.map((range) => (range === "-" ? [0, -1] : range.split(",").map(Number)));
  return value.slice(
    bounds.map(([start]) => start),
    bounds.map(([, length]) => length),
  );
}

export class Session {
  readonly variables: Variable[] = [];
  readonly #model: Model;
  readonly #nodes: readonly NodeDef[];
  readonly #byName: Map<string, NodeDef>;
  /** The tensor that is fed for each node that is a variable, a table or the path of an asset. */
  readonly #bound = new Map<string, Tensor>();
  /** What is unsupported in the initializer. */
  #unsupported: string[] = [];

  constructor(model: Model) {
    this.#model = model;
    this.#nodes = model.meta.graph!.nodes;
    this.#byName = new Map(this.#nodes.map((node) => [node.name, node]));
  }

  #definition(name: string, fed: string[], results: string[], targets: string[] = []): Definition {
    const parameters = [...fed, ...this.#bound.keys()];
    return { name, nodes: this.#nodes, parameters, results, targets };
  }

  /** The node that a value comes from, through any identities. */
  #origin(edge: string | undefined): { node: NodeDef | undefined; index: number } {
    let { node, index } = parseEdge(edge ?? "");
    for (let hops = 0; this.#byName.get(node)?.op === "Identity" && hops < LIMITS.nesting; hops++) {
      ({ node, index } = parseEdge(this.#byName.get(node)!.inputs[0] ?? ""));
    }
    return { node: this.#byName.get(node), index };
  }

  /** The checkpoint key and slice that the saver's restore op assigns to each variable's node. */
  #checkpointKeys(): Map<NodeDef | undefined, string[]> {
    const restore = this.#model.meta.saver?.restore;
    const nodes = restore ? neededNodes(this.#definition("restore", [], [], [restore])) : [];
    const lists = new Map<NodeDef, unknown[][]>();
    const strings = (edge: string) =>
      readConstant(this.#origin(edge).node?.attrs.get("value")?.tensor ?? blank("Tensor")).elements;
    const keys = new Map<NodeDef | undefined, string[]>();
    for (const { op, inputs } of nodes) {
      const { node: source, index } = this.#origin(inputs[1]);
      if (!op.startsWith("Assign") || source?.op !== "RestoreV2") continue;
      if (!lists.has(source)) lists.set(source, source.inputs.slice(1, 3).map(strings) as []);
      const key = lists.get(source)!.map((list) => list[index]);
      if (!key.every(isUint8Array)) throw new Malformed(`${source.name} lacks a variable's name`);
      keys.set(this.#origin(inputs[0]).node, key.map(text));
    }
    return keys;
  }

  /** A variable that the checkpoint does not hold is left to the model's initializer. */
  #blank(node: NodeDef): Tensor {
    const { shape, count } = extentOf(node.attrs.get("shape")?.shape);
    checkLimit(`the variable ${node.name}`, 8 * count, LIMITS.repeatedBytes);
    const { dtype } = specIn(node.attrs.get("dtype")?.type ?? 0, undefined);
    return zeros(shape, dtype);
  }

  async readVariables(checkpoint: () => Promise<Checkpoint>): Promise<void> {
    const model = this.#model;
    const keys = parsing(model.file, () => this.#checkpointKeys());
    const trainable = this.#trainableNames();
    for (const node of this.#nodes) {
      if (!VARIABLE_OPS.test(node.op) || !canRead(node.attrs.get("dtype")?.type ?? 0)) continue;
      const [key, slice] = keys.get(node) ?? [];
      const whole = key === undefined ? undefined : await (await checkpoint()).read(key);
      const value = parsing(model.file, () => {
        if (whole && !slice) return whole;
        return rawTensorOf(whole ? sliceOf(tensorOf(whole), slice) : this.#blank(node));
      });
      const variable = model.variable(value, node.name, trainable.has(node.name));
      this.variables.push(variable);
      this.#bound.set(node.name, node.op === "VarHandleOp" ? variable.handle : variable);
    }
  }

  #trainableNames(): Set<string> {
    const listed = this.#model.meta.collections.get("trainable_variables")?.bytes?.values ?? [];
    const defs = parsing(this.#model.file, () => listed.map((item) => decode("VariableDef", item)));
    return new Set(defs.map(({ tensor }) => parseEdge(tensor).node));
  }

  /** Makes the tables, and runs the model's initializer. */
  initialize(): void {
    const model = this.#model;
    const { meta } = model;
    assetsOf(meta).forEach(({ tensor }, i) => {
      this.#bound.set(parseEdge(tensor?.name ?? "").node, model.pathOf(model.assets[i]));
    });
    for (const node of this.#nodes) {
      if (!TABLE_OPS.test(node.op) || node.op.startsWith("Anonymous")) continue;
      const definition = this.#definition("a table", [], []);
      const reservedKeys = model.inputsOf(node, definition, [...this.#bound.values()]);
      this.#bound.set(node.name, model.table(node, undefined, reservedKeys).handle);
    }
    const target =
      meta.signatures.get(INIT_SIGNATURE)?.outputs.get(INIT_SIGNATURE)?.name ??
      INIT_COLLECTIONS.map((name) => meta.collections.get(name)?.nodes?.values[0]).find(Boolean);
    if (target === undefined) return;
    const definition = this.#definition("the initializer", [], [], [target]);
    this.#unsupported = model.initialize(definition, [...this.#bound.values()]);
  }

  #signature(name: string, { inputs, outputs }: Message<"SignatureDef">): LoadedTrace {
    const unsupported = [...this.#unsupported];
    const usable = (infos: Map<string, Info>) => {
      const entries = [...infos].sort(([a], [b]) => (a < b ? -1 : 1));
      for (const [, { name, dtype }] of entries) {
        if (name === undefined) unsupported.push("sparse or composite tensors in a signature");
        else if (!canHold(dtype)) unsupported.push(`tensors of ${typeName(dtype)}`);
      }
      const kept = entries.filter(([, info]) => info.name !== undefined && canHold(info.dtype));
      return {
        structure: namedInputs(kept.map(([key]) => key)),
        leaves: kept.map(([key, { dtype, shape }]) => specIn(dtype, shape, key)),
        edges: kept.map(([, info]) => info.name!),
      };
    };
    const [fed, fetched] = [usable(inputs), usable(outputs)];
    return asSignature(
      new LoadedTrace({
        name,
        library: this.#model.library,
        definition: this.#definition(name, fed.edges, fetched.edges),
        captures: [...this.#bound.values()],
        unsupported,
        positional: [],
        keywords: fed.structure,
        leaves: fed.leaves,
        outputs: fetched,
        convention: new CallingConvention(undefined),
      }),
    );
  }

  signatures(): [string, unknown][] {
    return [...this.#model.meta.signatures]
      .filter(([name]) => name !== INIT_SIGNATURE)
      .map(([name, def]) => [name, this.#model.own(this.#signature(name, def)).concrete]);
  }
}
