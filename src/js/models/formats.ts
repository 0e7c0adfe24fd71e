// The formats, and how each is told from the others. A file's content decides what it is; its name
// only makes it a candidate among the files of a folder.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are of binary files
import { DefunError } from "../index.js";
import { invalid } from "../internal.js";
import {
  baseName,
  diagnose,
  type Folder,
  headOf,
  headText,
  isJson,
  isModelFile,
  LIMITS,
  type ModelFiles,
  noModel,
  type OtherFormats,
  text,
} from "../saved-model/internal.js";
import { readFrozenGraph, TEXT_GRAPH } from "./graph/frozen.js";
import { readSavedModelBetween } from "./graph/saved-model.js";
import { readH5, readKerasArchive, readKerasFolder, ZIP_START } from "./keras/formats.js";
import { HDF5_START } from "./keras/hdf5.js";
import type { Reader } from "./reader.js";
import { SAFETENSORS_PATH, SAFETENSORS_START } from "./safetensors.js";
import { readTensorFlowJs } from "./tfjs/model.js";

interface Format {
  /** Matches the path of a main file, in a folder or an archive. */
  path: RegExp;
  /** `head` is how a file starts, with a character for each byte. */
  starts(head: string, bytes: Uint8Array): boolean;
  read: Reader;
}

/** The reader of a format that is known, and not read. */
const refusal =
  (what: string, cure: string): Reader =>
  async ({ files }) => {
    const file = files.describe(files.main);
    throw new DefunError("Unimplemented", `${file} is ${what}, which defun does not read. ${cure}`);
  };

const ORIGINAL = "Load the SavedModel or the frozen graph that it was converted from.";

const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;
const KERAS_CONFIG = /^\s*\{\s*"(module|class_name)"/;
/** The lengths at the start of a binary graph may spell that of JSON, which never has this byte. */
const NODE_OP_TAG = "\x12";

const starting = (pattern: RegExp) => (head: string) => pattern.test(head);

/** Of several in one folder, the earliest is taken. */
const FORMATS: readonly Format[] = [
  {
    path: /\.json$/i,
    starts: (head, bytes) =>
      isJson(bytes) && !head.includes(NODE_OP_TAG) && !KERAS_CONFIG.test(head),
    read: readTensorFlowJs,
  },
  // The first field of a SavedModel is its version, and that of a GraphDef a node with its name.
  {
    path: /^$/,
    starts: starting(/^\x08\x01\x12|^\s*(saved_model_schema_version|meta_graphs)\b/),
    read: readSavedModelBetween,
  },
  {
    path: /\.pb$/i,
    starts: starting(/^\x0a[\x80-\xff]{0,4}[\0-\x7f]\x0a[\x80-\xff]?[\0-\x7f][\w.]/),
    read: readFrozenGraph,
  },
  { path: /\.pbtxt$/i, starts: starting(TEXT_GRAPH), read: readFrozenGraph },
  {
    path: /(^|\/)config\.json$/,
    starts: starting(KERAS_CONFIG),
    read: readKerasFolder,
  },
  { path: /\.keras$/i, starts: starting(ZIP_START), read: readKerasArchive },
  // Until Keras 2.13, a file called .keras was HDF5 too.
  {
    path: /\.(h5|hdf5|keras)$/i,
    starts: starting(HDF5_START),
    read: readH5,
  },
  {
    path: SAFETENSORS_PATH,
    starts: starting(SAFETENSORS_START),
    read: refusal(
      "a safetensors file",
      "It has weights and no graph: readSafetensors gives them, for a model of your own.",
    ),
  },
  {
    path: /\.tflite$/i,
    starts: starting(/^.{4}TFL3/s),
    read: refusal("a TensorFlow Lite model", ORIGINAL),
  },
  {
    path: /\.onnx$/i,
    starts: starting(/^\x08[\x02-\x1f][\x12\x1a\x22\x28\x32\x3a]/),
    read: refusal("an ONNX model", ORIGINAL),
  },
];

function formatOf(bytes: Uint8Array): Format | undefined {
  const head = headText(bytes);
  return FORMATS.find((format) => format.starts(head.replace(BYTE_ORDER_MARK, ""), bytes));
}

/** Most JSON files are no models, and a model's keys may come in any order. */
const hasTopology = (json: Uint8Array) =>
  json.length <= LIMITS.textBytes && text(json).includes('"modelTopology"');

async function isMainFile(folder: Folder, path: string, format: Format): Promise<boolean> {
  const file = await folder.open(path);
  if (!file || formatOf(await headOf(file)) !== format) return false;
  if (format.read !== readTensorFlowJs) return true;
  return file.size <= LIMITS.textBytes && hasTopology(await file.read(0, file.size));
}

const USUAL_NAMES = ["model.json"];

export const OTHER_FORMATS: OtherFormats = {
  usualNames: USUAL_NAMES,

  recognises(bytes) {
    const format = formatOf(bytes);
    return format !== undefined && (format.read !== readTensorFlowJs || hasTopology(bytes));
  },

  async find(folder, paths) {
    // If it is not what its name says, its reader tells best what is wrong.
    const usual = paths.filter((path) => USUAL_NAMES.includes(baseName(path)));
    if (usual.length > 0) return usual;
    for (const format of FORMATS) {
      const found = [];
      for (const path of paths.filter((path) => format.path.test(path))) {
        if (await isMainFile(folder, path, format)) found.push(path);
      }
      if (found.length > 0) return found;
    }
    const graphs = paths.filter((path) => /\.pb$/i.test(path));
    if (graphs.length === 1) return graphs;
    const cure =
      "Give a SavedModel, a Keras file, a TensorFlow.js model with its weights, or a frozen graph.";
    throw noModel(folder, paths, "model", cure);
  },
};

export async function readerOf(files: ModelFiles): Promise<Reader> {
  const { main } = files;
  if (isModelFile(main)) return readSavedModelBetween;
  const file = await files.require(main);
  const head = await headOf(file);
  const format = formatOf(head);
  if (format) return format.read;
  const name = files.describe(main);
  const known = diagnose(name, head, file.isPage);
  if (known) throw known;
  // A graph's fields may come in another order, and its reader can say what is wrong.
  const named = FORMATS.find(({ path }) => path.test(main));
  if (named && file.size > 0) return named.read;
  throw invalid(
    `${name} is ${file.size ? "no model that defun knows" : "empty"}. Give a SavedModel, a ` +
      "Keras file, a TensorFlow.js model's JSON file, a frozen graph, or an archive of one.",
  );
}
