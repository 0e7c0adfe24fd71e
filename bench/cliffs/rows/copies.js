// Work on a few rows of something large, and eager work on large tensors.
import * as df from "../../../dist/index.js";

const ints = (values) => df.tensor(values, { dtype: "int32" });

/** Counts from 0 in steps that visit every number below `end`, far apart. */
function scattered(end) {
  let at = 0;
  return () => (at = (at + 7919) % end);
}

/** `make(rows)` gives the program for that many rows. */
const overAHundredth = (program, rows, target, make) => ({
  program,
  baseline: "A hundredth as many rows",
  target,
  prepare: () => ({ program: make(rows), baseline: make(rows / 100) }),
});

const writing = (how, wrap, write) =>
  overAHundredth(`Writing one row of a variable of 100,000, ${how}`, 100_000, 1.5, (rows) => {
    const v = df.variable(df.zeros([rows, 64]));
    const step = wrap((at, row) => void write(v, at, row));
    const [next, row] = [scattered(rows), df.ones([1, 64])];
    return () => step(ints([next()]), row);
  });

const BATCH = 64;

const batching = (how, take) =>
  overAHundredth(`${how} of 64 rows from 60,000x784`, 60_000, 2, (rows) => {
    const data = df.tensor(new Float32Array(rows * 784).fill(1), { shape: [rows, 784] });
    const next = scattered(rows - BATCH);
    return () => take(data, next).view();
  });

const picks = (next) => Int32Array.from({ length: BATCH }, next);
const tracedGather = df.fn((data, at) => data.gather(at));
const fiveOps = (x) => x.mul(2).add(1).relu().sub(x).square();

export const rows = [
  writing(
    "eagerly",
    (f) => f,
    (v, at, row) => v.scatterAssign(at, row),
  ),
  writing("traced", df.fn, (v, at, row) => v.scatterAssign(at, v.gather(at).add(row))),
  writing("by `assign` of `scatterUpdate`", df.fn, (v, at, row) =>
    v.assign(df.scatterUpdate(v, at.reshape([1, 1]), row)),
  ),
  writing("by `assign` of `scatterMax`", df.fn, (v, at, row) =>
    v.assign(df.scatterMax(v, at.reshape([1, 1]), row)),
  ),
  overAHundredth("Sampling the filled part of a variable of 100,000 rows", 100_000, 1.5, (rows) => {
    const v = df.variable(df.ones([rows, 64]));
    const sample = df.fn((filled, at) => v.slice([0], filled).gather(at));
    const [filled, at] = [ints([rows - 1]), df.range(BATCH)];
    return () => sample(filled, at).view();
  }),
  batching("Eager `gather`", (data, next) => data.gather(picks(next))),
  batching("Eager `slice`", (data, next) => data.slice([next()], [BATCH])),
  batching("Traced `gather`", (data, next) => tracedGather(data, picks(next))),
  {
    program: "Five eager ops on 4 MB",
    baseline: "TensorFlow.js",
    target: 0.9,
    tolerance: 1e-6,
    async prepare() {
      const tf = await import("@tensorflow/tfjs");
      await (await import("../../engines/tfjs.js")).start();
      const values = Float32Array.from({ length: 2 ** 20 }, (_, i) => Math.sin(i));
      const [ours, theirs] = [df.tensor(values), tf.tensor(values)];
      return {
        program: () => fiveOps(ours).view(),
        baseline() {
          const result = tf.tidy(() => fiveOps(theirs));
          const elements = result.dataSync();
          result.dispose();
          return elements;
        },
      };
    },
  },
];
