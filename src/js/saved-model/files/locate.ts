// Finds the model among files that can be listed.
import { DefunError } from "../../index.js";
import { invalid } from "../../internal.js";
import { baseName, isModelFile, MODEL_FILE } from "../format/paths.js";
import { diagnoseNames } from "./diagnose.js";
import type { Folder, OtherFormats, Store } from "./files.js";

/**
 * Whether a path is hidden, or left by a tool: the resource forks of macOS, version control, and a
 * save in progress.
 */
export const isClutter = (path: string): boolean =>
  /(^|\/)(__MACOSX|\.(?!\.?(\/|$))[^/]*)(\/|$)/.test(path);

const listed = (names: readonly string[]) =>
  names.slice(0, 8).join(", ") + (names.length > 8 ? ", ..." : "");

/** The highest of TensorFlow Serving's numbered version folders, if all of `folders` are those. */
function newestVersion(folders: readonly string[]): string | undefined {
  const versions = folders.map((folder) => /^(.*\/)?(\d+)\/$/s.exec(folder));
  if (!versions.every((match) => match && match[1] === versions[0]?.[1])) return undefined;
  return versions.reduce((a, b) => (BigInt(a![2]) > BigInt(b![2]) ? a : b))![0];
}

const folderOf = (path: string) => path.slice(0, -baseName(path).length);

/** The error for files among which there is no model. `wanted` is what was looked for. */
export function noModel(folder: Folder, paths: readonly string[], wanted: string, cure: string) {
  const contents = paths.length ? `it holds ${listed(paths)}` : "it is empty";
  return (
    diagnoseNames(paths, folder.describe) ??
    new DefunError(
      "NotFound",
      `There is no ${wanted} in ${folder.describe("")}: ${contents}. ${cure}`,
    )
  );
}

/** The path of the model's main file, such as "export/3/saved_model.pb", given those of all files. */
export async function mainFile(
  folder: Folder,
  paths: readonly string[],
  others: OtherFormats | undefined,
): Promise<string> {
  const visible = paths.filter((path) => !isClutter(path)).sort();
  // Of a binary file and a text file in one folder, TensorFlow reads the binary one.
  const saved = visible.filter(
    (path, i) => isModelFile(baseName(path)) && path !== `${visible[i - 1]}txt`,
  );
  const mains = saved.length > 0 || !others ? saved : await others.find(folder, visible);
  if (mains.length === 0) {
    const cure = "Give the folder that save, tf.saved_model.save or Keras's model.export wrote.";
    throw noModel(folder, visible, MODEL_FILE, cure);
  }
  const folders = [...new Set(mains.map(folderOf))];
  const outermost = folders.filter((a) => !folders.some((b) => a !== b && a.startsWith(b)));
  const chosen = outermost.length === 1 ? outermost[0] : newestVersion(outermost);
  const there = mains.filter((path) => folderOf(path) === chosen);
  if (there.length === 1) return there[0];
  const several = listed(chosen === undefined ? outermost : there);
  throw invalid(`${folder.describe("")} holds several models: ${several}. Choose one.`);
}

/** The part of `folder` that holds the model. `paths` are those of its files. */
export async function locate(
  folder: Folder,
  paths: readonly string[],
  others: OtherFormats | undefined,
): Promise<Store> {
  const main = await mainFile(folder, paths, others);
  const prefix = folderOf(main);
  return {
    main: baseName(main),
    describe: (path) => folder.describe(prefix + path),
    open: (path) => folder.open(prefix + path),
  };
}
