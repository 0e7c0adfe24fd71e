// Opens whatever `load` and `restore` are given.
import { describe, invalid, isMap, isUrl } from "../../core.js";
import { ModelFiles, type ReadOptions, type Store, stopIfAborted } from "./files.js";
import { folderStore } from "./folder.js";
import { type Bytes, bytesStore, type Dropped, droppedStore, isBytes, mapStore } from "./given.js";
import { hasFileSystem } from "./node.js";
import { urlStore } from "./url.js";

/**
 * Where a model is: the path (in a browser, the address) or URL of its folder or of a zip; the
 * bytes of a zip; a Map from paths to bytes; or what a drop or a file picker gave.
 */
export type Source =
  string | URL | Bytes | ReadonlyMap<string, Bytes> | DataTransfer | Dropped | ArrayLike<Dropped>;

function toUrl(label: string, address: string): URL {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  try {
    return new URL(address, base);
  } catch {
    throw invalid(`${label}: ${JSON.stringify(address)} is not a valid URL`);
  }
}

function storeOf(label: string, source: unknown, signal: AbortSignal | undefined): Promise<Store> {
  if (typeof source === "string" && source !== "") {
    const isPath = hasFileSystem() && !/^(https?|file|blob|data):/i.test(source);
    return isPath ? folderStore(source) : storeOf(label, toUrl(label, source), signal);
  }
  if (isUrl(source)) {
    const isPath = source.protocol === "file:" && hasFileSystem();
    return isPath ? folderStore(source) : urlStore(source, signal);
  }
  if (isBytes(source)) return bytesStore(source);
  if (isMap(source)) return mapStore(source);
  if (typeof source === "object" && source !== null) {
    if ("length" in source) return droppedStore(Array.from(source as ArrayLike<unknown>));
    if ("items" in source) return storeOf(label, source.items, signal);
    if ("kind" in source || "isDirectory" in source) return droppedStore([source]);
  }
  throw invalid(
    `${label}: the source must be a path, a URL, the bytes of a zip, a Map of paths to bytes, ` +
      `or dropped files; got ${describe(source)}`,
  );
}

/** Calls `read` with the model's files, and closes them after it. */
export async function reading<T>(
  label: string,
  source: Source,
  options: ReadOptions,
  read: (files: ModelFiles) => Promise<T>,
): Promise<T> {
  const { signal, onProgress } = options;
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw invalid(`${label}: signal must be an AbortSignal, got ${describe(signal)}`);
  }
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw invalid(`${label}: onProgress must be a function, got ${describe(onProgress)}`);
  }
  stopIfAborted(signal);
  const store = await storeOf(label, source, signal);
  try {
    const files = new ModelFiles(store, options);
    const result = await read(files);
    files.finish();
    return result;
  } finally {
    await store.close?.();
  }
}
