// `save`, and its forms that give bytes.
import {
  checkOptions,
  describe,
  invalid,
  isPromise,
  isUrl,
  precondition,
  type Trace,
  unproxied,
  warnOfUntracked,
} from "../../internal.js";
import { Module } from "../../nn/index.js";
import { hasFileSystem } from "../files/node.js";
import { replaceFolder } from "../files/replace.js";
import { zipFiles } from "../files/zip.js";
import { SIGNATURES } from "../format/names.js";
import { isContainer, isObject } from "../properties.js";
import { withVariables } from "../with-variables.js";
import { chooseSignatures, type Signatures, signatureTrace } from "./signatures.js";
import { Tree } from "./tree.js";
import { Writer } from "./writer.js";

export interface SaveOptions {
  /** What TensorFlow Serving can call. By default, the root's function, if it has just one trace. */
  signatures?: Signatures;
}

function warnOfUnsaved(tree: Tree): void {
  for (const { value } of tree.entries) {
    const unsaved =
      value instanceof Module ? value.untrackedVariables.filter((v) => !tree.find(v)) : [];
    if (unsaved.length === 0) continue;
    warnOfUntracked(value, unsaved, "saved");
    return;
  }
}

function filesOf(label: string, root: unknown, options: SaveOptions): Map<string, Uint8Array> {
  checkOptions(label, options, ["signatures"]);
  if (!isObject(root) || !isContainer(root) || isPromise(root)) {
    throw invalid(`${label}: the root must be an object, such as {model}, got ${describe(root)}`);
  }
  const wrappers: [string, Trace][] = [];
  try {
    // A first trace may make variables, so the tree that is saved is walked after the tracing.
    const signatures = chooseSignatures(options.signatures, new Tree(unproxied(root)));
    const tree = new Tree(unproxied(root));
    if (tree.root.children.has(SIGNATURES)) {
      throw invalid(
        `${label}: the root cannot have a property called ${SIGNATURES}; that is an option`,
      );
    }
    for (const [name, trace] of signatures) wrappers.push([name, signatureTrace(name, trace)]);
    const files = new Writer(tree, wrappers).finish();
    warnOfUnsaved(tree);
    return files;
  } finally {
    for (const [, trace] of wrappers) trace.dispose();
  }
}

/**
 * The files of a SavedModel, by their paths. It holds the variables, tensors, tables and traced
 * functions that the properties of `root` lead to, as they are at the time of the call.
 */
export async function toFiles(
  root: object,
  options: SaveOptions = {},
): Promise<Map<string, Uint8Array>> {
  return withVariables(() => filesOf("toFiles", root, options));
}

/** The same files as the bytes of a zip. */
export async function toZip(
  root: object,
  options: SaveOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  const files = await withVariables(() => filesOf("toZip", root, options));
  return zipFiles(files) as Uint8Array<ArrayBuffer>;
}

/**
 * Writes the same files into a folder, in Node. A model that is there is replaced as a whole, and a
 * folder that holds something else is refused.
 */
export async function save(
  root: object,
  directory: string | URL,
  options: SaveOptions = {},
): Promise<void> {
  if (!hasFileSystem()) {
    throw precondition("save writes to a folder, which only Node has; use toZip or toFiles");
  }
  const isPlace = isUrl(directory)
    ? directory.protocol === "file:"
    : typeof directory === "string" && directory !== "";
  if (!isPlace) throw invalid(`save: the directory must be a path, got ${describe(directory)}`);
  await replaceFolder(directory, await withVariables(() => filesOf("save", root, options)));
}
