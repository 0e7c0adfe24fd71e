// Small models and data for tests of training on the GPU.
import assert from "node:assert/strict";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertClose } from "../../support/assertions.js";
import { meter, noise } from "./device.js";

export const TOLERANCE = 1e-4;
export const loss = nn.sparseSoftmaxCrossEntropy;

export function examples(count, shape = [6]) {
  const x = noise([count, ...shape]);
  return { x, y: x.reshape([count, -1]).slice([0, 0], [count, 3]).argMax(1) };
}

/** The same weights, and the same draws after them, at each call. */
export function network(...hidden) {
  df.random.setSeed(1);
  const layers = hidden.length > 0 ? hidden : [new nn.Dense(8, { activation: "tanh" })];
  return new nn.Sequential([...layers, new nn.Dense(3)]);
}

export const valuesOf = (model) => model.variables.map((variable) => variable.read());

export function assertSameWeights(model, expected, tolerance = TOLERANCE) {
  assert.equal(model.variables.length, expected.length);
  for (const [i, value] of valuesOf(model).entries()) assertClose(value, expected[i], tolerance);
}

export async function loseDevice() {
  meter.device.destroy();
  await meter.device.lost;
}
