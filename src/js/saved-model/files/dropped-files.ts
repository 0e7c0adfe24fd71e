// Models from a drop, a file input or a directory picker.
import { describe, invalid, isBlob } from "../../internal.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import type { Opening, Store } from "./files.js";
import { mapStore } from "./in-memory.js";
import { isClutter } from "./locate.js";

/** What a drop, a file input or a directory picker gives. */
export type Dropped = File | FileSystemEntry | FileSystemHandle | DataTransferItem;

type Found = [path: string, content: unknown][];

/** A reader gives the entries of a folder in batches. */
async function* entriesOf(folder: FileSystemDirectoryEntry): AsyncIterable<FileSystemEntry> {
  const reader = folder.createReader();
  const next = () => new Promise<FileSystemEntry[]>((ok, fail) => reader.readEntries(ok, fail));
  for (let batch = await next(); batch.length > 0; batch = await next()) yield* batch;
}

async function collect(item: unknown, folder: string, found: Found): Promise<void> {
  checkLimit("the dropped folder", found.length, LIMITS.files, "files or more");
  // Browsers have three APIs for files and folders, told apart here by their methods.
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
    throw invalid(`a model's files must be Files or folders, got ${describe(item)}`);
  }
}

/** Call this while the drop event is being handled: after that, its items give nothing. */
export async function droppedStore(dropped: Iterable<unknown>, opening: Opening): Promise<Store> {
  const items = Array.from(dropped, (item) => {
    const transfer = item as DataTransferItem | undefined;
    return transfer?.getAsFile ? (transfer.webkitGetAsEntry?.() ?? transfer.getAsFile()) : item;
  });
  const found: Found = [];
  for (const item of items) if (item !== null) await collect(item, "", found);
  return mapStore(found, opening);
}
