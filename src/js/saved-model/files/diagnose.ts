// Recognises what people give in place of a SavedModel, and says what to do about it.
import { DefunError } from "../../index.js";
import { invalid } from "../../internal.js";
import { baseName } from "../format/paths.js";
import { byteString } from "../format/table.js";

/** How much of a file is needed to recognise it. */
export const HEAD_BYTES = 1024;

const OPEN = 'Open it with load from "defun/models".';
const KERAS = `is a Keras model, not a SavedModel. ${OPEN}`;
const H5 = `is a Keras HDF5 (.h5) file, not a SavedModel. ${OPEN}`;
const TFJS = `is a TensorFlow.js model, not a SavedModel. ${OPEN}`;
const FROZEN = `may be a frozen graph, and is no SavedModel. ${OPEN}`;
const CHECKPOINT =
  "belongs to a training checkpoint, which has no graph. In Python, restore it and call " +
  "tf.saved_model.save.";
const other = (format: string) =>
  `is ${format} model, not a SavedModel. Load the SavedModel that it was converted from.`;
const packed = (format: string) =>
  `is compressed with ${format}, which defun does not read. Unpack it, and load the folder.`;

const BY_CONTENT: [RegExp, string][] = [
  [/^\x89HDF\r\n/, H5],
  [/^\s*\{.*"(modelTopology|weightsManifest|graph-model|layers-model)"/s, TFJS],
  [/^.{4}TFL3/s, other("a TensorFlow Lite")],
  [/^\xfd7zXZ\0/, packed("xz")],
  [/^BZh\d1AY&SY/, packed("bzip2")],
  [/^\(\xb5\/\xfd/, packed("Zstandard")],
  [/^7z\xbc\xaf'/, packed("7-Zip")],
  [/^Rar!/, packed("RAR")],
  [/^(\xff\xfe|\xfe\xff\0)([\s!-~]\0){8}/, "is text in UTF-16. Save it as UTF-8."],
];

const BY_NAME: [RegExp, string][] = [
  [/\.keras$/i, KERAS],
  [/\.(h5|hdf5)$/i, H5],
  [/^model\.json$/, TFJS],
  [/\.tflite$/i, other("a TensorFlow Lite")],
  [/\.onnx$/i, other("an ONNX")],
  [/(?<!saved_model|fingerprint|keras_metadata)\.pb$/i, FROZEN],
  [/^checkpoint$/, CHECKPOINT],
];

const LFS_POINTER = /^version https:\/\/git-lfs\./;
const MARKUP = /^(\xef\xbb\xbf)?\s*</;
// A vocabulary may start with any tag, but has one token to a line.
const PAGE_START = /^(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)?<(!doctype html|\?xml |html|head|body)/is;
const TAGS_IN_A_LINE = /<\w[^\n<]*>[^\n<]*<\/?\w|<(html|meta|script|link) [\w-]+=/i;
export const headText = (bytes: Uint8Array): string => byteString(bytes.subarray(0, HEAD_BYTES));

export const isZip = (bytes: Uint8Array): boolean =>
  ["PK\x03\x04", "PK\x05\x06"].includes(byteString(bytes.subarray(0, 4)));
export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;
export const isTar = (bytes: Uint8Array): boolean =>
  /^ustar(\0| {2}\0)/.test(byteString(bytes.subarray(257, 265)));
export const isArchive = (bytes: Uint8Array): boolean =>
  isZip(bytes) || isGzip(bytes) || isTar(bytes);
export const isMarkup = (bytes: Uint8Array): boolean => MARKUP.test(headText(bytes));
export const isJson = (bytes: Uint8Array): boolean =>
  /^(\xef\xbb\xbf)?\s*\{\s*["}]/.test(headText(bytes));

/** A guess, for a file that no server has given a content type. */
export function isWebPage(bytes: Uint8Array): boolean {
  const head = headText(bytes);
  return PAGE_START.test(head) && TAGS_IN_A_LINE.test(head);
}

/** The error for a stub that came instead of the real file: a Git LFS pointer or an HTML page. */
export function diagnoseStub(
  file: string,
  bytes: Uint8Array,
  isPage = isWebPage(bytes),
): DefunError | undefined {
  if (LFS_POINTER.test(headText(bytes))) {
    const cure = "Run `git lfs pull`, or download the raw file.";
    return new DefunError("DataLoss", `${file} is a Git LFS pointer, not the file itself. ${cure}`);
  }
  if (!isPage) return undefined;
  return new DefunError(
    "DataLoss",
    `${file} is an HTML page, not the file itself: a server sent an error, a login form or its ` +
      "index page. Check the address, and that it leads to the raw file.",
  );
}

/** The error for a file that could not be read, if it is something well known. */
export function diagnose(file: string, bytes: Uint8Array, isPage = false): DefunError | undefined {
  if (isGzip(bytes))
    return invalid(`${file} is compressed with gzip. Unpack it, and load the folder.`);
  const head = headText(bytes);
  const known = BY_CONTENT.find(([pattern]) => pattern.test(head));
  if (known) return invalid(`${file} ${known[1]}`);
  // It has failed to parse, so a likeness is enough.
  return diagnoseStub(file, bytes, PAGE_START.test(head) || (isPage && isMarkup(bytes)));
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
