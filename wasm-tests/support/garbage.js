// Waiting for the garbage collector, and for the finalizers that follow it.
import assert from "node:assert/strict";
import { setImmediate as turn } from "node:timers/promises";
import * as df from "defun";

/** What the core holds, without what depends on the past: the size of its memory, and packs. */
export function held() {
  const { heapBytes, packedBytes, ...rest } = df.memory();
  return rest;
}

/** Collects until nothing more is freed, and gives what the core then holds. */
export async function collect() {
  for (let quiet = 0; quiet < 3; ) {
    const before = df.memory().liveBytes;
    await turn();
    globalThis.gc();
    await turn();
    quiet = df.memory().liveBytes === before ? quiet + 1 : 0;
  }
  return held();
}

/** Checks that all that `callback` makes is freed once it has returned. The first call warms up. */
export async function assertCollected(callback) {
  await callback();
  const before = await collect();
  await callback();
  assert.deepEqual(await collect(), before);
}
