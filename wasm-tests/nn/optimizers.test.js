// The optimizers, against five steps of Keras's.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { expected } from "../reference/families.js";
import { assertClose, assertRefused } from "../support/assertions.js";

const { initial, gradients } = expected("training", "problem");
const WAYS = [(f) => f, (f) => df.fn(f)];

function checkSteps(makeOptimizer, steps) {
  for (const way of WAYS) {
    const optimizer = makeOptimizer();
    const variables = initial.map((value) => df.variable(value));
    const step = way((given) => void optimizer.apply(given, variables));
    for (const [i, given] of gradients.entries()) {
      step(given);
      for (const [k, v] of variables.entries()) assertClose(v, steps[i][k], 5e-6);
    }
    assert.equal(optimizer.iterations.item(), 5);
    assert.equal(step.traceCount ?? 1, 1);
  }
}

describe("five steps match Keras", () => {
  for (const { name, options, steps } of expected("training", "optimizers")) {
    it(`${name} ${JSON.stringify(options)}`, () => checkSteps(() => new nn[name](options), steps));
  }

  it("with a schedule", () => {
    const learningRate = (step) => df.pow(0.5, step.div(2)).mul(0.1);
    checkSteps(() => new nn.Adam({ learningRate }), expected("training", "schedule"));
  });
});

describe("the rows of an embedding", () => {
  it("take the same steps as a variable of only those rows, and no other row moves", () => {
    for (const { name, options } of expected("training", "optimizers")) {
      for (const way of WAYS) {
        const table = df.variable([
          [1, 2],
          [3, 4],
          [5, 6],
        ]);
        const used = df.variable([
          [1, 2],
          [5, 6],
        ]);
        const [sparse, dense] = [new nn[name](options), new nn[name](options)];
        const step = way(() => {
          sparse.apply(df.grad((t) => t.gather([2, 0, 2]).sin().sum())(table), table);
          dense.apply(
            df.grad((t) =>
              t
                .sin()
                .mul([[1], [2]])
                .sum(),
            )(used),
            used,
          );
        });
        for (let i = 0; i < 3; i++) step();
        assertClose(table.gather([0, 2]), used);
        assertClose(table.gather(1), [3, 4], 0);
      }
    }
  });

  it("are trained without room for another table", () => {
    for (const way of WAYS) {
      const embedding = new nn.Embedding(50_000, 16);
      const optimizer = new nn.Adam({ globalClipNorm: 1 });
      const loss = (ids) => df.mapFn((row) => embedding.call(row).square().sum(), ids).sum();
      const step = way(
        (ids) => void optimizer.apply(df.grad(() => loss(ids))(embedding), embedding),
      );
      const ids = df.tensor(
        [
          [1, 7],
          [7, 49_999],
        ],
        { dtype: "int32" },
      );
      step(ids);
      const before = embedding.call(7).data();
      df.configure({ memoryLimit: df.memory().liveBytes + 1_000_000 });
      try {
        for (let i = 0; i < 20; i++) step(ids);
      } finally {
        df.configure({ memoryLimit: Infinity });
      }
      assert.notDeepEqual(embedding.call(7).data(), before);
    }
  });
});

describe("an optimizer", () => {
  it("sees a new rate without a new trace", () => {
    const v = df.variable(0);
    const optimizer = new nn.SGD({ learningRate: 1 });
    const step = df.fn(() => void optimizer.apply(1, v));
    step();
    optimizer.learningRate.assign(10);
    step();
    assert.deepEqual([v.item(), step.traceCount], [-11, 1]);
    assert.throws(() => Object.assign(optimizer, { learningRate: 2 }), TypeError);
    assert.throws(() => Object.assign(optimizer, { momentum: 0.5 }), TypeError);
  });

  it("keeps its state apart for variables that one step is called with", () => {
    const optimizer = new nn.SGD({ learningRate: 1, momentum: 0.5 });
    const step = df.fn((v) => void optimizer.apply(1, v));
    const [a, b] = [df.variable(0), df.variable(0)];
    for (const v of [a, a, b, a]) step(v);
    assert.deepEqual([a.item(), b.item()], [-4.25, -1]);
  });

  it("takes structures, skips null, and steps a shared variable once", () => {
    const [a, b] = [df.variable(0), df.variable(0, { dtype: "float64" })];
    const c = df.variable(0);
    new nn.SGD({ learningRate: 1 }).apply({ a: [1, 1], b: 2, c: null }, { c, b, a: [a, a] });
    assert.deepEqual([a, b, c].map(Number), [-1, -2, 0]);
  });

  it("steps in graph mode when its result is fetched", () => {
    const v = df.variable(3);
    const graph = new df.Graph();
    const optimizer = new nn.SGD({ learningRate: 0.25, momentum: 0.5 });
    const train = graph.build(() => optimizer.apply(df.grad(df.square)(v), v));
    assert.deepEqual([graph.run(train).item(), v.item()], [1, 1.5]);
  });

  it("refuses bad settings and gradients, and changes nothing", () => {
    assertRefused(() => new nn.Adam({ lr: 1 }), /unknown option "lr"/);
    assertRefused(() => new nn.AdamW(0.1), /must be an object/);
    assertRefused(() => new nn.SGD({ learningRate: Number.NaN }), /learningRate/);
    assertRefused(() => new nn.SGD({ clipNorm: 1, clipValue: 1 }), /only one of/);
    const variables = [df.variable(1), df.variable([1, 2])];
    const optimizer = new nn.SGD();
    assertRefused(() => optimizer.apply([1, 1], variables), /gradients\[1\] must be float32\[2\]/);
    assertRefused(() => optimizer.apply([1], variables), /gradients\[1\]/);
    assertRefused(() => optimizer.apply(variables, [df.tensor(1)]), /and then variables/);
    assert.deepEqual([variables[0].item(), optimizer.iterations.item()], [1, 0]);
  });
});

it("clips by a global norm whose square is beyond float32", () => {
  const weights = [df.variable(1), df.variable(1)];
  const huge = weights.map(() => df.tensor(1.5e19));
  new nn.SGD({ learningRate: 1, globalClipNorm: 1 }).apply(huge, weights);
  assertClose(df.stack(weights), [1 - Math.SQRT1_2, 1 - Math.SQRT1_2]);
});
