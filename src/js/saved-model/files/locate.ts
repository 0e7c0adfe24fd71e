// Finds the model among files that can be listed.
import { DefunError } from "../../index.js";
import { invalid } from "../../internal.js";
import { baseName, MODEL_FILE } from "../format/paths.js";
import { diagnoseNames } from "./diagnose.js";
import type { Store } from "./files.js";

/**
 * Whether a path is hidden, or left by a tool: the resource forks of macOS, version control, and a
 * save in progress.
 */
export const isClutter = (path: string): boolean => /(^|\/)(__MACOSX|\.[^/]*)(\/|$)/.test(path);

const listed = (names: readonly string[]) =>
  names.slice(0, 8).join(", ") + (names.length > 8 ? ", ..." : "");

/** The highest of TensorFlow Serving's numbered version folders, if all of `folders` are those. */
function newestVersion(folders: readonly string[]): string | undefined {
  const versions = folders.map((folder) => /^(.*\/)?(\d+)\/$/s.exec(folder));
  if (!versions.every((match) => match && match[1] === versions[0]?.[1])) return undefined;
  return versions.reduce((a, b) => (BigInt(a![2]) > BigInt(b![2]) ? a : b))![0];
}

/** The folder that holds the model, such as "" or "export/3/", given the paths of all files. */
export function modelFolder(paths: readonly string[], describe: Store["describe"]): string {
  const visible = paths.filter((path) => !isClutter(path)).sort();
  const folders = visible
    .filter((path) => baseName(path) === MODEL_FILE)
    .map((path) => path.slice(0, -MODEL_FILE.length));
  const outermost = folders.filter((a) => !folders.some((b) => a !== b && a.startsWith(b)));
  if (outermost.length === 0) {
    const contents = visible.length ? `it holds ${listed(visible)}` : "it is empty";
    throw (
      diagnoseNames(visible, describe) ??
      new DefunError(
        "NotFound",
        `There is no ${MODEL_FILE} in ${describe("")}: ${contents}. Give the folder that ` +
          "save, tf.saved_model.save or Keras's model.export wrote.",
      )
    );
  }
  const folder = outermost.length === 1 ? outermost[0] : newestVersion(outermost);
  if (folder !== undefined) return folder;
  throw invalid(`${describe("")} holds several models: ${listed(outermost)}. Choose one.`);
}

/** The part of `store` that holds the model. `paths` are those of its files. */
export function locate(store: Store, paths: readonly string[]): Store {
  const folder = modelFolder(paths, store.describe);
  return {
    describe: (path) => store.describe(folder + path),
    open: (path, count) => store.open(folder + path, count),
  };
}
