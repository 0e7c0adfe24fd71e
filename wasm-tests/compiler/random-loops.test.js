// Random loops that move elements about, compiled, against the same steps in a JavaScript loop.
import { it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { assertClose } from "../support/assertions.js";
import { int } from "../support/tensors.js";
import { inTier } from "../support/tiers.js";

const SETTINGS = {
  seed: Number(process.env.PROGRAM_SEED ?? 1),
  numRuns: Number(process.env.PROGRAM_RUNS ?? 12),
};

/** Integers from -3 to 3, so that sums are exact in any order. */
const sample = (shape, seed, dtype) =>
  df.tensor(
    Float64Array.from(
      { length: shape[0] * shape[1] },
      (_, i) => ((((i + seed) * 7919) % 61) % 7) - 3,
    ),
    { shape, dtype },
  );

/** The elements of `x`, repeated or cut short to fill `shape`. */
function fit(x, shape) {
  const [has, needs] = [x.shape, shape].map(([rows, columns]) => rows * columns);
  if (has === needs) return x.reshape(shape);
  const repeated = has > needs ? x.reshape([has]) : x.reshape([has]).tile([Math.ceil(needs / has)]);
  return repeated.slice([repeated.shape[0] - needs], [needs]).reshape(shape);
}

/** An index below `size` that changes from step to step. */
const moving = ({ i, n }, size) => i.mul(2).add(n).mod(size);
const row = (c, x) => moving(c, x.shape[0]);
const column = (c, x) => moving(c, x.shape[1]);
const rowsLike = (y, x, count = 1) => fit(y, [count, x.shape[1]]);

/** One of the steps that hold no other, by some bits of `c.n`. */
const nested = (c, side) => STEPS[(c.n >> (6 * side)) % (STEPS.length - 2)];

/**
 * Each makes a matrix of two others. `c.i` is the counter, `c.n` any whole number, and `c.table` a
 * matrix that the loop closes over.
 */
const STEPS = [
  (x, y) => x.sub(fit(y, x.shape)),
  (x, y) => x.mul(rowsLike(y, x)).clip(-4, 4),
  (x, y) => x.add(fit(y, [x.shape[0], 1])),
  (x, y) => df.where(fit(y, x.shape).greater(0), x, x.neg()),
  (x, y) => x.add(fit(y.abs().cast("uint8").transpose(), x.shape).cast(x.dtype)),
  (x, y) => x.mul(fit(y.greater(0).reverse(1), x.shape).cast(x.dtype)),
  (x, _, c) => x.add(c.i.cast(x.dtype)),
  (x) => x.add(1).reshape([1, -1]).transpose().neg(),
  (x) => x.transpose(),
  (x, _, c) => x.reverse(c.n % 2),
  (x, _, c) => x.roll(c.n, c.n % 2),
  (x, y) => df.concat([x, rowsLike(y, x)], 0),
  (x, _, c) => x.slice([c.n % x.shape[0], 0], [-1, -1]),
  (x, _, c) => x.unstack()[c.n % x.shape[0]].expandDims(0),
  (x, _, c) =>
    x.pad([
      [c.n % 2, 0],
      [1, c.n % 3],
    ]),
  (x, _, c) => x.sum(c.n % 2, true),
  (x, _, c) => x.max(c.n % 2, true),
  (x, y, c) => x.matmul(fit(y, [x.shape[1], 1 + (c.n % 5)])).clip(-4, 4),
  (x, _, c) => x.cumsum(c.n % 2),
  (x, _, c) => x.gather(row(c, x)).expandDims(0),
  (x, _, c) => x.gather(column(c, x).cast("int64"), 1).expandDims(1),
  (x, _, c) => x.gather(df.stack([column(c, x), int(0)]), 1),
  (x, _, c) => x.gatherNd(df.stack([row(c, x), column(c, x)])).reshape([1, 1]),
  (x, _, c) => x.slice([row(c, x), 0], [1, -1]),
  (x, _, c) => x.slice([0, column(c, x)], [-1, 1]),
  (x, _, c) => x.stridedSlice([row(c, x).neg().sub(1)], [0], { shrinkAxisMask: 1 }).expandDims(0),
  (x, _, c) => (x.shape[0] > 4 ? x.stridedSlice([c.i], [c.i.add(2)]).reshape([2, x.shape[1]]) : x),
  (x, y, c) => x.scatterUpdate([[row(c, x)]], rowsLike(y, x)),
  (x, y, c) => x.scatterAdd([[row(c, x), column(c, x)]], fit(y, [1, 1]).reshape([1])),
  (x, y, c) => x.scatterAdd([[0], [c.n % x.shape[0]]], rowsLike(y, x, 2)),
  (x, y, c) => x.scatterAdd([[0], [row(c, x)]], rowsLike(y, x, 2)),
  (x, y, c) => df.scatterNd([[row(c, x)]], rowsLike(y, x), x.shape),
  (x, y, c) => df.scatterNd([[c.n % x.shape[0]]], rowsLike(y, x), x.shape),
  (x, y, c) => df.segmentSum(rowsLike(y, x), [row(c, x).sub(1)], x.shape[0]),
  (_x, _y, c) => c.table.transpose().gather(row(c, c.table), 1).expandDims(0),
  (_x, _y, c) =>
    c.table
      .mul(c.table)
      .clip(0, 4)
      .slice([0, column(c, c.table)], [-1, 1]),
  (_x, _y, c) =>
    fit(c.table, [5, 14])
      .reshape([-1])
      .stridedSlice([c.i.mul(14)], [c.i.add(1).mul(14)])
      .reshape([2, 7]),
  (x, _, c) => {
    const read = () => fit(c.table.gather(row(c, c.table)).expandDims(0), x.shape);
    return df.cond(c.i.notEqual(c.n % 3), read, () => x);
  },
  (x, y, c) => {
    const step = (i, sum) => [
      i.add(1),
      sum.sub(fit(nested(c, 0)(c.n % 2 ? c.table : x, y, { ...c, i }), x.shape)).clip(-4, 4),
    ];
    return df.whileLoop((i) => i.less(c.i.mod(3)), step, [int(0), x])[1];
  },
  (x, y, c) => {
    const steps = [0, 1].map((side) => nested(c, side));
    const branches = [...steps.map((step) => () => fit(step(x, y, c), x.shape)), () => x];
    return df.switchCase(moving(c, 3), branches);
  },
];

// On both sides of each size at which a value is kept, or gets its code, in another way.
const shape = fc.constantFrom([1, 1], [2, 3], [5, 4], [8, 8], [5, 13], [1, 100], [6, 23], [9, 40]);
const back = fc.nat(5);
const loops = (dtypes) =>
  fc.record({
    dtype: fc.constantFrom(...dtypes),
    trips: fc.constantFrom(0, 1, 3, 4, 4),
    state: fc.array(fc.record({ shape, next: back }), { minLength: 1, maxLength: 3 }),
    invariant: shape,
    // What each step adds to a tensor array.
    collected: fc.record({ shape, next: back }),
    steps: fc.array(fc.tuple(fc.nat(STEPS.length + 6), back, back, fc.nat(9999)), {
      minLength: 1,
      maxLength: 6,
      size: "max",
    }),
  });

const unrolled = (trips, body, state) =>
  Array.from({ length: trips }).reduce((values, _, i) => body(int(i), values), state);

const looped = (trips, body, state) =>
  df
    .whileLoop(
      (i) => i.less(trips),
      (i, ...values) => [i.add(1), ...body(i, values)],
      [int(0), ...state],
    )
    .slice(1);

function instantiate({ dtype, trips, state, collected, steps }, repeat) {
  return (invariant, ...first) => {
    const body = (i, [array, ...last]) => {
      const values = [invariant, array.read(i), ...last];
      const pick = (distance) => values.at(-1 - (distance % values.length));
      for (const [step, x, y, n] of steps) {
        values.push(
          (STEPS[step] ?? STEPS.at(-1 - (step % 2)))(pick(x), pick(y), { i, n, table: invariant }),
        );
      }
      return [
        array.write(i.add(1), fit(pick(collected.next), collected.shape)),
        ...state.map(({ shape, next }, at) => fit(pick(at === 0 ? 0 : next), shape)),
      ];
    };
    const empty = df.tensorArray(df.spec(collected.shape, dtype), { size: trips + 1 });
    const [array, ...last] = repeat(trips, body, [empty, ...first]);
    return [array.stack().reshape([(trips + 1) * collected.shape[0], collected.shape[1]]), ...last];
  };
}

const gradientOf =
  (f) =>
  (...args) =>
    df.grad((given) =>
      df.addN(
        [...f(...given), ...given].map((y) => y.mul(y.add(sample(y.shape, 5, y.dtype))).sum()),
      ),
    )(args);

const CASES = {
  "its value": [(f) => f, ["float32", "float64", "int32", "int64"]],
  "its gradient": [gradientOf, ["float32", "float64"]],
};

for (const [name, [transform, dtypes]] of Object.entries(CASES)) {
  it(`a random loop has ${name} when it is compiled`, () => {
    const agrees = (loop) => {
      const shapes = [loop.invariant, ...loop.state.map(({ shape }) => shape)];
      const args = shapes.map((shape, seed) => sample(shape, seed, loop.dtype));
      const expected = transform(instantiate(loop, unrolled))(...args);
      const compiled = df.fn(transform(instantiate(loop, looped)));
      for (const [i, actual] of inTier("always", () => compiled(...args)).result.entries()) {
        assertClose(actual.cast("float64"), expected[i].cast("float64"), 1e-4);
      }
    };
    fc.assert(fc.property(loops(dtypes), agrees), SETTINGS);
  });
}
