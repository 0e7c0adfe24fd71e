// fit, evaluate and predict: against Keras, and against sums in plain JavaScript.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { expected } from "../reference/families.js";
import { assertClose, assertRefused } from "../support/assertions.js";

const column = (length, at = (i) => i) => Array.from({ length }, (_, i) => [at(i)]);
const valuesOf = (model) => model.variables.map((variable) => variable.toArray());
const sgd = (learningRate = 0.01) => new nn.SGD({ learningRate });
const usual = (options) => ({ loss: nn.meanSquaredError, optimizer: sgd(), ...options });

/** `w x`, which tells of its traces and of the batches that it runs on. */
class Scale extends nn.Module {
  w = df.variable(1);
  #traces = [];
  #batches = { true: [], false: [] };

  get traces() {
    return this.#traces;
  }

  seen(training) {
    return this.#batches[training];
  }

  forward(x, { training }) {
    this.#traces.push(training);
    df.host((batch) => void this.#batches[training].push([...batch.data()]), [x], []);
    return x.mul(this.w);
  }
}

const line = (length) => ({ x: column(length), y: column(length, (i) => 2 * i) });

describe("fit", () => {
  const keras = expected("training", "fit");
  const part = (start, count) => {
    const indices = df.range(start, start + count, 1, { dtype: "int32" });
    return { x: keras.x.gather(indices), y: keras.y.gather(indices) };
  };
  const batched = (data) => Dataset.fromTensorSlices(data).batch(4);
  const forms = {
    tensors: [
      { x: keras.x, y: keras.y },
      { validation: 7 / 18, shuffle: false, batchSize: 4 },
    ],
    arrays: [
      { x: part(0, 11).x.toArray(), y: part(0, 11).y.toArray() },
      { validation: part(11, 7), shuffle: false, batchSize: 4 },
    ],
    datasets: [batched(part(0, 11)), { validation: batched(part(11, 7)) }],
  };
  for (const [form, [data, options]] of Object.entries(forms)) {
    it(`gives the scores and the weights that Keras does, from ${form}`, async () => {
      const model = new nn.Sequential([
        new nn.Dense(4, { activation: "tanh" }),
        new nn.BatchNorm({ momentum: 0.5 }),
        new nn.Dense(1, { activation: "sigmoid" }),
      ]);
      model.call(keras.x);
      for (const [i, variable] of model.variables.entries()) variable.assign(keras.initial[i]);
      nn.regularize(model.layers[0].kernel, nn.l1l2(0.01, 0.02));
      const scoring = {
        loss: nn.binaryCrossEntropy,
        metrics: { accuracy: new nn.Accuracy(), error: nn.meanAbsoluteError },
      };
      const optimizer = new nn.Adam({ learningRate: 0.05 });
      const history = await nn.fit(model, data, { ...scoring, ...options, optimizer, epochs: 3 });
      assert.deepEqual(
        history.map(({ epoch }) => epoch),
        [1, 2, 3],
      );
      for (const name of ["loss", "accuracy", "error"]) {
        assertClose(df.tensor(history.map((epoch) => epoch[name])), keras.history[name], 1e-4);
        const validation = df.tensor(history.map((epoch) => epoch.validation[name]));
        assertClose(validation, keras.history[`val_${name}`], 1e-4);
      }
      for (const [i, variable] of model.variables.entries())
        assertClose(variable, keras.final[i], 1e-4);
      const scores = await nn.evaluate(model, part(11, 7), { ...scoring, batchSize: 4 });
      assert.deepEqual(scores, history[2].validation);
    });
  }

  it("traces one step for training and one for validation, short batches included", async () => {
    const model = new Scale();
    const optimizer = sgd(0);
    await nn.fit(
      model,
      line(13),
      usual({ optimizer, epochs: 2, batchSize: 4, validation: line(5) }),
    );
    assert.deepEqual(model.traces, [true, false]);
    assert.deepEqual(
      model.seen(true).map(({ length }) => length),
      [4, 4, 4, 1, 4, 4, 4, 1],
    );
  });

  it("takes each example once an epoch, in orders that follow from the seed", async () => {
    const orders = async (options) => {
      const model = new Scale();
      await nn.fit(model, line(20), usual({ optimizer: sgd(0), epochs: 2, ...options }));
      return model.seen(true);
    };
    const [first, second] = await orders({ seed: 1 });
    assert.deepEqual(
      [...first].sort((a, b) => a - b),
      column(20).flat(),
    );
    assert.notDeepEqual(first, second);
    assert.deepEqual(await orders({ seed: 1 }), [first, second]);
    assert.notDeepEqual(await orders({ seed: 2 }), [first, second]);
    const afterSetSeed = () => orders(df.random.setSeed(3));
    assert.deepEqual(await afterSetSeed(), await afterSetSeed());
    assert.deepEqual((await orders({ shuffle: false }))[1], column(20).flat());
  });

  it("holds out the same sample of sorted rows at every call, and never trains on it", async () => {
    const model = new Scale();
    for (const seed of [1, 2]) {
      await nn.fit(model, line(40), usual({ optimizer: sgd(0), validation: 0.25, seed }));
    }
    const [heldOut, again] = model.seen(false);
    assert.deepEqual(again, heldOut);
    assert.equal(heldOut.length, 10);
    assert.ok(heldOut.some((row) => row < 20) && heldOut.some((row) => row >= 20));
    for (const trained of model.seen(true))
      assert.equal(new Set([...trained, ...heldOut]).size, 40);
  });

  it("stops early, and restores the best weights and moving averages", async () => {
    const model = new nn.Sequential([new nn.BatchNorm({ momentum: 0.5 }), new nn.Dense(1)]);
    const script = [5, 3, 4, 2, 2.5, 1.95, 7, 0];
    let epoch = 0;
    const score = { update() {}, reset() {}, result: () => df.tensor(script[epoch]) };
    const states = [];
    const onEpoch = () => states.push(valuesOf(model)) && epoch++;
    const run = (epochs, mode) => {
      const earlyStopping = { patience: 3, monitor: "score", mode, minDelta: 0.1 };
      return nn.fit(model, line(8), usual({ epochs, metrics: { score }, earlyStopping, onEpoch }));
    };
    assert.equal((await run(50, "min")).length, 7);
    assert.deepEqual(valuesOf(model), states[3]);
    assert.notDeepEqual(states[3][2], states[6][2]);

    [epoch, states.length] = [0, 0];
    assert.equal((await run(3, "max")).length, 3);
    assert.deepEqual(valuesOf(model), states[0]);
    await assert.rejects(run(3), /which way score is better/);
  });

  it("stops by the validation loss, where there is one", async () => {
    const model = new Scale();
    const validation = { x: [[1]], y: [[1.5]] };
    const options = { optimizer: sgd(0.1), epochs: 20, validation, earlyStopping: { patience: 2 } };
    const history = await nn.fit(model, { x: [[1]], y: [[2]] }, usual(options));
    assert.equal(history.length, 5);
    assertClose(model.w, 2 - 0.8 ** 3);
  });

  it("restores the best weights when it is aborted", async () => {
    const [model, controller] = [new Scale(), new AbortController()];
    const options = usual({
      optimizer: sgd(0.1),
      epochs: 20,
      validation: { x: [[1]], y: [[1.5]] },
      earlyStopping: { patience: 9 },
      signal: controller.signal,
      onEpoch: ({ epoch }) => epoch === 6 && controller.abort(),
    });
    await assert.rejects(nn.fit(model, { x: [[1]], y: [[2]] }, options), { code: "Cancelled" });
    assertClose(model.w, 2 - 0.8 ** 3);
  });

  it("multiplies the loss of each example by its weight", async () => {
    const data = { ...line(3), weights: [5, 0, 3] };
    const own = (y, outputs) => y.sub(outputs).square();
    for (const [given, loss] of [
      [data, nn.meanSquaredError],
      [Dataset.fromTensorSlices(data).batch(3), own],
    ]) {
      const model = new Scale();
      const [epoch] = await nn.fit(model, given, usual({ loss }));
      assert.equal(epoch.loss, (3 * 2 ** 2) / 3);
      assertClose(model.w, 1 + (0.01 * 3 * 2 * 2 * 2) / 3);
    }
    const loss = (y, outputs) => own(y, outputs).mean();
    await assert.rejects(nn.fit(new Scale(), data, usual({ loss })), /loss of each example/);
  });

  it("takes weights as a column, and for each step of a sequence", async () => {
    const same = new nn.Sequential([(x) => x]);
    const lossOf = async (data, loss = nn.meanSquaredError) =>
      df.tensor((await nn.evaluate(same, data, { loss })).loss);
    const y = df.tensor([[0], [1], [1]]);
    const weights = df.gather([1, 5], df.cast(y, "int32"));
    assertClose(await lossOf({ x: [[1], [3], [4]], y, weights }), (1 + 5 * 4 + 5 * 9) / 3);

    // Square, so that weights along the wrong axis would fit too.
    const perStep = df.tensor([1, 2, 3, 0], { shape: [2, 2] });
    const x = df.tensor([0, 1, 0, 2, 0, 3, 0, 4], { shape: [2, 2, 2] });
    const total = (f) => f(1) + 2 * f(2) + 3 * f(3);
    for (const weights of [perStep, perStep.expandDims(-1)]) {
      assertClose(await lossOf({ x, y: df.zerosLike(x), weights }), total((v) => v * v) / 8);
      const tags = { x, y: df.zeros([2, 2], "int32"), weights };
      const wanted = total((v) => Math.log1p(Math.exp(v))) / 4;
      assertClose(await lossOf(tags, nn.sparseSoftmaxCrossEntropy), wanted);
    }
  });

  it("never broadcasts a loss across the weights", async () => {
    const square = { x: df.ones([3, 3]), y: df.zeros([3, 3]), weights: [1, 0, 0] };
    const fixed = Dataset.fromTensorSlices(square).batch(3, { dropRemainder: true });
    for (const [data, reduce, message] of [
      [square, (each) => each.mean(0), /loss of each example .* got float32\[3\]/],
      [square, (each) => each.mean([0, 1], { keepDims: true }), /loss of each example/],
      [fixed, (each) => each.mean(0, { keepDims: true }), /loss of each example/],
      [square, (each) => each.gather(df.range(each.dim(0).minimum(1))), /must start with/],
      [{ ...square, weights: df.ones([3, 3]) }, (each) => each.mean(1), /must start with/],
      [{ ...square, weights: df.ones([3, 2]) }, (each) => each, /must start with/],
    ]) {
      const loss = (y, outputs) => reduce(y.sub(outputs).square());
      await assert.rejects(nn.fit(new Scale(), data, usual({ loss })), message);
    }
  });

  it("takes typed arrays in an array for rows", async () => {
    const rows = [1, 2].map((value) => new Float32Array(40).fill(value));
    const model = new nn.Sequential([(x) => df.sum(x, 1), new Scale()]);
    assert.deepEqual(nn.predict(model, rows).toArray(), [40, 80]);
    const [{ loss }] = await nn.fit(model, { x: rows, y: Float32Array.of(39, 83) }, usual());
    assert.equal(loss, (1 + 9) / 2);
  });

  it("keeps the mask of each row of x", async () => {
    const steps = df.tensor([1, 100, 100, 2, 2, 4], { shape: [3, 2, 1] });
    const x = nn.withMask(steps, steps.squeeze(-1).less(100));
    const model = new nn.Sequential([({ x }) => x, new nn.GlobalAvgPool1D(), new Scale()]);
    const data = { x: { x }, y: [[1], [2], [3]] };
    for (const batchSize of [2, 3]) {
      assert.deepEqual(nn.predict(model, data.x, { batchSize }).toArray(), data.y);
      const [epoch] = await nn.fit(model, data, usual({ batchSize, validation: 0.3 }));
      assert.deepEqual([epoch.loss, epoch.validation.loss], [0, 0]);
    }
  });

  it("says that a generator is used up", async () => {
    const [once, spec] = [[line(2)].values(), df.spec([null, 1])];
    const data = Dataset.fromGenerator(() => once, { x: spec, y: spec });
    await assert.rejects(nn.fit(new Scale(), data, usual({ epochs: 2 })), /makes a new one/);
  });

  it("stops at a NaN loss with the weights of the last epoch, and can go on", async () => {
    const model = new nn.Sequential([new nn.BatchNorm(), new nn.Dense(1)]);
    const poison = df.variable(0, { trainable: false });
    const data = Dataset.fromTensorSlices(line(8))
      .batch(4)
      .map(({ x, y }) => ({ x: x.add(poison), y }));
    let good;
    const onEpoch = () => (good = valuesOf(model));
    const onStep = ({ epoch }) => epoch === 3 && poison.assign(Number.NaN);
    const optimizer = new nn.Adam();
    await assert.rejects(
      nn.fit(model, data, usual({ optimizer, epochs: 5, onEpoch, onStep })),
      /the loss is NaN at step 2 of epoch 3. The weights are back to what they were after epoch 2/,
    );
    assert.deepEqual(valuesOf(model), good);
    poison.assign(0);
    assert.equal((await nn.fit(model, data, usual({ optimizer, epochs: 2 }))).length, 2);
  });

  it("keeps no weight that the last step has spoilt", async () => {
    const model = new Scale();
    const loss = (_, outputs) => outputs.sub(1).sqrt();
    await assert.rejects(nn.fit(model, { x: [[1]], y: [[1]] }, usual({ loss })), /before training/);
    assert.equal(model.w.item(), 1);
  });

  it("reports each step, lets timers run, and stops between steps when aborted", async () => {
    const steps = [];
    const onStep = (progress) => steps.push(progress);
    await nn.fit(
      new Scale(),
      line(3),
      usual({ optimizer: sgd(0), batchSize: 2, shuffle: false, onStep }),
    );
    assert.deepEqual(steps, [
      { epoch: 1, step: 1, steps: 2, loss: 0.5 },
      { epoch: 1, step: 2, steps: 2, loss: 4 },
    ]);

    const controller = new AbortController();
    setTimeout(() => controller.abort("enough"));
    const endless = usual({ epochs: Infinity, signal: controller.signal });
    await assert.rejects(nn.fit(new Scale(), line(3), endless), {
      code: "Cancelled",
      cause: "enough",
    });
  });

  it("takes whole numbers in plain arrays for ids and classes", async () => {
    const model = new nn.Sequential([new nn.Embedding(3, 2), new nn.Flatten()]);
    const options = {
      loss: nn.sparseSoftmaxCrossEntropy,
      optimizer: sgd(1),
      metrics: { accuracy: new nn.Accuracy() },
    };
    await nn.fit(model, { x: column(3), y: [1, 0, 1] }, { ...options, epochs: 5 });
    assert.deepEqual(nn.predict(model, column(3)).argMax(1).toArray(), [1, 0, 1]);
    await assert.rejects(
      nn.fit(model, { x: column(3), y: [1, 0.5, 1] }, options),
      /must be integers/,
    );
  });

  it("takes several inputs and outputs, with one loss or one for each", async () => {
    class Both extends Scale {
      forward({ a, b }) {
        return { sum: a.add(b).mul(this.w), rest: a.sub(b) };
      }
    }
    const data = {
      x: { a: [1, 2, 3], b: df.tensor([1, 1, 1]) },
      y: { sum: [2, 3, 7], rest: [0, 1, 8] },
    };
    const each = { sum: nn.meanSquaredError, rest: nn.meanAbsoluteError };
    const one = (y, outputs) => y.sum.sub(outputs.sum).square().add(y.rest.sub(outputs.rest).abs());
    for (const loss of [each, one]) {
      const model = new Both();
      const [epoch] = await nn.fit(model, data, usual({ loss }));
      assert.equal(epoch.loss, 5);
      assertClose(model.w, 1 + (0.01 * 2 * 3 * 4) / 3);
    }
    assert.deepEqual(nn.predict(new Both(), data.x, { batchSize: 2 }).rest.toArray(), [0, 1, 2]);
    await assert.rejects(
      nn.evaluate(new Both(), data, { loss: { sum: one } }),
      /but y has rest, sum/,
    );
  });

  it("never broadcasts labels across outputs, in a loss of one's own either", async () => {
    const data = { x: column(4), y: [0, 1, 2, 3] };
    const own = (y, outputs) => y.sub(outputs.mul(1)).square().mean();
    await assert.rejects(nn.fit(new Scale(), data, usual()), /labels must have the shape/);
    await assert.rejects(nn.fit(new Scale(), data, usual({ loss: own })), /every pair of examples/);
    for (const loss of [df.fn(own), (y, outputs) => df.fn(own)(y, outputs).sqrt()])
      await assert.rejects(nn.evaluate(new Scale(), data, { loss }), /every pair of examples/);
    const loss = (y, outputs) => own(y, outputs.reshape([-1]));
    assert.deepEqual(await nn.evaluate(new Scale(), data, { loss: df.fn(loss) }), { loss: 0 });
    assert.deepEqual(await nn.evaluate(new Scale(), data, { loss }), { loss: 0 });
    await assert.rejects(nn.evaluate(new Scale(), data, { loss, metrics: { own } }), /metrics.own/);
  });

  it("leaves frozen layers alone, until they are thawed", async () => {
    const base = new nn.Sequential([new nn.Dense(2), new nn.BatchNorm()]);
    const model = new nn.Sequential([base, new nn.Dense(1)]);
    base.trainable = false;
    model.call(column(2));
    const states = [valuesOf(base)];
    const onEpoch = () => {
      states.push(valuesOf(base));
      base.trainable = true;
    };
    await nn.fit(model, line(4), usual({ epochs: 2, onEpoch }));
    assert.deepEqual(states[1], states[0]);
    for (const i of [0, 4]) assert.notDeepEqual(states[2][i], states[0][i]);
    model.trainable = false;
    await assert.rejects(nn.fit(model, line(4), usual()), /no trainable weights/);
  });

  it("leaves nothing in the core, also when it fails", async () => {
    const model = new nn.Sequential([new nn.Dense(2), new nn.Dense(1)]);
    const metrics = { error: nn.meanAbsoluteError };
    const options = usual({
      optimizer: new nn.Adam(),
      validation: 0.2,
      earlyStopping: {},
      metrics,
    });
    const dataset = Dataset.fromTensorSlices(line(9)).batch(4);
    const round = async () => {
      await nn.fit(model, line(100), options);
      await nn.fit(model, dataset, { ...options, validation: dataset });
      await assert.rejects(nn.fit(model, line(100), { ...options, onStep: assert.fail }));
      await nn.evaluate(model, line(100), { loss: nn.huber, metrics });
      nn.predict(model, column(100));
      return df.memory().liveBytes;
    };
    await round();
    const before = await round();
    assert.ok((await round()) <= before);
  });

  it("says what is wrong with its data or options", async () => {
    const dataset = Dataset.fromTensorSlices(line(4));
    for (const [data, options, message] of [
      [{ x: column(3), y: column(4) }, {}, /data.x is float32\[3,1\] and data.y is float32\[4,1\]/],
      [{ x: column(3), labels: column(3) }, {}, /must be \{x, y\}, got \{labels, x\}/],
      [{ x: column(3), y: 1 }, {}, /data.y must be/],
      [{ ...line(3), sampleWeight: [1, 2, 3] }, {}, /it may also have weights/],
      [{ x: [column(3), column(3)], y: column(3) }, {}, /give several as tensors/],
      [{ x: [], y: [] }, {}, /no examples/],
      [line(3), { validation: 0.1 }, /leaves no example to validate on/],
      [line(3), { validation: 20 }, /below 1/],
      [line(3), { batch_size: 2 }, /unknown option "batch_size"/],
      [line(3), { optimizer: "adam" }, /such as new Adam\(\)/],
      [line(3), { loss: "mse" }, /loss must be a function/],
      [line(3), { metrics: [new nn.Accuracy()] }, /metrics must be an object/],
      [line(3), { metrics: { accuracy: nn.Accuracy } }, /such as new Accuracy\(\)/],
      [line(3), { metrics: { mean: new nn.Mean() } }, /a metric of labels and outputs/],
      [line(3), { earlyStopping: { monitor: "val_loss" } }, /one of loss/],
      [Dataset.fromTensorSlices({ x: column(2), y: [1, 2] }), {}, /call batch/],
      [dataset.batch(2), { validation: 0.5 }, /take and skip before any shuffle/],
      [Dataset.fromTensorSlices({ x: df.ones([3, 4]), y: column(3) }), {}, /call batch/],
      [Dataset.fromTensorSlices({ x: [1, 2], y: column(2) }), {}, /call batch/],
      [{ x: column(2), y: [1, 2] }, {}, /df.expandDims\(labels, -1\)/],
      [{ x: [1, 2], y: column(2) }, {}, /df.squeeze\(labels, -1\)/],
      [dataset.batch(2), { batchSize: 3 }, /has its own batches/],
      [dataset.take(0).batch(2), {}, /no batches/],
    ]) {
      await assert.rejects(nn.fit(new Scale(), data, usual(options)), message);
    }
    await assert.rejects(nn.fit(new nn.Dense(1), { x: [1, 2], y: column(2) }, usual()), /\[n, 1\]/);
  });
});

describe("evaluate", () => {
  const signs = { x: [[-2], [-1], [0.25], [2]], y: [0, 0, 1, 1] };
  const through = (f) => new nn.Sequential([f]);

  it("has its metrics take the outputs as the loss does, and never guesses", async () => {
    const metrics = {
      accuracy: new nn.Accuracy(),
      precision: new nn.Precision(),
      auc: new nn.AUC(),
    };
    const hidden = through(df.fn((x) => x.sigmoid()));
    for (const [model, loss] of [
      [hidden, nn.binaryCrossEntropy],
      [through((x) => x), nn.sigmoidCrossEntropy],
      [through((x) => df.concat([x.neg(), x], 1)), nn.sparseSoftmaxCrossEntropy],
    ]) {
      const { accuracy, precision, auc } = await nn.evaluate(model, signs, { loss, metrics });
      assert.deepEqual([accuracy, precision, auc], [1, 1, 1]);
    }
    await assert.rejects(
      nn.evaluate(hidden, signs, { loss: (_, outputs) => outputs, metrics }),
      /metrics.accuracy cannot tell .* threshold/,
    );
    const recall = new nn.Recall({ fromLogits: true });
    await assert.rejects(
      nn.evaluate(hidden, signs, { loss: nn.binaryCrossEntropy, metrics: { recall } }),
      /leave out fromLogits/,
    );
    await assert.rejects(
      nn.evaluate(
        through((x) => [x, x]),
        signs,
        { loss: (_, [first]) => first, metrics },
      ),
      /metrics.accuracy takes one output.*update\(y, outputs\[0\]\)/,
    );
    await assert.rejects(
      nn.evaluate(
        through((x) => ({ price: x, kind: x })),
        { x: signs.x, y: { price: signs.y, kind: signs.y } },
        { loss: (_, { price }) => price, metrics: { kind: metrics.accuracy } },
      ),
      /update\(y\.kind, outputs\.kind\)/,
    );
  });

  it("refuses a metric that another pass is adding to, and leaves that pass right", async () => {
    const scoring = { loss: nn.sigmoidCrossEntropy, metrics: { accuracy: new nn.Accuracy() } };
    const score = (y) => nn.evaluate(new Scale(), { ...signs, y }, scoring);
    const [first, second] = await Promise.allSettled([score(signs.y), score([1, 1, 0, 0])]);
    assert.equal(first.value.accuracy, 1);
    assert.match(second.reason.message, /in use by another call/);
    const fitWith = (options) => nn.fit(new Scale(), signs, usual({ ...scoring, ...options }));
    await assert.rejects(fitWith({ onStep: () => score(signs.y) }), /in use by another call/);
    assert.equal((await fitWith({ onEpoch: () => score([1, 1, 0, 0]) }))[0].accuracy, 1);
  });

  it("weighs each example alike, and takes batches from an async source", async () => {
    async function* batches() {
      yield { x: column(3, () => 1), y: column(3, () => 0) };
      yield { x: [[3]], y: [[0]] };
    }
    const spec = df.spec([null, 1]);
    const data = Dataset.fromGenerator(batches, { x: spec, y: spec });
    const scoring = { loss: nn.meanSquaredError, metrics: { error: nn.meanAbsoluteError } };
    assert.deepEqual(await nn.evaluate(new Scale(), data, scoring), { loss: 3, error: 1.5 });
  });
});

describe("predict", () => {
  it("joins the outputs of the batches, in order and not in training", () => {
    const model = new nn.Sequential([new nn.Dropout(0.5), new Scale()]);
    const batches = Dataset.fromTensorSlices(line(70)).batch(32);
    for (const x of [column(70), batches, batches.map(({ x }) => x)]) {
      assert.deepEqual(nn.predict(model, x).toArray(), column(70));
    }
    assert.deepEqual(
      model.layers[1]
        .seen(false)
        .slice(0, 3)
        .map(({ length }) => length),
      [32, 32, 6],
    );
    assert.deepEqual(nn.predict(model, df.zeros([0, 1])).shape, [0, 1]);
    assertRefused(() => nn.predict(new nn.Sequential([df.sum]), [1]), /a row for each example/);
  });

  it("refuses what it would have cut along another axis than that of the examples", () => {
    const rows = Dataset.fromTensorSlices(df.ones([3, 4]));
    assertRefused(() => nn.predict(new nn.Dense(2), rows), /call batch/);
    const sums = new nn.Sequential([(x) => df.stack(x).sum(1)]);
    assertRefused(() => nn.predict(sums, [df.ones([40]), df.ones([40])]), /stack those/);
  });
});

describe("summary", () => {
  it("lists the layers, and counts a shared weight once", () => {
    const shared = new nn.Dense(40);
    const model = new nn.Sequential([
      shared,
      new nn.Sequential([shared, new nn.BatchNorm()]),
      new nn.Flatten(),
    ]);
    assert.match(model.summary(), /layers\[0\] +Dense +not built/);
    model.call(df.ones([2, 40]));
    assert.deepEqual(model.summary().split("\n"), [
      "Layer                Type       Last output  Weights",
      "layers[0]            Dense      [2,40]         1,640",
      "layers[1].layers[1]  BatchNorm  [2,40]           160",
      "layers[2]            Flatten    [2,40]             0",
      "1,800 weights, of which 1,720 are trainable",
    ]);
  });
});
