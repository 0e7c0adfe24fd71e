// Models that are in memory already: the bytes of one file, or a Map from paths to bytes.
import { describe as describeValue, invalid, isArrayBuffer, isBlob } from "../../internal.js";
import { baseName, isModelFile, normalizePath } from "../format/paths.js";
import { type Folder, inMemory, type ModelFile, type Opening, type Store } from "./files.js";
import { isClutter, locate } from "./locate.js";
import { singleFileStore } from "./single-file.js";

/** The content of one file. */
export type Bytes = Uint8Array | ArrayBuffer | Blob;

export const isBytes = (value: unknown): value is Bytes =>
  ArrayBuffer.isView(value) || isArrayBuffer(value) || isBlob(value);

function fileOf(name: string, content: unknown): ModelFile {
  if (ArrayBuffer.isView(content)) {
    return inMemory(new Uint8Array(content.buffer, content.byteOffset, content.byteLength));
  }
  if (isArrayBuffer(content)) return inMemory(new Uint8Array(content));
  if (!isBlob(content)) {
    const got = describeValue(content);
    throw invalid(`${name} must be a Uint8Array, an ArrayBuffer or a Blob, got ${got}`);
  }
  const read = async (offset: number, length: number) =>
    new Uint8Array(await content.slice(offset, offset + length).arrayBuffer());
  return { size: content.size, read };
}

export function bytesStore(bytes: Bytes, opening: Opening): Promise<Store> {
  const name = (bytes as File).name ?? "the given file";
  const alone = { describe: (path: string) => path, open: async () => undefined };
  return singleFileStore(alone, name, fileOf(name, bytes), opening);
}

export async function mapStore(
  entries: Iterable<readonly [unknown, unknown]>,
  opening: Opening,
): Promise<Store> {
  const files = new Map<string, Set<unknown>>();
  for (const [path, content] of entries) {
    const key = normalizePath(String(path));
    files.set(key, (files.get(key) ?? new Set()).add(content));
  }
  const visible = [...files.keys()].filter((path) => !isClutter(path));
  // Files that were picked one by one have lost their folders.
  const flat = visible.every((path) => !path.includes("/"));
  /** The path that each file has been taken for. */
  const taken = new Map<string, string>();

  function fileAt(path: string): ModelFile | undefined {
    const key = flat ? baseName(path) : path;
    const contents = files.get(key);
    if (!contents) return undefined;
    const earlier = taken.get(key) ?? path;
    if (earlier !== path) {
      throw invalid(
        `The model has both ${earlier} and ${path}, which cannot be told apart among files ` +
          "without their folders. Give its whole folder, or an archive of it.",
      );
    }
    if (contents.size > 1) {
      throw invalid(
        `${contents.size} of the given files are named ${key}. Give the files of one model, ` +
          "its whole folder, or an archive of it.",
      );
    }
    taken.set(key, path);
    return fileOf(key, [...contents][0]);
  }

  const folder: Folder = {
    describe: (path) => path || "the given files",
    open: async (path) => fileAt(normalizePath(path)),
  };
  const [first] = visible;
  if (visible.length !== 1 || isModelFile(baseName(first))) {
    return locate(folder, visible, opening.others);
  }
  return singleFileStore(folder, first, fileAt(first)!, opening);
}
