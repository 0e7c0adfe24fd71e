// A Keras model as a module: calling, cutting, freezing, training and saving it.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { KerasModel, load } from "defun/models";
import * as nn from "defun/nn";
import { toFiles } from "defun/saved-model";
import { assertRejected } from "../saved-model/support.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int } from "../support/tensors.js";
import { assertOutputs, expectedOf, inputsOf } from "./compare.js";
import { FOLDER, fixture } from "./fixtures.js";

const CLASSIFIER = expectedOf(FOLDER, "classifier_3");
const [IMAGES] = inputsOf(CLASSIFIER);
const classifier = (options) => load(fixture("classifier_3.keras"), options);

it("has layers of defun/nn, which work in other models", async () => {
  const model = await classifier();
  assert.ok(model instanceof KerasModel && model instanceof nn.Module);
  assert.ok(model.getLayer("top") instanceof nn.Dense);
  assertOutputs(new nn.Sequential(model.layers).call(IMAGES), CLASSIFIER);
  assert.match(model.summary(), /^top +Dense +\[3,2\] +56$/m);
  assertRefused(() => model.getLayer("Feat"), /no layer "Feat".*nearest are features/, "NotFound");
});

it("takes its inputs in order or by name, and checks them", async () => {
  const [model, expected] = [await load(fixture("named_2.h5")), expectedOf(FOLDER, "named_2")];
  const { a, z } = inputsOf(expected);
  assertOutputs(model.call([a, z]), expected);
  assertOutputs(model.call({ z: z.toArray(), a: a.cast("float64") }), expected);
  assertOutputs(model.signatures.serving_default({ a, z }), expected);
  assertRefused(() => model.call(a), /takes a, z, in an array or by name/);
  assertRefused(() => model.call({ a, y: z }), /takes a, z/);
  assertRefused(() => model.call([z, a]), /a must be float32\[null,3\], got float32\[3,2\]/);
});

it("is cut at a layer, by load too", async () => {
  const model = await classifier();
  const [base, head] = [model.cut({ outputs: "features" }), model.cut({ inputs: "features" })];
  assert.deepEqual(base.layers, model.layers.slice(0, -2));
  assert.deepEqual(head.layers, model.layers.slice(-2));
  assertOutputs(head.call(base.call(IMAGES)), CLASSIFIER);
  const both = await classifier({ outputs: { inner: "features", scores: "top" } });
  const { inner, scores } = both.signatures.serving_default(IMAGES);
  assertClose(inner, base.call(IMAGES));
  assertOutputs(scores, CLASSIFIER);
  await assertRejected(classifier({ outputs: "nothing" }), /no layer "nothing"/, "NotFound");
  assertRefused(() => model.cut({ inputs: "top", outputs: "features" }), /not among the inputs/);

  const nested = await load(fixture("nested_3.keras"));
  assertRefused(() => nested.cut({ outputs: "shared" }), /calls "shared" 3 times/);
  assertRefused(() => nested.cut({ outputs: "inner" }), /inside getLayer\("pair"\)/, "NotFound");
});

it("keeps a frozen base as it is under a new head, and then fine-tunes it", async () => {
  df.random.setSeed(1);
  const base = (await classifier()).cut({ outputs: "features" });
  const model = new nn.Sequential([base, new nn.Dense(3)]);
  const values = () => base.variables.map((variable) => String(variable.data()));
  const fit = () =>
    nn.fit(
      model,
      { x: IMAGES, y: int([0, 1, 2]) },
      {
        loss: nn.sparseSoftmaxCrossEntropy,
        optimizer: new nn.Adam({ learningRate: 0.1 }),
        epochs: 20,
      },
    );
  const before = values();
  base.trainable = false;
  assertClose(base.call(IMAGES, { training: true }), base.call(IMAGES));
  const history = await fit();
  assert.ok(history.at(-1).loss < history[0].loss / 2);
  assert.deepEqual(values(), before);
  base.trainable = true;
  await fit();
  assert.ok(values().every((value, i) => value !== before[i]));
});

it("is saved with its signature, and with the weights that it has then", async () => {
  const model = await classifier();
  const { serving_default: serve } = model.signatures;
  model.getLayer("top").bias.assign([5, -5]);
  model.trainable = false;
  const saved = (await load(await toFiles(model))).signatures.serving_default;
  assert.deepEqual(
    [Object.keys(saved.inputs), String(saved.outputs.top)],
    [Object.keys(serve.inputs), "float32[null,2]"],
  );
  assertClose(saved(IMAGES).top, model.call(IMAGES));
  assertClose(serve(IMAGES).top, model.call(IMAGES));
});

it("frees all that it holds", async () => {
  const use = async () => {
    const model = await load(fixture("text_3.h5"));
    model.signatures.serving_default([[1, 2, 3, 0, 0, 0]]);
    model.dispose();
    return df.memory().liveBytes;
  };
  const first = await use();
  assert.ok((await use()) <= first);
});
