// Weights that a loop of steps has left on the GPU: training them further, saving and restoring.
import assert from "node:assert/strict";
import * as df from "defun";
import * as nn from "defun/nn";
import { load, restore, toFiles, toZip } from "defun/saved-model";
import { assertClose } from "../support/assertions.js";
import { noise, ON_GPU, observedOnGpu, useGpu, useOf } from "./support/device.js";
import { test } from "./support/host.js";
import {
  assertSameWeights,
  examples,
  loseDevice,
  loss,
  network,
  TOLERANCE,
  valuesOf,
} from "./support/training.js";

/** A loop of the user's own. The metric is updated before the weights are. */
function trainer({ x, y }, model = network()) {
  const [optimizer, mean] = [new nn.SGD({ momentum: 0.9 }), new nn.Mean()];
  const step = df.fn(() => {
    const [value, gradients] = df.valueAndGrad((net) => loss(y, net.call(x)))(model);
    mean.update(value);
    optimizer.apply(gradients, model);
  });
  step.concrete();
  return { model, state: { model, optimizer }, step: (on = ON_GPU) => step.runAsync([], on) };
}

async function weightsAfter(steps, all) {
  const { model, step } = trainer(all);
  for (let i = 0; i < steps; i++) await step({});
  return valuesOf(model);
}

test("a metric in the middle of a step does not split it", async () => {
  await useGpu();
  const { step } = trainer(examples(8));
  await step();
  assert.equal((await useOf(step)).submissions, 1);
});

test("another optimizer makes its slots while the weights are on the GPU", async () => {
  await useGpu();
  const all = examples(8);
  const { model, step } = trainer(all);
  await step();
  assert.equal((await useOf(() => trainer(all, model))).submissions, 0);
  assert.throws(() => valuesOf(model), /is on the GPU/);
  await nn.fit(model, all, { loss, optimizer: new nn.SGD() });
});

test("a save holds the steps that were started before it, and none after", async () => {
  await useGpu();
  const all = examples(8);
  const { state, step } = trainer(all);
  const [, , files, , zip] = await Promise.all([
    step(),
    step(),
    toFiles(state),
    step(),
    toZip(state),
  ]);
  for (const [steps, source] of [
    [2, files],
    [3, zip],
  ]) {
    const fresh = trainer(all);
    await restore(fresh.state, source);
    await fresh.step({});
    assertSameWeights(fresh.model, await weightsAfter(steps + 1, all));
  }
});

test("restore and assignVariables replace what is on the GPU, or was lost with it", async () => {
  const all = examples(8);
  const expected = await weightsAfter(1, all);
  for (const interrupt of [() => {}, loseDevice]) {
    await useGpu();
    const { model, state, step } = trainer(all);
    const [files, initial] = [await toFiles(state), valuesOf(model)];
    await step();
    await interrupt();
    const names = Object.keys(nn.namedVariables(model));
    nn.assignVariables(model, Object.fromEntries(names.map((name, i) => [name, initial[i]])));
    assertSameWeights(model, initial, 0);
    await restore(state, files);
    await step({});
    assertSameWeights(model, expected);
  }
});

test("a function with a part on the GPU is saved, and runs on either device", async () => {
  await useGpu();
  const [scale, x] = [df.variable(noise([4])), noise([3, 4])];
  const f = df.fn((x) => df.device("gpu:0", () => x.mul(scale).softmax()).add(1), {
    inputSignature: [df.spec([null, 4])],
  });
  const loaded = await load(await toFiles({ f, scale }));
  const expected = x.mul(scale).softmax().add(1);
  assertClose(loaded.f(x), expected, TOLERANCE);
  const { result, dispatches } = await observedOnGpu(loaded.signatures.serving_default, [x]);
  assertClose(Object.values(result)[0], expected, TOLERANCE);
  assert.ok(dispatches.length > 0);
});
