// Reductions, softmax and norms, at sizes that take each path of their shaders.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertLikeCpu, noise, wholeNoise } from "./support/device.js";
import { test } from "./support/host.js";

const CASES = [
  [[70, 3], 1],
  [[5, 1000], 1],
  [[3, 4099], 1],
  [[2, 70001], 1],
  [[300000], 0],
  [[37, 5], 0],
  [[300, 72], 0],
  [[9001, 12], 0],
  [[70001, 3], 0],
  [[3, 50, 7], 1],
  [[3, 5000, 8], 1],
  [
    [6, 5, 4, 3],
    [0, 2],
  ],
  [
    [6, 1, 4, 3, 2],
    [0, 2, 4],
  ],
  [[4, 1, 3], 1],
];

for (const [shape, axes] of CASES) {
  test(`reductions of [${shape}] over ${axes}`, async () => {
    const x = noise(shape);
    await assertLikeCpu((x) => [x.mean(axes), x.max(axes), x.add(2).min(axes).mul(2)], [x]);
    await assertLikeCpu((x) => x.sum(axes), [x.mul(1000).cast("int32")]);
  });
}

test("int64 is reduced along rows, along columns, and in two passes", async () => {
  for (const [shape, axis] of [
    [[5, 1000], 1],
    [[37, 4], 0],
    [[9001, 3], 0],
  ]) {
    const odd = noise(shape).mul(1e15).cast("int64").mul(2).add(1);
    await assertLikeCpu((x) => [x.sum(axis), df.prod(x, axis)], [odd]);
    await assertLikeCpu((x) => [x.abs().neg().max(axis), x.abs().min(axis)], [odd]);
  }
});

test("a batch norm's sums over a small image are cut into parts", async () => {
  const dispatches = await assertLikeCpu((x) => x.sum([0, 1, 2]), [wholeNoise([64, 7, 7, 512])], 0);
  assert.equal(dispatches.length, 2);
});

test("softmax of each length is one dispatch", async () => {
  for (const length of [1, 2, 10, 64, 257, 1000, 50257]) {
    const callback = (x) => [x.mul(9).softmax(), x.mul(9).logSoftmax()][length % 2];
    assert.equal((await assertLikeCpu(callback, [noise([3, length])])).length, 1);
  }
});

test("a layer norm with its residual is one dispatch", async () => {
  const norm = (x, y, gain, shift) => {
    const sum = x.add(y);
    const centred = sum.sub(sum.mean(-1, { keepDims: true }));
    const variance = centred.mul(centred).mean(-1, { keepDims: true });
    return [sum, centred.div(variance.add(1e-5).log().mul(0.5).exp()).mul(gain).add(shift)];
  };
  const args = [[2, 9, 96], [2, 9, 96], [96], [96]].map(noise);
  assert.equal((await assertLikeCpu(norm, args)).length, 1);
});

test("a row's result is not confused with a column's", async () => {
  await assertLikeCpu((x) => x.sub(x.sum(1)), [noise([8, 8])]);
  await assertLikeCpu((x) => x.sub(df.sum(x, 0)).softmax(), [noise([8, 8])]);
});

test("what is compared with its own maximum is computed once, so that no device rounds it twice", async () => {
  const gradient = (x, w) => df.grad((x) => x.mul(w).add(x).max(1).sum())(x);
  const dispatches = await assertLikeCpu(gradient, [noise([5, 40]), noise([40])]);
  assert.deepEqual(
    dispatches.slice(0, 2).map(({ op }) => op),
    ["Fused", "FusedRows"],
  );
  assert.doesNotMatch(dispatches[0].wgsl, /Maximum|Equal/);
});
