// Kernels that choose a loop by the length of their rows, against plain JavaScript in each dtype.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";

const DTYPES = ["float32", "float64", "int32", "int64"];
const SHAPES = [0, 1, 3, 4, 21].flatMap((rows) =>
  [1, 2, 3, 4, 5, 8, 9, 15, 16, 19, 63, 64, 70].map((columns) => [rows, columns]),
);

let seed = 0;
/** Integers from `min` to below `max`, so that there are ties, and sums are exact. */
const integers = (shape, min, max) =>
  df.random.uniform(shape, min, max, { seed: [++seed, 0], dtype: "int32" });
const numbers = (tensor) => Array.from(tensor.view(), (x) => Number(x) + 0);
const range = (length) => Array.from({ length }, (_, i) => i);

function forEachMatrix(check) {
  for (const shape of SHAPES) {
    const x = integers(shape, -3, 4);
    for (const dtype of DTYPES) check(x.cast(dtype), x.toArray(), `${dtype} [${shape}]`);
  }
}

it("rows and columns of any length are reduced, and searched for their first extreme", () => {
  const OPS = {
    sum: (line) => line.reduce((a, b) => a + b, 0),
    max: (line) => Math.max(...line),
    min: (line) => Math.min(...line),
    argMax: (line) => line.indexOf(Math.max(...line)),
    argMin: (line) => line.indexOf(Math.min(...line)),
  };
  forEachMatrix((x, rows, label) => {
    const columns = range(x.shape[1]).map((j) => rows.map((row) => row[j]));
    for (const [name, plain] of Object.entries(OPS)) {
      assert.deepEqual(numbers(x[name](1)), rows.map(plain), `${name} of ${label}`);
      if (rows.length > 0) assert.deepEqual(numbers(x[name](0)), columns.map(plain), label);
    }
  });
});

it("argMax and argMin pass over NaN in short rows, and find the extreme integers", () => {
  const x = df.tensor([NaN, 1, 1, NaN, NaN, NaN, NaN, -Infinity, NaN], { shape: [3, 3] });
  assert.deepEqual([x.argMax(1), x.argMin(1)].flatMap(numbers), [1, 0, 1, 1, 0, 1]);
  const [least, most] = [-(2 ** 31), 2 ** 31 - 1];
  const y = df.tensor([least, least, most, least, most, most], { shape: [3, 2], dtype: "int32" });
  assert.deepEqual([y.argMax(1), y.argMin(1)].flatMap(numbers), [0, 0, 0, 0, 1, 0]);
});

it("rows of any length have running sums, in either direction", () => {
  const running = (row, exclusive) =>
    row.map((_, i) => row.slice(0, exclusive ? i : i + 1).reduce((a, b) => a + b, 0));
  forEachMatrix((x, rows, label) => {
    assert.deepEqual(
      numbers(x.cumsum(1)),
      rows.flatMap((row) => running(row, false)),
      label,
    );
    assert.deepEqual(
      numbers(x.cumsum({ axis: 1, exclusive: true, reverse: true })),
      rows.flatMap((row) => running(row.toReversed(), true).reverse()),
      label,
    );
  });
});

it("rows of any length are gathered from, and summed by segment", () => {
  forEachMatrix((x, rows, label) => {
    const [height, width] = x.shape;
    const picks = integers([5], 0, width);
    const picked = rows.flatMap((row) => picks.toArray().map((j) => row[j]));
    assert.deepEqual(numbers(x.gather(picks, 1)), picked, label);
    const ids = integers([height], -1, 3);
    const sums = new Array(3 * width).fill(0);
    for (const [i, id] of ids.toArray().entries()) {
      for (let j = 0; id >= 0 && j < width; j++) sums[id * width + j] += rows[i][j];
    }
    assert.deepEqual(numbers(x.segmentSum(ids, 3)), sums, label);
  });
});

it("a long row is sorted stably, whichever bytes of its elements differ", () => {
  for (const length of [255, 256, 1001]) {
    for (const spread of [2, 300, 2 ** 24]) {
      const x = integers([length], -spread, spread);
      const values = x.toArray();
      const order = range(length).sort((i, j) => values[i] - values[j]);
      for (const dtype of DTYPES) {
        assert.deepEqual(numbers(x.cast(dtype).argSort()), order, `${length} of ${dtype}`);
      }
    }
  }
});
