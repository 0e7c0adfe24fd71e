// The epoch: a count, shared by all threads, of the events that someone may be waiting for.
import { epochAt, i32 } from "./runtime.js";

export const epoch = (): number => Atomics.load(i32, epochAt);

/** The same with no fence, for a check on the path of every call. */
export const peekEpoch = (): number => i32[epochAt];

interface AsyncAtomics {
  waitAsync?(array: Int32Array, index: number, value: number): { value: unknown };
}

/** Resolves when the epoch is no longer `seen`. Undefined in an engine that cannot wait so. */
export function waitForEpoch(seen: number): Promise<unknown> | undefined {
  const waiting = (Atomics as AsyncAtomics).waitAsync?.(i32, epochAt, seen);
  return waiting && Promise.resolve(waiting.value);
}
