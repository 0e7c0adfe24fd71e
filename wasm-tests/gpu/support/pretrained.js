// Runs a model of `@vladmandic/human` on the GPU and on the CPU.
import assert from "node:assert/strict";
import * as df from "defun";
import { load } from "defun/models";
import { inputsFor, sampleIn, toleranceFor } from "../../pretrained/inputs.js";
import { observedOnGpu } from "./device.js";
import { readJson } from "./host.js";

/** The shapes in the video matting depend on this input, so it must be a constant. */
const SCALE = "downsample_ratio:0";

async function samplePicture(scope) {
  const source = await (await fetch(`/${scope}/human/src/sample.ts`)).text();
  const bytes = Uint8Array.from(atob(sampleIn(source)), (char) => char.charCodeAt(0));
  const bitmap = await createImageBitmap(new Blob([bytes]));
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height);
}

function tensorsFor({ inputs }, given) {
  const tensors = Object.entries(inputs).map(([key, { dtype }]) => {
    const { values, shape } = given[key.replace(/:0$/, "")];
    return [key, df.tensor(values, { shape, dtype })];
  });
  return Object.fromEntries(tensors);
}

/** The largest difference, as a share of the largest element. */
function differenceOf(actual, expected) {
  assert.deepEqual([actual.dtype, actual.shape], [expected.dtype, expected.shape]);
  const [ours, theirs] = [actual, expected].map((x) => x.cast("float64"));
  const apart = expected.size === 0 ? 0 : ours.sub(theirs).abs().max().item();
  return apart === 0 ? 0 : apart / theirs.abs().max().item();
}

/**
 * Checks the model `name` in `folder`, which is below `scope`, where `@vladmandic` is installed. Gives
 * the number of dispatches, the largest difference, and the distinct fallbacks as text.
 */
export async function assertModelAgrees(scope, folder, name) {
  const file = `${scope}/${folder}/${name}.json`;
  const model = await load(new URL(file, location.origin));
  const signature = model.signatures.serving_default;
  const given = inputsFor(await readJson(file), await samplePicture(scope));
  const { [SCALE]: scale, ...inputs } = tensorsFor(signature, given);
  const constants = scale && { [SCALE]: scale };
  const f = df.fn((inputs) => signature({ ...inputs, ...constants }));
  try {
    const { result, error, dispatches, fallbacks } = await observedOnGpu(f, [inputs]);
    if (error) throw error;
    const differences = Object.entries(f(inputs)).map(([key, expected]) => {
      const difference = differenceOf(result[key], expected);
      assert.ok(difference <= toleranceFor(name), `${key} differs by ${difference}`);
      return difference;
    });
    return {
      dispatches: dispatches.length,
      difference: Math.max(...differences),
      fallbacks: [...new Set(fallbacks.map(({ op, reason }) => `${op}: ${reason}`))],
    };
  } finally {
    f.dispose();
    model.dispose();
  }
}
