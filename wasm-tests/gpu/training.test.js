// `fit` and `evaluate` on the GPU, against the CPU.
import assert from "node:assert/strict";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { assertClose } from "../support/assertions.js";
import { meter, ON_GPU, useGpu, useOf } from "./support/device.js";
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

const scoresOf = (history) =>
  df.tensor(
    history.flatMap(({ validation, ...own }) => [own, validation ?? {}].flatMap(Object.values)),
  );

/**
 * Checks that `setUp`'s training gives the CPU's scores and weights, and that each step after the
 * first of an epoch is one submission, which moves no weight. Gives the ops that stayed on the CPU.
 */
async function assertTrainsLikeCpu(setUp) {
  await useGpu();
  const [onCpu, ...rest] = setUp();
  const expected = await nn.fit(onCpu, ...rest);

  const [model, batches, options] = setUp();
  const [uses, fallbacks] = [[], new Set()];
  let before;
  function onStep({ epoch, step }) {
    const use = (key) => meter[key] - before[key];
    if (epoch > 1 && step > 1) uses.push(["submissions", "uploaded", "readBack"].map(use));
    before = { ...meter };
  }
  const stop = df.observe(({ op }) => fallbacks.add(op), { types: ["fallback"] });
  const history = await nn.fit(model, batches, { ...options, ...ON_GPU, onStep }).finally(stop);

  assertClose(scoresOf(history), scoresOf(expected), TOLERANCE);
  assertSameWeights(model, valuesOf(onCpu));
  assert.ok(uses.length > 0);
  const largest = 4 * Math.max(...model.variables.map(({ size }) => size));
  for (const [submissions, uploaded, readBack] of uses) {
    assert.equal(submissions, 1, `${[...fallbacks]}`);
    assert.ok(uploaded < largest && readBack < largest, `${uploaded} up, ${readBack} back`);
  }
  return [...fallbacks];
}

// Its kernel is larger than all else that a step moves, such as the results of its checks.
const wide = () => new nn.Dense(512, { activation: "tanh" });
const SHORT = { loss, epochs: 2, batchSize: 8 };

const OPTIMIZERS = {
  "SGD with momentum and clipping": () => new nn.SGD({ momentum: 0.9, globalClipNorm: 0.5 }),
  RMSProp: () => new nn.RMSProp({ centered: true, clipNorm: 0.1 }),
  "AdamW with a schedule": () =>
    new nn.AdamW({ learningRate: (step) => df.pow(0.8, step).mul(0.01) }),
};

for (const [name, optimizer] of Object.entries(OPTIMIZERS)) {
  test(`a step of ${name} is wholly on the GPU`, async () => {
    const all = examples(24);
    const setUp = () => [network(wide()), all, { ...SHORT, optimizer: optimizer() }];
    assert.deepEqual(await assertTrainsLikeCpu(setUp), []);
  });
}

test("a schedule that the CPU computes costs no further submission", async () => {
  const all = examples(24);
  const learningRate = (step) => df.pow(0.8, step.cast("float64")).mul(0.1);
  const optimizer = () => new nn.SGD({ learningRate });
  await assertTrainsLikeCpu(() => [network(wide()), all, { ...SHORT, optimizer: optimizer() }]);
});

test("a CNN trains with dropout, batch norm, metrics, validation and a short batch", async () => {
  const all = examples(26, [6, 6, 1]);
  await assertTrainsLikeCpu(() => [
    network(
      new nn.Conv2D(4, 3, { useBias: false }),
      new nn.BatchNorm(),
      new nn.MaxPool2D(2),
      new nn.Flatten(),
      new nn.Dropout(0.25),
      wide(),
    ),
    all,
    {
      ...SHORT,
      optimizer: new nn.SGD({ learningRate: 0.1 }),
      metrics: { accuracy: new nn.Accuracy(), entropy: loss },
      validation: 0.2,
    },
  ]);
});

test("it trains on a dataset", async () => {
  const all = examples(20);
  await assertTrainsLikeCpu(() => [
    network(wide()),
    Dataset.fromTensorSlices(all).shuffle(20, { seed: 1 }).batch(8),
    { loss, epochs: 2, optimizer: new nn.SGD() },
  ]);
});

test("evaluate reads a metric whose state is on the GPU", async () => {
  await useGpu();
  const [model, all, most] = [network(), examples(20), df.variable(0)];
  const highest = {
    update: (_, outputs) => most.assign(most.maximum(outputs.max())),
    result: () => most.read(),
    reset: () => most.assign(0),
  };
  const options = { loss, batchSize: 10, metrics: { highest } };
  const expected = await nn.evaluate(model, all, options);
  let scores;
  const use = await useOf(async () => {
    scores = await nn.evaluate(model, all, { ...options, ...ON_GPU });
  });
  assertClose(scoresOf([scores]), scoresOf([expected]), TOLERANCE);
  assert.equal(use.submissions, 3);
});

const plainly = (model, all, options) =>
  nn.fit(model, all, { ...SHORT, optimizer: new nn.SGD(), shuffle: false, ...options });

test("onEpoch finds the weights, and early stopping restores the best", async () => {
  await useGpu();
  const [model, seen] = [network(), []];
  const history = await plainly(model, examples(16), {
    ...ON_GPU,
    epochs: 5,
    earlyStopping: { minDelta: 100 },
    onEpoch: () => seen.push(valuesOf(model)),
  });
  assert.equal(history.length, 2);
  assert.notDeepEqual(seen[0][0].view(), seen[1][0].view());
  assertSameWeights(model, seen[0], 0);
});

test("the weights are back after an abort, and after an error of onStep", async () => {
  await useGpu();
  const all = examples(24);
  const aborted = async (options) => {
    const [model, controller] = [network(), new AbortController()];
    const onStep = ({ step }) => step === 2 && controller.abort();
    const fitting = plainly(model, all, { ...options, signal: controller.signal, onStep });
    await assert.rejects(fitting, { code: "Cancelled" });
    return model;
  };
  const expected = valuesOf(await aborted({}));
  assertSameWeights(await aborted(ON_GPU), expected);

  const model = network();
  const onStep = ({ step }) => step === 2 && valuesOf(model);
  await assert.rejects(plainly(model, all, { ...ON_GPU, onStep }), /await gpu\.sync\(\)/);
  assertSameWeights(model, expected);
});

test("training that diverges is undone", async () => {
  await useGpu();
  const [model, all] = [network(), examples(24)];
  model.call(all.x);
  const [before, optimizer] = [valuesOf(model), new nn.SGD({ momentum: 0.9 })];
  const onStep = () => model.variables.at(-1).assign([Number.NaN, 0, 0]);
  const fitting = plainly(model, all, { ...ON_GPU, optimizer, onStep });
  await assert.rejects(fitting, /the loss is NaN at step 2/);
  assertSameWeights(model, before, 0);
});

test("a lost device takes only the epoch that was under way", async () => {
  await useGpu();
  const [model, all, optimizer] = [network(), examples(24), new nn.SGD({ momentum: 0.9 })];
  let afterFirst;
  const fitting = plainly(model, all, {
    ...ON_GPU,
    optimizer,
    onEpoch: () => (afterFirst = valuesOf(model)),
    onStep: ({ epoch }) => epoch === 2 && loseDevice(),
  });
  await assert.rejects(fitting, /gpu:0 was lost\. The weights are back to .* after epoch 1/);
  assertSameWeights(model, afterFirst, 0);
  await plainly(model, all, { optimizer, epochs: 1 });
  assert.equal(optimizer.iterations.item(), 6);
});

test("a device that is unknown or not started is refused", async () => {
  const fitOn = (device) => plainly(network(), examples(8), { device });
  await assert.rejects(fitOn("gpu:1"), /fit: device must be "cpu:0" or "gpu:0", got "gpu:1"/);
  await (await useGpu()).stop();
  await assert.rejects(fitOn("gpu:0"), /fit: there is no gpu:0; await startGpu/);
});
