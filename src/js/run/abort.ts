// Cancelling a run with an AbortSignal.
import { checkOptions, DefunError, describe, invalid } from "../base/errors.js";

export interface RunOptions {
  /** Aborting it ends the run with a `Cancelled` error. */
  signal?: AbortSignal;
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  throw new DefunError("Cancelled", "the run was aborted", { cause: signal.reason });
}

/** Reads the options of `runAsync`, and refuses a run that is aborted already. */
export function signalOf(options: RunOptions | undefined): AbortSignal | undefined {
  checkOptions("runAsync", options, ["signal"]);
  const signal = options?.signal;
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw invalid(`runAsync: signal must be an AbortSignal, got ${describe(signal)}`);
  }
  throwIfAborted(signal);
  return signal;
}

/** Waits for `promise`, or until `signal` is aborted. */
export function unlessAborted(
  promise: PromiseLike<unknown>,
  signal?: AbortSignal,
): PromiseLike<unknown> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", resolve);
    const forget = () => signal.removeEventListener("abort", resolve);
    promise.then(resolve, reject).then(forget);
    if (signal.aborted) resolve(undefined);
  });
}
