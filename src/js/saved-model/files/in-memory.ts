// Models that are in memory already: the bytes of a zip, or a Map from paths to bytes.
import { describe as describeValue, invalid, isArrayBuffer, isBlob } from "../../internal.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import { baseName, MODEL_FILE } from "../format/paths.js";
import { isZip } from "./diagnose.js";
import { headOf, inMemory, type ModelFile, type Store } from "./files.js";
import { isClutter, locate } from "./locate.js";
import { normalizePath, refuseFile, zipStore } from "./zip.js";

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

export async function singleFileStore(name: string, file: ModelFile): Promise<Store> {
  const head = await headOf(file);
  if (!isZip(head)) throw refuseFile(name, head);
  checkLimit(name, file.size, LIMITS.bytes);
  return zipStore(name, await file.read(0, file.size));
}

export const bytesStore = (bytes: Bytes): Promise<Store> =>
  singleFileStore((bytes as File).name ?? "the given file", fileOf("", bytes));

export async function mapStore(entries: Iterable<readonly [unknown, unknown]>): Promise<Store> {
  const files = new Map(Array.from(entries, ([path, file]) => [normalizePath(String(path)), file]));
  const visible = [...files.keys()].filter((path) => !isClutter(path));
  if (visible.length === 1 && baseName(visible[0]) !== MODEL_FILE) {
    return singleFileStore(visible[0], fileOf(visible[0], files.get(visible[0])));
  }
  const describe = (path: string) => path || "the given files";
  // Files that were picked one by one have lost their folders.
  const flat = visible.every((path) => !path.includes("/"));
  async function open(path: string) {
    const key = flat ? baseName(path) : path;
    return files.has(key) ? fileOf(key, files.get(key)) : undefined;
  }
  return locate({ describe, open }, visible);
}
