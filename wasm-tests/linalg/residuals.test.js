// Each decomposition and solution, put back together in plain JavaScript.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { linalg } from "defun";
import {
  assertNear,
  build,
  diagonal,
  EPSILON,
  identity,
  largest,
  product,
  random,
  rounded,
  scaled,
  transpose,
  withEigenvalues,
  withSingularValues,
} from "./matrices.js";

// On each side of a leaf, a panel and a block of the kernels.
const SIZES = [1, 2, 3, 8, 9, 17, 32, 33, 65];
const SHAPES = [...SIZES.map((n) => [n, n]), [5, 1], [1, 5], [70, 9], [9, 70], [40, 35], [35, 40]];

const count = (n, at) => Array.from({ length: n }, (_, i) => at(i));
const symmetric = (a) => build(a.length, a.length, (i, j) => a[Math.max(i, j)][Math.min(i, j)]);
const definite = (n) => build(n, n, (i, j) => 1 / (1 + Math.abs(i - j)));
const hilbert = (n) => build(n, n, (i, j) => 1 / (i + j + 1));
const named = (list, make) => Object.fromEntries(list.map((size) => [size, make(size)]));

for (const [dtype, extreme] of [
  ["float32", 1e30],
  ["float64", 1e290],
]) {
  const withScales = (a) => ({ huge: scaled(a, extreme), tiny: scaled(a, 1 / extreme) });
  const condition = 0.01 / EPSILON[dtype];
  const decaying = count(20, (i) => condition ** (-i / 19));

  const DEFINITE = {
    ...named(SIZES, definite),
    ...withScales(definite(9)),
    "ill-conditioned": withEigenvalues(decaying),
  };
  const REGULAR = {
    ...named(SIZES, (n) => random(n, n)),
    ...withScales(random(9, 9)),
    "ill-conditioned": withSingularValues(20, 20, decaying),
    permutation: build(10, 10, (i, j) => Number(j === (3 * i + 1) % 10)),
  };
  const SYMMETRIC = {
    ...named(SIZES, (n) => symmetric(random(n, n))),
    ...withScales(symmetric(random(9, 9))),
    zeros: build(4, 4, () => 0),
    ones: build(40, 40, () => 1),
    identity: identity(5),
    hilbert: hilbert(30),
    repeated: withEigenvalues(count(20, (i) => (i % 3) - 1)),
    wilkinson: build(21, 21, (i, j) =>
      i === j ? Math.abs(10 - i) : Number(Math.abs(i - j) === 1),
    ),
    "zero diagonal": build(12, 12, (i, j) => Number(Math.abs(i - j) === 1)),
    "graded up": build(12, 12, (i, j) => Math.cos(i * j) * 10 ** (i + j - 22)),
    "graded down": build(12, 12, (i, j) => Math.cos(i * j) * 10 ** (-i - j)),
  };
  const ANY = {
    ...SYMMETRIC,
    ...named(SHAPES, (shape) => random(...shape)),
    "rank 3, tall": withSingularValues(30, 12, [2, 2, 1]),
    "rank 3, wide": withSingularValues(12, 30, [2, 2, 1]),
    nilpotent: build(7, 7, (i, j) => Number(j === i + 1)),
    "zero columns": build(9, 6, (i, j) => (j % 2) * Math.cos(i * j)),
  };

  /** Calls `check(tensor, matrix, near)` on each; `near` allows rounding on numbers of some size. */
  const each = (matrices, check) => () => {
    for (const [name, matrix] of Object.entries(matrices)) {
      const [x, a] = rounded(matrix, dtype);
      const units = 8 + 2 * Math.max(a.length, a[0].length);
      check(x, a, (actual, expected, what, size = largest(expected)) =>
        assertNear(actual, expected, units * EPSILON[dtype] * size, `${what} of "${name}"`),
      );
    }
  };
  const checkOrthonormal = (q, near) =>
    near(product(transpose(q), q), identity(q[0].length), "the Gram matrix");
  const isUpper = (r) => r.every((row, i) => row.every((x, j) => j >= i || x === 0));
  const ascends = (values) => values.every((x, i) => i === 0 || values[i - 1] <= x);

  describe(`in ${dtype}`, () => {
    it(
      "cholesky gives a triangle whose square is the matrix",
      each(DEFINITE, (x, a, near) => {
        const l = linalg.cholesky(x).toArray();
        assert.ok(isUpper(transpose(l)));
        near(product(l, transpose(l)), symmetric(a), "l lᵀ");
      }),
    );

    it(
      "lu gives triangles whose product is the permuted matrix",
      each(REGULAR, (x, a, near) => {
        const [lu, order] = Object.values(linalg.lu(x)).map((y) => y.toArray());
        const l = build(a.length, a.length, (i, j) => (j < i ? lu[i][j] : Number(i === j)));
        const u = build(a.length, a.length, (i, j) => (j < i ? 0 : lu[i][j]));
        assert.equal(largest(l), 1);
        near(
          product(l, u),
          order.map((row) => a[row]),
          "l u",
          largest(u),
        );
      }),
    );

    it(
      "solve and inv leave only rounding as their residual",
      each(REGULAR, (x, a, near) => {
        const check = (system, solution, b, what) =>
          near(product(system, solution), b, what, largest(a) * largest(solution));
        const [y, b] = rounded(random(a.length, 5, 2), dtype);
        check(a, linalg.solve(x, y).toArray(), b, "a x");
        check(transpose(a), linalg.solve(x, y, { adjoint: true }).toArray(), b, "aᵀ x");
        check(a, linalg.inv(x).toArray(), identity(a.length), "a a⁻¹");
      }),
    );

    it(
      "triangularSolve reads one triangle, either way round",
      each(DEFINITE, (x, a, near) => {
        const [y, b] = rounded(random(a.length, 6, 2), dtype);
        for (const lower of [true, false]) {
          const t = build(a.length, a.length, (i, j) => (i === j || i > j === lower ? a[i][j] : 0));
          for (const adjoint of [true, false]) {
            const solution = linalg.triangularSolve(x, y, { lower, adjoint }).toArray();
            const size = largest(a) * largest(solution);
            near(product(adjoint ? transpose(t) : t, solution), b, "t x", size);
          }
        }
      }),
    );

    it(
      "qr gives orthonormal columns and a triangle",
      each(ANY, (x, a, near) => {
        for (const fullMatrices of a.length > a[0].length ? [false, true] : [false]) {
          const [q, r] = Object.values(linalg.qr(x, { fullMatrices })).map((y) => y.toArray());
          assert.equal(r.length, fullMatrices ? a.length : Math.min(a.length, a[0].length));
          assert.ok(isUpper(r));
          checkOrthonormal(q, near);
          near(product(q, r), a, "q r", largest(r));
        }
      }),
    );

    it(
      "eigh gives ascending values and orthonormal vectors",
      each(SYMMETRIC, (x, a, near) => {
        const [values, v] = Object.values(linalg.eigh(x)).map((y) => y.toArray());
        assert.ok(ascends(values));
        assert.deepEqual(linalg.eigh(x, { computeVectors: false }).values.toArray(), values);
        checkOrthonormal(v, near);
        near(product(v, diagonal(values), transpose(v)), symmetric(a), "v e vᵀ", largest([values]));
      }),
    );

    it(
      "svd gives descending values and orthonormal vectors",
      each(ANY, (x, a, near) => {
        for (const fullMatrices of a.length === a[0].length ? [false] : [false, true]) {
          const [s, u, v] = Object.values(linalg.svd(x, { fullMatrices })).map((y) => y.toArray());
          assert.ok(ascends([0, ...s.toReversed()]));
          assert.deepEqual(linalg.svd(x, { computeUv: false }).s.toArray(), s);
          assert.equal(u[0].length, fullMatrices ? a.length : s.length);
          checkOrthonormal(u, near);
          checkOrthonormal(v, near);
          const middle = build(u[0].length, v[0].length, (i, j) => (i === j ? s[i] : 0));
          near(product(u, middle, transpose(v)), a, "u s vᵀ", s[0]);
        }
      }),
    );

    const { hilbert: _, "graded up": up, "graded down": down, ...CLEAR_OF_RANK } = ANY;
    it(
      "pinv meets Penrose's four conditions",
      each(CLEAR_OF_RANK, (x, a, near) => {
        const p = linalg.pinv(x).toArray();
        const [left, right] = [product(a, p), product(p, a)];
        const size = 4 * Math.max(1, largest(a) * largest(p));
        near(product(left, a), a, "a p a", size * largest(a));
        near(product(p, left), p, "p a p", size * largest(p));
        near(left, transpose(left), "a p", size);
        near(right, transpose(right), "p a", size);
      }),
    );
  });
}
