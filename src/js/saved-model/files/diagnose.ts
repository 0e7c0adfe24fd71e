// Recognises what people give in place of a SavedModel, and says what to do about it.
import { DefunError } from "../../index.js";
import { invalid } from "../../internal.js";
import { baseName, MODEL_FILE } from "../format/paths.js";
import { byteString } from "../format/table.js";

/** How much of a file is needed to recognise it. */
export const HEAD_BYTES = 1024;

const EXPORT =
  'In Python, run keras.saving.load_model(path).export("folder"), and load that folder.';
const KERAS = `is a Keras model, not a SavedModel. ${EXPORT}`;
const H5 = `is a Keras HDF5 (.h5) file, not a SavedModel. ${EXPORT}`;
const TFJS =
  "is a TensorFlow.js model (model.json), not a SavedModel. Load the SavedModel that it was " +
  "converted from, or convert it back with tensorflowjs_converter.";
const TEXT = `is a SavedModel in text form. Save it again in binary form, as ${MODEL_FILE}.`;
const CHECKPOINT =
  "belongs to a training checkpoint, which has no graph. In Python, restore it and call " +
  "tf.saved_model.save.";
const other = (format: string) =>
  `is ${format} model, not a SavedModel. Load the SavedModel that it was converted from.`;

const BY_CONTENT: [RegExp, string][] = [
  [/^\x89HDF\r\n/, H5],
  [/^\s*\{.*"(modelTopology|weightsManifest|graph-model|layers-model)"/s, TFJS],
  [/^.{4}TFL3/s, other("a TensorFlow Lite")],
  [/^\s*(saved_model_schema_version:|meta_graphs \{)/, TEXT],
];

const BY_NAME: [RegExp, string][] = [
  [/\.keras$/i, KERAS],
  [/\.(h5|hdf5)$/i, H5],
  [/^model\.json$/, TFJS],
  [/\.tflite$/i, other("a TensorFlow Lite")],
  [/\.onnx$/i, other("an ONNX")],
  [/^saved_model\.pbtxt$/, TEXT],
  [/^checkpoint$/, CHECKPOINT],
];

const LFS_POINTER = /^version https:\/\/git-lfs\./;
const WEB_PAGE = /^(\xef\xbb\xbf)?\s*<(!doctype html|\?xml |(html|head|body)\b.*<\/)/is;
const headText = (bytes: Uint8Array) => byteString(bytes.subarray(0, HEAD_BYTES));

export const isZip = (bytes: Uint8Array): boolean =>
  ["PK\x03\x04", "PK\x05\x06"].includes(byteString(bytes.subarray(0, 4)));
export const isWebPage = (bytes: Uint8Array): boolean => WEB_PAGE.test(headText(bytes));

/** The error for a stub that came instead of the real file: a Git LFS pointer or an HTML page. */
export function diagnoseStub(file: string, bytes: Uint8Array): DefunError | undefined {
  if (LFS_POINTER.test(headText(bytes))) {
    const cure = "Run `git lfs pull`, or download the raw file.";
    return new DefunError("DataLoss", `${file} is a Git LFS pointer, not the file itself. ${cure}`);
  }
  if (!isWebPage(bytes)) return undefined;
  return new DefunError(
    "DataLoss",
    `${file} is an HTML page, not the file itself: a server sent an error, a login form or its ` +
      "index page. Check the address, and that it leads to the raw file.",
  );
}

/** The error for a file that could not be read, if it is something well known. */
export function diagnose(file: string, bytes: Uint8Array): DefunError | undefined {
  const head = headText(bytes);
  if (head.startsWith("\x1f\x8b")) {
    return invalid(`${file} is compressed with gzip. Unpack it, and load the folder.`);
  }
  const known = BY_CONTENT.find(([pattern]) => pattern.test(head));
  return known ? invalid(`${file} ${known[1]}`) : diagnoseStub(file, bytes);
}

/** The error for files among which there is no SavedModel, if their names tell what they are. */
export function diagnoseNames(
  paths: readonly string[],
  describe: (path: string) => string,
): DefunError | undefined {
  if (paths.includes("config.json") && paths.includes("model.weights.h5")) {
    return invalid(`${describe("")} is a .keras archive: it ${KERAS}`);
  }
  for (const [pattern, advice] of BY_NAME) {
    const path = paths.find((path) => pattern.test(baseName(path)));
    if (path !== undefined) return invalid(`${describe(path)} ${advice}`);
  }
  return undefined;
}
