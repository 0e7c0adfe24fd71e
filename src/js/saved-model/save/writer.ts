// From a tree of objects to the files of a model.
import { LookupTable, Variable } from "../../index.js";
import {
  describe,
  EagerTensor,
  invalid,
  isMap,
  isPlainObject,
  isSet,
  randomState,
  type Trace,
  traceOf,
} from "../../internal.js";
import { OBJECTS_KEY, VARIABLE_VALUE, writeCheckpoint } from "../format/checkpoint.js";
import { shapeOf, typeNumber } from "../format/dtypes.js";
import { assetFile, baseName, MODEL_FILE } from "../format/paths.js";
import { encode, type MessageInit } from "../format/protobuf.js";
import { FORMAT_VERSION } from "../format/schema.js";
import { rawTensorOf } from "../format/tensors.js";
import type { RawTensor } from "../format/values.js";
import { Asset } from "../load/model.js";
import { pathName } from "../properties.js";
import { functionSpec, NOTHING, writeInputs } from "./function-spec.js";
import { FunctionLibrary, type FunctionParts } from "./functions.js";
import { constantNode, Namer, rawStrings } from "./nodes.js";
import { type Output, ServingGraph } from "./serving.js";
import { writeStructure } from "./structure.js";
import { PATH_SPEC, TABLE_SPEC, tableCreator, tableInitializer, tableNode } from "./tables.js";
import type { Entry, Tree } from "./tree.js";
import * as names from "../format/names.js";

type SavedObject = MessageInit<"SavedObject">;

/** The versions of TensorFlow's graphs: that of 2.19, and the oldest that it writes for. */
const GRAPH_VERSIONS = { producer: 2129, minConsumer: 12 };

/** The checkpoint key of a path, escaped as TensorFlow does. */
const keyOf = (path: readonly string[]) =>
  [
    ...path.map((name) => name.replaceAll(".", "..").replaceAll("/", ".S")),
    ".ATTRIBUTES",
    VARIABLE_VALUE,
  ].join("/");

function userObject({ value, path, children }: Entry): SavedObject {
  const isList = Array.isArray(value) || isSet(value);
  const plain = isPlainObject(value) ? "Object" : undefined;
  const className = isList ? "Array" : isMap(value) ? "Map" : plain;
  const isNumbered = [...children.keys()].every((name) => /^\d+$/.test(name));
  let identifier: string = names.IDENTIFIERS.object;
  // Python cannot put signatures on a root that is a list or a dict.
  if (path.length > 0 && isList && isNumbered) identifier = names.IDENTIFIERS.list;
  if (path.length > 0 && isMap(value)) identifier = names.IDENTIFIERS.dict;
  if (path.length === 1 && path[0] === names.SIGNATURES) identifier = names.IDENTIFIERS.signatures;
  return { object: { identifier, version: { producer: 1, minConsumer: 1 } }, className };
}

export class Writer {
  readonly #tree: Tree;
  readonly #library = new FunctionLibrary();
  readonly #serving = new ServingGraph();
  readonly #ids = new Map<Entry, number>();
  /** Each entry's SavedObject, without its children. */
  readonly #objects = new Map<Entry, SavedObject>();
  /** The node of the serving graph for each thing that can be captured. */
  readonly #outputs = new Map<Entry, Output>();
  readonly #traces = new Map<string, MessageInit<"SavedTrace">>();
  readonly #values = new Map<string, RawTensor>();
  readonly #assets: MessageInit<"AssetFile">[] = [];
  readonly #assetNames = new Namer();
  readonly #files = new Map<string, Uint8Array>();

  /** The traces of `signatures` come from `signatureTrace`. */
  constructor(tree: Tree, signatures: readonly (readonly [string, Trace])[]) {
    this.#tree = tree;
    tree.attach(tree.root, names.RANDOM_STATE, randomState());
    const holder = tree.attach(tree.root, names.SIGNATURES, {});
    for (const [name, trace] of signatures) tree.attach(holder, name, trace, [trace]);
    this.#attachCaptures();
    tree.attachSlots();

    for (const entry of tree.entries) this.#idOf(entry);
    for (const entry of tree.entries) if (!entry.traces) this.#write(entry);
    for (const entry of tree.entries) if (entry.path[0] !== names.SIGNATURES) this.#write(entry);
    for (const [name, entry] of holder.children) this.#signature(name, entry);
  }

  #attachCaptures(): void {
    const tree = this.#tree;
    let holder: Entry | undefined;
    for (const { traces = [], path } of tree.entries) {
      for (const captured of traces.flatMap((trace) => trace.graph.capturedObjects)) {
        if (tree.find(captured)) continue;
        if (![Variable, LookupTable, EagerTensor].some((kind) => captured instanceof kind)) {
          throw invalid(
            `save: ${pathName(path)} closes over ${describe(captured)}, which cannot be saved; ` +
              "only tensors, variables and tables can",
          );
        }
        holder ??= tree.attach(tree.root, names.CAPTURED, []);
        tree.attach(holder, String(holder.children.size), captured);
      }
    }
  }

  #idOf(entry: Entry): number {
    if (!this.#ids.has(entry)) this.#ids.set(entry, this.#ids.size);
    return this.#ids.get(entry)!;
  }

  #write(entry: Entry): Entry {
    this.#idOf(entry);
    if (!this.#objects.has(entry)) this.#objects.set(entry, this.#describe(entry));
    return entry;
  }

  #describe(entry: Entry): SavedObject {
    const { value, traces } = entry;
    if (traces) return this.#function(entry, traces);
    if (value instanceof Variable) return this.#variable(entry, value);
    if (value instanceof LookupTable) return this.#table(entry, value);
    if (value instanceof Asset) return this.#asset(entry, value);
    if (!(value instanceof EagerTensor)) return userObject(entry);
    const node = this.#serving.add("constant", (name) => constantNode(name, rawTensorOf(value)));
    this.#outputs.set(entry, [node, value]);
    return { constant: { node } };
  }

  #variable(entry: Entry, variable: Variable): SavedObject {
    const { dtype, trainable } = variable;
    const { dims } = variable.resource;
    const key = keyOf(entry.path);
    this.#values.set(key, rawTensorOf(variable));
    this.#outputs.set(entry, [this.#serving.addVariable(variable, key), variable.resource]);
    const name = variable.name.replace(/[^\w./-]/g, "_").replace(/^(?![a-z\d.])/i, "v");
    const fullName = name === variable.name ? undefined : variable.name;
    return {
      variable: { dtype: typeNumber(dtype), shape: shapeOf(dims), trainable, name, fullName },
    };
  }

  #asset(entry: Entry, { name, bytes }: Asset): SavedObject {
    const [, stem, extension = ""] = /^(.*?)(\.\w+)?$/s.exec(baseName(name))!;
    // Some file systems do not tell capitals apart.
    const filename = this.#assetNames.take(stem.toLowerCase()) + extension;
    const make = (own: string) => constantNode(own, rawStrings([filename], []));
    const node = this.#serving.add("asset", make);
    this.#files.set(assetFile(filename), bytes);
    this.#outputs.set(entry, [node, PATH_SPEC]);
    return { asset: { index: this.#assets.push({ tensor: { name: `${node}:0` }, filename }) - 1 } };
  }

  /** Adds a method to a table, and gives the name of its function. */
  #method(table: Entry, name: string, parts: FunctionParts, captures: readonly Entry[]): string {
    const f = this.#library.newName(parts.title);
    this.#library.add(f, parts);
    const outputs = parts.outputs.length > 0 ? HANDLE_RESULT : NOTHING.outputs;
    this.#traces.set(f, { ...NOTHING, outputs, captures: captures.map((c) => this.#idOf(c)) });
    const entry = this.#tree.attach(table, name, parts, []);
    this.#objects.set(entry, { function: { traces: [f], spec: functionSpec([]) } });
    return f;
  }

  #table(entry: Entry, table: LookupTable): SavedObject {
    const tree = this.#tree;
    const node = this.#serving.add("table", (name) => tableNode(name, table));
    this.#outputs.set(entry, [node, TABLE_SPEC]);
    this.#write(tree.attach(entry, names.DEFAULT_VALUE, table.defaultValue));
    const { parts, asset } = tableInitializer(table);
    const captures = [entry];
    if (asset) {
      const file = new Asset(
        `${entry.path.filter((name) => /^[a-z]/i.test(name)).at(-1) ?? "vocabulary"}.txt`,
        asset,
      );
      captures.push(this.#write(tree.attach(entry, names.VOCABULARY, file)));
    }
    this.#method(entry, names.CREATE, tableCreator(node, table), []);
    const fill = this.#method(entry, names.INITIALIZE, parts, captures);
    this.#serving.addInitializer(fill, this.#outputsOf(captures));
    return { resource: {} };
  }

  #outputsOf(entries: readonly Entry[]): Output[] {
    return entries.map((entry) => this.#outputs.get(entry)!);
  }

  #capturesOf(trace: Trace): Entry[] {
    return trace.graph.capturedObjects.map((captured) => this.#tree.find(captured)!);
  }

  /** Gives the name of its function. */
  #trace(trace: Trace, { path }: Entry, isSignature = false): string {
    const idOf = (entry: Entry | undefined) => entry && this.#idOf(entry);
    const hasSerial = (leaf: number) => (entry: Entry) =>
      entry.value instanceof Variable && entry.value.serial === trace.pinned.get(leaf);
    const identities = {
      objectId: (object: unknown) => idOf(this.#tree.find(object)),
      pinnedId: (leaf: number) =>
        trace.pinned.has(leaf) ? idOf(this.#tree.entries.find(hasSerial(leaf))) : undefined,
      aliases: trace.aliases,
    };
    const name = this.#library.write(trace.graph, pathName(path));
    this.#traces.set(name, {
      captures: this.#capturesOf(trace).map((entry) => this.#idOf(entry)),
      inputs: writeInputs(trace, identities, isSignature),
      outputs: writeStructure(trace.outputs!, identities),
      training: trace.training,
    });
    return name;
  }

  #function(entry: Entry, traces: readonly Trace[]): SavedObject {
    const spec = functionSpec(traces);
    const written = traces.map((trace) => this.#trace(trace, entry));
    if (!traceOf(entry.value) || entry.path.at(-1) === names.CALL) {
      return { function: { traces: written, spec } };
    }
    const namer = new Namer();
    const keywords = traces[0].graph.parameters.map(({ node }) => namer.take(node.name));
    return { concrete: { trace: written[0], keywords, positional: keywords.length, spec } };
  }

  #signature(name: string, entry: Entry): void {
    const [trace] = entry.traces!;
    const f = this.#trace(trace, entry, true);
    this.#serving.addSignature(name, trace, f, this.#outputsOf(this.#capturesOf(trace)));
    const keywords = trace.inputs.leaves.map((spec) => spec.name!);
    const positional = keywords.length === 1 ? 1 : 0;
    this.#objects.set(entry, { concrete: { trace: f, keywords, positional } });
  }

  #childrenOf(entry: Entry): MessageInit<"Child">[] {
    return Array.from(entry.children, ([name, child]) => ({ name, id: this.#idOf(child) }));
  }

  #checkpoint(entries: readonly Entry[]): [string, Uint8Array][] {
    const nodes = entries.map((entry) => ({
      children: this.#childrenOf(entry),
      attributes:
        entry.value instanceof Variable ? [{ name: VARIABLE_VALUE, key: keyOf(entry.path) }] : [],
    }));
    const elements = [encode("CheckpointGraph", { nodes })];
    this.#values.set(OBJECTS_KEY, { dtype: "string", shape: [], elements });
    return writeCheckpoint(this.#values);
  }

  /** The model's files, by their paths. */
  finish(): Map<string, Uint8Array> {
    const entries = [...this.#ids.keys()];
    const nodes = entries.map((entry) => ({
      ...this.#objects.get(entry),
      children: this.#childrenOf(entry),
    }));
    const saver = this.#serving.finish();
    const { functions } = this.#library;
    const meta: MessageInit<"MetaGraph"> = {
      info: { tags: ["serve"], strippedDefaults: true, formatVersion: FORMAT_VERSION },
      graph: { nodes: this.#serving.nodes, library: { functions }, versions: GRAPH_VERSIONS },
      saver,
      signatures: this.#serving.signatures,
      assets: this.#assets,
      objects: { nodes, traces: this.#traces },
    };
    const model = encode("SavedModel", { schemaVersion: 1, metaGraphs: [meta] });
    return new Map([[MODEL_FILE, model], ...this.#checkpoint(entries), ...this.#files]);
  }
}

const HANDLE_RESULT = { spec: { dtype: typeNumber("resource"), shape: shapeOf([]) } };
