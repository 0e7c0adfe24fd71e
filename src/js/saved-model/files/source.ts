// Opens whatever `load` and `restore` are given.
import { DefunError } from "../../index.js";
import { checkFunction, describe, invalid, isArrayBuffer, isMap, isUrl } from "../../internal.js";
import { type Dropped, droppedStore } from "./dropped-files.js";
import {
  ModelFiles,
  type Opening,
  type OtherFormats,
  type ReadOptions,
  Replaced,
  sleep,
  type Store,
} from "./files.js";
import { folderStore } from "./folder.js";
import { type Bytes, bytesStore, isBytes, mapStore } from "./in-memory.js";
import { hasFileSystem } from "./node.js";
import { Meter, stopIfAborted } from "./progress.js";
import { type RequestOptions, withoutSecrets } from "./request.js";
import { urlStore } from "./url.js";

/**
 * Where a model is: the path (in a browser, the address) or URL of its folder or of an archive; the
 * bytes of an archive; a Map from paths to bytes; or what a drop or a file picker gave.
 */
export type Source =
  string | URL | Bytes | ReadonlyMap<string, Bytes> | DataTransfer | Dropped | ArrayLike<Dropped>;

/** The waits before each new start, when a model is replaced while it is read. */
const RETRY_DELAYS_MS = [0, 0, 10, 30, 100, 300, 1000];

function toUrl(label: string, address: string): URL {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  try {
    return new URL(address, base);
  } catch {
    throw invalid(`${label}: ${JSON.stringify(withoutSecrets(address))} is not a valid URL`);
  }
}

function storeOf(
  label: string,
  source: unknown,
  request: RequestOptions,
  opening: Opening,
): Promise<Store> {
  if (typeof source === "string" && source !== "") {
    // A `fetch` of the caller's may know further schemes.
    const isAddress =
      /^(https?|blob|data):/i.test(source) ||
      (request.fetch && /^(?!file:)\w{2,}:\/\//i.test(source));
    if (hasFileSystem() && !isAddress) return folderStore(source, opening);
    return storeOf(label, toUrl(label, source), request, opening);
  }
  if (isUrl(source)) {
    const isPath = source.protocol === "file:" && hasFileSystem();
    return isPath ? folderStore(source, opening) : urlStore(source, request, opening);
  }
  if (isBytes(source)) return bytesStore(source, opening);
  if (isMap(source)) return mapStore(source, opening);
  if (typeof source === "object" && source !== null) {
    if ("length" in source) return droppedStore(Array.from(source as ArrayLike<unknown>), opening);
    if ("items" in source) return storeOf(label, source.items, request, opening);
    if ("kind" in source || "isDirectory" in source) return droppedStore([source], opening);
  }
  throw invalid(
    `${label}: the source must be a path, a URL, the bytes of an archive, a Map of paths to bytes, ` +
      `or dropped files; got ${describe(source)}`,
  );
}

/** A model is read later, and its functions later still, when the caller may have reused the bytes. */
function detached(source: unknown): unknown {
  if (isMap(source)) return new Map([...source].map(([path, bytes]) => [path, detached(bytes)]));
  if (isArrayBuffer(source)) return source.slice(0);
  if (!ArrayBuffer.isView(source)) return source;
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength).slice();
}

async function readOnce<T>(
  store: Store,
  meter: Meter,
  read: (files: ModelFiles) => Promise<T>,
): Promise<T> {
  try {
    const files = new ModelFiles(store, meter);
    const result = await read(files).catch(async (error) => {
      // A mixture of two models looks like a damaged one.
      if (error instanceof DefunError && error.code !== "Cancelled") await store.verify?.(true);
      throw error;
    });
    await store.verify?.(false);
    meter.finish();
    return result;
  } finally {
    store.close?.();
  }
}

/**
 * Calls `read` with the model's files, and closes them after it. If the model is replaced
 * meanwhile, what `read` gave is dropped and it is called again.
 */
export async function reading<T>(
  label: string,
  source: Source,
  options: ReadOptions,
  read: (files: ModelFiles) => Promise<T>,
  others?: OtherFormats,
): Promise<T> {
  const { fetch, signal, onProgress } = options;
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw invalid(`${label}: signal must be an AbortSignal, got ${describe(signal)}`);
  }
  if (onProgress !== undefined) checkFunction(label, "onProgress", onProgress);
  if (fetch !== undefined) checkFunction(label, "fetch", fetch);
  const own = detached(source);
  for (let retries = 0; ; retries++) {
    stopIfAborted(signal);
    // When one file fails, others may still be on their way. They end with the attempt.
    const attempt = new AbortController();
    const abort = () => attempt.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      const meter = new Meter(attempt.signal, onProgress);
      const request = { fetch, signal: attempt.signal, revalidate: retries > 0 };
      return await readOnce(await storeOf(label, own, request, { meter, others }), meter, read);
    } catch (error) {
      if (!(error instanceof Replaced) || retries === RETRY_DELAYS_MS.length) throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
      abort();
    }
    await sleep(RETRY_DELAYS_MS[retries]);
  }
}
