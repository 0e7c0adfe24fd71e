// Runs of random programs that are in flight together, on one thread and on several, give what they
// give one at a time.
import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import * as df from "defun";
import { startWorkers } from "defun/workers";
import fc from "fast-check";
import { assertClose } from "../support/assertions.js";
import { programs } from "./arbitrary.js";
import { instantiate } from "./interpreter.js";
import { SETTINGS, TOLERANCE } from "./settings.js";

let pool;
before(async () => (pool = await startWorkers({ count: 2 })));
after(() => pool.stop());

const ROUNDS = 3;
// Enough additions for a run to use up its budget among them, and to meet those of other threads.
const ADDITIONS = 700;

/**
 * A traced function that runs the program a few times, on the variables that it is given. Around
 * each time it adds to `counter` and waits for `pause`, so that all its runs share one plan, one
 * compiled module and one variable.
 */
function repeated({ runOn }, counter, pause) {
  const count = (i) => {
    counter.assignAdd(df.tensor([3, 2]));
    counter.assignSub(df.tensor([2, 1]));
    return [i.add(1)];
  };
  return df.fn((inputs, state) => {
    let results;
    for (let round = 0; round < ROUNDS; round++) {
      results = runOn(state, inputs);
      df.host(pause, [], []);
      df.whileLoop((i) => i.less(ADDITIONS), count, [0]);
    }
    return results;
  });
}

const devices = fc.array(fc.constantFrom(null, null, "cpu:1", "cpu:2"), {
  minLength: 2,
  maxLength: 4,
});

for (const compile of ["never", "always"]) {
  it(`interleaved runs of a random program do what they do alone, compile: ${compile}`, async (t) => {
    const settings = df.configure({ compile });
    t.after(() => df.configure(settings));
    const agrees = async (program, devices, scheduler) => {
      const instance = instantiate(program, df.fn);
      const fresh = () => instance.variables.map((v) => df.variable(v.read()));
      const calls = devices.map(() => instance.inputs());
      const expected = calls.map((inputs) => {
        const state = fresh();
        const rounds = Array.from({ length: ROUNDS }, () => instance.runOn(state, inputs));
        return [...rounds.at(-1), ...state];
      });

      const counter = df.variable([0, 0]);
      const f = repeated(instance, counter, () => scheduler.schedule(Promise.resolve()));
      const concrete = f.concrete(calls[0], fresh());
      const runs = devices.map(async (device, i) => {
        const state = fresh();
        const results = await (device
          ? df.fn(() => df.device(device, () => concrete(calls[i], state))).runAsync([])
          : concrete.runAsync([calls[i], state]));
        return [...results, ...state];
      });
      for (const [i, tensors] of (await scheduler.waitFor(Promise.all(runs))).entries()) {
        for (const [j, x] of tensors.entries()) {
          assertClose(x, expected[i][j], TOLERANCE[program.dtype]);
        }
      }
      const total = devices.length * ROUNDS * ADDITIONS;
      assert.deepEqual(counter.read().toArray(), [total, total]);
    };
    const property = fc.asyncProperty(programs({ hosts: false }), devices, fc.scheduler(), agrees);
    await fc.assert(property, { ...SETTINGS, numRuns: Math.ceil(SETTINGS.numRuns / 5) });
  });
}
