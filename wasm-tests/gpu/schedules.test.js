// Random calls and assignments that nobody awaits, against the same in order in plain JavaScript.
import assert from "node:assert/strict";
import * as df from "defun";
import fc from "fast-check";
import { SETTINGS } from "../programs/settings.js";
import { useGpu } from "./support/device.js";
import { test } from "./support/host.js";

const MODULUS = 1009;
const SIZE = 100;
const filled = (value) => df.fill([SIZE], value, "int32");

const mix = (a, b) => a.mul(3).add(b).add(1).mod(MODULUS);
const plainMix = (a, b) => (3 * a + b + 1) % MODULUS;

// Each gives the mix of two variables, and those that write leave it in the first.
const READERS = [
  (a, b) => mix(a, b).max(),
  (a, b) =>
    df.cond(
      a.max().greaterEqual(0),
      () => mix(a, b).max(),
      () => a.min(),
    ),
];
const WRITERS = [
  (a, b) => a.assign(mix(a, b)).max(),
  (a, b) => {
    const mixed = mix(a, b);
    df.host(() => {}, [mixed], []);
    return a.assign(mixed).max();
  },
];
const WITH_CALLBACK = READERS.length + WRITERS.length - 1;

const index = fc.nat(2);
const actions = fc.oneof(
  { weight: 1, arbitrary: fc.record({ a: index, value: fc.nat(MODULUS - 1) }) },
  { weight: 1, arbitrary: fc.record({ pause: fc.constantFrom("microtask", "task", "sync") }) },
  {
    weight: 4,
    arbitrary: fc
      .record({
        a: index,
        b: index,
        kind: fc.nat(READERS.length + WRITERS.length - 1),
        device: fc.constantFrom("gpu:0", "cpu:0"),
      })
      // On the CPU, any call of more than one part may let others in.
      .filter(({ kind, device }) => device === "gpu:0" || kind !== WITH_CALLBACK),
  },
);

test("calls and assignments take effect in the order in which they were made", async () => {
  const gpu = await useGpu();
  const functions = [...READERS, ...WRITERS].map((callback) => df.fn(callback));
  const follow = async (schedule) => {
    const values = [1, 2, 3];
    const variables = values.map((value) => df.variable(filled(value)));
    const [calls, syncs, expected] = [[], [], []];
    for (const { a, b, value, kind, device, pause } of schedule) {
      if (pause === "sync") syncs.push(gpu.sync());
      else if (pause) await (pause === "task" && new Promise(setTimeout));
      else if (!device) variables[a].assign(filled((values[a] = value)));
      else {
        calls.push(functions[kind].runAsync([variables[a], variables[b]], { device }));
        expected.push(plainMix(values[a], values[b]));
        if (kind >= READERS.length) values[a] = expected.at(-1);
      }
    }
    const [results] = await Promise.all([Promise.all(calls), ...syncs, gpu.sync()]);
    assert.deepEqual(
      [...results, ...variables.map((v) => v.max())].map((result) => result.item()),
      [...expected, ...values],
    );
  };
  await fc.assert(
    fc.asyncProperty(fc.array(actions, { minLength: 8, maxLength: 20 }), follow),
    SETTINGS,
  );
});
