// Models on a server.
import { DefunError } from "../../core.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import { MODEL_FILE } from "../format/paths.js";
import { diagnose, diagnoseNames, isWebPage, isZip } from "./diagnose.js";
import { inMemory, type Store, stopIfAborted } from "./files.js";
import { fileStore } from "./zip.js";

const SINGLE_FILE = /\.(zip|keras|h5|hdf5|json|tflite|onnx|gz|tgz)$/i;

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

/** Undefined if the server has no such file. */
async function download(url: URL, signal: AbortSignal | undefined, count: (bytes: number) => void) {
  const name = nameOf(url);
  const request = new AbortController();
  const abort = () => request.abort();
  signal?.addEventListener("abort", abort);
  let callerFailed = false;
  try {
    const response = await fetch(url, { signal: request.signal });
    if (response.status === 404) return undefined;
    if (!response.ok) {
      throw new DefunError(
        response.status < 500 ? "NotFound" : "FailedPrecondition",
        `${name} could not be fetched: the server answered ${response.status} ` +
          `${response.statusText}. Check the address, and who may read it.`,
      );
    }
    return await readBody(response, name, (bytes) => {
      callerFailed = true;
      count(bytes);
      callerFailed = false;
    });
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

/** `url` is that of a model's folder, of its saved_model.pb, or of a zip. */
export async function urlStore(url: URL, signal: AbortSignal | undefined): Promise<Store> {
  const name = nameOf(url);
  const get = (from: URL) => download(from, signal, () => {});
  if (!url.host || SINGLE_FILE.test(url.pathname)) {
    const bytes = await get(url);
    if (bytes) return fileStore(name, bytes);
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
  const fetchModel = get(urlOf(MODEL_FILE));
  const model = await fetchModel.catch(() => undefined);
  if (!model || isWebPage(model) || isZip(model)) {
    // The address may be that of a zip that has no extension.
    const itself = folder === url.pathname ? await get(url).catch(() => undefined) : undefined;
    if (itself && isZip(itself)) return fileStore(name, itself);
    await fetchModel;
    throw (
      (model && diagnose(describe(MODEL_FILE), model)) ??
      new DefunError(
        "NotFound",
        `${describe(MODEL_FILE)} was not found (404). Give the address of the folder that holds ` +
          `${MODEL_FILE}, with its version if it has one, or that of a zip.`,
      )
    );
  }
  return {
    describe,
    async open(path, count) {
      if (path === MODEL_FILE) return inMemory(model);
      const bytes = await download(urlOf(path), signal, count);
      return bytes && { ...inMemory(bytes), counted: true };
    },
  };
}
