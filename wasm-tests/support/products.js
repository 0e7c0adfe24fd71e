// Operands for matrix products, and the product in plain JavaScript.
import * as df from "defun";

/** Whole numbers from -8 to 7. */
export function wholeNumbers(shape, seed, dtype = "float32") {
  const length = shape.reduce((a, b) => a * b, 1);
  const mix = (i) => Math.imul(i ^ (i >>> 13), 0x9e3779b1);
  const values = Float32Array.from({ length }, (_, i) => (mix(mix(i + 977 * seed)) >>> 28) - 8);
  return df.tensor(values, { shape }).cast(dtype);
}

/** The elements of the product of two matrices, summed in float64. */
export function plainProduct(a, b, { transposeA = false, transposeB = false } = {}) {
  const [m, k] = transposeA ? a.shape.toReversed() : a.shape;
  const n = b.shape[transposeB ? 0 : 1];
  const [x, y] = [a.view(), b.view()];
  return x.constructor.from({ length: m * n }, (_, at) => {
    const [i, j] = [Math.floor(at / n), at % n];
    let sum = 0;
    for (let p = 0; p < k; p++) {
      sum += x[transposeA ? p * m + i : i * k + p] * y[transposeB ? j * k + p : p * n + j];
    }
    return sum;
  });
}
