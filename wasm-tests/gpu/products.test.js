// Matrix products and einsums, at sizes that take each tiling. Small whole numbers make each sum
// exact in any order, so the results must equal the CPU's.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertLikeCpu, noise, observedOnGpu, wholeNoise } from "./support/device.js";
import { test } from "./support/host.js";

const assertExact = (callback, shapes) => assertLikeCpu(callback, shapes.map(wholeNoise), 0);

/** Rows, depth and columns; which operands are transposed; and the dispatches. */
const PRODUCTS = {
  "one row": [1, 260, 72, ["", "b"]],
  "one row of odd sizes": [1, 131, 37, ["", "b"]],
  "a few rows": [7, 64, 20, ["", "ab"]],
  "one column": [50, 90, 1, ["", "a"]],
  "an outer product": [33, 1, 18, [""]],
  "a small result": [20, 101, 24, ["a", "b"]],
  "a long dot product": [1, 70001, 1, [""], 2],
  "a small result of a great depth": [12, 20000, 10, ["a"], 2],
  "small tiles": [224, 24, 256, ["", "ab"]],
  "small tiles that overhang": [229, 21, 251, ["a", "b"]],
  "sliced tiles": [228, 140, 220, ["", "ab"]],
  "tiles in parts": [100, 4001, 90, ["a"], 2],
  "tall tiles": [3300, 12, 14, [""]],
  "wide tiles": [14, 12, 3300, ["b"]],
  "middling tiles": [700, 20, 764, ["b"]],
  "large tall tiles": [12290, 32, 28, ["a"]],
  "large tiles": [1404, 12, 1532, ["a"]],
};

for (const [name, [rows, depth, columns, layouts, passes = 1]] of Object.entries(PRODUCTS)) {
  test(`a product with its epilogue: ${name}`, async () => {
    for (const layout of layouts) {
      const [transposeA, transposeB] = [layout.includes("a"), layout.includes("b")];
      const dispatches = await assertExact(
        (a, b, bias) => df.matmul(a, b, { transposeA, transposeB }).add(bias).maximum(-9),
        [
          transposeA ? [depth, rows] : [rows, depth],
          transposeB ? [columns, depth] : [depth, columns],
          [columns],
        ],
      );
      assert.equal(dispatches.length, passes);
    }
  });
}

test("batches broadcast", async () => {
  const product = (a, b) => df.matmul(a, b);
  await assertExact(product, [
    [2, 1, 5, 6],
    [3, 6, 8],
  ]);
  await assertExact(product, [
    [5, 8],
    [3, 8, 12],
  ]);
  await assertExact(product, [
    [9, 30, 8],
    [8, 200],
  ]);
  await assertExact(product, [
    [500, 3, 3],
    [500, 3, 3],
  ]);
  await assertExact(product, [
    [13, 40, 9],
    [13, 9, 60],
  ]);
  await assertExact(product, [
    [2, 3, 9000],
    [2, 9000, 5],
  ]);
});

test("products of int32 wrap round", async () => {
  const integers = (shape) => noise(shape).mul(1e9).cast("int32");
  await assertLikeCpu(
    (a, b) => df.matmul(a, b),
    [
      [230, 9],
      [9, 250],
    ].map(integers),
  );
  await assertLikeCpu(
    (a, b) => df.matmul(a, b),
    [
      [2, 9000],
      [9000, 4],
    ].map(integers),
  );
});

test("an infinity reaches only its own row and column", async () => {
  for (const size of [6, 230]) {
    const edge = Array.from({ length: size * 7 }, (_, i) => (i === size * 7 - 1 ? Infinity : 1));
    const [a, b] = [
      [size, 7],
      [7, size],
    ].map((shape) => df.tensor(edge, { shape }));
    await assertLikeCpu((a, b) => df.matmul(a, b), [a, b], 0);
  }
});

test("the einsums of attention need no transposes", async () => {
  const [heads, weights, scores] = [
    [2, 70, 3, 8],
    [12, 3, 8],
    [2, 3, 70, 70],
  ];
  for (const [equation, ...shapes] of [
    ["bsd,dhk->bshk", [2, 70, 12], weights],
    ["bqhd,bkhd->bhqk", heads, heads],
    ["bhqk,bkhd->bqhd", scores, heads],
    ["bshk,dhk->bsd", heads, weights],
  ]) {
    assert.equal((await assertExact((a, b) => df.einsum(equation, a, b), shapes)).length, 1);
  }
});

test("einsums take diagonals, sum lone labels and reorder the result", async () => {
  for (const [equation, ...shapes] of [
    ["ij,jk->ki", [8, 5], [5, 6]],
    ["ijb,jkb->ikb", [3, 4, 8], [4, 5, 8]],
    ["ijk,kjl->il", [3, 2, 4], [4, 2, 5]],
    ["ij,kl->ik", [3, 4], [5, 6]],
    ["iij,jk->ik", [4, 4, 8], [8, 3]],
    ["ii,j->j", [4, 4], [8]],
    ["ij,ij->ij", [3, 4], [3, 4]],
    ["iji->j", [4, 3, 4]],
    ["ijk->ki", [4, 3, 5]],
  ]) {
    await assertExact((...operands) => df.einsum(equation, ...operands), shapes);
  }
});

test("a product of int64 stays on the CPU, and says why", async () => {
  const x = df.tensor([[2 ** 20]]).cast("int64");
  const { result, fallbacks } = await observedOnGpu(
    df.fn((x) => df.matmul(x, x)),
    [x],
  );
  assert.deepEqual([...result.view()], [2n ** 40n]);
  assert.match(fallbacks[0].reason, /its dtype/);
});
