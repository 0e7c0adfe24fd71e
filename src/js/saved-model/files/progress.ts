// Telling the caller how far a reading has come, and stopping it when asked to.
import { DefunError } from "../../index.js";

/** How much of a model has been read, in bytes. */
export interface Progress {
  loaded: number;
  total: number;
}

export function stopIfAborted(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  throw new DefunError("Cancelled", "reading the model was aborted", { cause: signal.reason });
}

export class Meter {
  #loaded = 0;
  #total = 0;

  constructor(
    readonly signal: AbortSignal | undefined,
    readonly onProgress: ((progress: Progress) => void) | undefined,
  ) {}

  /**
   * Says how much remains to be read. Progress is reported from here on. Only the first total
   * holds: once an archive has been downloaded, reading its files is no further progress.
   */
  expect(bytes: number): void {
    this.#total ||= this.#loaded + bytes;
    this.count(0);
  }

  count(bytes: number): void {
    stopIfAborted(this.signal);
    this.#loaded += bytes;
    if (this.#loaded < this.#total) this.onProgress?.({ loaded: this.#loaded, total: this.#total });
  }

  finish(): void {
    stopIfAborted(this.signal);
    const total = this.#total || this.#loaded;
    this.onProgress?.({ loaded: total, total });
  }
}
