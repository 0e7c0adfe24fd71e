// Making each allocation of the core fail in turn.
import assert from "node:assert/strict";
import * as df from "defun";
import { core } from "../../dist/core.js";
import { collect } from "../support/garbage.js";
import { plain } from "../support/tensors.js";

/** Fails the first allocation of `scenario`, then the second, and so on until it needs no more. */
export async function sweep(scenario, wanted) {
  assert.deepEqual(plain(await scenario()), wanted);
  const before = await collect();
  let refusals = 0;
  for (let n = 1, reached = true; reached; n++) {
    let outcome;
    core.failAllocation(n);
    try {
      outcome = { result: await scenario() };
    } catch (error) {
      outcome = { error };
    }
    reached = core.failAllocation(0) === 0;
    if ("error" in outcome) {
      const { code, stack } = outcome.error;
      assert.ok(reached && code === "ResourceExhausted", `at allocation ${n}: ${code} ${stack}`);
      refusals++;
    } else {
      // Without memory to compile, say, the executor carries on.
      assert.deepEqual(plain(outcome.result), wanted, `at allocation ${n}`);
    }
    assert.ok(df.executingEagerly());
  }
  assert.ok(refusals > 0);
  assert.deepEqual(await collect(), before);
}

/** A loop, a branch and a call. */
export const cube = (x) =>
  df.whileLoop(
    (i) => i.less(2),
    (i, y) => [
      i.add(1),
      df.cond(
        i.less(1),
        () => y.mul(x),
        () => df.fn(df.mul)(y, x),
      ),
    ],
    [0, x],
  )[1];
