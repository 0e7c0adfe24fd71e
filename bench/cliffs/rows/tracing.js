// The cost of a first call, which traces.
import * as df from "../../../dist/index.js";
import * as nn from "../../../dist/nn/index.js";

const LAYERS = 100;

/** Traces and runs one step over a new optimizer, on a chain of layers with two variables each. */
function firstStep(makeOptimizer) {
  const model = new nn.Sequential(
    Array.from({ length: LAYERS }, () => new nn.Dense(8, { activation: "tanh" })),
  );
  const x = df.ones([4, 8]);
  model.call(x);
  return () => {
    const optimizer = makeOptimizer();
    const loss = (model, x) => model.call(x).square().mean();
    const step = df.fn((x) => optimizer.apply(df.grad(loss)(model, x), model));
    step(x);
    step.dispose();
    optimizer.dispose();
  };
}

export const rows = [
  {
    program: `The first step of Adam over ${2 * LAYERS} variables`,
    baseline: "Of SGD",
    target: 2,
    prepare: () => ({
      program: firstStep(() => new nn.Adam()),
      baseline: firstStep(() => new nn.SGD()),
    }),
  },
];
