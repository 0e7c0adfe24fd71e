// Matrices as arrays of rows, with plain JavaScript's arithmetic, to check `linalg` against.
import assert from "node:assert/strict";
import * as df from "defun";

export const EPSILON = { float32: 2 ** -23, float64: 2 ** -52 };

export const build = (rows, columns, at) =>
  Array.from({ length: rows }, (_, i) => Array.from({ length: columns }, (_, j) => at(i, j)));

export const transpose = (a) => build(a[0].length, a.length, (i, j) => a[j][i]);
export const scaled = (a, factor) => a.map((row) => row.map((x) => x * factor));
export const identity = (n) => build(n, n, (i, j) => Number(i === j));
export const diagonal = (values) =>
  build(values.length, values.length, (i, j) => (i === j ? values[i] : 0));

function multiply(a, b) {
  const columns = transpose(b);
  return build(a.length, columns.length, (i, j) => {
    let sum = 0;
    for (let p = 0; p < b.length; p++) sum += a[i][p] * columns[j][p];
    return sum;
  });
}

export const product = (...factors) => factors.reduce(multiply);

/** Elements in (-1, 1). */
export function random(rows, columns, seed = 1) {
  let state = 12345 * seed + 31 * rows + columns;
  return build(rows, columns, () => {
    state = (state * 48271) % 2147483647;
    return state / 2 ** 30 - 1;
  });
}

/** A reflection, which is dense, symmetric and orthogonal. */
function reflection(n, seed) {
  const [v] = random(1, n, seed);
  const square = v.reduce((sum, x) => sum + x * x, 0);
  return build(n, n, (i, j) => Number(i === j) - (2 * v[i] * v[j]) / square);
}

export const withEigenvalues = (values) =>
  product(reflection(values.length, 2), diagonal(values), reflection(values.length, 2));

export const withSingularValues = (rows, columns, values) =>
  product(
    reflection(rows, 3),
    build(rows, columns, (i, j) => (i === j ? (values[i] ?? 0) : 0)),
    reflection(columns, 4),
  );

export const largest = (a) => a.flat().reduce((most, x) => Math.max(most, Math.abs(x)), 0);

/** The tensor, and the matrix that it holds after rounding. */
export function rounded(a, dtype) {
  const x = df.tensor(a, { dtype });
  return [x, x.toArray()];
}

/** No element is off by more than `tolerance`. */
export function assertNear(actual, expected, tolerance, what) {
  assert.deepEqual([actual.length, actual[0].length], [expected.length, expected[0].length], what);
  const error = largest(actual.map((row, i) => row.map((x, j) => x - expected[i][j])));
  assert.ok(error <= tolerance, `${what} is off by ${error}, and may be by ${tolerance}`);
}
