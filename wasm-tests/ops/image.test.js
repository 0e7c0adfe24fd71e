// What the recorded cases of the `image` namespace leave out: gradients, large inputs and errors.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { checkGradients, sample } from "../grad/differences.js";
import { assertClose } from "../support/assertions.js";

const { image } = df;
const doubles = (values) => df.tensor(values, { dtype: "float64" });
// Each way of tracing has its turn in the tests of the ops that these are made of.
const QUICK = {
  order: 1,
  skip: ["traced with constant inputs", "compiled with constant inputs", "compiled for its shapes"],
};

it("a transform has gradients for the images and for itself", () => {
  const warp = doubles([0.9, 0.21, 0.13, -0.17, 1.1, 0.31, 0.02, -0.03]);
  checkGradients((x, t) => [image.transform(x, t)], [sample([1, 2, 3, 1]), warp], QUICK);
});

it("one image is transformed like a batch of one", () => {
  const moved = image.transform([[[1], [2], [3]]], [1, 0, 1, 0, 1, 0, 0, 0], { fillValue: 9 });
  assert.deepEqual(moved.toArray(), [[[2], [3], [9]]]);
});

it("the gradients of colour are right, and finite for grey", () => {
  const adjust = (x, by) => [image.adjustHue(x, by), image.adjustSaturation(x, by)];
  checkGradients(adjust, [doubles([0.2, 0.9, 0.5]), doubles(0.4)], QUICK);
  const greys = df.tensor([0, 0, 0, 0.5, 0.5, 0.5], { shape: [2, 3] });
  const slopes = df.grad((x) => image.rgbToHsv(x).sum())(greys);
  assert.ok(slopes.isFinite().all().item());
});

it("the gradient of a crop for its box has a gradient itself", () => {
  // Bilinear sampling is exact on the image y x, so one sample at (3 b0, 3 b1) is 9 b0 b1.
  const products = df.range(4).expandDims(1).mul(df.range(4)).reshape([1, 4, 4, 1]);
  const first = (box) => image.cropAndResize(products, box, [0], [2, 2]).gatherNd([0, 0, 0, 0]);
  const box = df.tensor([[0.1, 0.2, 0.8, 0.9]]);
  assertClose(df.grad(first)(box), df.tensor([[1.8, 0.9, 0, 0]]), 1e-5);
  const mixed = df.grad((at) => df.grad(first)(at).gatherNd([0, 0]));
  assertClose(mixed(box), df.tensor([[0, 9, 0, 0]]), 1e-5);
});

it("suppression of many boxes keeps those that a plain loop does", () => {
  const count = 2000;
  const whole = (i, limit) => (Math.imul(i + 1, 0x9e3779b1) >>> 8) % limit;
  const corners = Array.from({ length: count }, (_, i) => [whole(i, 97), whole(i, 89)]);
  const scores = corners.map((_, i) => whole(i, 101));
  const shared = (a, b) =>
    a.reduce((area, edge, axis) => area * Math.max(8 - Math.abs(edge - b[axis]), 0), 1);
  const kept = [];
  for (const i of [...scores.keys()].sort((a, b) => scores[b] - scores[a])) {
    const areas = kept.map((j) => shared(corners[i], corners[j]));
    if (areas.every((area) => area / (128 - area) <= 0.25)) kept.push(i);
  }
  const boxes = corners.map(([y, x]) => [y, x, y + 8, x + 8]);
  assert.deepEqual(image.nonMaxSuppression(boxes, scores, { iouThreshold: 0.25 }).toArray(), kept);
  assert.deepEqual(image.nonMaxSuppression([], []).shape, [0]);
});

it("bad arguments are refused by name", () => {
  const x = df.zeros([2, 2, 2, 3]);
  const refusals = [
    [() => image.rgbToHsv(df.zeros([2, 4])), /image.rgbToHsv: the last axis must have 3 channels/],
    [() => image.adjustHue(x.cast("int32"), 0.1), /image.adjustHue: needs float32.*uint8/],
    [() => image.transform(x, df.zeros([3, 8])), /image.transform: .*got .*\[3,8\]/],
    [() => image.transform(x, df.zeros([8]), { fillMode: "edge" }), /fillMode must be/],
    [() => image.nonMaxSuppression([[0, 0, 1, 1]], [1], { iou: 1 }), /nonMaxSuppression.*iou/],
    [() => image.cropAndResize(x, [[0, 0, 1, 1]], [2], [1, 1]), /box 0 is in image 2/],
  ];
  for (const [call, message] of refusals) assert.throws(call, { name: "DefunError", message });
});
