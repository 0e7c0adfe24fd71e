// Models in a folder, in Node. Weights are read one at a time, so a shard is never in memory whole.
//
// A save replaces files and never writes into them, so one that is open keeps its content. A reader
// therefore opens the model's files at once, and checks after each that no save has been committed
// since it opened saved_model.pb. From then on it is safe, however long it takes.
import { DefunError } from "../../index.js";
import { damaged, LIMITS } from "../format/limits.js";
import { baseName, MODEL_FILE } from "../format/paths.js";
import { type Folder, type ModelFile, type Opening, Replaced, type Store } from "./files.js";
import { isClutter, mainFile } from "./locate.js";
import { codeOf, namesIn, nodeSystem, statsOf, type System, systemError } from "./node.js";
import { PENDING, SUBFOLDERS } from "./replace.js";
import { withoutSecrets } from "./request.js";
import { singleFileStore } from "./single-file.js";

/** How far below the given folder a model is looked for: an enclosing folder, then a version. */
const SEARCH_DEPTH = 2;
/** Descriptors are scarce, so any files beyond these are opened only if the model asks for them. */
const MOST_OPENED_AHEAD = 64;

interface OpenFile extends ModelFile {
  close(): void;
}

/** Undefined if there is no such file. */
function openFile(system: System, path: string): OpenFile | undefined {
  if (!statsOf(system, path)?.isFile()) return undefined;
  const { fs } = system;
  const failure = (error: unknown) => systemError(`${path} could not be read`, error);
  let descriptor: number;
  try {
    descriptor = fs.openSync(path, "r");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw failure(error);
  }
  async function read(offset: number, length: number) {
    const bytes = new Uint8Array(length);
    for (let done = 0; done < length; ) {
      const bytesRead = await new Promise<number>((resolve, reject) =>
        fs.read(descriptor, bytes, done, length - done, offset + done, (error, count) =>
          error ? reject(failure(error)) : resolve(count),
        ),
      );
      if (bytesRead === 0) throw damaged(path, "it was truncated while it was being read");
      done += bytesRead;
    }
    return bytes;
  }
  return { size: fs.fstatSync(descriptor).size, read, close: () => fs.closeSync(descriptor) };
}

/** Tells apart the models that have been committed to `folder`. Undefined if it holds none. */
function versionIn(system: System, folder: string): string | undefined {
  // A save that commits between the first two looks hides the file from both.
  for (const place of [PENDING, "", PENDING, ""]) {
    const stats = statsOf(system, system.path.join(folder, place, MODEL_FILE));
    if (stats?.isFile()) return [stats.ino, stats.size, stats.mtimeNs].join();
  }
  return undefined;
}

/** The files from `folder` down, not looking into a model or beside one. */
function list(system: System, root: string, folder: string, depth: number, paths: string[]): void {
  if (versionIn(system, system.path.join(root, folder))) {
    paths.push(folder + MODEL_FILE);
    return;
  }
  for (const name of namesIn(system, root, folder)) {
    if (isClutter(name) || paths.length > LIMITS.files) continue;
    const isFolder = statsOf(system, system.path.join(root, folder, name))?.isDirectory();
    if (isFolder && depth < SEARCH_DEPTH) list(system, root, `${folder + name}/`, depth + 1, paths);
    else paths.push(folder + name);
  }
}

/** The model that is in `folder` now. */
function snapshotOf(system: System, folder: string): Store {
  const describe = (path: string) => system.path.join(folder, path);
  const version = versionIn(system, folder);
  const files = new Map<string, OpenFile>();

  function open(path: string): OpenFile | undefined {
    if (files.has(path)) return files.get(path);
    // Files move from PENDING into place, so looking in that order misses none.
    const file =
      openFile(system, describe(`${PENDING}/${path}`)) ?? openFile(system, describe(path));
    if (file) files.set(path, file);
    if (versionIn(system, folder) !== version) throw new Replaced(folder);
    return file;
  }
  const close = () => files.forEach((file) => void file.close());

  try {
    open(MODEL_FILE);
    const ahead = SUBFOLDERS.flatMap((part) =>
      [PENDING, ""].flatMap((at) => namesIn(system, folder, at, part).map((n) => `${part}/${n}`)),
    );
    ahead.slice(0, MOST_OPENED_AHEAD).forEach(open);
  } catch (error) {
    // A file that cannot be opened matters only if the model asks for it.
    if (error instanceof Replaced) {
      close();
      throw error;
    }
  }
  return { main: MODEL_FILE, describe, open: async (path) => open(path), close };
}

/** The files of a folder as they are when each is asked for. */
function plainFolder(system: System, folder: string): Folder {
  const describe = (path: string) => system.path.join(folder, path);
  // A file is open only while it is read, since a model may have thousands of shards.
  async function open(path: string): Promise<ModelFile | undefined> {
    const stats = statsOf(system, describe(path));
    if (!stats?.isFile()) return undefined;
    async function read(offset: number, length: number) {
      const file = openFile(system, describe(path));
      if (!file) throw new Replaced(describe(path));
      return file.read(offset, length).finally(file.close);
    }
    return { size: Number(stats.size), read };
  }
  return { describe, open };
}

/** `place` is a model's folder, a folder that holds one, its main file, or an archive. */
export async function folderStore(place: string | URL, opening: Opening): Promise<Store> {
  const system = await nodeSystem();
  const { path } = system;
  let given = system.pathOf(place);
  if (statsOf(system, given)?.isDirectory()) {
    const paths: string[] = [];
    try {
      list(system, given, "", 0, paths);
    } catch (error) {
      throw systemError(`${given} could not be read`, error);
    }
    given = path.join(given, await mainFile(plainFolder(system, given), paths, opening.others));
    if (baseName(given) === MODEL_FILE) return snapshotOf(system, path.dirname(given));
  }
  const [parent, main] = [path.dirname(given), path.basename(given)];
  if (main === MODEL_FILE && versionIn(system, parent)) return snapshotOf(system, parent);
  const file = openFile(system, given);
  if (!file) {
    throw new DefunError(
      "NotFound",
      `${withoutSecrets(given)} does not exist. It was read as a path on disk: give that of a ` +
        "model's folder or of an archive, or a whole address that starts with https://.",
    );
  }
  try {
    const store = await singleFileStore(plainFolder(system, parent), main, file, opening);
    return { ...store, close: file.close };
  } catch (error) {
    file.close();
    throw error;
  }
}
