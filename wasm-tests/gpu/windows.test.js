// Depthwise convolution and pooling, at sizes that take each path of their shaders.
import assert from "node:assert/strict";
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import { assertLikeCpu, noise } from "./support/device.js";
import { test } from "./support/host.js";

/** Checks `f` and its gradient for each argument, with a cotangent that is an argument too. */
function assertWithGradients(f, args, tolerance) {
  const all = (cotangent, ...xs) => [
    f(...xs),
    ...xs.map((x, i) =>
      df.grad((x) =>
        f(...xs.with(i, x))
          .mul(cotangent)
          .sum(),
      )(x),
    ),
  ];
  return assertLikeCpu(all, [noise(f(...args).shape), ...args], tolerance);
}

const spatial = ([y, x]) => [1, y, x, 1];
const paddingOf = (padding) =>
  Array.isArray(padding)
    ? { padding: "EXPLICIT", explicit_paddings: [0, 0, ...padding, 0, 0] }
    : { padding };

// biome-ignore format: a table
const DEPTHWISE = [
  // images, filter, strides, dilations, padding
  [[1, 33, 31, 64], [3, 3, 64, 1], [1, 1], [1, 1], "SAME"],
  [[2, 41, 37, 48], [5, 5, 48, 1], [2, 2], [1, 1], [1, 2, 3, 0]],
  [[1, 70, 84, 3], [2, 3, 3, 1], [1, 1], [1, 1], "VALID"],
  [[2, 9, 8, 3], [3, 2, 3, 4], [2, 3], [1, 1], "SAME"],
  [[1, 9, 11, 2], [3, 3, 2, 6], [1, 1], [2, 3], "SAME"],
  [[1, 12, 13, 5], [2, 3, 5, 3], [2, 2], [3, 2], [4, 0, 1, 6]],
  [[1, 3, 20, 4], [1, 11, 4, 1], [1, 1], [1, 1], "SAME"],
];

for (const [images, filter, strides, dilations, padding] of DEPTHWISE) {
  test(`a depthwise convolution of [${images}] by [${filter}], and its gradients`, async () => {
    const attrs = { strides: spatial(strides), dilations: spatial(dilations) };
    const convolve = (x, w) =>
      apply(ops.DepthwiseConv2dNative, [x, w], { ...attrs, ...paddingOf(padding) });
    await assertWithGradients(convolve, [noise(images), noise(filter)], 1e-4);
  });
}

test("a depthwise convolution, its padding, bias and activation are one dispatch", async () => {
  const sides = [0, 1, 1, 0].map((size) => [0, size]);
  const layer = (x, w, bias) => df.depthwiseConv2d(df.pad(x, sides), w).add(bias).relu();
  const args = [[1, 34, 34, 64], [3, 3, 64, 1], [64]].map(noise);
  assert.equal((await assertLikeCpu(layer, args)).length, 1);
});

// biome-ignore format: a table
const POOLS = [
  // images, window, strides, padding
  [[2, 9, 8, 8], [2, 2], [2, 2], "VALID"],
  [[1, 11, 10, 3], [3, 3], [2, 1], "SAME"],
  [[1, 9, 10, 4], [2, 1], [3, 4], "SAME"],
  [[2, 13, 13, 8], [13, 13], [1, 1], "VALID"],
  [[1, 4, 5, 1], [1000, 7], [1, 2], "SAME"],
];

const pooler = (op, window, strides, padding, more) => (x) =>
  apply(op, [x], {
    ksize: spatial(window),
    strides: spatial(strides),
    ...paddingOf(padding),
    ...more,
  });

/** Few distinct values, so that most windows have ties. */
const coarse = (shape) => noise(shape).mul(3).round();

for (const [images, ...window] of POOLS) {
  test(`pools of [${images}] by [${window[0]}], and their gradients`, async () => {
    await assertWithGradients(pooler(ops.AvgPool, ...window), [noise(images)]);
    await assertWithGradients(pooler(ops.MaxPool, ...window), [coarse(images)]);
  });
}

test("a pool of a whole large image takes two passes", async () => {
  for (const op of [ops.AvgPool, ops.MaxPool]) {
    const pool = pooler(op, [150, 140], [1, 1], "VALID");
    const dispatches = await assertLikeCpu((x) => pool(x).mul(2), [noise([2, 150, 140, 3])]);
    assert.equal(dispatches.length, 2);
  }
});

test("explicit padding is left out of a maximum, and a Pad counts as zeros", async () => {
  const x = noise([1, 7, 6, 4]).sub(1);
  await assertWithGradients(pooler(ops.MaxPool, [3, 3], [2, 2], [2, 1, 0, 2]), [x]);
  const sides = [0, 1, 1, 0].map((size) => [size, size]);
  for (const op of [ops.AvgPool, ops.MaxPool]) {
    const pool = pooler(op, [3, 3], [2, 2], "VALID");
    assert.equal((await assertLikeCpu((x) => pool(df.pad(x, sides)), [x])).length, 1);
  }
});

test("a maximum of integers", async () => {
  for (const [dtype, scale] of Object.entries({ int32: 1e9, int64: 1e15 })) {
    const x = noise([1, 6, 7, 4]).mul(scale).cast(dtype);
    await assertLikeCpu(pooler(ops.MaxPool, [3, 2], [1, 2], "SAME"), [x]);
  }
});

test("a maximum and its gradients treat NaN and infinities as the CPU does", async () => {
  const attrs = { ksize: spatial([2, 2]), strides: spatial([1, 1]), padding: "SAME" };
  for (const channels of [3, 4]) {
    const shape = [1, 8, 8, channels];
    const x = df.gather([NaN, -Infinity, 1, -Infinity], noise(shape).add(1).mul(2).cast("int32"));
    const all = (x, cotangent) =>
      [false, true].flatMap((_skips_nan) => {
        const y = apply(ops.MaxPool, [x], { ...attrs, _skips_nan });
        const routes = [ops.MaxPoolGrad, ops.MaxPoolGradGrad];
        return [y, ...routes.map((op) => apply(op, [x, y, cotangent], attrs))];
      });
    await assertLikeCpu(all, [x, noise(shape)]);
  }
});
