// What a layer's weights start as, their penalties, and the options that are checked.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { assertClose, assertRefused } from "../support/assertions.js";

const FLOAT = { dtype: "float32" };

it("an initializer has the variance that its fans ask for", () => {
  df.random.setSeed(1);
  const [inputs, outputs] = [9 * 20, 9 * 60];
  const variances = { glorot: 2 / (inputs + outputs), he: 2 / inputs, lecun: 1 / inputs };
  for (const [family, variance] of Object.entries(variances)) {
    for (const initializer of [`${family}Normal`, `${family}Uniform`]) {
      const layer = new nn.Conv2D(60, 3, { initializer });
      layer.call(df.zeros([1, 3, 3, 20]));
      assertClose(layer.kernel.square().mean().div(variance), 1, 0.05);
    }
  }
});

it("an orthogonal matrix has orthonormal rows or columns", () => {
  const [wide, tall] = [
    [3, 8],
    [8, 3],
  ].map((shape) => nn.initializers.orthogonal(2)(shape, FLOAT));
  assertClose(df.matmul(wide, wide, { transposeB: true }), df.eye(3).mul(4));
  assertClose(df.matmul(tall, tall, { transposeA: true }), df.eye(3).mul(4));
});

it("each weight has its own initializer and penalty", () => {
  const { constant, identity } = nn.initializers;
  const model = new nn.Sequential([
    new nn.Embedding(2, 2, { initializer: "ones", regularizer: nn.l1(1) }),
    new nn.SimpleRNN(2, {
      initializer: "zeros",
      recurrentInitializer: identity(3),
      recurrentRegularizer: nn.l2(10),
    }),
    new nn.Dense(1, { biasInitializer: constant(2), biasRegularizer: nn.l2(1000) }),
  ]);
  model.call([[1]]);
  assertClose(nn.regularizationLoss(model), 4 + 180 + 4000);
});

it("Normalization finds the same moments in a tensor and in uneven batches", () => {
  const x = df.tensor([
    [1, 1e6 + 1, 7],
    [2, 1e6 + 3, 7],
    [3, 1e6 + 5, 7],
    [6, 1e6 + 7, 7],
  ]);
  const examples = { x, y: [0, 1, 0, 1] };
  const datasets = [x, examples].map((rows) => Dataset.fromTensorSlices(rows).batch(3));
  for (const data of [x, x.toArray(), examples, ...datasets]) {
    const layer = new nn.Normalization().adapt(data);
    assertClose(layer.variance, [3.5, 5, 0]);
    assertClose(layer.call([[3, 1e6 + 4, 7]]), [[0, 0, 0]]);
    assert.deepEqual(layer.trainableVariables, []);
  }
  assertRefused(() => new nn.Normalization().adapt(df.zeros([0, 2])), /empty/);
  assertRefused(() => new nn.Normalization().adapt([[1], [NaN]]), /NaN/);
});

it("dropout takes whole channels, and the same features at every step", () => {
  df.random.setSeed(1);
  const x = df.ones([4, 5, 6]);
  const rnn = new nn.SimpleRNN(6, {
    dropout: 0.5,
    returnSequences: true,
    activation: "linear",
    initializer: "identity",
    recurrentInitializer: "zeros",
  });
  for (const layer of [new nn.Dropout(0.5, { noiseShape: [null, 1, null] }), rnn]) {
    const y = layer.call(x, { training: true });
    assertClose(y.max(1), y.min(1));
    assert.deepEqual([...new Set(y.data())].sort(), [0, 2]);
    assertClose(layer.call(x), x);
  }
});

it("sizes that are not known while tracing give the same results", () => {
  const x = df
    .range(2 * 5 * 4 * 4)
    .cast("float32")
    .sin()
    .reshape([2, 5, 4, 4]);
  const inputSignature = [df.spec([null, null, null, 4])];
  for (const layer of [
    new nn.Conv2DTranspose(2, 3, { strides: 2, outputPadding: 1 }),
    new nn.SeparableConv2D(2, 2),
    new nn.UpSampling2D([2, 3]),
    new nn.UpSampling2D(2, { interpolation: "bilinear" }),
    new nn.Cropping2D([[1, 0], 1]),
    new nn.Reshape([-1, 2]),
    new nn.GroupNorm(2),
    new nn.TimeDistributed(new nn.Conv1D(2, 3, { padding: "causal" })),
  ]) {
    assertClose(df.fn((y) => layer.call(y), { inputSignature })(x), layer.call(x));
  }
});

it("bad settings and inputs are refused", () => {
  const x = df.ones([1, 4, 3]);
  for (const [attempt, message] of [
    [
      () => new nn.Dense(1, { initializer: "he" }),
      /initializer must be a function or one of .*heNormal/,
    ],
    [() => new nn.Conv2D(1, 3, { padding: "causal" }), /padding must be "valid" or "same"/],
    [() => new nn.Conv1D(4, 1, { groups: 2 }).call(x), /do not make 2 groups/],
    [() => new nn.Conv1DTranspose(1, 3, { outputPadding: 1 }), /below the strides/],
    [() => new nn.Cropping1D(2).call(x), /nothing of float32\[1,4,3\] is left/],
    [() => new nn.ZeroPadding2D([1, 2, 3]), /margin/],
    [() => new nn.Reshape([5, -1]).call(x), /do not fit \[5,-1\]/],
    [() => new nn.Permute([0, 1]), /1 to 2 in some order/],
    [() => new nn.Add().call(x), /an array of some tensors/],
    [() => new nn.Subtract().call([x, x, x]), /an array of 2 tensors/],
    [() => new nn.GroupNorm(2).call(x), /do not make 2 groups/],
    [() => new nn.Bidirectional(new nn.Dense(1)), /expected a SimpleRNN, a GRU or an LSTM/],
    [() => new nn.SimpleRNN(1, { resetAfter: false }), /resetAfter/],
  ]) {
    assertRefused(attempt, message);
  }
});
