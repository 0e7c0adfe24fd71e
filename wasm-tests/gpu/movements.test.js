// Ops that move elements, at shapes that take each path of their shaders. All must be exact.
import assert from "node:assert/strict";
import * as df from "defun";
import { applyAll, ops } from "../../dist/core.js";
import { assertFailsLikeCpu, assertLikeCpu, noise } from "./support/device.js";
import { test } from "./support/host.js";

const assertExact = (callback, args) => assertLikeCpu(callback, args, 0);
const int32 = (value) => df.tensor(value, { dtype: "int32" });
const longs = (shape) =>
  noise(shape)
    .mul(2 ** 40)
    .cast("int64");

test("transposes keep or move the last axis, fused before and after", async () => {
  const orders = [
    [1, 0, 2, 3],
    [0, 2, 1, 3],
    [3, 1, 0, 2],
    [2, 3, 0, 1],
  ];
  const callback = (x) => orders.map((order, i) => x.add(i).transpose(order).mul(2));
  for (const shape of [
    [3, 5, 2, 8],
    [4, 1, 7, 5],
  ]) {
    assert.equal((await assertExact(callback, [noise(shape)])).length, 1);
  }
});

test("a large transpose goes through tiles, to their edges", async () => {
  const cases = [
    [noise([257, 259]), [1, 0]],
    [noise([3, 33, 5, 2, 70]), [2, 4, 0, 3, 1]],
    [longs([5, 17, 800]), [0, 2, 1]],
  ];
  for (const [x, order] of cases) {
    const dispatches = await assertExact((x) => x.add(x).transpose(order).neg(), [x]);
    assert.deepEqual(
      dispatches.map(({ wgsl }) => wgsl.includes("var<workgroup>")),
      [true],
    );
  }
});

test("slices, reversals and tiles are right whether or not they keep vectors", async () => {
  const callback = (x) => [
    x.slice([1, 0, 4], [2, 4, 8]),
    x.slice([1, 0, 2], [2, 4, 8]),
    x.slice([0, 1], [4, 3]),
    x.stridedSlice([3, 1], [null, 6], { strides: [-2, 2] }),
    x.stridedSlice([0, 0, null], [4, 2, null], { strides: [1, 1, -3] }),
    x.reverse([0, 1]),
    x.reverse([2]),
    x.tile([2, 1, 3]),
    x.slice([0, 0, 0], [2, 2, 3]).tile([1, 2, 4]),
  ];
  for (const x of [noise([4, 6, 12]), noise([4, 6, 13]), longs([4, 6, 12])]) {
    await assertExact(callback, [x]);
  }
});

test("pads and the gradients of slices put a box in its place", async () => {
  const around = (...sides) => sides.map((side) => [side, 2 * side]);
  const unslice = (x, take) => df.grad((x) => take(x).square().sum())(x);
  const callback = (x) => [
    x.pad(around(1, 2, 0)),
    x.pad(around(0, 0, 4), { value: 7 }),
    x.pad(around(0, 1, 1)),
    x.pad(around(1, 2, 0), { mode: "reflect" }),
    x.pad(around(0, 1, 3), { mode: "symmetric" }),
    unslice(x, (x) => x.slice([1, 2], [2, 3])),
    unslice(x, (x) => x.slice([0, 0, 4], [3, 6, 4])),
    unslice(x, (x) => x.stridedSlice([0, 4], [3, null], { strides: [2, -3] })),
    unslice(x, (x) => x.stridedSlice([0, 0, 1], [3, 6, 8], { strides: [1, 1, 2] })),
  ];
  for (const length of [8, 9]) await assertExact(callback, [noise([3, 6, length])]);
});

test("the largest floats can be constants of a shader", async () => {
  const largest = 2 ** 128 - 2 ** 104;
  const callback = (x) => [largest, -largest].map((value) => x.pad([[1, 0]], { value }));
  await assertExact(callback, [noise([3])]);
});

test("joins and splits take any number of parts, and empty ones", async () => {
  for (const length of [4, 3]) {
    const parts = Array.from({ length: 27 }, () => noise([2, length]));
    await assertExact((...parts) => [df.concat(parts, 1), df.stack(parts.slice(0, 11), 1)], parts);
    const callback = (x, empty) => [
      df.concat([empty, x, empty, x.neg()], 1),
      df.concat([x, empty], 1).neg(),
      df.stack([x, x.neg()], -1),
      ...x.split([1, -1, 2], 1),
      ...x.split(2, 0),
      ...x.unstack(2),
    ];
    await assertExact(callback, [noise([2, 5, length]), noise([2, 0, length])]);
  }
});

test("a start that is known only at run time is read there, and checked", async () => {
  const x = noise([5, 6, 8]);
  const box = (x, i, j) => x.slice([0, i, j], [5, 2, 4]);
  const rows = (x, i) => x.slice([0, i], [5, 2]);
  const row = (x, i) => x.stridedSlice([0, i], [5, 0], { shrinkAxisMask: 2 });
  const unsliced = (take) => df.grad((x, ...at) => df.sum(take(x, ...at).square()));
  for (const [take, good, bad] of [
    [box, [4, 3], [0, 5]],
    [rows, [3], [-1]],
    [rows, [4], [7]],
    [row, [-6], [6]],
    [row, [5], [-7]],
  ]) {
    await assertExact(take, [x, ...good.map(int32)]);
    await assertExact((...args) => unsliced(take)(...args), [x, ...good.map(int32)]);
    await assertFailsLikeCpu(take, [x, ...bad.map(int32)]);
  }
  await assertFailsLikeCpu(rows, [x, df.tensor(2n ** 40n, { dtype: "int64" })]);
});

test("a loop reads its step of a sequence, and its gradient adds to that step", async () => {
  const ways = [
    (x, i) => x.gather(i, 1),
    (x, i) => x.slice([0, i], [3, 1]).squeeze(1),
    (x, i) => x.stridedSlice([0, i], [3, i.add(1)]).reshape([3, 8]),
  ];
  for (const stepOf of ways) {
    const last = (x) =>
      df.whileLoop(
        (i) => i.less(70),
        (i, state) => [i.add(1), state.mul(0.9).add(stepOf(x, i)).tanh()],
        [int32(0), df.zeros([3, 8])],
      )[1];
    await assertLikeCpu(last, [noise([3, 70, 8])]);
    await assertLikeCpu((x) => df.grad((x) => last(x).sum())(x), [noise([3, 70, 8])]);
  }
});

test("a range that is too large to fold is computed where it is read", async () => {
  const at = int32([0, 77, 8999999]);
  for (const dtype of ["int32", "int64", "float32"]) {
    await assertExact((at) => df.range(5, 5 - 9e6, -1, { dtype }).gather(at), [at]);
  }
});

test("bits are read as another dtype", async () => {
  const bitcast = (x, type) => applyAll(ops.Bitcast, [x], { type })[0];
  const callback = (x, bytes) => [
    bitcast(x, "int32"),
    bitcast(bitcast(x, "int64"), "float32"),
    bitcast(bytes, "int64"),
  ];
  await assertExact(callback, [noise([6, 2]), noise([5, 8]).abs().mul(255).cast("uint8")]);
});
