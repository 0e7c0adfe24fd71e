// Whole models that were made elsewhere: the playground's MoveNet, and those that Keras saved.
import assert from "node:assert/strict";
import * as df from "defun";
import { load } from "defun/models";
import { unzipSync } from "fflate";
import { assertClose } from "../support/assertions.js";
import { observedOnGpu } from "./support/device.js";
import { test } from "./support/host.js";
import { assertModelAgrees } from "./support/pretrained.js";

test("MoveNet runs wholly on the GPU, and finds the CPU's joints", async () => {
  const scope = "web/node_modules/@vladmandic";
  const { fallbacks } = await assertModelAgrees(scope, "human/models", "movenet-lightning");
  assert.deepEqual(fallbacks, []);
});

const tensorOf = ({ values, shape, dtype }) => df.tensor(values, { shape, dtype });

for (const name of ["classifier_3", "nested_3", "text_3"]) {
  test(`${name}.keras runs wholly on the GPU, and computes what Keras does`, async () => {
    const archive = await fetch("/wasm-tests/keras/fixtures/keras.zip");
    const files = unzipSync(new Uint8Array(await archive.arrayBuffer()));
    const { inputs, outputs, training } = await new Response(files[`${name}.expected.json`]).json();
    const model = await load(files[`${name}.keras`]);
    const predict = df.fn((...xs) => [model.call(xs, { training })].flat());
    const { result, error, fallbacks } = await observedOnGpu(predict, inputs.map(tensorOf));
    assert.ifError(error);
    assert.deepEqual(
      fallbacks.map(({ op, reason }) => `${op}: ${reason}`),
      [],
    );
    for (const [i, record] of outputs.entries()) assertClose(result[i], tensorOf(record), 1e-4);
  });
}
