// A TensorFlow 1 model: one graph, whose variables a saver restores, and signatures that name its
// tensors.
import { type Tensor, type Variable, zeros } from "../../index.js";
import { isUint8Array } from "../../internal.js";
import type { Checkpoint } from "../format/checkpoint.js";
import { canHold, typeName } from "../format/dtypes.js";
import { checkLimit, LIMITS, Malformed, parsing } from "../format/limits.js";
import { INIT_SIGNATURE } from "../format/names.js";
import { blank, decode, type Message, text } from "../format/protobuf.js";
import { specIn, storedOf, tensorOf } from "../format/tensors.js";
import { canRead, extentOf, readConstant } from "../format/values.js";
import { type Definition, neededNodes, type NodeDef, parseEdge } from "../graphs/definition.js";
import { Convention } from "./convention.js";
import type { Model } from "./model.js";
import { asSignature, LoadedTrace, namedInputs } from "./trace.js";

type Info = Message<"TensorInfo">;

const VARIABLE_OPS = /^(Variable|VariableV2|VarHandleOp)$/;
const TABLE_OPS = /^HashTable(V2)?$/;
const INIT_COLLECTIONS = ["saved_model_main_op", "legacy_init_op"];

/** Older models list their assets in a collection. */
export function assetsOf(meta: Message<"MetaGraph">): readonly Message<"AssetFile">[] {
  const listed = meta.collections.get("saved_model_assets")?.any?.values ?? [];
  return meta.assets.length > 0 ? meta.assets : listed.map((any) => decode("AssetFile", any.value));
}

/** The part of a value that a text such as "10 3 0,5:-" names: the whole's shape, then each range. */
function partOf(value: Tensor, slice: string): Tensor {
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
  /** What stands for each node that is a variable, a table or the path of an asset. */
  readonly #bound = new Map<string, Tensor>();
  /** What defun lacks to fill the tables. */
  #lacks: string[] = [];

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

  /** By a variable's node, the key and the slice that the saver assigns it. */
  #savedPlaces(): Map<NodeDef | undefined, string[]> {
    const restore = this.#model.meta.saver?.restore;
    const nodes = restore ? neededNodes(this.#definition("restore", [], [], [restore])) : [];
    const lists = new Map<NodeDef, unknown[][]>();
    const strings = (edge: string) =>
      readConstant(this.#origin(edge).node?.attrs.get("value")?.tensor ?? blank("Tensor")).elements;
    const places = new Map<NodeDef | undefined, string[]>();
    for (const { op, inputs } of nodes) {
      const { node: source, index } = this.#origin(inputs[1]);
      if (!op.startsWith("Assign") || source?.op !== "RestoreV2") continue;
      if (!lists.has(source)) lists.set(source, source.inputs.slice(1, 3).map(strings) as []);
      const place = lists.get(source)!.map((list) => list[index]);
      if (!place.every(isUint8Array)) throw new Malformed(`${source.name} lacks a variable's name`);
      places.set(this.#origin(inputs[0]).node, place.map(text));
    }
    return places;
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
    const places = parsing(model.file, () => this.#savedPlaces());
    const trainable = this.#trainableNames();
    for (const node of this.#nodes) {
      if (!VARIABLE_OPS.test(node.op) || !canRead(node.attrs.get("dtype")?.type ?? 0)) continue;
      const [key, slice] = places.get(node) ?? [];
      const whole = key === undefined ? undefined : await (await checkpoint()).read(key);
      const value = parsing(model.file, () => {
        if (whole && !slice) return whole;
        return storedOf(whole ? partOf(tensorOf(whole), slice) : this.#blank(node));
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
      if (TABLE_OPS.test(node.op)) this.#bound.set(node.name, model.table(node).handle);
    }
    const target =
      meta.signatures.get(INIT_SIGNATURE)?.outputs.get(INIT_SIGNATURE)?.name ??
      INIT_COLLECTIONS.map((name) => meta.collections.get(name)?.nodes?.values[0]).find(Boolean);
    if (target === undefined) return;
    const definition = this.#definition("the initializer", [], [], [target]);
    this.#lacks = model.initialize(definition, [...this.#bound.values()]);
  }

  #signature(name: string, { inputs, outputs }: Message<"SignatureDef">): LoadedTrace {
    const lacks = [...this.#lacks];
    const usable = (infos: Map<string, Info>) => {
      const entries = [...infos].sort(([a], [b]) => (a < b ? -1 : 1));
      for (const [, { name, dtype }] of entries) {
        if (name === undefined) lacks.push("sparse or composite tensors in a signature");
        else if (!canHold(dtype)) lacks.push(`tensors of ${typeName(dtype)}`);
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
        lacks,
        positional: [],
        keywords: fed.structure,
        leaves: fed.leaves,
        outputs: fetched,
        convention: new Convention(undefined),
      }),
    );
  }

  signatures(): [string, unknown][] {
    return [...this.#model.meta.signatures]
      .filter(([name]) => name !== INIT_SIGNATURE)
      .map(([name, def]) => [name, this.#model.own(this.#signature(name, def)).concrete]);
  }
}
