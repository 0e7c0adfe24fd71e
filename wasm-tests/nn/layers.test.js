// The layers, against Keras's outputs and gradients for the same weights.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { expected } from "../reference/families.js";
import { assertClose, assertRefused } from "../support/assertions.js";

const WAYS = {
  eagerly: (f) => f,
  traced: (f) => df.fn(f),
  "traced for any batch": (f) => (x) =>
    df.fn(f, {
      inputSignature: [
        df.spec(
          x.shape.map((n, i) => (i < x.rank - 1 ? null : n)),
          x.dtype,
        ),
      ],
    })(x),
};

function check(record, way) {
  const layer = new nn[record.layer](...record.args);
  const call = (x) =>
    [layer.call(record.edges ? { nodes: x, ...record.edges } : x, record.options)].flat();
  way(call)(record.input);
  const { variables, trainableVariables } = layer;
  assert.equal(variables.length, record.weights.length);
  // Keras keeps the heads of attention on an axis of their own.
  for (const [i, v] of variables.entries()) v.assign(record.weights[i].reshape(v.shape));

  const run = (input) => {
    const total = ([, x]) => {
      const outputs = call(x);
      return [df.addN(outputs.map((y, i) => y.mul(record.upstream[i]).sum())), outputs];
    };
    const [[, outputs], gradients] = df.valueAndGrad(total, { hasAux: true })([layer, input]);
    return [outputs, gradients.flat()];
  };
  const [outputs, gradients] = way(run)(record.input);
  assert.equal(outputs.length, record.outputs.length);
  for (const [i, y] of outputs.entries()) assertClose(y, record.outputs[i]);
  for (const [i, g] of record.gradients.entries())
    assertClose(gradients[i], g.reshape(gradients[i].shape), 3e-5);
  const statistics = variables.filter((v) => !trainableVariables.includes(v));
  assert.equal(statistics.length, record.statistics.length);
  for (const [i, v] of statistics.entries()) assertClose(v, record.statistics[i]);
}

for (const family of [
  "feedforward",
  "images",
  "normalization",
  "recurrent",
  "attention",
  "graph",
]) {
  describe(`the ${family} layers match Keras`, () => {
    for (const record of expected("layers", family)) {
      const title = `${record.layer} ${JSON.stringify(record.args)} ${Object.keys(record.options)}`;
      it(title, () => {
        for (const way of Object.values(WAYS)) check(record, way);
      });
    }
  });
}

describe("layers", () => {
  it("drop about their rate in training, anew at each run, and keep the mean", () => {
    const dropout = new nn.Dropout(0.25);
    const f = df.fn((x, training) => dropout.call(x, { training }));
    const ones = df.ones([20000]);
    df.random.setSeed(1);
    const dropped = f(ones, true);
    assertClose(dropped.equal(0).cast("float32").mean(), 0.25, 0.02);
    assertClose(dropped.max(), 4 / 3);
    assert.notDeepEqual(f(ones, true).data(), dropped.data());
    assertClose(f(ones, false), ones);
  });

  it("give the mean of each graph's nodes", () => {
    const batch = { nodes: [[1], [3], [8]], graphIds: [0, 0, 2], graphCount: 3 };
    assertClose(new nn.MeanOfNodes().call(batch), [[2], [0], [8]]);
  });

  it("start with Glorot's spread, or as an initializer says, in the dtype of the input", () => {
    const dense = new nn.Dense(200);
    dense.call(df.ones([1, 100], "float64"));
    assert.equal(dense.kernel.dtype, "float64");
    assertClose(dense.kernel.square().mean().mul(150), 1, 0.05);
    assertClose(new nn.Dense(2, { initializer: df.ones }).call([1, 2]), [3, 3]);
  });

  it("take any rank in a Dense that is built", () => {
    const dense = new nn.Dense(1, { initializer: df.ones });
    dense.call([0, 0]);
    const f = df.fn((x) => dense.call(x), { inputSignature: [df.spec(null)] });
    assertClose(f([1, 2]), [3]);
    assertClose(f([[[1, 2]], [[3, 4]]]), [[[3]], [[7]]]);
    assertRefused(() => f([1, 2, 3, 4]), /float32\[1,4\]/);
  });

  it("refuse bad settings and inputs, and work afterwards", () => {
    assertRefused(() => new nn.Dense(0), /units must be a whole number/);
    assertRefused(() => new nn.Dense(2, { activation: "toString" }), /one of linear, relu/);
    assertRefused(() => new nn.Conv2D(2, 3, { stride: 2 }), /unknown option "stride"/);
    assertRefused(() => new nn.Dropout(1), /rate/);
    assertRefused(() => new nn.Conv2D(2, 3).call(df.ones([5, 5])), /rank 4, got float32\[5,5\]/);
    assertRefused(() => new nn.GraphConv(2).call(df.ones([2, 2])), /nodes, senders, receivers/);
    assertRefused(() => new nn.Embedding(3, 2).call([3]), /3/);
    const steps = df.ones([2, 3, 4]);
    assertRefused(
      () => new nn.LSTM(2).call(steps, { initialState: df.ones([2, 2]) }),
      /initialState/,
    );
    assertRefused(
      () => new nn.GRU(2).call(steps, { mask: [true, false] }),
      /mask must be bool\[2,3\]/,
    );
    const dense = new nn.Dense(2);
    assertRefused(() => dense.call(df.ones([1, 3], "int32")), /cast it/);
    assertRefused(() => df.fn((x) => dense.call(x)).concrete(df.spec([1, null])), /must be known/);
    assertRefused(() => dense.call([[1]], { traning: true }), /unknown option "traning"/);
    assert.deepEqual(dense.call(steps).shape, [2, 3, 2]);
    assertRefused(() => dense.call(df.ones([2, 2, 2])), /built for 4 features/);
    assert.throws(() => Object.assign(dense, { units: 3 }), TypeError);
  });
});
