// A source that is one file: an archive with a model in it, or a model's main file.
import { invalid } from "../../internal.js";
import { isModelFile, normalizePath } from "../format/paths.js";
import { diagnose, diagnoseNames, isArchive, isZip } from "./diagnose.js";
import { type Folder, headOf, type ModelFile, type Opening, type Store, wholeOf } from "./files.js";
import { locate } from "./locate.js";
import { filesInTar } from "./tar.js";
import { filesInZip } from "./zip.js";

async function archiveStore(name: string, bytes: Uint8Array, opening: Opening): Promise<Store> {
  const files = isZip(bytes)
    ? filesInZip(name, bytes)
    : await filesInTar(name, bytes, opening.meter.signal);
  const folder: Folder = {
    describe: (path) => (path ? `${path} in ${name}` : name),
    open: async (path) => files.get(normalizePath(path))?.(),
  };
  return locate(folder, [...files.keys()], opening.others);
}

/** The store for `file`, which is at the path `main` of `folder`. */
export async function singleFileStore(
  folder: Folder,
  main: string,
  file: ModelFile,
  opening: Opening,
): Promise<Store> {
  const name = folder.describe(main);
  const head = await headOf(file);
  if (isArchive(head)) return archiveStore(name, await wholeOf(name, file), opening);
  if (opening.others || isModelFile(main)) {
    const open: Folder["open"] = async (path, query) =>
      path === main ? file : folder.open(path, query);
    return { ...folder, main, open };
  }
  throw (
    diagnose(name, head, file.isPage) ??
    diagnoseNames([name], () => name) ??
    invalid(
      `${name} is ${head.length ? "not a zip or a tar archive" : "empty"}. Give a SavedModel's ` +
        "whole folder, with saved_model.pb and variables/, or an archive of it.",
    )
  );
}
