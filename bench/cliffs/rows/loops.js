// Loops on small values: their gradients, the ways to read a step, and the size of their state.
import * as df from "../../../dist/index.js";

let seed = 0;
const noise = (shape) => df.random.normal(shape, { seed: ++seed }).mul(0.3);
const int32 = (value) => df.tensor(value, { dtype: "int32" });

function calling(callback, ...args) {
  const f = df.fn(callback);
  return () => f(...args).view();
}

const repeat = (steps, body, ...state) =>
  df
    .whileLoop(
      (i) => i.less(steps),
      (i, ...rest) => [i.add(1), ...[body(i, ...rest)].flat()],
      [int32(0), ...state],
    )
    .slice(1);

function swing(angle, speed, pull = 9.8) {
  const faster = speed.sub(angle.sin().mul(pull).mul(0.001));
  return [angle.add(faster.mul(0.001)), faster];
}

const gradient = (program, loss, shape = []) => ({
  program: `Gradient of ${program}`,
  baseline: "Its value",
  target: 6,
  prepare() {
    const x = noise(shape).add(1);
    return { program: calling(df.grad(loss), x), baseline: calling(loss, x) };
  },
});

const STEPS = 20000;
const gradients = [
  gradient(
    "a pendulum of 20,000 steps",
    (x) => repeat(STEPS, (_, a, v) => swing(a, v), x, df.tensor(0))[0],
  ),
  gradient("that pendulum as a vector, by its length, with a bounce", (length) => {
    const step = (_, state) => {
      const [angle, speed] = swing(state.gather(0), state.gather(1), df.div(9.8, length));
      return df.cond(
        angle.less(-0.5),
        () => df.stack([angle.neg().sub(1), speed.mul(-0.9)]),
        () => df.stack([angle, speed]),
      );
    };
    return repeat(STEPS, step, df.tensor([1, 0]))[0].sum();
  }),
  gradient(
    "a scan of 20,000 steps that stacks its outputs",
    (pushes) => {
      const step = ([angle, speed], push) => [swing(angle, speed.add(push.mul(0.001))), angle];
      return df
        .scan(step, [df.tensor(1), df.tensor(0)], pushes)[1]
        .square()
        .sum();
    },
    [STEPS],
  ),
  gradient(
    "a recurrent network of 16 units",
    (w) => {
      const step = (h, x) => Array(2).fill(h.matmul(w.mul(0.1)).add(x).tanh());
      return df
        .scan(step, df.zeros([1, 16]), df.ones([2000, 1, 16]))[1]
        .square()
        .sum();
    },
    [16, 16],
  ),
];

/** The gradient of a loop over 4,000 steps of 8 elements, which lie along `axis`. */
function reading(read, axis) {
  const loss = (xs) =>
    repeat(
      4000,
      (i, h) =>
        h
          .mul(0.5)
          .add(read(xs, i).reshape([8]))
          .tanh(),
      df.zeros([8]),
    )[0].sum();
  return calling(df.grad(loss), noise(axis === 0 ? [4000, 8] : [8, 4000]));
}

const reads = [
  ["`slice`", 0, (xs, i) => xs.slice([i, 0], [1, 8])],
  ["`stridedSlice`", 0, (xs, i) => xs.stridedSlice([i], [i.add(1)], { shrinkAxisMask: 1 })],
  ["`stridedSlice` from i to i + 1", 0, (xs, i) => xs.stridedSlice([i], [i.add(1)])],
  ["`gather` on axis 1", 1, (xs, i) => xs.gather(i, 1)],
  ["`gatherNd`", 0, (xs, i) => xs.gatherNd([i])],
  ["`slice` of a `reshape`", 0, (xs, i) => xs.reshape([-1]).slice([i.mul(8)], [8])],
  ["`gather` of a `transpose`", 1, (xs, i) => xs.transpose().gather(i)],
  ["`gather` of a product", 0, (xs, i) => xs.mul(2).gather(i)],
  [
    "`stridedSlice` from 8i to 8(i + 1)",
    0,
    (xs, i) => xs.reshape([-1]).stridedSlice([i.mul(8)], [i.add(1).mul(8)]),
  ],
  [
    "`gather` in a branch",
    0,
    (xs, i) =>
      df.cond(
        i.notEqual(3),
        () => xs.gather(i),
        () => df.zeros([8]),
      ),
  ],
].map(([name, axis, read]) => ({
  program: `Gradient of a loop that reads step i by ${name}; 4,000 steps`,
  baseline: "By `gather` on axis 0",
  target: 1.5,
  prepare: () => ({ program: reading(read, axis), baseline: reading((xs, i) => xs.gather(i), 0) }),
}));

const nesting = {
  program: "Gradient of 1,000 inner loops that each read a row of 16,000",
  baseline: "Of 1,000",
  target: 1.5,
  prepare() {
    const inner = (xs, i, h) => repeat(2, (_, sum) => sum.add(xs.gather(i)).tanh(), h);
    const loss = (xs) => repeat(1000, (i, h) => inner(xs, i, h), df.zeros([4]))[0].sum();
    const over = (rows) => calling(df.grad(loss), noise([rows, 4]));
    return { program: over(16000), baseline: over(1000) };
  },
};

const writes = {
  program: "Writing step i of 4,000 by `scatterUpdate`",
  baseline: "Into a `tensorArray`",
  target: 1.5,
  tolerance: 0,
  prepare() {
    const filling = (empty, write) => (x) =>
      repeat(4000, (i, h, all) => [h.tanh(), write(all, i, h)], x, empty())[1];
    const scatter = filling(
      () => df.zeros([4000, 8]),
      (all, i, h) => all.scatterUpdate([[i]], h.expandDims(0)),
    );
    const array = filling(
      () => df.tensorArray(df.spec([8]), { size: 4000 }),
      (all, i, h) => all.write(i, h),
    );
    const x = noise([8]);
    return { program: calling(scatter, x), baseline: calling((x) => array(x).stack(), x) };
  },
};

function rungeKutta(slope, x, dt = 0.005) {
  const k1 = slope(x);
  const k2 = slope(x.add(k1.mul(dt / 2)));
  const k3 = slope(x.add(k2.mul(dt / 2)));
  const k4 = slope(x.add(k3.mul(dt)));
  return x.add(
    k1
      .add(k2.add(k3).mul(2))
      .add(k4)
      .mul(dt / 6),
  );
}

const lorenz96 = (x) => x.roll(-1, 0).sub(x.roll(2, 0)).mul(x.roll(1, 0)).sub(x).add(8);

const BODIES = {
  "A logistic map": (x) => x.mul(df.sub(1, x)).mul(0.5).add(0.1),
  "Lorenz 96 by Runge-Kutta": (x) => rungeKutta(lorenz96, x),
  "A normalised diffusion": (x) => {
    const padded = x.pad([[1, 1]]);
    const y = x.add(
      padded
        .slice([0], x.shape)
        .add(padded.slice([2]))
        .mul(0.25),
    );
    return y.div(y.square().sum().sqrt());
  },
};

const sizes = Object.entries(BODIES).flatMap(([name, body]) =>
  [17, 64, 100, 1000].map((size) => ({
    program: `${name} on ${size.toLocaleString("en")} elements, for each element`,
    baseline: "16 elements",
    target: 1.5,
    prepare() {
      const looping = (n) =>
        calling((x) => repeat(Math.round(320000 / n), (_, y) => body(y), x)[0], noise([n]));
      return { program: looping(size), baseline: looping(16) };
    },
  })),
);

const lengths = {
  program: "Gradient of a scan, on 20 lengths in turn",
  baseline: "On one length",
  target: 1.5,
  prepare() {
    const step = (state, x) => [state.mul(0.5).add(x).tanh(), []];
    const loss = (xs) => df.scan(step, df.zeros([4]), xs)[0].sum();
    const inTurn = (lengthAt) => {
      const f = df.fn(df.grad(loss), { inputSignature: [df.spec([null, 4])] });
      const sequences = Array.from({ length: 20 }, (_, i) => noise([lengthAt(i), 4]));
      return () => sequences.map((xs) => f(xs));
    };
    return { program: inTurn((i) => 990 + i), baseline: inTurn(() => 1000) };
  },
};

export const rows = [...gradients, ...reads, nesting, writes, lengths, ...sizes];
