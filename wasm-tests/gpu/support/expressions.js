// Random expressions of broadcasts, moves, reductions and products, which share their values. Elements
// are small whole numbers, so every order of summing gives the same.
import * as df from "defun";
import fc from "fast-check";

const SIZES = [1, 2, 3, 4, 4, 8, 12];

/** `x` in a shape that broadcasts to `shape`, with the axes that `bits` chooses. */
function fitted(x, shape, bits) {
  const sizes = shape.map((size, axis) => ((bits >> axis) & 1 ? size : 1));
  const size = sizes.reduce((a, b) => a * b, 1);
  if (size === x.size) return x.reshape(sizes);
  return x
    .reshape([-1])
    .tile([Math.ceil(size / x.size)])
    .slice([0], [size])
    .reshape(sizes);
}

const broadcasts = (x, y) => x.shape.every((size, i) => y.shape[i] === size || y.shape[i] === 1);
const partner = (x, y, n) => (broadcasts(x, y) ? y : fitted(y, x.shape, n));
const kept = { keepDims: true };
const ORDERS = [
  [0, 2, 1],
  [1, 0, 2],
  [2, 1, 0],
  [1, 2, 0],
];

/** Each makes a tensor of rank 3 from two others and a whole number. */
const STEPS = [
  (x, y, n) => x.add(partner(x, y, n)),
  (x, y, n) => partner(x, y, n).sub(x),
  (x, y, n) => x.mul(partner(x, y, n)).clip(-9, 9),
  (x, y, n) => df.where(partner(x, y, n).greater(0), x, x.neg()),
  (x) => x.relu(),
  (x) => x.sum(2, kept).clip(-9, 9),
  (x) => x.sub(x.max(2, kept)),
  (x, _, n) => x.sub(x.min([[1, 2], [0], [1], [0, 1, 2], [0, 2]][n % 5], kept)),
  (x, _, n) => x.sum(n % 3, kept).clip(-9, 9),
  (x, _, n) =>
    x
      .greater(0)
      .any(n % 3, kept)
      .cast("float32"),
  (x, _, n) => x.transpose(ORDERS[n % 4]),
  (x, _, n) => x.reshape(ORDERS[n % 4].map((axis) => x.shape[axis])),
  (x, _, n) => x.reverse(n % 3),
  (x, y, n) => (x.size > 400 ? x : df.concat([x, fitted(y, x.shape, 7)], n % 3)),
  (x, _, n) => x.slice([0, 0, n % x.shape[2]], [-1, -1, -1]),
  (x, _, n) =>
    x.size > 400
      ? x
      : x.pad([
          [0, 0],
          [n & 1, 0],
          [0, n & 6],
        ]),
  (x, y, n) =>
    x.gather(
      y
        .reshape([-1])
        .slice([0], [1])
        .cast("int32")
        .mod(x.shape[n % 3]),
      { axis: n % 3 },
    ),
  (x, y, n) => x.matmul(fitted(y, [x.shape[2], SIZES[n % 7]], 3)).clip(-9, 9),
  (x) => x.argMax(2).cast("float32").expandDims(2),
];

const size = fc.constantFrom(...SIZES);
const back = fc.nat(4);

export const expressions = fc.record({
  shape: fc.tuple(size, size, size),
  steps: fc.array(fc.tuple(fc.nat(STEPS.length - 1), back, back, fc.nat(63)), {
    minLength: 1,
    maxLength: 24,
    size: "max",
  }),
  results: fc.array(fc.nat(12), { maxLength: 4 }),
});

export function evaluate({ shape, steps, results }) {
  const input = (seed) => {
    const length = shape.reduce((a, b) => a * b);
    return df.tensor(
      Float32Array.from({ length }, (_, i) => ((((i + seed) * 7919) % 61) % 7) - 3),
      { shape },
    );
  };
  const callback = (a, b) => {
    const values = [a, b];
    const recent = (n) => values.at(-1 - (n % values.length));
    for (const [step, x, y, n] of steps) values.push(STEPS[step](recent(x), recent(y), n));
    return [recent(0).add(1), ...results.map(recent)];
  };
  return { callback, inputs: [input(0), input(5)] };
}
