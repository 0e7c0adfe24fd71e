// A model's files, opened: what both kinds of SavedModel start from, and all that a load has made.
import {
  DefunError,
  type LookupTable,
  Spec,
  type Tensor,
  tensor,
  type Variable,
} from "../../index.js";
import { type Attrs, type Dims, describe, fits, newVariable } from "../../internal.js";
import type { ModelFiles } from "../files/files.js";
import { importCodecs } from "../format/codecs.js";
import { damaged, parsing } from "../format/limits.js";
import { assetFile, INDEX_FILE, staysInside } from "../format/paths.js";
import { decode, type Message, opsOf } from "../format/protobuf.js";
import { FORMAT_VERSION } from "../format/schema.js";
import { tensorOf } from "../format/tensors.js";
import { textDecoder } from "../format/text-format.js";
import type { RawTensor } from "../format/values.js";
import { type Definition, isControl, type NodeDef, sharedNameOf } from "../graphs/definition.js";
import type { ModelContext } from "../graphs/imported-node.js";
import { Library } from "../graphs/library.js";
import { newTable } from "../graphs/tables.js";
import { SavedGradients } from "./gradients.js";
import { bindHost, checkHosts, type Hosts } from "./hosts.js";
import { chooseGraph, type Tags } from "./tags.js";

/** A file that a model brings with it. */
export class Asset {
  constructor(
    /** Its path below assets/. */
    readonly name: string,
    readonly bytes: Uint8Array,
  ) {}
}

/** The graph that has `tags`, or else the one to serve. */
export async function readMetaGraph(files: ModelFiles, tags?: Tags): Promise<Message<"MetaGraph">> {
  const file = files.describe(files.main);
  const read = files.main.endsWith(".pbtxt")
    ? await textDecoder("SavedModel", file)
    : (bytes: Uint8Array) => parsing(file, () => decode("SavedModel", bytes));
  return files.parse(files.main, (bytes) => {
    const { metaGraphs } = read(bytes);
    const meta = metaGraphs.length > 0 ? chooseGraph(file, metaGraphs, tags) : undefined;
    if (!meta?.graph) throw damaged(file, bytes.length ? "it holds no graph" : "it is empty");
    const version = meta.info?.formatVersion ?? 0;
    if (version <= FORMAT_VERSION) return meta;
    throw new DefunError(
      "Unimplemented",
      `${file} was saved by a later defun, in format ${version}; this one reads up to ` +
        `${FORMAT_VERSION}. Update defun.`,
    );
  });
}

export class Model implements ModelContext {
  readonly file: string;
  readonly library: Library;
  readonly gradients: SavedGradients;
  /** By their indices in the file. */
  readonly assets: Asset[] = [];
  restoring: ReadonlyMap<string, RawTensor> | undefined;
  readonly #made: { dispose(): void }[] = [];
  readonly #tables = new Map<string | NodeDef, LookupTable>();
  readonly #hosts: Hosts;

  constructor(
    readonly files: ModelFiles,
    readonly meta: Message<"MetaGraph">,
    hosts: Hosts,
  ) {
    this.file = files.describe(files.main);
    this.#hosts = { ...hosts };
    const functions = meta.graph?.library?.functions ?? [];
    // Only defun writes host ops, and most of what TensorFlow writes need never be decoded.
    const own = meta.info?.formatVersion ? functions : [];
    const hostOps = () => own.flatMap(({ nodes }) => nodes.flatMap((node) => node.host ?? []));
    checkHosts(this.file, parsing(this.file, hostOps), this.#hosts);
    this.gradients = new SavedGradients(meta);
    this.library = this.own(new Library(functions, this));
  }

  get formatVersion(): number | undefined {
    return this.meta.info?.formatVersion;
  }

  savedGradient(node: NodeDef) {
    return this.gradients.of(node);
  }

  hostAttrs(node: NodeDef): Attrs {
    const token = bindHost(node.host!, this.#hosts);
    return { token, Tout: token.outputs.leaves };
  }

  /** Must be done before any of its nodes is lowered. */
  importCodecs(): Promise<void> {
    const graph = this.meta.graph!;
    const ops = parsing(this.file, () => {
      // The function that writes checkpoints, which matches its path to a pattern, cannot run here.
      const bodies = (graph.library?.functions ?? []).map(opsOf);
      return [opsOf(graph), ...bodies.filter((ops) => !ops.includes("SaveV2"))].flat();
    });
    return importCodecs(new Set(ops));
  }

  /** `names` are those of the assets, in the order of their indices. */
  async readAssets(names: readonly string[]): Promise<void> {
    const read = new Map<string, Asset>();
    for (const name of names) {
      if (!staysInside(name)) {
        throw damaged(this.file, `its asset ${JSON.stringify(name)} leads outside its folder`);
      }
      if (!read.has(name)) read.set(name, new Asset(name, await this.files.asset(assetFile(name))));
      this.assets.push(read.get(name)!);
    }
  }

  /** What a function gets for an asset: its path in the model. */
  pathOf(asset: Asset): Tensor {
    return tensor(assetFile(asset.name));
  }

  asset(path: string) {
    const found = this.assets.find(({ name }) => assetFile(name) === path);
    if (found) return { bytes: found.bytes, origin: this.files.describe(path) };
    throw new DefunError(
      "NotFound",
      `${this.file} reads ${JSON.stringify(path)}, which is not among its assets. Save it again ` +
        "with that file as a tf.saved_model.Asset.",
    );
  }

  /** Takes ownership of `thing`, which is freed with the model. */
  own<T extends { dispose(): void }>(thing: T): T {
    this.#made.push(thing);
    return thing;
  }

  /** It may be assigned any value that fits `dims`. */
  variable(stored: RawTensor, name: string, trainable: boolean, dims: Dims): Variable {
    const value = tensorOf(stored);
    if (fits(value, new Spec(value.code, dims)))
      return this.own(newVariable(value, dims, name, trainable));
    const cause = `${name} is ${describe(value)} there, so it may be another model's`;
    throw damaged(this.files.describe(INDEX_FILE), cause);
  }

  /** Nodes that have one `shared_name` share a table. Only a dense one has `reservedKeys`. */
  table(node: NodeDef, defaultValue?: Tensor, reservedKeys: readonly Tensor[] = []): LookupTable {
    const known = this.#tables.get(sharedNameOf(node) || node);
    return known ?? this.ownTable(node, defaultValue, reservedKeys);
  }

  /** A new table, whatever its name: Python gives one name to all the tables of a file. */
  ownTable(
    node: NodeDef,
    defaultValue?: Tensor,
    reservedKeys: readonly Tensor[] = [],
  ): LookupTable {
    const table = this.own(newTable(node, defaultValue, reservedKeys));
    const key = sharedNameOf(node) || node;
    if (!this.#tables.has(key)) this.#tables.set(key, table);
    return table;
  }

  /** The values of the inputs of one of a definition's nodes. */
  inputsOf(node: NodeDef, definition: Definition, inputs: readonly Tensor[]): Tensor[] {
    const { library } = this;
    const results = node.inputs.filter((edge) => !isControl(edge));
    if (results.length === 0) return [];
    return library.building(() => library.inline({ ...definition, results, targets: [] }, inputs));
  }

  /** Runs a definition once, eagerly. If it has unsupported ops, gives those instead. */
  initialize(definition: Definition, inputs: readonly Tensor[]): string[] {
    const { library } = this;
    const unsupported = library.unsupported(definition);
    if (unsupported.length === 0) library.building(() => library.inline(definition, inputs));
    return unsupported;
  }

  dispose(): void {
    for (const thing of this.#made.splice(0)) thing.dispose();
  }
}
