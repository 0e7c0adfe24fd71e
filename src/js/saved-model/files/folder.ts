// Models in a folder, in Node. Weights are read one at a time, so a shard is never in memory whole.
import { DefunError } from "../../core.js";
import { damaged, LIMITS } from "../format/limits.js";
import { baseName, MODEL_FILE } from "../format/paths.js";
import type { ModelFile, Store } from "./files.js";
import { loneFileStore } from "./given.js";
import { isClutter, locate } from "./locate.js";
import { type FileHandle, nodeSystem, type System, systemError } from "./node.js";
import { PENDING } from "./replace.js";

/** How far below the given folder a model is looked for: an enclosing folder, then a version. */
const SEARCH_DEPTH = 2;

async function openFile(system: System, path: string, handles: FileHandle[]): Promise<ModelFile> {
  const failed = (error: unknown) =>
    Promise.reject(systemError(`${path} could not be read`, error));
  const handle = await system.fs.promises.open(path, "r").catch(failed);
  handles.push(handle);
  async function read(offset: number, length: number) {
    const bytes = new Uint8Array(length);
    for (let done = 0; done < length; ) {
      const { bytesRead } = await handle
        .read(bytes, done, length - done, offset + done)
        .catch(failed);
      if (bytesRead === 0) throw damaged(path, "it was truncated while it was being read");
      done += bytesRead;
    }
    return bytes;
  }
  return { size: (await handle.stat()).size, read };
}

function kindOf({ fs }: System, path: string): "file" | "folder" | undefined {
  if (!fs.existsSync(path)) return undefined;
  const stats = fs.statSync(path);
  return stats.isFile() ? "file" : stats.isDirectory() ? "folder" : undefined;
}

/** Where a file is. One from a save that was cut short after its commit may not have moved yet. */
function placeOf(system: System, folder: string, path: string): string | undefined {
  const parts = path.split("/");
  // The model's own folder is above variables/ or assets/, and the search may have gone below.
  const places = parts
    .slice(0, SEARCH_DEPTH + 1)
    .map((_, i) => [...parts.slice(0, i), PENDING, ...parts.slice(i)]);
  return [...places, parts]
    .map((place) => system.path.join(folder, ...place))
    .find((place) => kindOf(system, place) === "file");
}

/** The files from `folder` down, not looking into a model or beside one. */
function list(system: System, root: string, folder: string, depth: number, paths: string[]): void {
  if (placeOf(system, root, folder + MODEL_FILE)) {
    paths.push(folder + MODEL_FILE);
    return;
  }
  for (const name of system.fs.readdirSync(system.path.join(root, folder))) {
    if (isClutter(name) || paths.length > LIMITS.files) continue;
    const isFolder = kindOf(system, system.path.join(root, folder, name)) === "folder";
    if (isFolder && depth < SEARCH_DEPTH) list(system, root, `${folder + name}/`, depth + 1, paths);
    else paths.push(folder + name);
  }
}

/** `place` is a model's folder, a folder that holds one, its saved_model.pb, or a zip. */
export async function folderStore(place: string | URL): Promise<Store> {
  const system = await nodeSystem();
  const given = system.pathOf(place);
  const handles: FileHandle[] = [];
  const close = async () => void (await Promise.all(handles.map((handle) => handle.close())));
  const kind = kindOf(system, given);
  if (!kind) {
    throw new DefunError("NotFound", `${given} does not exist. Give a model's folder, or a zip.`);
  }
  if (kind === "file" && baseName(given) !== MODEL_FILE) {
    return loneFileStore(given, await openFile(system, given, handles)).finally(close);
  }

  const folder = kind === "file" ? system.path.dirname(given) : given;
  const paths: string[] = [];
  try {
    list(system, folder, "", 0, paths);
  } catch (error) {
    throw systemError(`${folder} could not be read`, error);
  }
  const describe = (path: string) => system.path.join(folder, path);
  async function open(path: string) {
    const file = placeOf(system, folder, path);
    return file === undefined ? undefined : openFile(system, file, handles);
  }
  return locate({ describe, open, close }, paths);
}
