// Layers models must give TensorFlow.js's answers: a published one, and ones that it writes itself.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import { fileURLToPath } from "node:url";
import * as tf from "@tensorflow/tfjs";
import * as df from "../../dist/index.js";
import { load } from "../../dist/models/index.js";
import { assertRejected } from "../saved-model/support.js";
import { assertClose } from "../support/assertions.js";

const { layers: L } = tf;

function assertAgrees(ours, theirs, x) {
  const outputs = [ours.call(df.tensor(x.dataSync(), { shape: x.shape }))].flat();
  const answers = [theirs.predict(x)].flat();
  assert.equal(outputs.length, answers.length);
  for (const [i, y] of answers.entries()) assertClose(outputs[i], y.arraySync(), 1e-4);
}

it("@upscalerjs/default-model", async () => {
  const folder = fileURLToPath(
    new URL("node_modules/@upscalerjs/default-model/models", import.meta.url),
  );
  const json = JSON.parse(fs.readFileSync(path.join(folder, "model.json")));
  const [{ paths, weights: weightSpecs }] = json.weightsManifest;
  const weightData = new Uint8Array(fs.readFileSync(path.join(folder, paths[0]))).buffer;
  const theirs = await tf.loadLayersModel(tf.io.fromMemory({ ...json, weightSpecs, weightData }));
  assertAgrees(await load(folder), theirs, tf.randomUniform([1, 12, 9, 3], 0, 1, "float32", 1));
});

function sideBySide(shape, layers) {
  const x = tf.input({ shape });
  return tf.model({ inputs: x, outputs: layers.map((layer) => layer.apply(x)) });
}

const MODELS = {
  /** Teachable Machine exports a base and a head, each a Sequential, and the first has a model inside. */
  nested() {
    const x = tf.input({ shape: [8, 8, 3] });
    const y = [
      L.zeroPadding2d({
        padding: [
          [0, 1],
          [0, 1],
        ],
      }),
      L.conv2d({ filters: 4, kernelSize: 3, strides: 2, useBias: false, name: "Conv1" }),
      L.batchNormalization(),
      L.reLU({ maxValue: 6 }),
      L.depthwiseConv2d({ kernelSize: 3, padding: "same", activation: "relu6" }),
    ].reduce((y, layer) => layer.apply(y), x);
    const base = [tf.model({ inputs: x, outputs: y }), L.globalAveragePooling2d({})];
    const head = [
      L.dense({
        inputShape: [4],
        units: 5,
        activation: "relu",
        kernelRegularizer: tf.regularizers.l2(),
      }),
      L.dense({ units: 2, activation: "softmax", useBias: false }),
    ];
    return tf.sequential({ layers: [base, head].map((layers) => tf.sequential({ layers })) });
  },
  images: () =>
    sideBySide(
      [6, 5, 2],
      [
        L.conv2dTranspose({ filters: 2, kernelSize: 3, strides: 2 }),
        L.separableConv2d({ filters: 2, kernelSize: 3 }),
        L.upSampling2d({ size: [2, 3], interpolation: "bilinear" }),
        L.maxPooling2d({}),
        L.averagePooling2d({ poolSize: 3, padding: "same" }),
        L.cropping2D({ cropping: 1 }),
        L.reshape({ targetShape: [null, 2] }),
        L.flatten(),
        L.dropout({ rate: 0.5 }),
        L.layerNormalization(),
        L.prelu({ sharedAxes: [1, 2] }),
        L.leakyReLU(),
        L.elu(),
        L.softmax({ axis: -1 }),
        L.rescaling({ scale: 2, offset: 1 }),
        L.activation({ activation: "hardSigmoid" }),
      ],
    ),
  sequences: () =>
    sideBySide(
      [4, 3],
      [
        L.conv1d({ filters: 2, kernelSize: 2 }),
        L.maxPooling1d({ poolSize: 2 }),
        L.globalMaxPooling1d({}),
        L.simpleRNN({ units: 2 }),
        L.gru({ units: 2, returnSequences: true }),
        L.lstm({ units: 2 }),
        L.rnn({ cell: L.gruCell({ units: 2 }) }),
        L.bidirectional({ layer: L.lstm({ units: 2 }), mergeMode: "concat" }),
        L.timeDistributed({ layer: L.dense({ units: 2 }) }),
      ],
    ),
};

const embedding = () => L.embedding({ inputDim: 3, outputDim: 2, inputLength: 5, maskZero: true });
const steps = () => L.gru({ units: 2, returnSequences: true });
const IDS = tf.tensor([
  [1, 2, 1, 0, 0],
  [0, 2, 0, 1, 2],
]);

/** What follows an embedding that masks zeros. */
const MASKED = {
  lstm: () => [L.dense({ units: 2 }), L.batchNormalization(), L.lstm({ units: 2 })],
  backwards: () => [L.simpleRNN({ units: 2, goBackwards: true, returnSequences: true }), steps()],
  stack: () => [
    L.rnn({ cell: [L.lstmCell({ units: 3 }), L.gruCell({ units: 2 })], returnSequences: true }),
  ],
  pooling: () => [L.globalAveragePooling1d({})],
  bidirectional: () => [steps(), L.bidirectional({ layer: steps() })],
  timeDistributed: () => [L.timeDistributed({ layer: L.dense({ units: 2 }) }), steps()],
  convolution: () => [L.conv1d({ filters: 2, kernelSize: 3, padding: "same" }), L.elu(), steps()],
  nested: () => [
    tf.sequential({ layers: [L.gru({ units: 2, returnSequences: true, inputShape: [5, 2] })] }),
    steps(),
  ],
};

/** Gives `model` random weights, and then its files. */
async function filesOf(model, options) {
  model.setWeights(
    model
      .getWeights()
      .map(({ shape }, i) =>
        tf.randomUniform(shape, shape.length > 1 ? -1 : 0, 1, "float32", i + 1),
      ),
  );
  const files = new Map();
  const save = async ({ modelTopology, weightSpecs: weights, weightData }) => {
    const weightsManifest = [{ paths: ["weights.bin"], weights }];
    files.set("model.json", Buffer.from(JSON.stringify({ modelTopology, weightsManifest })));
    files.set("weights.bin", weightData).set("metadata.json", Buffer.from('{"labels": []}'));
    return {};
  };
  await model.save(tf.io.withSaveHandler(save), options);
  return files;
}

for (const [name, make] of Object.entries(MODELS)) {
  it(`${name}, as TensorFlow.js saves it`, async () => {
    const theirs = make();
    const x = tf.randomUniform([2, ...theirs.inputs[0].shape.slice(1)], -1, 2, "float32", 1);
    assertAgrees(await load(await filesOf(theirs)), theirs, x);
  });
}

for (const [name, make] of Object.entries(MASKED)) {
  it(`a mask, and ${name}`, async () => {
    const theirs = tf.sequential({ layers: [embedding(), ...make()] });
    assertAgrees(await load(await filesOf(theirs)), theirs, IDS);
  });
}

// TensorFlow.js runs this layer only by itself.
it("resizing", async () => {
  const x = tf.randomUniform([2, 6, 5, 2], 0, 1, "float32", 1);
  for (const options of [{}, { interpolation: "nearest" }, { cropToAspectRatio: true }]) {
    const layer = L.resizing({ height: 4, width: 8, ...options });
    const ours = await load(await filesOf(sideBySide([6, 5, 2], [layer])));
    assertAgrees(ours, { predict: (images) => layer.apply(images) }, x);
  }
});

it("masks of two branches", async () => {
  const x = tf.input({ shape: [5] });
  const [a, b] = [embedding().apply(x), embedding().apply(x)];
  const outputs = [L.concatenate().apply([a, b]), L.dense({ units: 2 }).apply(b)];
  const theirs = tf.model({ inputs: x, outputs: outputs.map((y) => steps().apply(y)) });
  assertAgrees(await load(await filesOf(theirs)), theirs, IDS);
});

it("a mask that is left over from other steps is refused", async () => {
  const layers = [embedding(), L.maxPooling1d({ poolSize: 2 }), steps()];
  const files = await filesOf(tf.sequential({ layers }));
  await assertRejected(load(files), /the mask that TensorFlow.js leaves.*GRU/, "Unimplemented");
});

it("a model that was saved with its optimizer", async () => {
  const theirs = tf.sequential({ layers: [L.dense({ units: 5, inputShape: [5] })] });
  theirs.compile({ optimizer: "adam", loss: "meanSquaredError" });
  await theirs.trainOnBatch(IDS, IDS);
  assertAgrees(await load(await filesOf(theirs, { includeOptimizer: true })), theirs, IDS);
});
