// ArgMax, ArgMin, TopKV2 and the scans, at sizes that take each path of their shaders.
import assert from "node:assert/strict";
import * as df from "defun";
import { apply, applyAll, ops } from "../../dist/core.js";
import { assertLikeCpu, noise, observedOnGpu } from "./support/device.js";
import { test } from "./support/host.js";

/** Few distinct values, so that there are ties. */
const coarse = (shape) => noise(shape).mul(20).round();
const SPECIAL = [NaN, -Infinity, -0, 0, Infinity, NaN];
const special = (shape) => df.gather(SPECIAL, noise(shape).add(1).mul(3).cast("int32"));

// biome-ignore format: a table
const SPANS = [
  [[130, 3], 1], [[3, 5000], -1], [[2, 70001], 1], [[37, 8], 0], [[2, 5000, 19], 1], [[4, 1, 3], 1],
];

const extremes = (axis) => (x) => [
  apply(ops.ArgMax, [x, df.tensor(axis, { dtype: "int32" })], { output_type: "int32" }).add(1),
  apply(ops.ArgMin, [x, df.tensor(axis, { dtype: "int32" })], { output_type: "int64" }),
];

for (const [shape, axis] of SPANS) {
  test(`the first extremes of [${shape}] along ${axis}`, async () => {
    await assertLikeCpu(extremes(axis), [coarse(shape)]);
    await assertLikeCpu(extremes(axis), [noise(shape)]);
  });

  test(`scans of [${shape}] along ${axis}`, async () => {
    const scans = (x, signs) => [
      x.mul(2).cumsum(axis).add(1),
      x.cast("int32").cumsum(axis, { exclusive: true, reverse: true }),
      signs.cumprod(axis, { exclusive: true }),
    ];
    await assertLikeCpu(scans, [coarse(shape), noise(shape).sign()], 0);
  });
}

test("extremes skip NaN, and are found among integers and bools", async () => {
  const x = noise([300, 3]);
  for (const given of [special([300, 3]), x.mul(2e9).cast("int32"), x.greater(0)]) {
    await assertLikeCpu(extremes(1), [given]);
  }
});

test("a running product survives factors that overflow together", async () => {
  const rising = df.range(100).cast("float32");
  const balanced = df.tensor([1e-30, 1, 1, 1, 1, 1, 1, 1, 1e30, 1e30, 1, 1, 1, 1, 1, 1e-30, 3]);
  await assertLikeCpu((...xs) => xs.map((x) => x.cumprod(0)), [rising, balanced]);
  await assertLikeCpu((x) => x.cumprod(1), [special([200, 3])]);
});

test("scans of int64 carry between the words", async () => {
  const x = noise([2, 40]).mul(2e9).cast("int64");
  await assertLikeCpu((x) => [x.cumsum(1), x.cumprod(1)], [x]);
});

const topK = (k, attrs) => (x) =>
  applyAll(ops.TopKV2, [x, df.tensor(k, { dtype: "int32" })], attrs);

// biome-ignore format: a table of shapes, k, and passes
const SELECTIONS = [
  [[70, 6], 2, 1], [[5, 1], 1, 1], [[2, 2048], 2048, 1], [[2, 50257], 40, 2], [[9000], 500, 3],
];

for (const [shape, k, passes] of SELECTIONS) {
  test(`the top ${k} of [${shape}]`, async () => {
    assert.equal((await assertLikeCpu(topK(k), [coarse(shape)], 0)).length, passes);
    await assertLikeCpu(topK(k), [noise(shape)], 0);
  });
}

test("the top k puts NaN first, and takes integers", async () => {
  await assertLikeCpu(topK(7), [special([40, 9])], 0);
  const x = df.tensor([-(2 ** 31), 5, -(2 ** 31), 2 ** 31 - 1, -1], { dtype: "int32" });
  await assertLikeCpu(topK(5, { index_type: "int64" }), [x]);
});

test("sorting a long row is left to the CPU", async () => {
  const { fallbacks } = await observedOnGpu(df.fn(topK(3000)), [noise([3000])]);
  assert.match(fallbacks[0].reason, /more than 512 elements/);
});
