// Models whose files the caller has in hand: in a Map, or from a drop or a file picker.
import { describe as describeValue, invalid, isArrayBuffer, isBlob } from "../../internal.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import { baseName, MODEL_FILE } from "../format/paths.js";
import { isZip } from "./diagnose.js";
import { headOf, inMemory, type ModelFile, type Store } from "./files.js";
import { isClutter, locate } from "./locate.js";
import { refuseFile, tidyPath, zipStore } from "./zip.js";

/** The content of one file. */
export type Bytes = Uint8Array | ArrayBuffer | Blob;
/** What a drop, a file input or a directory picker gives. */
export type Dropped = File | FileSystemEntry | FileSystemHandle | DataTransferItem;

type Found = [path: string, content: unknown][];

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

export async function loneFileStore(name: string, file: ModelFile): Promise<Store> {
  const head = await headOf(file);
  if (!isZip(head)) throw refuseFile(name, head);
  checkLimit(name, file.size, LIMITS.bytes);
  return zipStore(name, await file.read(0, file.size));
}

export const bytesStore = (bytes: Bytes): Promise<Store> =>
  loneFileStore((bytes as File).name ?? "the given file", fileOf("", bytes));

export async function mapStore(entries: Iterable<readonly [unknown, unknown]>): Promise<Store> {
  const files = new Map(Array.from(entries, ([path, file]) => [tidyPath(String(path)), file]));
  const visible = [...files.keys()].filter((path) => !isClutter(path));
  if (visible.length === 1 && baseName(visible[0]) !== MODEL_FILE) {
    return loneFileStore(visible[0], fileOf(visible[0], files.get(visible[0])));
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

/** A reader gives the entries of a folder in batches. */
async function* entriesOf(folder: FileSystemDirectoryEntry): AsyncIterable<FileSystemEntry> {
  const reader = folder.createReader();
  const next = () => new Promise<FileSystemEntry[]>((ok, fail) => reader.readEntries(ok, fail));
  for (let batch = await next(); batch.length > 0; batch = await next()) yield* batch;
}

async function collect(item: unknown, folder: string, found: Found): Promise<void> {
  checkLimit("the dropped folder", found.length, LIMITS.files, "files or more");
  // Which of these it is shows in the methods that it has.
  const either = Object(item) as File &
    FileSystemFileEntry &
    FileSystemDirectoryEntry &
    Omit<FileSystemFileHandle, "kind"> & { values?(): AsyncIterable<unknown> };
  const path = folder + either.name;
  if (isBlob(item)) {
    found.push([either.webkitRelativePath || path, item]);
  } else if (typeof either.getFile === "function" && !either.isDirectory) {
    found.push([path, await (either as unknown as FileSystemFileHandle).getFile()]);
  } else if (either.isFile) {
    found.push([path, await new Promise((ok, fail) => either.file(ok, fail))]);
  } else if (either.isDirectory || (either.values && either.name !== undefined)) {
    for await (const child of either.isDirectory ? entriesOf(either) : either.values!()) {
      if (!isClutter((child as File).name)) await collect(child, `${path}/`, found);
    }
  } else {
    throw invalid(`a model's files must be Files or folders, got ${describeValue(item)}`);
  }
}

/** Call this while the drop event is being handled: after that, its items give nothing. */
export async function droppedStore(dropped: Iterable<unknown>): Promise<Store> {
  const items = Array.from(dropped, (item) => {
    const transfer = item as DataTransferItem | undefined;
    return transfer?.getAsFile ? (transfer.webkitGetAsEntry?.() ?? transfer.getAsFile()) : item;
  });
  const found: Found = [];
  for (const item of items) if (item !== null) await collect(item, "", found);
  return mapStore(found);
}
