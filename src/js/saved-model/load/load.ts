// `load`: from a model's files to its objects.
import type { ConcreteFunction, Spec, Tensor, Variable } from "../../index.js";
import { addMembers, checkOptions, describe, DISPOSE, invalid } from "../../internal.js";
import type { ModelFiles, OtherFormats, ReadOptions } from "../files/files.js";
import { reading, type Source } from "../files/source.js";
import { Checkpoint } from "../format/checkpoint.js";
import { parsing } from "../format/limits.js";
import { SIGNATURES } from "../format/names.js";
import type { Message } from "../format/protobuf.js";
import type { Hosts } from "./hosts.js";
import { Model, readMetaGraph } from "./model.js";
import { addVariableLists, LoadedObject, Objects } from "./objects.js";
import { Resources } from "./resources.js";
import { assetsOf, Session } from "./session.js";
import { checkTags, type Tags } from "./tags.js";

export interface LoadOptions extends ReadOptions {
  /** Those of the graph to open, if the model has several. By default, the one to serve. */
  tags?: Tags;
  /** The callback of each host op in the model, by its name. */
  hosts?: Hosts;
}

type Named<T> = Record<string, T>;

/** A function of named tensors, as TensorFlow Serving calls it. A sole input needs no name. */
export interface LoadedSignature
  extends ConcreteFunction<[inputs: Named<Tensor> | Tensor], Named<Tensor>> {
  readonly inputs: Named<Spec>;
  readonly outputs: Named<Spec>;
}

/** What every loaded model has, beside the properties that were saved. */
export interface LoadedModel {
  readonly signatures: Named<LoadedSignature>;
  /** All of them, also those that only its functions refer to. */
  readonly variables: Variable[];
  readonly trainableVariables: Variable[];
  /** Frees its functions, variables and tables now, without waiting for the garbage collector. */
  dispose(): void;
  [Symbol.dispose](): void;
}

interface Contents {
  root: object;
  variables: unknown[];
  session?: Session;
}

async function readObjects(model: Model, graph: Message<"ObjectGraph">): Promise<Contents> {
  const resources = new Resources(model, graph);
  const checkpoint = await Checkpoint.open(model.files);
  await resources.readVariables(checkpoint);
  await resources.readTables(checkpoint);
  await checkpoint.verifyRest();
  return parsing(model.file, () => {
    resources.makeRest();
    const variables = resources.variableIds.map((id) => resources.at(id));
    return { root: new Objects(resources).revive(), variables };
  });
}

async function readSession(model: Model): Promise<Contents> {
  const session = parsing(model.file, () => new Session(model));
  // A model with no variables has no checkpoint.
  let checkpoint: Promise<Checkpoint> | undefined;
  const open = () => (checkpoint ??= Checkpoint.open(model.files));
  await session.readVariables(open);
  await session.initialize(open);
  await (await checkpoint)?.verifyRest();
  return parsing(model.file, () => {
    const signatures = Object.fromEntries(session.signatures());
    return {
      root: Object.assign(new LoadedObject(), { signatures }),
      variables: session.variables,
      session,
    };
  });
}

const models = new WeakSet<object>();

export const isLoadedModel = (value: unknown): value is LoadedModel => models.has(value as object);

/** Makes `save` keep the signatures of a model that another reader has made. */
export const markAsLoaded = (model: object): void => void models.add(model);

export function complete(model: Model, { root, variables }: Contents): LoadedModel {
  const { signatures = {}, then } = root as Named<unknown>;
  if (typeof then === "function") {
    throw invalid(
      `${model.file} has a function called then, which a promise would call; rename it`,
    );
  }
  const dispose = () => model.dispose();
  const isTaken = Object.prototype.propertyIsEnumerable.call(root, "dispose");
  addMembers(root, { [SIGNATURES]: signatures, [DISPOSE]: dispose, ...(!isTaken && { dispose }) });
  addVariableLists(root, () => variables);
  models.add(root);
  return root as LoadedModel;
}

/** Gives a model back, and frees it if the load fails or starts again. */
export type Keep = <T extends { dispose(): void }>(model: T) => T;

/** `session` is that of a model of TensorFlow 1. */
export async function readSavedModel(
  files: ModelFiles,
  { hosts = {}, tags }: LoadOptions,
  keep: Keep,
): Promise<{ root: LoadedModel; model: Model; session?: Session }> {
  const meta = await readMetaGraph(files, tags);
  const model = keep(new Model(files, meta, hosts));
  await model.importCodecs();
  await model.readAssets(parsing(model.file, () => assetsOf(meta)).map((asset) => asset.filename));
  const contents = await (meta.objects?.nodes.length
    ? readObjects(model, meta.objects)
    : readSession(model));
  return { root: complete(model, contents), model, session: contents.session };
}

/** What the `load` of one entry does that another's does not. */
interface Loader {
  /** The names of its further options. */
  options?: readonly string[];
  others?: OtherFormats;
  read(files: ModelFiles, keep: Keep): Promise<object>;
}

const OPTIONS = ["hosts", "tags", "fetch", "signal", "onProgress"];

export async function loadWith<T>(
  source: Source,
  options: LoadOptions,
  loader: Loader,
): Promise<T & LoadedModel> {
  checkOptions("load", options, [...OPTIONS, ...(loader.options ?? [])]);
  const { hosts = {}, tags } = options;
  checkTags(tags);
  if (typeof hosts !== "object" || hosts === null) {
    throw invalid(`load: hosts must be an object of callbacks, got ${describe(hosts)}`);
  }
  let made: { dispose(): void } | undefined;
  function read(files: ModelFiles): Promise<object> {
    // That of an earlier try, during which the files were replaced.
    made?.dispose();
    return loader.read(files, (model) => (made = model));
  }
  try {
    return (await reading("load", source, options, read, loader.others)) as T & LoadedModel;
  } catch (error) {
    made?.dispose();
    throw error;
  }
}

/**
 * Opens a SavedModel that defun or TensorFlow saved. In TypeScript, `load<T>` types its properties.
 */
export function load<T = Named<unknown>>(
  source: Source,
  options: LoadOptions = {},
): Promise<T & LoadedModel> {
  const read: Loader["read"] = async (files, keep) =>
    (await readSavedModel(files, options, keep)).root;
  return loadWith<T>(source, options, { read });
}
