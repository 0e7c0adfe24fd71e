// The losses against TensorFlow's, and the metrics.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { expected } from "../reference/families.js";
import { WAYS } from "../reference/run.js";
import { assertClose, assertRefused } from "../support/assertions.js";

/** What `evaluate` gives for a model whose outputs are `x`. */
const scoresOf = (x, y, options) =>
  nn.evaluate(new nn.Sequential([(x) => x]), { x: df.tensor(x), y: df.tensor(y) }, options);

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

  it("of probabilities keep their gradient where a traced sigmoid or softmax has saturated", () => {
    const slope = (loss) => df.fn((x) => df.valueAndGrad(loss)(x));
    const binary = slope((x) => nn.binaryCrossEntropy([0], x.sigmoid().reshape([1])));
    assert.deepEqual(
      binary(df.tensor([[200]])).map((x) => x.toArray()),
      [200, [[1]]],
    );
    const classes = slope((x) => nn.sparseCategoricalCrossEntropy([0], x.softmax()));
    assert.deepEqual(
      classes(df.tensor([[0, 200]])).map((x) => x.toArray()),
      [200, [[-1, 1]]],
    );
    assertClose(nn.categoricalCrossEntropy([1, 0], [0, 1]), -Math.log(1e-7));
  });

  it("tell logits from probabilities", (t) => {
    assertRefused(() => nn.binaryCrossEntropy([1], [1.5]), /for logits, use sigmoidCrossEntropy/);
    assertRefused(() => nn.sparseCategoricalCrossEntropy([1], [[-1, 1]]), /must be probabilities/);
    const warn = t.mock.method(console, "warn", () => {});
    df.fn((x) => nn.sparseSoftmaxCrossEntropy([0], x.softmax()))(df.ones([1, 2]));
    assert.match(warn.mock.calls[0].arguments[0], /use sparseCategoricalCrossEntropy/);
  });

  it("refuse labels that no output can meet in `evaluate`, unless they may be masked", async () => {
    const refused = (loss, y, x, message) => assert.rejects(scoresOf(x, y, { loss }), { message });
    await refused(nn.sigmoidCrossEntropy, [1, 2], [0, 0], /labels must be 0 or 1/);
    await refused(nn.binaryCrossEntropy, [-1, 1], [0.5, 0.5], /labels must be 0 or 1/);
    await refused(
      nn.sparseSoftmaxCrossEntropy,
      Int32Array.of(3),
      [[0, 0, 0]],
      /classes from 0 to 2/,
    );
    await refused(nn.sparseSoftmaxCrossEntropy, Int32Array.of(1), [[0]], /use sigmoidCrossEntropy/);
    const loss = (y, x) =>
      nn.sigmoidCrossEntropy(y, x, { reduction: "none" }).mul(y.greater(0).cast("float32"));
    assertClose(
      df.tensor((await scoresOf([0, 0], [-1, 1], { loss })).loss),
      df.tensor(Math.LN2 / 2),
    );
  });

  it("are their formulas for any labels elsewhere", (t) => {
    assertClose(nn.sigmoidCrossEntropy([2], [1]), df.tensor(Math.log1p(Math.E) - 2));
    const warn = t.mock.method(console, "warn", () => {});
    nn.softmaxCrossEntropy([[1], [0]], [[2], [3]]);
    assert.match(warn.mock.calls[0].arguments[0], /softmax of one output is always 1/);
  });

  it("of two classes take a class for each lone output", () => {
    const loss = nn.binaryCrossEntropy(Int32Array.of(1, 0), [[0.5], [0.75]]);
    assertClose(loss, -(Math.log(0.5) + Math.log(0.25)) / 2);
  });

  it("huber turns linear at delta", () => {
    const each = nn.huber([0, 0, 0], [1, -2, 5], { delta: 2, reduction: "none" });
    assert.deepEqual(each.toArray(), [0.5, 2, 8]);
  });
});

describe("the metrics", () => {
  it("match Keras, with weights and without", () => {
    const { labels, logits, chances, weights, runs } = expected("training", "metrics");
    for (const { name, options, results } of runs) {
      const metric = new nn[name](options);
      const outputs = options.fromLogits ? logits : chances;
      assert.equal(metric.result().item(), 0);
      metric.update(labels, outputs);
      assertClose(metric.result(), results[0]);
      df.fn(() => metric.update(labels, outputs, weights))();
      assertClose(metric.result(), results[1]);
      metric.reset();
      assert.equal(metric.result().item(), 0);
    }
  });

  it("of two classes refuse logits, other labels and other shapes", () => {
    assertRefused(() => new nn.AUC().update([1], [2]), /give fromLogits: true/);
    assertRefused(() => new nn.Recall().update([-1], [0.5]), /must be 0 or 1/);
    assertRefused(() => new nn.Precision().update([[1], [0]], [1, 0]), /must have the shape/);
    assertRefused(() => new nn.Precision().update([1, 0], [[1]]), /must have the shape/);
  });

  it("of two classes take one score for each example, or two", () => {
    const logits = [
      [0, 1],
      [3, 2],
      [-2, -1],
      [0, 5],
    ];
    for (const [outputs, fromLogits] of [
      [logits, true],
      [df.softmax(logits), false],
      [[[1], [-1], [1], [5]], true],
    ]) {
      const precision = new nn.Precision({ fromLogits });
      precision.update([1, 1, 0, 0], outputs, [2, 1, 1, 1]);
      assert.equal(precision.result().item(), 0.5);
    }
  });

  it("count each of several labels by a threshold, and never ignore one", async () => {
    const [labels, outputs] = [
      [
        [1, 1],
        [0, 0],
      ],
      [
        [0.6, 0.9],
        [0.2, 0.7],
      ],
    ];
    const accuracy = new nn.Accuracy({ threshold: 0.5 });
    accuracy.update(labels, outputs);
    assert.equal(accuracy.result().item(), 0.75);
    assertRefused(() => accuracy.update([1, 0], outputs), /needs a label for each output/);
    const options = { loss: nn.binaryCrossEntropy, metrics: { accuracy: new nn.Accuracy() } };
    await assert.rejects(scoresOf(outputs, labels, options), /several labels; give threshold/);
  });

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
      [int([1, 0, 1, 1]), [[0.1], [-2], [3], [-0.1]]],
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
