// Weight penalties, against their formulas.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";

/** A module with the weights `a`, which it holds twice, and `b`. */
function pair() {
  const model = new nn.Module();
  model.a = model.again = df.variable([1, -2, 0]);
  model.b = df.variable([3, 4]);
  return model;
}

describe("weight penalties", () => {
  it("sum over the trainable weights, each once", () => {
    const model = pair();
    assert.equal(nn.regularizationLoss(model).item(), 0);
    nn.regularize(model.a, nn.l1l2(0.5, 0.25));
    nn.regularize(model.b, nn.l2(2));
    const [loss, gradients] = df.valueAndGrad(nn.regularizationLoss)(model);
    assert.equal(loss.item(), 0.5 * 3 + 0.25 * 5 + 2 * 25);
    assert.deepEqual(gradients[0].toArray(), [1, -1.5, 0]);
    assert.deepEqual(gradients[1].toArray(), [12, 16]);
    model.b.trainable = false;
    assert.equal(nn.regularizationLoss(model).item(), 2.75);
  });

  it("take hold in a function that was traced before", () => {
    const model = pair();
    const penalty = df.fn(() => nn.regularizationLoss(model));
    assert.equal(penalty().item(), 0);
    nn.regularize(model.a, nn.l1(2));
    assert.equal(penalty().item(), 6);
    nn.regularize(model.a, undefined);
    assert.equal(penalty().item(), 0);
  });

  it("refuse what is no penalty", () => {
    const model = pair();
    assert.throws(() => nn.l2(-1), /l2: the factor must be a number of at least 0/);
    assert.throws(() => nn.l1l2(0.1), /l2Factor must be a number/);
    assert.throws(() => nn.regularize(model.a, "l2"), /regularizer must be a function/);
    nn.regularize(model.a, df.square);
    assert.throws(() => nn.regularizationLoss(model), /must give a scalar, got float32\[3\]/);
  });
});
