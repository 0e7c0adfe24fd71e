// The files of one model, wherever they are, as the loader reads them.
import { DefunError } from "../../index.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import { diagnose, diagnoseStub, HEAD_BYTES } from "./diagnose.js";
import type { Meter, Progress } from "./progress.js";

export interface ModelFile {
  size: number;
  /** The bytes may be shared, and must not be written to. */
  read(offset: number, length: number): Promise<Uint8Array>;
  /** Its bytes counted towards progress as they were downloaded, so reading them does not. */
  counted?: boolean;
  /** Whether it is a web page, if a server has said what it is. */
  isPage?: boolean;
}

/** Somewhere that files are kept: a folder, a server, an archive. */
export interface Folder {
  /** What messages call a file; "" is the folder itself. */
  describe(path: string): string;
  /** Undefined if there is no such file. Only a server is sent the `query`. */
  open(path: string, query?: string): Promise<ModelFile | undefined>;
  /** Whether each file is asked of a server. */
  isServed?: boolean;
}

/** The folder of one model. */
export interface Store extends Folder {
  /** The file that has the graph and names the others, such as "saved_model.pb". */
  main: string;
  /**
   * Called after the reading, also one that `failed`. Throws `Replaced` if the files that were
   * opened may belong to different models.
   */
  verify?(failed: boolean): Promise<void>;
  close?(): void;
}

/** How to find a model that is no SavedModel. */
export interface OtherFormats {
  /** The main files to ask a server for, given the address of a folder. */
  usualNames: readonly string[];
  /** Whether these bytes, which came from an address with no telling name, are a main file. */
  recognises(bytes: Uint8Array): boolean;
  /** The main files among `paths`, of the format that is preferred. Throws if there is none. */
  find(folder: Folder, paths: readonly string[]): Promise<string[]>;
}

/** What opening a source needs. */
export interface Opening {
  meter: Meter;
  /** Undefined if only a SavedModel will do. */
  others: OtherFormats | undefined;
}

/** Another model has taken the place of the one being read, so the reading must start again. */
export class Replaced extends DefunError {
  constructor(name: string) {
    super(
      "FailedPrecondition",
      `${name} was replaced each time that it was read. Try again when it is not being written, ` +
        "or give each version a folder of its own.",
    );
  }
}

export const sleep = (ms: number): Promise<void> => new Promise((done) => setTimeout(done, ms));

/** The options of everything that reads a model. */
export interface ReadOptions {
  /** Makes each request in the place of the global `fetch`: to add headers, or to use a cache. */
  fetch?: (url: string, init: RequestInit) => Promise<Response> | Response;
  /** Stops the reading, which then rejects with a `Cancelled` error. */
  signal?: AbortSignal;
  /** Called as the weights come in, and last with `loaded` equal to `total`. */
  onProgress?: (progress: Progress) => void;
}

export const inMemory = (bytes: Uint8Array): ModelFile => ({
  size: bytes.length,
  read: async (offset, length) => bytes.subarray(offset, offset + length),
});

export const headOf = (file: ModelFile): Promise<Uint8Array> =>
  file.read(0, Math.min(file.size, HEAD_BYTES));

/** `name` is what messages call the file. */
export function wholeOf(name: string, file: ModelFile): Promise<Uint8Array> {
  checkLimit(name, file.size, LIMITS.bytes);
  return file.read(0, file.size);
}

export class ModelFiles {
  readonly main: string;
  readonly isServed: boolean;
  readonly #store: Store;
  readonly #meter: Meter;

  constructor(store: Store, meter: Meter) {
    this.main = store.main;
    this.isServed = store.isServed ?? false;
    this.#store = store;
    this.#meter = meter;
  }

  describe(path: string): string {
    return this.#store.describe(path);
  }

  async find(path: string, query?: string): Promise<ModelFile | undefined> {
    this.#meter.count(0);
    const file = await this.#store.open(path, query);
    if (!file) return undefined;
    const read = async (offset: number, length: number) => {
      const bytes = await file.read(offset, length);
      this.#meter.count(file.counted ? 0 : bytes.length);
      return bytes;
    };
    return { size: file.size, read, isPage: file.isPage };
  }

  /** `needs` says what a model of this format cannot do without. */
  async require(
    path: string,
    needs = "its whole folder, with variables/ and assets/",
    query?: string,
  ): Promise<ModelFile> {
    const file = await this.find(path, query);
    if (file) return file;
    const name = this.describe(path);
    throw new DefunError(
      "NotFound",
      `${name} is missing${/^https?:/.test(name) ? " (404)" : ""}. A model needs ${needs}: ` +
        "copy, upload or drop all of it.",
    );
  }

  /** Parses a whole file. If that fails, the error says what else the file seems to be. */
  async parse<T>(path: string, parse: (bytes: Uint8Array) => T): Promise<T> {
    const file = await this.require(path);
    const bytes = await wholeOf(this.describe(path), file);
    try {
      return parse(bytes);
    } catch (error) {
      throw diagnose(this.describe(path), bytes, file.isPage) ?? error;
    }
  }

  /** Reads an asset. It may hold anything, so the only check is that it is not a stub. */
  async asset(path: string): Promise<Uint8Array> {
    const file = await this.require(path);
    const bytes = await wholeOf(this.describe(path), file);
    const error = diagnoseStub(this.describe(path), bytes, file.isPage);
    if (error && !/\.(html?|xml|svg)$/i.test(path)) throw error;
    return bytes.slice();
  }

  /** A more helpful error than `error`, if the file is recognisably something else. */
  async blame(path: string, file: ModelFile, error: Error): Promise<Error> {
    return diagnose(this.describe(path), await headOf(file), file.isPage) ?? error;
  }

  /** Says how much remains to be read. Progress is reported from here on. */
  expect(bytes: number): void {
    this.#meter.expect(bytes);
  }
}
