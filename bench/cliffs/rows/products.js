// Matrix products of few rows, of few columns, in float64 and by quantised weights.
import * as df from "../../../dist/index.js";

const noise = (shape, dtype) => df.random.normal(shape, { seed: shape[0], dtype });

/** `rows` rows by weights that the function closes over. With `copies`, those are beyond any cache. */
function product(rows, shape, { transposeB, dtype, stored, copies = 1 } = {}) {
  const hold = (w) => (stored ? df.quantize(w, { dtype: stored }) : df.variable(w));
  // Variables of one tensor would share its memory.
  const weights = Array.from({ length: copies }, (_, i) => hold(noise(shape, dtype).add(i)));
  const x = noise([rows, shape[transposeB ? 1 : 0]], dtype);
  const f = df.fn((x) => weights.map((w) => x.matmul(w, { transposeB })));
  return () => f(x);
}

const row = (program, baseline, target, ours, theirs) => ({
  program,
  baseline,
  target,
  prepare: () => ({ program: product(...ours), baseline: product(...theirs) }),
});

const WIDE = [256, 8192];
const large = (options) => [1, [2048, 2048], { copies: 16, ...options }];

export const rows = [
  row("A product of 2 rows by 256x8192", "1 row", 1.3, [2, WIDE], [1, WIDE]),
  row("A product of 4 rows by 256x8192", "1 row", 2, [4, WIDE], [1, WIDE]),
  row("A product of 8 rows by 256x8192", "1 row", 4, [8, WIDE], [1, WIDE]),
  row(
    "One row by transposed weights",
    "Plain weights",
    1.1,
    [1, [8192, 256], { transposeB: true }],
    [1, WIDE],
  ),
  row("A product of 256x1024 by 2 columns", "8 columns", 1, [256, [1024, 2]], [256, [1024, 8]]),
  row(
    "A float64 product",
    "float32",
    2.4,
    [256, [256, 256], { dtype: "float64" }],
    [256, [256, 256]],
  ),
  row(
    "Weights stored as int8, one row, beyond the cache",
    "float32",
    0.4,
    large({ stored: "int8" }),
    large(),
  ),
  row(
    "Weights stored as int8, one row, transposed",
    "float32",
    0.4,
    large({ stored: "int8", transposeB: true }),
    large(),
  ),
  row(
    "Weights stored as int4, one row, beyond the cache",
    "float32",
    0.4,
    large({ stored: "int4" }),
    large(),
  ),
  row(
    "Weights stored as float16, one row, beyond the cache",
    "float32",
    0.8,
    large({ stored: "float16" }),
    large(),
  ),
  row(
    "Weights stored as int8, 128 rows",
    "float32",
    1.2,
    [128, [768, 768], { stored: "int8" }],
    [128, [768, 768]],
  ),
];
