// The files of one model, wherever they are, as the loader reads them.
import { DefunError } from "../../index.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import { diagnose, diagnoseStub, HEAD_BYTES } from "./diagnose.js";

export interface ModelFile {
  size: number;
  /** The bytes may be shared, and must not be written to. */
  read(offset: number, length: number): Promise<Uint8Array>;
  /** Its bytes counted towards progress as they were downloaded, so reading them does not. */
  counted?: boolean;
}

/** Somewhere that files are kept: a folder, a server, a zip. */
export interface Store {
  /** What messages call a file; "" is the store itself. */
  describe(path: string): string;
  /** Undefined if there is no such file. `count` gets the size of each chunk of a download. */
  open(path: string, count: (bytes: number) => void): Promise<ModelFile | undefined>;
  /**
   * Called after the reading, also one that `failed`. Throws `Replaced` if the files that were
   * opened may belong to different models.
   */
  verify?(failed: boolean): Promise<void>;
  close?(): void;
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

/** How much of a model has been read, in bytes. */
export interface Progress {
  loaded: number;
  total: number;
}

/** The options of everything that reads a model. */
export interface ReadOptions {
  /** Stops the reading, which then rejects with a `Cancelled` error. */
  signal?: AbortSignal;
  /** Called as the weights come in, and last with `loaded` equal to `total`. */
  onProgress?: (progress: Progress) => void;
}

export function stopIfAborted(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  throw new DefunError("Cancelled", "reading the model was aborted", { cause: signal.reason });
}

export const inMemory = (bytes: Uint8Array): ModelFile => ({
  size: bytes.length,
  read: async (offset, length) => bytes.subarray(offset, offset + length),
});

export const headOf = (file: ModelFile): Promise<Uint8Array> =>
  file.read(0, Math.min(file.size, HEAD_BYTES));

export class ModelFiles {
  readonly #store: Store;
  readonly #options: ReadOptions;
  #loaded = 0;
  #total = 0;

  constructor(store: Store, options: ReadOptions) {
    this.#store = store;
    this.#options = options;
  }

  describe(path: string): string {
    return this.#store.describe(path);
  }

  async find(path: string): Promise<ModelFile | undefined> {
    this.#count(0);
    const file = await this.#store.open(path, (bytes) => this.#count(bytes));
    if (!file) return undefined;
    const read = async (offset: number, length: number) => {
      const bytes = await file.read(offset, length);
      this.#count(file.counted ? 0 : bytes.length);
      return bytes;
    };
    return { size: file.size, read };
  }

  async require(path: string): Promise<ModelFile> {
    const file = await this.find(path);
    if (file) return file;
    throw new DefunError(
      "NotFound",
      `${this.describe(path)} is missing. A model needs its whole folder, with variables/ and ` +
        "assets/: copy, upload or drop all of it.",
    );
  }

  /** Parses a whole file. If that fails, the error says what else the file seems to be. */
  async parse<T>(path: string, parse: (bytes: Uint8Array) => T): Promise<T> {
    const file = await this.require(path);
    checkLimit(this.describe(path), file.size, LIMITS.bytes);
    const bytes = await file.read(0, file.size);
    try {
      return parse(bytes);
    } catch (error) {
      throw diagnose(this.describe(path), bytes) ?? error;
    }
  }

  /** Reads an asset. It may hold anything, so the only check is that it is not a stub. */
  async asset(path: string): Promise<Uint8Array> {
    const bytes = await this.parse(path, (bytes) => bytes.slice());
    const error = diagnoseStub(this.describe(path), bytes);
    if (error && !/\.(html?|xml|svg)$/i.test(path)) throw error;
    return bytes;
  }

  /** A more helpful error than `error`, if the file is recognisably something else. */
  async blame(path: string, file: ModelFile, error: Error): Promise<Error> {
    return diagnose(this.describe(path), await headOf(file)) ?? error;
  }

  /** Says how much remains to be read. Progress is reported from here on. */
  expect(bytes: number): void {
    this.#total = this.#loaded + bytes;
    this.#count(0);
  }

  finish(): void {
    stopIfAborted(this.#options.signal);
    const total = this.#total || this.#loaded;
    this.#options.onProgress?.({ loaded: total, total });
  }

  #count(bytes: number): void {
    stopIfAborted(this.#options.signal);
    this.#loaded += bytes;
    if (this.#loaded < this.#total) {
      this.#options.onProgress?.({ loaded: this.#loaded, total: this.#total });
    }
  }
}
