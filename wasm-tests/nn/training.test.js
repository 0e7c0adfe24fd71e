// Modules, and whole steps of training.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertClose, assertRefused } from "../support/assertions.js";

const mlp = () => new nn.Sequential([new nn.Dense(8), df.tanh, new nn.Dense(2)]);
const XOR = [
  df.tensor([
    [0, 0],
    [0, 1],
    [1, 0],
    [1, 1],
  ]),
  df.tensor(Int32Array.of(0, 1, 1, 0)),
];

function trainStep(model, optimizer, x, labels) {
  const lossOf = () => nn.sparseSoftmaxCrossEntropy(labels, model.call(x, { training: true }));
  const [loss, gradients] = df.valueAndGrad(lossOf)(model);
  optimizer.apply(gradients, model);
  return loss;
}

describe("a module", () => {
  it("finds each variable once, through containers and cycles", () => {
    const [a, b, c] = [df.variable(1), df.variable(2, { trainable: false }), df.variable(3)];
    const module = new nn.Module();
    Object.assign(module, { list: [a, { a, module }], map: new Map([["b", b]]) });
    module.f = Object.assign(() => {}, { c });
    assert.deepEqual(module.variables.map(Number), [1, 2, 3]);
    assert.deepEqual(module.trainableVariables.map(Number), [1, 3]);
  });

  it("names the layer that is not built", () => {
    assertRefused(
      () => mlp().variables,
      /Sequential.layers\[0\] has no variables yet/,
      "FailedPrecondition",
    );
  });

  it("inherits training, through a trace for each value", () => {
    class Probe extends nn.Module {
      forward(x, { training }) {
        return x.add(Number(training));
      }
    }
    const probe = new Probe();
    const traced = df.fn((x) => probe.call(x));
    const model = new nn.Sequential([traced, (x) => probe.call(x, { training: false })]);
    const results = [true, undefined, true].map((training) =>
      model.call(df.tensor(0), { training }),
    );
    assert.deepEqual([...results.map(Number), traced.traceCount], [1, 0, 1, 2]);
  });

  it("is refused if a trace makes it anew each time", () => {
    assertRefused(
      () => df.fn((x) => new nn.Dense(2).call(x))(XOR[0]),
      /makes a new variable/,
      "FailedPrecondition",
    );
  });
});

describe("a step of training", () => {
  for (const [how, way] of Object.entries({ eagerly: (f) => f, traced: df.fn })) {
    it(`updates metrics inside the model and is applied once, ${how}`, () => {
      class Measured extends nn.Module {
        means = [new nn.Mean(), new nn.Mean()];
        dense = new nn.Dense(1, { initializer: df.ones });
        forward(x) {
          for (const mean of this.means) mean.update(x.mean());
          return this.dense.call(x);
        }
      }
      const first = new Measured();
      const model = new nn.Sequential([first, new nn.Dense(1, { initializer: df.ones })]);
      const optimizer = new nn.RMSProp({ learningRate: 0.1 });
      way((x) => {
        optimizer.apply(
          df.grad((m) =>
            m
              .call(x)
              .add(m.call(x.mul(2)))
              .sum(),
          )(model),
          model,
        );
      })(df.ones([2, 1]));
      assert.deepEqual(
        first.means.map((mean) => mean.result().item()),
        [1.5, 1.5],
      );
      assert.equal(optimizer.iterations.item(), 1);
      assertClose(first.dense.kernel, [[1 - 0.1 / Math.sqrt(0.1)]]);
    });
  }

  it("gives the same weights eagerly and traced, dropout and statistics too", () => {
    const [eager, traced] = [trainStep, df.fn(trainStep)].map((step) => {
      const model = new nn.Sequential([
        new nn.Dense(4),
        new nn.BatchNorm(),
        new nn.Dropout(0.3),
        new nn.Dense(2),
      ]);
      const optimizer = new nn.SGD({ learningRate: 0.1, momentum: 0.9 });
      df.random.setSeed(3);
      model.call(XOR[0]);
      for (let i = 0; i < 5; i++) step(model, optimizer, ...XOR);
      return model.variables;
    });
    for (const [i, v] of eager.entries()) assertClose(traced[i], v);
  });

  it("trains two models with one function, each with one trace", () => {
    const step = df.fn(trainStep);
    df.random.setSeed(1);
    for (const model of [mlp(), mlp()]) {
      const optimizer = new nn.Adam({ learningRate: 0.05 });
      for (let i = 0; i < 200; i++) step(model, optimizer, ...XOR);
      assertClose(model.call(XOR[0]).argMax(1), XOR[1]);
    }
    assert.equal(step.traceCount, 2);
  });

  it("reaches a module inside a composite", () => {
    class Scaled {
      constructor(parts) {
        this.parts = parts;
      }
    }
    df.registerComposite(Scaled, {
      flatten: ({ parts }) => ({ children: parts }),
      unflatten: (parts) => new Scaled(parts),
    });
    const optimizer = new nn.SGD({ learningRate: 0.25 });
    const lossOf = ({ parts: [layer, scale] }) =>
      layer
        .call([[3]])
        .mul(scale)
        .sum();
    const step = (model) => optimizer.apply(df.grad(lossOf)(model), model);
    for (const run of [step, df.fn(step)]) {
      const [layer, scale] = [new nn.Dense(1, { initializer: df.ones }), df.variable(2)];
      run(new Scaled([layer, scale]));
      assert.deepEqual([layer.kernel.item(), layer.bias.item(), scale.item()], [-0.5, -0.5, 1.25]);
    }
  });

  it("keeps the moving averages through an empty batch", () => {
    const norm = new nn.BatchNorm({ momentum: 0.5 });
    const step = (x) => norm.call(x, { training: true });
    const traced = df.fn(step, { inputSignature: [df.spec([null, 1])] });
    traced([[2], [6]]);
    for (const run of [step, traced]) run(df.zeros([0, 1]));
    assert.deepEqual([norm.movingMean.item(), norm.movingVariance.item()], [2, 2.5]);
  });

  it("leaves memory where it was after the first ten of 10,000", () => {
    const [step, model, optimizer] = [df.fn(trainStep), mlp(), new nn.Adam()];
    for (let i = 0; i < 10; i++) step(model, optimizer, ...XOR);
    const { liveBytes } = df.memory();
    for (let i = 10; i < 10_000; i++) step(model, optimizer, ...XOR);
    assert.equal(df.memory().liveBytes, liveBytes);
  });
});
