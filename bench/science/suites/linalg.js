// Dense linear algebra on one square matrix. defun and jax-js are given float32, and ml-matrix
// float64, which is all that it has. Each program gives a list of its results, flat or as matrices.

const SIZES = [32, 500];

/** Values in (-1, 1), the same ones in every process. */
function noise(count, seed) {
  let state = seed;
  return new Float32Array(count).map(() => {
    state = (state * 48271) % 2147483647;
    return state / 2 ** 30 - 1;
  });
}

/** Noise on a diagonal that keeps it well conditioned, so that float32 and float64 can agree. */
function general(n) {
  const a = noise(n * n, 1);
  for (let i = 0; i < n; i++) a[i * n + i] += 2 * Math.sqrt(n);
  return { n, a };
}

const system = (n) => ({ ...general(n), b: noise(n, 2) });

function positiveDefinite(n) {
  const { a } = general(n);
  for (let i = 0; i < n; i++) for (let j = 0; j < i; j++) a[j * n + i] = a[i * n + j];
  return { n, a };
}

const flat = (result) => result.to1DArray?.() ?? result;

/** `left * diag(middle) * transpose(right)` times a fixed vector: signs and order drop out. */
function recomposed(left, middle, right) {
  const n = middle.length;
  const [u, v, x] = [flat(left), flat(right), noise(n, 3)];
  const inner = middle.map((s, k) => s * x.reduce((sum, xi, i) => sum + xi * v[i * n + k], 0));
  const product = x.map((_, i) => inner.reduce((sum, y, k) => sum + u[i * n + k] * y, 0));
  return [...middle, ...product];
}

const PROGRAMS = {
  cholesky: { matrix: positiveDefinite, comparable: ([l]) => flat(l) },
  solve: { matrix: system, comparable: ([x]) => flat(x) },
  qr: { matrix: general, comparable: (qr) => qr.flatMap((m) => Array.from(flat(m), Math.abs)) },
  eigh: { matrix: positiveDefinite, comparable: ([values, v]) => recomposed(v, values, v) },
  svd: { matrix: general, comparable: ([s, u, v]) => recomposed(u, s, v) },
};

export const cases = Object.fromEntries(
  Object.entries(PROGRAMS).flatMap(([program, { matrix, comparable }]) =>
    SIZES.map((n) => [`${program} ${n}`, { program, problem: () => matrix(n), comparable }]),
  ),
);

export const engines = {
  async defun() {
    const { fn, linalg, tensor } = await import("../../../dist/index.js");
    const traced =
      (body) =>
      ({ n, a, b }) => {
        const f = fn(body);
        const inputs = () => [
          tensor(a, { shape: [n, n], copy: false }),
          ...(b ? [tensor(b, { copy: false })] : []),
        ];
        return () => f(...inputs()).map((result) => result.view());
      };
    return {
      cholesky: traced((a) => [linalg.cholesky(a)]),
      solve: traced((a, b) => [linalg.solve(a, b)]),
      qr: traced((a) => Object.values(linalg.qr(a))),
      eigh: traced((a) => Object.values(linalg.eigh(a))),
      svd: traced((a) => Object.values(linalg.svd(a))),
    };
  },

  // It has no QR.
  async jax() {
    const { defaultDevice, init, jit, numpy: np } = await import("@jax-js/jax");
    await init("wasm");
    defaultDevice("wasm");
    const calling =
      (f) =>
      ({ n, a, b }) => {
        const inputs = () => [np.array(a, { shape: [n, n] }), ...(b ? [np.array(b)] : [])];
        return () => f(...inputs()).map((result) => result.dataSync());
      };
    const jitted = (body) => calling(jit(body));
    const symmetric = { symmetrizeInput: false };
    return {
      cholesky: jitted((a) => [np.linalg.cholesky(a, symmetric)]),
      // Its `jit` refuses this one: "triangular_solve input is not imm".
      solve: calling((a, b) => [np.linalg.solve(a, b)]),
      eigh: jitted((a) => np.linalg.eigh(a, symmetric)),
      svd: jitted((a) => {
        const [u, s, vh] = np.linalg.svd(a, { fullMatrices: false });
        return [s, u, vh.transpose()];
      }),
    };
  },

  // Its operands and results stay in its own matrices: converting them is not timed.
  async "ml-matrix"() {
    const ml = await import("ml-matrix");
    const on =
      (body) =>
      ({ n, a, b = [0] }) => {
        const operands = [ml.Matrix.from1DArray(n, n, a), ml.Matrix.columnVector(b)];
        return () => body(...operands);
      };
    return {
      cholesky: on((a) => [new ml.CholeskyDecomposition(a).lowerTriangularMatrix]),
      solve: on((a, b) => [new ml.LuDecomposition(a).solve(b)]),
      qr: on((a) => {
        const qr = new ml.QrDecomposition(a);
        return [qr.orthogonalMatrix, qr.upperTriangularMatrix];
      }),
      eigh: on((a) => {
        const eigh = new ml.EigenvalueDecomposition(a, { assumeSymmetric: true });
        return [eigh.realEigenvalues, eigh.eigenvectorMatrix];
      }),
      svd: on((a) => {
        const svd = new ml.SingularValueDecomposition(a);
        return [svd.diagonal, svd.leftSingularVectors, svd.rightSingularVectors];
      }),
    };
  },
};
