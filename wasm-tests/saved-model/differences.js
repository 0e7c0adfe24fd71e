// A model of the ops whose answers differ from those of TensorFlow's ops of the same names. Once
// saved, it must give defun's answers there too.
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import { expected } from "../reference/families.js";

const NUMBERS = ["float32", "float64", "int32", "int64", "uint8"];
const FLOATS = [NaN, Infinity, -Infinity, -2.7, 255.5, 300, 2 ** 31, -(2 ** 31), 2 ** 63, -1e30];
const EXTREMES = {
  float32: FLOATS,
  float64: [...FLOATS, 2 ** 31 - 0.5],
  int32: [300, -7, 2 ** 31 - 1, -(2 ** 31), 9],
  int64: [300n, -7n, 2n ** 32n + 5n, -(2n ** 31n) - 1n, 2n ** 63n - 1n, -(2n ** 63n)],
  uint8: [0, 255],
};

function sumOfUnsorted(values) {
  const at = (places, values) =>
    df.sparse.tensor({ indices: places.map((i) => [i]), values, shape: [6] });
  return df.sparse.add(at([4n, 0n, 4n], values), at([3n, 0n], df.tensor([10, 20])));
}

/** Their keys are uint64 in TensorFlow. */
const keyedDraws = () =>
  expected("random_numbers", "keyed").map(({ op, inputs, attrs }) => apply(ops[op], inputs, attrs));

export function differences() {
  const withNans = df.tensor([[1, NaN, 3, Infinity, NaN, -Infinity, 3]]);
  const cases = {
    ...Object.fromEntries(
      NUMBERS.map((dtype) => [
        `cast_${dtype}`,
        [(x) => NUMBERS.map((to) => x.cast(to)), df.tensor(EXTREMES[dtype], { dtype })],
      ]),
    ),
    round: [(x) => x.round(), df.tensor([3, -4], { dtype: "int32" })],
    topK: [(x) => x.topK(5), withNans],
    sort: [(x) => x.cast("float64").sort(), withNans],
    segmentMax: [(x) => x.segmentMax([0, 0, 1, 1, 2], 4), df.tensor([NaN, 1, 2, NaN, -5])],
    segmentMin: [(x) => x.segmentMin([0, 0, 1, 1, 2], 4), df.tensor([NaN, 1, 2, NaN, -5])],
    scatters: [
      (x) => [df.scatterMax, df.scatterMin].map((f) => f(x, [[0], [1], [1], [2]], [0, NaN, 3, 7])),
      df.tensor([NaN, 1, 2]),
    ],
    keyedDraws: [keyedDraws, df.tensor(0)],
    maxPool: [
      (x) => x.maxPool([1, 2], { padding: [0, 1] }),
      df.tensor([-Infinity, 1, NaN, 3, Infinity, 2, -4], { shape: [1, 1, 7, 1] }),
    ],
    sparseAdd: [(x) => [sumOfUnsorted(x).indices, sumOfUnsorted(x).values], df.tensor([1, 2, 3])],
    sparseAddGradient: [
      df.grad((x) => sumOfUnsorted(x).values.square().sum()),
      df.tensor([1, 2, 3]),
    ],
  };
  const root = {};
  const calls = Object.entries(cases).flatMap(([name, [f, x]]) =>
    Object.entries({ known: x.shape, unknown: null }).map(([sizes, shape]) => {
      const path = `${name}_${sizes}`;
      root[path] = df.fn((x) => f(x), { inputSignature: [df.spec(shape, x.dtype)] });
      return { path, args: [x] };
    }),
  );
  return { root, calls };
}
