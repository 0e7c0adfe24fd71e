// Layers models must give TensorFlow.js's answers: a published one, and ones that it writes itself.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import { fileURLToPath } from "node:url";
import * as tf from "@tensorflow/tfjs";
import * as df from "../../dist/index.js";
import { load } from "../../dist/models/index.js";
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
        L.bidirectional({ layer: L.lstm({ units: 2 }), mergeMode: "concat" }),
        L.timeDistributed({ layer: L.dense({ units: 2 }) }),
      ],
    ),
  text: () =>
    tf.sequential({
      layers: [
        L.embedding({ inputDim: 3, outputDim: 2, inputLength: 5, maskZero: true }),
        L.lstm({ units: 2 }),
      ],
    }),
};

for (const [name, make] of Object.entries(MODELS)) {
  it(`${name}, as TensorFlow.js saves it`, async () => {
    const theirs = make();
    theirs.setWeights(
      theirs
        .getWeights()
        .map(({ shape }, i) =>
          tf.randomUniform(shape, shape.length > 1 ? -1 : 0, 1, "float32", i + 1),
        ),
    );
    const files = new Map();
    await theirs.save(
      tf.io.withSaveHandler(async ({ modelTopology, weightSpecs: weights, weightData }) => {
        const weightsManifest = [{ paths: ["weights.bin"], weights }];
        files.set("model.json", Buffer.from(JSON.stringify({ modelTopology, weightsManifest })));
        files.set("weights.bin", weightData).set("metadata.json", Buffer.from('{"labels": []}'));
        return {};
      }),
    );
    const x = tf.randomUniform([2, ...theirs.inputs[0].shape.slice(1)], 0, 3, "float32", 1);
    assertAgrees(await load(files), theirs, name === "text" ? tf.floor(x) : tf.sub(x, 1));
  });
}
