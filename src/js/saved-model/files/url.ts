// Models on a server.
//
// A folder's files come in separate requests, between which the model may be replaced, and a cache
// may hold some files of an older one. So when all have been read, the server is asked for them
// again. Shards need no second request, since the index has their checksums. The others end at their
// headers if those have a validator. Without one, only the bytes can show that a file is the same.
import { DefunError } from "../../index.js";
import { crc32 } from "../format/crc.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import { isShard, MODEL_FILE } from "../format/paths.js";
import { diagnose, diagnoseNames, isWebPage, isZip } from "./diagnose.js";
import { inMemory, Replaced, sleep, stopIfAborted, type Store } from "./files.js";
import { fileStore } from "./zip.js";

const SINGLE_FILE = /\.(zip|keras|h5|hdf5|json|tflite|onnx|gz|tgz)$/i;

/** `save` takes saved_model.pb away while it moves the other files, for about this long at most. */
const MOVE_MS = 100;

export interface RequestOptions {
  signal: AbortSignal | undefined;
  /** Whether a cache must check its copy with the server. */
  revalidate: boolean;
}

interface Download {
  bytes: Uint8Array;
  validator: string | undefined;
}

/**
 * Last-Modified counts whole seconds, so a file written twice in one keeps its date. A date this far
 * in the past is safe from that, even by a clock that is somewhat off.
 */
const SETTLED_MS = 60_000;

/**
 * What changes whenever the file does, if the headers have such a thing. A page of another origin
 * may by default read Last-Modified and Content-Length, but neither ETag nor Date.
 */
function validatorOf(headers: Headers): string | undefined {
  const etag = headers.get("etag");
  if (etag) return etag;
  const modified = Date.parse(headers.get("last-modified") ?? "");
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  const length = headers.get("content-length");
  return length && now - modified >= SETTLED_MS ? `${modified} ${length}` : undefined;
}

/** An address without its query or credentials, which may be secret. */
const nameOf = (url: URL) =>
  url.host ? `${url.protocol}//${url.host}${url.pathname}` : url.href.slice(0, 60);

async function readBody(response: Response, name: string, count: (bytes: number) => void) {
  checkLimit(name, Number(response.headers.get("content-length")), LIMITS.bytes);
  const chunks: Uint8Array[] = [];
  let size = 0;
  const reader = response.body?.getReader();
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    checkLimit(name, (size += part.value.length), LIMITS.bytes, "bytes or more");
    chunks.push(part.value);
    count(part.value.length);
  }
  const bytes = new Uint8Array(size);
  for (let chunk = chunks.pop(); chunk; chunk = chunks.pop()) {
    bytes.set(chunk, (size -= chunk.length));
  }
  return bytes;
}

/** Undefined if the server has no such file, and `known` itself if its validator is unchanged. */
async function download(
  url: URL,
  { signal, revalidate }: RequestOptions,
  count: (bytes: number) => void = () => {},
  known?: Download,
): Promise<Download | undefined> {
  const name = nameOf(url);
  const request = new AbortController();
  const abort = () => request.abort();
  signal?.addEventListener("abort", abort);
  let callerFailed = false;
  try {
    const response = await fetch(url, {
      signal: request.signal,
      ...(revalidate && { cache: "no-cache" }),
    });
    if (response.status === 404) return undefined;
    if (!response.ok) {
      throw new DefunError(
        response.status < 500 ? "NotFound" : "FailedPrecondition",
        `${name} could not be fetched: the server answered ${response.status} ` +
          `${response.statusText}. Check the address, and who may read it.`,
      );
    }
    const validator = validatorOf(response.headers);
    if (validator && validator === known?.validator) return known;
    const bytes = await readBody(response, name, (bytes) => {
      callerFailed = true;
      count(bytes);
      callerFailed = false;
    });
    return { bytes, validator };
  } catch (error) {
    stopIfAborted(signal);
    if (callerFailed || error instanceof DefunError) throw error;
    const failure = new DefunError(
      "FailedPrecondition",
      `${name} could not be fetched (${(error as Error).message}). Check the connection, and in ` +
        "a browser that the server allows this page's origin (CORS).",
    );
    throw Object.assign(failure, { cause: error });
  } finally {
    signal?.removeEventListener("abort", abort);
    abort();
  }
}

/** Whether the server now has something other than `known`. If it cannot be reached, no. */
async function hasChanged(url: URL, known: Download | undefined, signal: AbortSignal | undefined) {
  const now = await download(url, { signal, revalidate: true }, undefined, known).catch(
    () => known,
  );
  stopIfAborted(signal);
  if (!now || !known || now === known) return now !== known;
  // A page that a server sends for any missing file may differ each time.
  if (isWebPage(now.bytes) && isWebPage(known.bytes)) return false;
  return crc32(now.bytes) !== crc32(known.bytes);
}

/** `url` is that of a model's folder, of its saved_model.pb, or of a zip. */
export async function urlStore(url: URL, request: RequestOptions): Promise<Store> {
  const name = nameOf(url);
  if (!url.host || SINGLE_FILE.test(url.pathname)) {
    const file = await download(url, request);
    if (file) return fileStore(name, file.bytes);
    throw (
      diagnoseNames([name], () => name) ?? new DefunError("NotFound", `${name} was not found (404)`)
    );
  }

  const folder = url.pathname.replace(/\/(saved_model\.pb)?$/, "");
  const urlOf = (path: string) => {
    const file = new URL(url);
    file.pathname = `${folder}/${path.split("/").map(encodeURIComponent).join("/")}`;
    return file;
  };
  const describe = (path: string) => nameOf(urlOf(path));
  const fetchModel = download(urlOf(MODEL_FILE), request);
  const model = await fetchModel.catch(() => undefined);
  if (!model || isWebPage(model.bytes) || isZip(model.bytes)) {
    // The address may be that of a zip that has no extension.
    const itself = folder === url.pathname && (await download(url, request).catch(() => undefined));
    if (itself && isZip(itself.bytes)) return fileStore(name, itself.bytes);
    if (!(await fetchModel)) {
      await sleep(MOVE_MS);
      if (await hasChanged(urlOf(MODEL_FILE), undefined, request.signal)) throw new Replaced(name);
    }
    throw (
      (model && diagnose(describe(MODEL_FILE), model.bytes)) ??
      new DefunError(
        "NotFound",
        `${describe(MODEL_FILE)} was not found (404). Give the address of the folder that holds ` +
          `${MODEL_FILE}, with its version if it has one, or that of a zip.`,
      )
    );
  }

  const downloads = new Map<string, Download | undefined>([[MODEL_FILE, model]]);
  return {
    describe,
    async open(path, count) {
      if (path === MODEL_FILE) return inMemory(model.bytes);
      const file = await download(urlOf(path), request, count);
      downloads.set(path, file);
      return file && { ...inMemory(file.bytes), counted: true };
    },
    async verify(failed) {
      const changes = Array.from(downloads, ([path, known]) =>
        failed || !isShard(path) ? hasChanged(urlOf(path), known, request.signal) : false,
      );
      if ((await Promise.all(changes)).includes(true)) throw new Replaced(name);
    },
    close: () => downloads.clear(),
  };
}
