// The losses against TensorFlow's, and the metrics.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { expected } from "../reference/families.js";
import { WAYS } from "../reference/run.js";
import { assertClose, assertRefused } from "../support/assertions.js";

describe("the losses", () => {
  for (const [how, way] of Object.entries(WAYS)) {
    it(`match TensorFlow ${how}`, () => {
      for (const record of expected("training", "losses")) {
        const loss = nn[record.loss];
        const program = (labels, outputs) => [
          loss(labels, outputs, { reduction: "none" }),
          ...df.valueAndGrad(loss, { argnums: 1 })(labels, outputs),
        ];
        const [each, mean, gradient] = way(program, [record.labels, record.outputs]);
        assertClose(each, record.each);
        assertClose(mean, record.mean);
        assertClose(gradient, record.gradient);
      }
    });

    it(`never broadcast ${how}`, () => {
      const pairs = [
        [nn.meanSquaredError, df.ones([3]), df.ones([3, 1])],
        [nn.sigmoidCrossEntropy, df.ones([3]), df.ones([3, 3])],
        [nn.softmaxCrossEntropy, df.ones([1, 3]), df.ones([2, 3])],
        [nn.sparseSoftmaxCrossEntropy, df.ones([3, 2], "int32"), df.ones([2, 3, 4])],
      ];
      for (const [loss, ...inputs] of pairs) {
        assertRefused(
          () => way((...args) => [loss(...args)], inputs),
          /labels must have the shape/,
        );
      }
    });
  }

  it("allow a class to be ruled out, and refuse one that does not exist", () => {
    assertClose(nn.softmaxCrossEntropy([0, 1, 0], [-Infinity, 0, 0]), Math.LN2);
    assertRefused(() => nn.sparseSoftmaxCrossEntropy([3], [[1, 2, 3]]), /3/);
    assertRefused(
      () => nn.sparseSoftmaxCrossEntropy(df.ones([1, 3]), df.zeros([1], "int32")),
      /after the labels/,
    );
  });
});

describe("the metrics", () => {
  it("give the weighted mean of all elements since a reset", () => {
    const mean = new nn.Mean();
    assert.equal(mean.result().item(), 0);
    const update = df.fn((metric, x) => metric.update(x));
    update(mean, df.tensor([1, 2, 3]));
    mean.update(10, 3);
    assert.equal(mean.result().item(), 6);
    mean.reset();
    update(mean, df.tensor([1, 2, 3]));
    assert.equal(mean.result().item(), 2);
  });

  it("count classes, one-hot rows, predictions and lone logits", () => {
    const logits = [
      [1, 2],
      [5, 0],
      [0, 3],
      [2, 1],
    ];
    const int = (values) => df.tensor(values, { dtype: "int32" });
    for (const args of [
      [int([1, 0, 1, 1]), logits],
      [df.oneHot([1, 0, 1, 1], 2), logits],
      [int([1, 0, 1, 1]), int([1, 0, 1, 0])],
      [
        [[1], [0], [1], [1]],
        [[0.1], [-2], [3], [-0.1]],
      ],
    ]) {
      const accuracy = new nn.Accuracy();
      accuracy.update(...args);
      assert.equal(accuracy.result().item(), 0.75);
    }
    assertRefused(() => new nn.Accuracy().update(int([1]), logits), /shape/);
  });
});
