// What the functions of `linalg` take and refuse, and those that are more than one op.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { WAYS } from "../reference/run.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { plain } from "../support/tensors.js";
import { build, product, random } from "./matrices.js";

const { linalg } = df;
const wide = (values) => df.tensor(values, { dtype: "float64" });
const batch = (...sizes) =>
  wide(
    random(
      1,
      sizes.reduce((a, b) => a * b),
    ),
  ).reshape(sizes);
const ratio = (actual, expected) => actual.cast("float64").div(wide(expected));

// biome-ignore format: matrices
const [A, SINGULAR] = [[[4, 1], [2, 3]], [[1, 2, 3], [4, 5, 6], [7, 8, 9]]];

const SOLVERS = {
  solve: [linalg.solve, (a) => a],
  lstsq: [linalg.lstsq, (a) => a],
  triangularSolve: [linalg.triangularSolve, (a) => a.bandPart(-1, 0)],
  choleskySolve: [
    linalg.choleskySolve,
    (a) => a.bandPart(-1, 0).matmul(a.bandPart(-1, 0), { transposeB: true }),
  ],
};

describe("right-hand sides", () => {
  const regular = (...sizes) => batch(...sizes, 3, 3).add(df.eye(3, { dtype: "float64" }).mul(3));

  for (const [name, [solve, systemOf]] of Object.entries(SOLVERS)) {
    it(`${name} broadcasts batches, in every way of running`, () => {
      // biome-ignore format: pairs of batches
      for (const [left, right] of [[[], [2, 4]], [[2], []], [[2, 1], [4]], [[1], [2]]]) {
        const [a, b] = [regular(...left), batch(...right, 3, 2)];
        for (const way of Object.values(WAYS)) {
          const [x] = way((a, b) => [solve(a, b)], [a, b]);
          assertClose(systemOf(a).matmul(x), b.broadcastTo(x.shape), 1e-13);
        }
      }
      assert.deepEqual(solve(regular(), df.zeros([0, 3, 2], "float64")).shape, [0, 3, 2]);
    });

    it(`${name} takes a vector, and gives one for each matrix`, () => {
      const [a, b] = [regular(2), [1, 2, 3]];
      for (const way of [
        (f) => f(a, b),
        (f) => WAYS["traced with unknown rank"](f, [a, wide(b)]),
      ]) {
        const [x] = way((a, b) => [solve(a, b)]);
        assertClose(systemOf(a).mul(x.expandDims(1)).sum(-1), [b, b], 1e-13);
      }
    });

    it(`${name} names the shapes that do not fit`, () => {
      const refused = (b, message) => assertRefused(() => solve(regular(2), b), message);
      refused([1, 2], new RegExp(`linalg.${name}: the right-hand side .*\\[2\\].* as many rows`));
      refused(1, /as many rows/);
      refused(batch(2, 3), /for a batch of vectors, use expandDims/);
      refused(batch(3, 3, 1), /batch sizes do not broadcast/);
    });
  }

  it("lstsq fits a line, and takes the shortest of many solutions", () => {
    const design = build(4, 2, (i, j) => i ** j);
    assertClose(linalg.lstsq(design, [1, 3, 4, 8]), [0.7, 2.2]);
    assertClose(linalg.lstsq([[1, 2, 2]], [9]), [1, 2, 2]);
  });

  it("lstsq and pinv keep float32 columns and rows that differ in scale", () => {
    for (const degree of [2, 3]) {
      const design = df.tensor(build(6, degree + 1, (i, j) => (1000 * i) ** j));
      const y = df.range(5, 11).cast("float32");
      const units = df.tensor(build(1, degree + 1, (_, j) => 1000 ** j)[0]);
      const expected = [5, 1, 0, 0].slice(0, degree + 1);
      assertClose(linalg.lstsq(design, y).mul(units), expected);
      assertClose(y.matmul(linalg.pinv(design.transpose())).mul(units), expected);
    }
  });

  it("lstsq takes the shortest solution for float32 columns that are collinear", () => {
    for (const factor of [2, 0.1, 1 / 3]) {
      const design = build(9, 3, (i, j) => [1, 77.7 * i, 77.7 * i * factor][j]);
      const x = linalg.lstsq(
        design,
        design.map(([, t]) => 5 + t * (1 + factor ** 2)),
      );
      assertClose(x, [5, 1, factor], 1e-4);
    }
  });

  it("lstsq drops the singular values below rcond", () => {
    assertClose(linalg.lstsq(linalg.diag([1, 2]), [1, 2], { rcond: 0.6 }), [0, 1]);
  });

  it("lstsq keeps the small singular values of a long float32 table", () => {
    const design = build(20000, 2, (i, j) => (2000 + i / 1000) ** j);
    assertClose(
      linalg.lstsq(
        design,
        design.map(([, year]) => year - 2000),
      ),
      [-2000, 1],
      1e-4,
    );
  });
});

describe("singular matrices", () => {
  for (const dtype of ["float32", "float64"]) {
    it(`are refused in ${dtype}, also where rounding hides the zero`, () => {
      const a = df.tensor(SINGULAR, { dtype });
      for (const f of [linalg.inv, linalg.lu, (a) => linalg.solve(a, [1, 0, 0])]) {
        assertRefused(() => f(a), /\[3,3\] is singular; linalg.lstsq/);
      }
      assertRefused(() => linalg.cholesky(df.fill([2, 2], 2, { dtype })), /not positive definite/);
      assertClose(linalg.det(a), 0, 1e-15);
      const exact = linalg.slogdet(df.ones([2, 2], dtype));
      assert.deepEqual(plain(exact), { sign: 0, logAbsDet: -Infinity });
    });
  }

  it("are named by their place in the batch, and the next call works", () => {
    const factors = df.tensor(build(2, 3, (i, j) => Number(i !== 1 || j !== 2)));
    const a = df.eye(2).mul(factors.reshape([2, 3, 1, 1]));
    const where = /matrix \[1,2\] of float32\[2,3,2,2\] is/;
    const traced = df.fn(linalg.cholesky);
    assertRefused(() => traced(a), where);
    assertRefused(() => linalg.inv(a), where);
    assertRefused(() => linalg.triangularSolve(a, df.ones([4, 1, 1, 2, 1])), where);
    assertClose(traced(df.eye(2).broadcastTo(a.shape)).sum(), 12);
  });

  it("do not include those that are only badly scaled", () => {
    const a = product(
      [
        [1e30, 0],
        [0, 1e-30],
      ],
      A,
    );
    assertClose(ratio(linalg.solve(a, [5e30, 5e-30]), [1, 1]), [1, 1]);
    assertClose(linalg.det(a), 10);
    assertClose(
      ratio(linalg.diagPart(linalg.cholesky(linalg.diag([1e30, 1e-30]))), [1e15, 1e-15]),
      [1, 1],
    );
  });
});

it("a determinant overflows only if its value does", () => {
  const a = linalg.diag(wide([1e300, -1e300, 1e-300, 2e-300]));
  assertClose(linalg.det(a), -2, 1e-14);
  const { sign, logAbsDet } = linalg.slogdet(df.eye(51).mul(-1e30));
  assert.equal(sign.item(), -1);
  assertClose(logAbsDet, 51 * 30 * Math.LN10);
  assert.equal(linalg.slogdet(df.eye(3)).logAbsDet.item(), 0);
});

it("a determinant keeps a tiny pivot", () => {
  const a = wide(build(2, 2, (i, j) => 1 + i * j * 2 ** -48));
  assert.equal(linalg.det(a).item(), 2 ** -48);
  assertClose(linalg.slogdet(a).logAbsDet, -48 * Math.LN2, 1e-15);
});

const OF_ONE_MATRIX = [
  "cholesky",
  "inv",
  "det",
  "slogdet",
  "lu",
  "qr",
  "eigh",
  "svd",
  "pinv",
  "expm",
];
const resultsOf = (value) => (value instanceof df.Tensor ? [value] : Object.values(value));

it("a matrix that is not finite gives NaN, and leaves the rest of its batch alone", () => {
  const functions = [
    ...OF_ONE_MATRIX.map((name) => linalg[name]),
    ...[linalg.solve, linalg.lstsq].map((solve) => (a) => solve(a, [1, 2])),
  ];
  for (const f of functions) {
    for (const bad of [Number.NaN, Infinity, -Infinity]) {
      const alone = resultsOf(f(A));
      for (const [i, result] of resultsOf(f([A.with(1, [bad, 3]), A])).entries()) {
        const [first, second] = result.unstack();
        assertClose(second, alone[i]);
        if (first.dtype === "float32") assert.ok(first.isNaN().all().item());
      }
    }
  }
});

it("empty matrices and batches give empty results", () => {
  assert.deepEqual(linalg.pinv(df.zeros([2, 0, 3])).shape, [2, 3, 0]);
  assert.deepEqual(linalg.pinv(df.zeros([3, 0]), { rcond: 0.1 }).shape, [0, 3]);
  assert.deepEqual(linalg.expm(df.zeros([0, 0])).shape, [0, 0]);
  assert.deepEqual(linalg.expm(df.zeros([0, 2, 2])).shape, [0, 2, 2]);
  assert.equal(linalg.trace(df.zeros([0, 0])).item(), 0);
});

it("other dtypes, lower ranks and unknown options are refused by name", () => {
  const complex = df.complex(A, A);
  for (const name of [...OF_ONE_MATRIX, ...Object.keys(SOLVERS)]) {
    const f = (a) => (name in SOLVERS ? linalg[name](a, a) : linalg[name](a));
    assertRefused(
      () => f(complex),
      new RegExp(`linalg.${name}: needs float32 or float64, got.*complex64.*the real matrix`),
    );
    assertRefused(() => f(df.tensor(A, { dtype: "int32" })), /got.*int32.*cast it/);
    assertRefused(() => f([1, 2]), new RegExp(`linalg.${name}: needs a matrix`));
  }
  assertRefused(() => linalg.expm([[1, 2]]), /linalg.expm: needs square matrices/);
  assertRefused(() => linalg.svd(A, { full: true }), /full/);
  assertRefused(() => linalg.qr(A, { fullMatrices: 1 }), /must be true or false/);
});

it("arguments that mean nothing are refused, but not those that map adds", () => {
  for (const name of [...OF_ONE_MATRIX, ...Object.keys(SOLVERS), "trace"]) {
    const operands = name in SOLVERS ? [A, A] : [A];
    const message = new RegExp(`linalg.${name}: unknown option "upper"`);
    assertRefused(() => linalg[name](...operands, { upper: true }), message);
  }
  assertRefused(() => linalg.trace(A, 1), /linalg.trace: too many arguments, 1/);
  assertClose(df.stack([A, [[2]]].map(linalg.det)), [10, 2]);
  assertClose(df.vmap(linalg.det)(df.tensor([A, A])), [10, 10]);
});

it("the largest element of an eigenvector or a right singular vector is positive", () => {
  const half = Math.SQRT1_2;
  assertClose(
    linalg.eigh([
      [2, 1],
      [1, 2],
    ]).vectors,
    [
      [half, half],
      [-half, half],
    ],
  );
  const { u, v } = linalg.svd([[-3, 4]]);
  assertClose(v, [[-0.6], [0.8]]);
  assertClose(u, [[1]]);
});

describe("pinv", () => {
  it("drops the singular values below rcond", () => {
    const a = linalg.diag([4, 2, 0.1]);
    assertClose(linalg.diagPart(linalg.pinv(a)), [0.25, 0.5, 10]);
    assertClose(linalg.diagPart(linalg.pinv([a, a], { rcond: [0.1, 0.6] })), [
      [0.25, 0.5, 0],
      [0.25, 0, 0],
    ]);
  });

  it("needs no square of the longer side, also when that is not known", () => {
    const ones = df.ones([100000, 1]);
    const traced = df.fn(linalg.pinv, { inputSignature: [df.spec([null, null])] });
    for (const a of [ones, ones.transpose()]) {
      for (const f of [linalg.pinv, traced]) assertClose(f(a).cast("float64").sum(), 1);
    }
  });
});

describe("expm", () => {
  it("turns each matrix of a batch by its own angle, in every way of running", () => {
    const angles = [0, 0.1, 5, 300];
    const generators = wide(
      angles.map((t) => [
        [0, -t],
        [t, 0],
      ]),
    );
    const turns = angles.map((t) => [
      [Math.cos(t), -Math.sin(t)],
      [Math.sin(t), Math.cos(t)],
    ]);
    for (const way of Object.values(WAYS)) {
      assertClose(way((a) => [linalg.expm(a)], [generators])[0], turns, 1e-13);
    }
  });

  it("is right in each element of a badly scaled matrix", () => {
    const [cos, sin, e] = [Math.cos(1), Math.sin(1), Math.E];
    for (const [dtype, tolerance] of [
      ["float32", 2e-7],
      ["float64", 1e-13],
    ]) {
      for (const w of [1e4, 1e8, 1e17, 1e30]) {
        // biome-ignore format: matrices and their exponentials
        for (const [a, expected] of [
          [[[0, 1 / w], [-w, 0]], [[cos, sin / w], [-w * sin, cos]]],
          [[[1, w], [0, -1]], [[e, w * Math.sinh(1)], [0, 1 / e]]],
          [[[-w, 0], [w, -1]], [[0, 0], [w / (w - 1) / e, 1 / e]]],
          [[[-50, w], [0, -50]], [[e ** -50, w * e ** -50], [0, e ** -50]]],
        ]) {
          const scale = wide(expected.map((row) => row.map((x) => x || 1)));
          assertClose(ratio(linalg.expm(df.tensor(a, { dtype })), scale), ratio(wide(expected), scale), tolerance);
        }
      }
    }
  });

  it("is right where the series would cancel, and for a defective matrix", () => {
    // Its eigenvalues are -1 and -17.
    const expected = product(
      [
        [1, 3],
        [2, 4],
      ],
      [
        [Math.exp(-1), 0],
        [0, Math.exp(-17)],
      ],
      [
        [-2, 1.5],
        [1, -0.5],
      ],
    );
    assertClose(
      linalg.expm([
        [-49, 24],
        [-64, 31],
      ]),
      expected,
      2e-7,
    );
    assertClose(
      linalg.expm([
        [0, 1e6],
        [0, 0],
      ]),
      [
        [1, 1e6],
        [0, 1],
      ],
      2e-7,
    );
    assertClose(linalg.expm([[-1e30]]), [[0]], 0);
  });
});

it("diagonals take an offset, a band, sizes and a padding", () => {
  assertClose(linalg.diag([1, 2], -1), [
    [0, 0, 0],
    [1, 0, 0],
    [0, 2, 0],
  ]);
  assertClose(linalg.diag([1, 2], { numCols: 3, paddingValue: 9 }), [
    [1, 9, 9],
    [9, 2, 9],
  ]);
  assertClose(linalg.diagPart(SINGULAR, [0, 1]), [
    [0, 2, 6],
    [1, 5, 9],
  ]);
  assertClose(linalg.diagPart(SINGULAR, { k: [0, 1], align: "left_right" }), [
    [2, 6, 0],
    [1, 5, 9],
  ]);
  assertClose(linalg.setDiag(A, [7], 1), [
    [4, 7],
    [2, 3],
  ]);
  assertClose(linalg.trace([A, A]), [7, 7]);
  assert.deepEqual(linalg.diag([true]).toArray(), [[true]]);
});
