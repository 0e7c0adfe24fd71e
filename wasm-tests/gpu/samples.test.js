// Random numbers: a seed gives on the GPU what it gives on the CPU.
import assert from "node:assert/strict";
import * as df from "defun";
import { Dropout } from "defun/nn";
import { applyAll, ops } from "../../dist/core.js";
import { assertClose } from "../support/assertions.js";
import { assertLikeCpu, noise, ON_GPU, observedOnGpu, useOf } from "./support/device.js";
import { test } from "./support/host.js";

const { random } = df;
const longs = (values) => df.tensor(values, { dtype: "int64" });
const SEED = longs([-(2n ** 40n) - 3n, 2n ** 62n + 5n]);

for (const shape of [
  [3, 335],
  [50, 40],
]) {
  test(`draws of [${shape}] are the CPU's`, async () => {
    const exact = (seed) => [
      random.uniform(shape, { seed }),
      random.uniform(shape, { seed, min: -7, max: 2 ** 31 - 1, dtype: "int32" }),
    ];
    await assertLikeCpu(exact, [SEED], 0);
    const bells = (seed) => [
      random.normal(shape, { seed }),
      random.truncatedNormal(shape, { seed }),
    ];
    await assertLikeCpu(bells, [SEED], 1e-6);
  });
}

test("an int32 seed keeps its sign", async () => {
  const seed = df.tensor([-1, -2], { dtype: "int32" });
  await assertLikeCpu((seed) => random.uniform([100], { seed }), [seed], 0);
});

test("a keyed counter carries through all of its words", async () => {
  const bits = (key, counter) =>
    ["int32", "int64"].map((dtype) => {
      const [shape, philox] = [[99], 1].map((value) => df.tensor(value, { dtype: "int32" }));
      const inputs = [shape, key, counter, philox];
      return applyAll(ops.StatelessRandomUniformFullIntV2, inputs, { dtype })[0];
    });
  await assertLikeCpu(bits, [longs([-12345678901n]), longs([-5n, 2n ** 32n - 1n])]);
});

test("a range in which the CPU would skip draws stays there", async () => {
  const max = longs((2n ** 62n * 3n) / 2n);
  const f = df.fn((seed) => random.uniform([100], { seed, max }));
  const { result, fallbacks } = await observedOnGpu(f, [SEED]);
  assert.deepEqual(
    fallbacks.map(({ reason }) => reason),
    ["its range has more than 32 bits"],
  );
  assert.deepEqual(result.view(), f(SEED).view());
});

test("dropout goes through the CPU's sequence, in one dispatch and one submission", async () => {
  const dropout = new Dropout(0.25);
  const step = df.fn((x) =>
    dropout.call(x.mul(3), { training: true }).add(random.normal([32, 32])),
  );
  const x = noise([32, 32]);
  const { fallbacks, dispatches } = await observedOnGpu(step, [x]);
  assert.deepEqual([fallbacks, dispatches.length], [[], 1]);
  random.setSeed(7);
  const expected = [step(x), step(x), step(x)];
  assert.notDeepEqual(expected[0].view(), expected[1].view());
  random.setSeed(7);
  for (const wanted of expected) {
    const use = await useOf(async () => assertClose(await step.runAsync([x], ON_GPU), wanted));
    assert.deepEqual([use.submissions, use.pipelines], [1, 0]);
  }
});
