// Models on a server.
//
// A folder's files come in separate requests, between which the model may be replaced, and a cache
// may hold some files of an older one. So when all of a SavedModel has been read, the server is asked
// for its files again. Shards need no second request, since the index has their checksums. The others
// end at their headers if those have a validator. Without one, only the bytes can show that a file is
// the same.
import { DefunError } from "../../index.js";
import { crc32 } from "../format/crc.js";
import { isModelFile, isShard, MODEL_FILE, TEXT_MODEL_FILE } from "../format/paths.js";
import { diagnose, diagnoseNames, isArchive, isJson, isMarkup, isWebPage } from "./diagnose.js";
import { type Folder, inMemory, type Opening, Replaced, sleep, type Store } from "./files.js";
import { stopIfAborted } from "./progress.js";
import { type Download, download, FetchError, nameOf, type RequestOptions } from "./request.js";
import { singleFileStore } from "./single-file.js";

const SINGLE_FILE = /\.(zip|keras|h5|hdf5|json|tflite|onnx|gz|tgz|safetensors)$/i;

/** `save` takes saved_model.pb away while it moves the other files, for about this long at most. */
const MOVE_MS = 100;

/** Firebase and Cloud Storage's JSON API take an object's whole name as one part of the path. */
const OBJECT_API = /\/b\/[^/]+\/o\/[^/]+$/;

const parameterOf = (pair: string) => pair.split("=")[0];

/** The addresses of a folder's files, which have its query too. */
class Addresses {
  readonly #url: URL;
  readonly #prefix: string;
  readonly #slash: string;
  /** The last part of the given path. */
  readonly last: string;

  /** `isFile` says whether `url` is that of a file in the folder, or of the folder itself. */
  constructor(url: URL, isFile: boolean) {
    const { pathname } = url;
    const [, parent, last] = /^(.*(?:\/|%2F))?(.*)$/is.exec(pathname)!;
    const isEncoded = (isFile || last === "") && /%2F$/i.test(parent);
    const isMedia = url.searchParams.get("alt") === "media" && /%2F[^/]*$/i.test(pathname);
    this.#url = url;
    this.#slash = isEncoded || isMedia || OBJECT_API.test(pathname) ? "%2F" : "/";
    this.#prefix = isFile || last === "" ? parent : pathname + this.#slash;
    this.last = last;
  }

  /** A file's own `query` is added to the folder's, and prevails where both have a parameter. */
  of(path: string, query?: string): URL {
    const url = new URL(this.#url);
    if (query) {
      // A signed query must stay as it is spelt, which URLSearchParams would change.
      const own = new Set(query.split("&").map(parameterOf));
      const pairs = url.search.slice(1).split("&");
      url.search = [query, ...pairs.filter((pair) => pair && !own.has(parameterOf(pair)))].join(
        "&",
      );
    }
    url.pathname = this.#prefix + path.split("/").map(encodeURIComponent).join(this.#slash);
    return url;
  }
}

const fileOf = ({ bytes, isPage }: Download) => ({ ...inMemory(bytes), counted: true, isPage });

/** For a file that must be binary. Some servers call everything HTML, so it must also look so. */
const isPage = ({ bytes, isPage }: Download) => isMarkup(bytes) && (isPage || isWebPage(bytes));

/** What stores of objects answer for a name that they lack. */
const MAY_MEAN_ABSENT = new Set<number | undefined>([400, 403]);

/** For `catch`: takes a failed request for a missing file, and adds it to `failures`. */
const notedIn = (failures: FetchError[]) => (error: unknown) => {
  if (!(error instanceof FetchError)) throw error;
  failures.push(error);
  return undefined;
};

class Server {
  readonly #downloads = new Map<string, Download | undefined>();

  constructor(
    readonly url: URL,
    readonly request: RequestOptions,
    readonly opening: Opening,
  ) {}

  /** An archive or a frozen graph is a whole model, so its download is all the progress. */
  #whole(): Promise<Download | undefined> {
    const { meter } = this.opening;
    let isModel: boolean | undefined;
    function onChunk(chunk: Uint8Array, promised: number): void {
      if (isModel === undefined) {
        isModel = promised > 0 && !isMarkup(chunk) && !isJson(chunk);
        if (isModel) meter.expect(promised);
      }
      if (isModel) meter.count(chunk.length);
    }
    return download(this.url, { ...this.request, onChunk });
  }

  /** Whether the server now has something other than `known`. If it cannot be reached, no. */
  async #hasChanged(url: URL, known: Download | undefined): Promise<boolean> {
    const now = await download(url, { ...this.request, revalidate: true }, known).catch(
      () => known,
    );
    stopIfAborted(this.request.signal);
    if (!now || !known || now === known) return now !== known;
    // A page that a server sends for any missing file may differ each time.
    if ([now, known].every((file) => file.isPage ?? isWebPage(file.bytes))) return false;
    return crc32(now.bytes) !== crc32(known.bytes);
  }

  #store(addresses: Addresses, main: string, file: Download): Promise<Store> {
    const downloads = this.#downloads;
    const { url, request, opening } = this;
    const onChunk = ({ length }: Uint8Array) => opening.meter.count(length);
    const verify = async (failed: boolean) => {
      const changes = Array.from([[main, file] as const, ...downloads], ([path, known]) =>
        failed || !isShard(path) ? this.#hasChanged(addresses.of(path), known) : false,
      );
      if ((await Promise.all(changes)).includes(true)) throw new Replaced(nameOf(url));
    };
    const folder: Folder = {
      describe: (path) =>
        nameOf(path === main && main === addresses.last ? url : addresses.of(path)),
      isServed: true,
      async open(path, query) {
        if (!url.host) return undefined;
        const other = await download(addresses.of(path, query), { ...request, onChunk });
        if (isModelFile(main)) downloads.set(path, other);
        return other && fileOf(other);
      },
      ...(isModelFile(main) && { verify, close: () => downloads.clear() }),
    };
    return singleFileStore(folder, main, fileOf(file), opening);
  }

  async openFile(): Promise<Store> {
    const addresses = new Addresses(this.url, true);
    const file = await this.#whole();
    if (file) return this.#store(addresses, addresses.last, file);
    const name = nameOf(this.url);
    const advice = this.opening.others ? undefined : diagnoseNames([name], () => name);
    const also = advice ? `, and in any case ${advice.message}` : "";
    throw new DefunError("NotFound", `${name} was not found (404)${also}`);
  }

  /** `mains` are the files to try, in order. `mayBeFile` lets the address itself be tried too. */
  async openFolder(addresses: Addresses, mains: string[], mayBeFile: boolean): Promise<Store> {
    const { url, request, opening } = this;
    // A refusal does not end the search. `later` has those of the main files after the first.
    const failures: FetchError[] = [];
    const later: FetchError[] = [];
    let stub: DefunError | undefined;
    let isAbsent = false;
    for (const [i, main] of mains.entries()) {
      const file = await download(addresses.of(main), request).catch(notedIn(i ? later : failures));
      if (file && !isPage(file) && !isArchive(file.bytes))
        return this.#store(addresses, main, file);
      if (i > 0) continue;
      isAbsent = !file && failures.length === 0;
      stub = file && diagnose(nameOf(addresses.of(main)), file.bytes, file.isPage);
      const itself = mayBeFile ? await this.#whole().catch(notedIn(failures)) : file;
      if (!itself || isPage(itself)) continue;
      const beside = new Addresses(url, true);
      if (isArchive(itself.bytes) || opening.others?.recognises(itself.bytes)) {
        return this.#store(beside, beside.last, itself);
      }
      stub = diagnose(nameOf(url), itself.bytes) ?? stub;
    }

    const first = addresses.of(mains[0]);
    if (isAbsent) {
      await sleep(MOVE_MS);
      if (await this.#hasChanged(first, undefined)) throw new Replaced(nameOf(url));
    }
    stopIfAborted(request.signal);
    failures.reverse();
    const telling = [...failures, ...later].find(({ status }) => !MAY_MEAN_ABSENT.has(status));
    throw telling ?? failures[0] ?? stub ?? later[0] ?? notFound(first, opening);
  }
}

function notFound(main: URL, { others }: Opening): DefunError {
  const files = others ? "a model's main file, such as its model.json, or " : "";
  return new DefunError(
    "NotFound",
    `${nameOf(main)} was not found (404). Give the address of the folder that holds ` +
      `${MODEL_FILE}, with its version if it has one, or that of ${files}an archive.`,
  );
}

/** `url` is that of a model's folder, of its main file, or of an archive. */
export function urlStore(url: URL, request: RequestOptions, opening: Opening): Promise<Store> {
  const server = new Server(url, request, opening);
  const beside = new Addresses(url, true);
  const { last } = beside;
  if (isModelFile(last)) return server.openFolder(beside, [last], false);
  const isGraph = opening.others && /\.pb(txt)?$/i.test(last);
  if (!url.host || isGraph || SINGLE_FILE.test(last)) return server.openFile();
  const mains = [MODEL_FILE, ...(opening.others?.usualNames ?? []), TEXT_MODEL_FILE];
  return server.openFolder(new Addresses(url, false), mains, last !== "");
}
