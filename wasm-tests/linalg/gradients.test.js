// Gradients of the functions of `linalg` that are more than one op, and at repeated values. Those of
// single ops are checked with every other op's, in ../grad/rules.test.js.
import { describe, it } from "node:test";
import * as df from "defun";
import { checkGradients, symmetrized } from "../grad/differences.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { random, withEigenvalues, withSingularValues } from "./matrices.js";

const { linalg } = df;
const wide = (values) => df.tensor(values, { dtype: "float64" });
const TALL = wide(withSingularValues(3, 2, [2, 1]));
const SQUARE = wide(withSingularValues(2, 2, [2, 1]));
const firstOrder = (f, a) => checkGradients((x) => [f(x)], [wide(a)], { order: 1 });

describe("two orders match finite differences", () => {
  const PROGRAMS = {
    "solve, for a vector": [linalg.solve, df.stack([SQUARE, SQUARE.transpose()]), wide([1, 2])],
    "choleskySolve, for a batch": [linalg.choleskySolve, SQUARE, wide(random(2, 2)).expandDims(-1)],
    pinv: [linalg.pinv, TALL],
    "pinv, truncated": [(a) => linalg.pinv(a, { rcond: 0.7 }), TALL],
    expm: [
      linalg.expm,
      wide([
        [0.1, -6],
        [7, -1],
      ]),
    ],
    eigenvalues: [(a) => linalg.eigh(symmetrized(a), { computeVectors: false }).values, SQUARE],
    "singular values": [(a) => linalg.svd(a, { computeUv: false }).s, TALL],
    "u alone": [(a) => linalg.svd(a).u, TALL],
    "v alone": [(a) => linalg.svd(a).v, TALL.transpose()],
    "q alone": [(a) => linalg.qr(a).q, TALL.transpose()],
    "r alone": [(a) => linalg.qr(a).r, TALL],
  };
  for (const [name, [f, ...inputs]] of Object.entries(PROGRAMS)) {
    it(name, () => checkGradients((...args) => [f(...args)], inputs));
  }
});

describe("at repeated values the gradient is right", () => {
  const REPEATED = withEigenvalues([1, 1, 3, 3]);

  it("for a symmetric function of the values", () => {
    firstOrder((a) => linalg.eigh(symmetrized(a)).values.exp().sum(), REPEATED);
    firstOrder((a) => linalg.svd(a).s.sum(), REPEATED);
  });

  it("for a projector", () => {
    const onto = (vectors) => {
      const first = vectors.slice([0, 0], [-1, 2]);
      return first.matmul(first, { transposeB: true });
    };
    firstOrder((a) => onto(linalg.eigh(symmetrized(a)).vectors), REPEATED);
    firstOrder((a) => onto(linalg.svd(a).u), withSingularValues(5, 4, [2, 2, 0, 0]));
  });

  it("for the polar factor and the pseudo-inverse", () => {
    const orthonormal = withSingularValues(3, 2, [1, 1]);
    firstOrder((a) => {
      const { u, v } = linalg.svd(a);
      return u.matmul(v, { transposeB: true });
    }, orthonormal);
    checkGradients((a) => [linalg.pinv(a)], [wide(orthonormal)]);
  });
});

it("pinv has its gradient among matrices of one rank", () => {
  const factors = [random(3, 1), random(1, 3)].map((x) => wide(x).add(2));
  checkGradients((x, y) => [linalg.pinv(x.matmul(y))], factors);
});

it("the gradient of a log-determinant through cholesky is the symmetric inverse", () => {
  const logDet = (a) => linalg.diagPart(linalg.cholesky(a)).log().sum().mul(2);
  assertClose(
    df.grad(logDet)(
      df.tensor([
        [2, 1],
        [1, 1],
      ]),
    ),
    [
      [1, -1],
      [-1, 2],
    ],
  );
});

it("gradients of badly scaled float32 matrices do not overflow", () => {
  const a = df.tensor(withEigenvalues([1, 2, 4]));
  const functions = [
    (x) => linalg.svd(x).u.sin().sum(),
    (x) => linalg.eigh(x).vectors.sin().sum(),
    (x) => linalg.qr(x).q.sin().sum(),
    (x) => linalg.slogdet(x).logAbsDet,
  ];
  // Each depends only on the direction of its argument, or on that and a constant.
  for (const gradient of functions.map((f) => df.grad(f))) {
    for (const scale of [1e30, 1e-30]) assertClose(gradient(a.mul(scale)).mul(scale), gradient(a));
  }
});

it("the gradient of det is out of range only if its own value is", () => {
  for (const [dtype, size, x] of [
    ["float32", 2, 1e-25],
    ["float32", 10, 1e4],
    ["float64", 2, 1e-200],
    ["float64", 3, -1e150],
  ]) {
    const identity = df.eye(size, { dtype });
    assertClose(
      df
        .grad(linalg.det)(identity.mul(x))
        .div(x ** (size - 1)),
      identity,
      1e-6,
    );
  }
});

it("at a singular matrix, the gradient of a determinant is refused by its name", () => {
  const functions = { det: linalg.det, slogdet: (a) => linalg.slogdet(a).logAbsDet };
  for (const [name, f] of Object.entries(functions)) {
    for (const gradient of [
      df.grad(f),
      df.fn(df.grad(f)),
      df.grad((a) => df.fn(f)(a).sum()),
      df.grad(df.fn((a) => df.vmap(f)(a.expandDims()).sum())),
    ]) {
      assertRefused(
        () => gradient(df.ones([2, 2])),
        new RegExp(`gradient of linalg.${name}: .* singular`),
      );
    }
  }
});

describe("float32 values count as repeated", () => {
  const VECTORS = [(a) => linalg.eigh(a).vectors, (a) => linalg.svd(a).v.reverse(1)];

  it("not for being small beside one of other rows", () => {
    // The second vector turns towards the first by a[0][1] / (4 - 1), of a symmetric change.
    for (const vectors of VECTORS) {
      const gradient = df.grad((a) => vectors(a).gather(1, 1).mul([1, 2, 3]).sum());
      const g = gradient(linalg.diag([1, 4, 1e7]));
      assertClose(g.add(g.transpose()).gatherNd([0, 1]), 1 / 3);
    }
  });

  it("where only the rounding of the matrix parts them", () => {
    const a = withEigenvalues([0.01, 0.01, 0.01, 1]);
    for (const vectors of VECTORS) {
      const gradient = df.grad((a) => {
        const small = vectors(a).slice([0, 0], [-1, 3]);
        return small.matmul(small, { transposeB: true }).mul(random(4, 4)).sum();
      });
      assertClose(gradient(df.tensor(a)), gradient(wide(a)));
    }
  });
});

it("the columns that complete a full decomposition have no gradient", () => {
  const fullMatrices = true;
  for (const f of [
    (a) => linalg.qr(a, { fullMatrices }).q,
    (a) => linalg.svd(a, { fullMatrices }).u,
  ]) {
    assertRefused(
      () => df.grad((a) => f(a).sum())(TALL),
      /leave out fullMatrices/,
      "Unimplemented",
    );
    assertClose(df.grad((a) => f(a).square().sum())(SQUARE), SQUARE.zerosLike(), 1e-12);
  }
});

it("singular values beside full matrices have a gradient, but jvp asks for the vectors too", () => {
  const values = (a) => linalg.svd(a, { fullMatrices: true }).s;
  checkGradients((a) => [values(a)], [TALL], { skip: ["in forward mode"] });
  assertRefused(() => df.jvp(values, [TALL], [TALL]), /leave out fullMatrices/, "Unimplemented");
});
