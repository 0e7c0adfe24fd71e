// Keras models with code of a user's, which record_custom.py saved.
import assert from "node:assert/strict";
import { it } from "node:test";
import { load } from "defun/models";
import * as nn from "defun/nn";
import { assertRejected } from "../saved-model/support.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { tensorOf } from "./compare.js";
import { bytesOf, fixture } from "./fixtures.js";

const EXPECTED = JSON.parse(Buffer.from(bytesOf("expected.json")));
const IDS = tensorOf(EXPECTED.inputs);
const FORMATS = [".keras", ".h5"];
const twice = (x) => x.mul(2);

const filesOf = (name, formats = FORMATS) =>
  [2, 3].flatMap((version) => formats.map((format) => `${name}_${version}${format}`));

async function assertComputes(file, options, x = IDS, name = file.split(".")[0]) {
  assertClose((await load(fixture(file), options)).call(x), tensorOf(EXPECTED[name]), 1e-5);
}

it("no function stands for a layer that has layers with weights inside it", async () => {
  for (const file of ["block", "inner_block"].flatMap((name) => filesOf(name, [...FORMATS, ""]))) {
    const loading = load(fixture(file), { customLayers: { Block: twice } });
    await assertRejected(loading, /Block "\w+" has weights/, "Unimplemented");
  }
});

it("a user's class is not taken for its namesake in Keras", async () => {
  for (const file of ["norm", "attention"].flatMap((name) => filesOf(name))) {
    const message = /the custom layer (LayerNormalization|Attention) /;
    await assertRejected(load(fixture(file)), message, "Unimplemented");
  }
});

it("the function for a class says whether a mask goes on, and a Lambda ends it", async () => {
  const passing = (x) => nn.withMask(twice(x), nn.maskOf(x));
  const ending = (x) => nn.withMask(twice(x), undefined);
  for (const version of [2, 3]) {
    const file = `passes_mask_${version}.keras`;
    const loading = load(fixture(file), { customLayers: { Twice: twice } });
    await assertRejected(loading, /Twice "\w+": its input has a mask.*nn\.withMask/);
    await assertComputes(file, { customLayers: { Twice: passing } });
    await assertComputes(`ends_mask_${version}.h5`, { customLayers: { Twice: ending } });
    await assertComputes(`masked_lambda_${version}.h5`, { customLayers: { Lambda: twice } });
  }
});

it("inputs cuts away a layer that is not supported", async () => {
  for (const file of filesOf("scaled")) await assertComputes(file, { inputs: "scale" }, IDS.div(4));
  const narrow = IDS.slice([0, 0], [2, 3]);
  for (const file of filesOf("narrowed", [".keras"]))
    await assertComputes(file, { inputs: "narrow" }, narrow);
  // This file does not have the shape that the layer gives.
  const loading = load(fixture("narrowed_2.h5"), { inputs: "narrow" });
  await assertRejected(loading, /the layer Lambda "narrow"/, "Unimplemented");
});

it("outputs does too, also one with weights", async () => {
  for (const file of filesOf("block"))
    await assertComputes(file, { outputs: "base" }, IDS, `base_${/\d/.exec(file)}`);
});

it("a model with add_loss predicts, and is trained only when it is cut or frozen", async () => {
  for (const format of FORMATS) await assertComputes(`add_loss_2${format}`);
  const model = await load(fixture("add_loss_2.h5"));
  assertRefused(() => model.call(IDS, { training: true }), /add_loss/, "Unimplemented");
  assert.deepEqual(model.cut({ outputs: "hidden" }).call(IDS, { training: true }).shape, [2, 3]);
  model.trainable = false;
  assertClose(model.call(IDS, { training: true }), tensorOf(EXPECTED.add_loss_2), 1e-5);
});

it("a mask that no layer uses gives no warning", async (t) => {
  const warn = t.mock.method(console, "warn");
  const model = await load(fixture("masked_lambda_2.h5"), { customLayers: { Lambda: twice } });
  model.signatures.serving_default(IDS);
  assert.equal(warn.mock.callCount(), 0);
});
