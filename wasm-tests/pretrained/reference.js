// TensorFlow.js's answers, which are kept in the build's cache.
import fs from "node:fs";
import path from "node:path";
import v8 from "node:v8";
import { cached } from "../../scripts/lib/cache.js";
import { FOLDER, inputsOf, jsonOf, NOT_ON_WASM } from "./models.js";

async function compute(name) {
  const tf = await import("@tensorflow/tfjs-core");
  const { loadGraphModel } = await import("@tensorflow/tfjs-converter");
  await import("@tensorflow/tfjs-backend-cpu");
  await import("@tensorflow/tfjs-backend-wasm");
  await tf.setBackend(NOT_ON_WASM.includes(name) ? "cpu" : "wasm");

  const json = jsonOf(name);
  const shards = json.weightsManifest.flatMap(({ paths }) => paths);
  const weightData = new Uint8Array(
    Buffer.concat(shards.map((shard) => fs.readFileSync(path.join(FOLDER, shard)))),
  ).buffer;
  const weightSpecs = json.weightsManifest.flatMap(({ weights }) => weights);
  const model = await loadGraphModel(tf.io.fromMemory({ ...json, weightSpecs, weightData }));
  const inputs = Object.entries(inputsOf(name)).map(([node, { values, shape, isInteger }]) => [
    node,
    tf.tensor(values, shape, isInteger ? "int32" : "float32"),
  ]);
  const outputs = Object.entries(model.modelSignature.outputs);
  const results = await model.executeAsync(
    Object.fromEntries(inputs),
    outputs.map(([, { name }]) => name),
  );
  const answers = [results]
    .flat()
    .map((x, i) => [outputs[i][0], { shape: x.shape, values: x.dataSync().slice() }]);
  tf.dispose([results, inputs.map(([, x]) => x)]);
  model.dispose();
  return Object.fromEntries(answers);
}

/** The shape and the values of each output of a model, by its key in the signature. */
export async function answersOf(name) {
  const files = ["reference.js", "models.js", "package-lock.json"].map((file) =>
    path.join(import.meta.dirname, file),
  );
  const product = await cached("tfjs-answers", { settings: name, files }, async (output) =>
    fs.writeFileSync(output, v8.serialize(await compute(name))),
  );
  return v8.deserialize(fs.readFileSync(product));
}
