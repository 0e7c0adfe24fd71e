// What the ops do at the edges of arithmetic, eagerly and in every kind of trace.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { WAYS } from "../reference/run.js";
import { assertRefused } from "../support/assertions.js";

const [MIN32, MAX32] = [-(2 ** 31), 2 ** 31 - 1];
const [MIN64, MAX64] = [-(2n ** 63n), 2n ** 63n - 1n];
const of = (dtype) => (values) => df.tensor(values, { dtype });
const [float32, float64, int32, int64] = ["float32", "float64", "int32", "int64"].map(of);

for (const [how, way] of Object.entries(WAYS)) {
  const run = (f, ...inputs) => way((...args) => [f(...args)], inputs)[0].toArray();
  const gives = (expected, f, ...inputs) => assert.deepEqual(run(f, ...inputs), expected);

  describe(how, () => {
    it("integers wrap", () => {
      gives([MIN32, MIN32 + 1], (x) => x.add(1), int32([MAX32, MIN32]));
      gives([MAX32], (x) => x.sub(1), int32([MIN32]));
      gives([Math.imul(123456789, 123456789)], (x) => x.mul(x), int32([123456789]));
      gives([MIN32], (x) => x.neg().abs(), int32([MIN32]));
      gives(-2, (x) => x.sum(), int32([MAX32, MAX32]));
      gives([MIN64], (x) => x.add(1), int64([MAX64]));
      gives([BigInt.asIntN(64, 3n ** 50n)], (x) => x.pow(50), int64([3n]));
    });

    it("dividing an integer by zero is an error", () => {
      for (const integers of [int32, int64]) {
        for (const op of [df.floorDiv, df.mod]) {
          assertRefused(
            () => run(op, integers([1, 2, 3]), integers([1, 0, 1])),
            /division by zero/,
          );
        }
      }
    });

    it("the lowest integer over -1 is itself", () => {
      gives([MIN32], df.floorDiv, int32([MIN32]), int32([-1]));
      gives([MIN64], df.floorDiv, int64([MIN64]), int64([-1]));
      gives([0], df.mod, int32([MIN32]), int32([-1]));
      gives([0n], df.mod, int64([MIN64]), int64([-1]));
    });

    it("division rounds down, and the remainder has the divisor's sign", () => {
      for (const numbers of [int32, float32, float64]) {
        const operands = [numbers([-7, 7, -7, 7]), numbers([2, -2, -2, 2])];
        gives([-4, -4, 3, 3], df.floorDiv, ...operands);
        gives([1, -1, -1, 1], df.mod, ...operands);
      }
    });

    it("halves round to even", () => {
      for (const floats of [float32, float64]) {
        gives([-2, -2, -0, 0, 2, 2, 4], df.round, floats([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5]));
      }
    });

    it("an empty reduction gives its identity, and an empty argMax is an error", () => {
      const identities = { sum: 0, prod: 1, mean: Number.NaN, max: -Infinity, min: Infinity };
      for (const [name, value] of Object.entries(identities)) {
        gives(value, (x) => x[name](), float32([]));
        gives([value, value], (x) => x[name](1), df.zeros([2, 0]));
      }
      assertRefused(() => run((x) => x.argMax(), float32([])), /argMax: .*empty/);
    });

    it("argMax and argMin take the first tie and skip NaN", () => {
      const x = float32([Number.NaN, 1, 5, Number.NaN, 5, -2, 0, -2, Number.NaN]);
      gives(2, (x) => x.argMax(), x);
      gives(5, (x) => x.argMin(), x);
    });

    it("NaN passes through max, min and relu, from any position", () => {
      for (const floats of [float32, float64]) {
        const rows = Array.from({ length: 19 }, (_, i) =>
          Array.from({ length: 19 }, (_, j) => (i === j ? Number.NaN : 1)),
        );
        const nans = rows.map(() => Number.NaN);
        for (const axis of [0, 1]) {
          gives(nans, (x) => x.max(axis), floats(rows));
          gives(nans, (x) => x.min(axis), floats(rows));
        }
        gives(rows, df.relu, floats(rows));
        gives(rows, (x) => df.maximum(x, 0).minimum(2), floats(rows));
        gives(rows, (x) => df.minimum(2, df.maximum(0, x)), floats(rows));
      }
    });

    it("an index out of range is an error that gives it", () => {
      const x = float32([10, 20, 30]);
      for (const index of [3, -1, MAX32]) {
        const message = new RegExp(`${index}\\b`);
        assertRefused(() => run(df.gather, x, int32([0, index])), message);
        assertRefused(() => run(df.gatherNd, x, int32([[index]])), message);
        assertRefused(() => run(df.scatterUpdate, x, int32([[index]]), float32([1])), message);
      }
      assertRefused(() => run(df.gather, x, int64([2n ** 32n])), /4294967296/);
    });

    it("casts to integers saturate, and NaN gives 0", () => {
      for (const floats of [float32, float64]) {
        const x = floats([Number.NaN, Infinity, -Infinity, 1e30, -1e30, 2.9, -2.9]);
        gives([0, MAX32, MIN32, MAX32, MIN32, 2, -2], (x) => x.cast("int32"), x);
        gives([0n, MAX64, MIN64, MAX64, MIN64, 2n, -2n], (x) => x.cast("int64"), x);
        gives([0, 255, 0, 255, 0, 2, 0], (x) => x.cast("uint8"), x);
      }
      gives([MAX32, MIN32], (x) => x.cast("int32"), int64([2n ** 40n, -(2n ** 40n)]));
      gives([255, 0], (x) => x.cast("uint8"), int32([256, -1]));
    });

    it("sorting puts NaN last, and orders the extreme integers", () => {
      gives(
        [-Infinity, 1, Infinity, Number.NaN],
        df.sort,
        float32([1, Number.NaN, Infinity, -Infinity]),
      );
      gives([MIN32, 0, MAX32], df.sort, int32([0, MAX32, MIN32]));
    });
  });
}

it("a float32 sum of ten million values is within 1e-5 of the float64 sum", () => {
  const values = new Float32Array(1e7);
  for (let i = 0; i < values.length; i++) values[i] = 0.1 + (i % 1000) / 7000;
  let exact = 0;
  for (let i = 0; i < values.length; i++) exact += values[i];
  const x = df.tensor(values, { copy: false });
  const sums = {
    whole: x.sum(),
    traced: df.fn((x) => x.sum())(x),
    "by columns": x.reshape([-1, 2]).sum(0).sum(),
    "by mean": x.mean().mul(1e7),
    "by segment": x.segmentSum(df.zeros([1e7], { dtype: "int32" }), 1),
  };
  for (const [how, sum] of Object.entries(sums)) {
    assert.ok(Math.abs(sum.item() / exact - 1) < 1e-5, `${how}: ${sum.item()}, not ${exact}`);
  }
});
