// Fourier transforms of a batch of rows. fft.js takes only powers of two, and computes in float64.
// Each program gives its result in the layout that its engine has.

const ROWS = 64;

/** Rows of values in (-1, 1), the same ones in every process: both parts apart, and in pairs. */
function signals(n) {
  let state = 1;
  const pairs = new Float32Array(2 * ROWS * n).map(() => {
    state = (state * 48271) % 2147483647;
    return state / 2 ** 30 - 1;
  });
  const [re, im] = [0, 1].map((part) => pairs.filter((_, i) => i % 2 === part));
  return { n, pairs, re, im };
}

/** The first and the last row of a result, in pairs, each as far as a real transform goes. */
const ends = (n) => (result) => {
  const pairs = result.re ? Array.from(result.re).flatMap((re, i) => [re, result.im[i]]) : result;
  const rows = result.rows ?? [0, ROWS - 1].map((row) => pairs.slice((row * pairs.length) / ROWS));
  return [rows[0], rows.at(-1)].flatMap((row) => Array.from(row.slice(0, n)));
};

const caseOf = (program, n) => [
  `${program} ${ROWS} x ${n}`,
  { program: n === 1024 ? program : "prime", problem: () => signals(n), comparable: ends(n) },
];

export const cases = Object.fromEntries([
  caseOf("fft", 1024),
  caseOf("fft", 1021),
  caseOf("fft", 1031),
  caseOf("rfft", 1024),
]);

export const engines = {
  async defun() {
    const { fn, signal, tensor } = await import("../../../dist/index.js");
    const traced = (body, dtype) => (problem) => {
      const f = fn((x) => body(x));
      const values = dtype === "complex64" ? problem.pairs : problem.re;
      return () => f(tensor(values, { dtype, shape: [ROWS, problem.n], copy: false })).view();
    };
    const fft = traced(signal.fft, "complex64");
    return { fft, prime: fft, rfft: traced(signal.rfft, "float32") };
  },

  // It is left out of the prime lengths, where a call takes seconds.
  async jax() {
    const { defaultDevice, init, jit, numpy: np } = await import("@jax-js/jax");
    await init("wasm");
    defaultDevice("wasm");
    const jitted =
      (body, parts) =>
      ({ n, re, im }) => {
        const f = jit(body);
        return () => {
          const inputs = [re, im]
            .slice(0, parts)
            .map((part) => np.array(part, { shape: [ROWS, n] }));
          const { real, imag } = f(...inputs);
          return { re: real.dataSync(), im: imag.dataSync() };
        };
      };
    const fft = jitted((real, imag) => np.fft.fft({ real, imag }), 2);
    return { fft, rfft: jitted((x) => np.fft.rfft(x), 1) };
  },

  // Its WebAssembly backend has no FFT, so this is the one in JavaScript. A call takes seconds, so it
  // runs one case only.
  async tfjs() {
    const tf = await import("@tensorflow/tfjs");
    tf.env().set("PROD", true);
    await tf.setBackend("cpu");
    const fft =
      ({ n, re, im }) =>
      () => {
        const upload = (values) => tf.tensor(values, [ROWS, n]);
        const result = tf.tidy(() => tf.spectral.fft(tf.complex(upload(re), upload(im))));
        const values = result.dataSync();
        result.dispose();
        return values;
      };
    return { fft };
  },

  // Its rows are in its own arrays, and its results go into arrays that it has already.
  async "fft.js"() {
    const { default: FFT } = await import("fft.js");
    const eachRow = (method, field) => (problem) => {
      const plan = new FFT(problem.n);
      const width = problem[field].length / ROWS;
      const inputs = Array.from({ length: ROWS }, (_, i) =>
        Array.from(problem[field].subarray(i * width, (i + 1) * width)),
      );
      const rows = inputs.map(() => plan.createComplexArray());
      return () => {
        for (let i = 0; i < ROWS; i++) plan[method](rows[i], inputs[i]);
        return { rows };
      };
    };
    return { fft: eachRow("transform", "pairs"), rfft: eachRow("realTransform", "re") };
  },
};
