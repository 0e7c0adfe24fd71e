// Runs an expression's model, and compares its answers with TensorFlow's.
import { isDeepStrictEqual } from "node:util";
import { load, toFiles } from "defun/saved-model";
import { parseTensor, readTensor } from "../reference/tensors.js";
import { folderOf, recordingOf } from "./recordings.js";

/** By the dtype that TensorFlow computed in. It rounds each partial sum of float16. */
const TOLERANCE = { float64: 1e-9, float32: 1e-4, float16: 2 ** -8, bfloat16: 2 ** -6 };

/** How a tensor differs from a recorded one, if it does. */
function difference(actual, recorded) {
  const { dtype, shape, values } = parseTensor(recorded.text);
  const [ours, theirs] = [`${actual.dtype}[${actual.shape}]`, `${dtype}[${shape}]`];
  if (ours !== theirs) return `is ${ours}, not ${theirs}`;
  const got = dtype === "string" ? [actual.bytes()].flat(Infinity) : actual.view();
  const tolerance = TOLERANCE[recorded.dtype];
  // A sum that cancels is judged by the size of its neighbours, but a huge one excuses nothing.
  const floor = tolerance && values.reduce((most, x) => Math.max(most, Math.abs(x) || 0), 0) / 4;
  const isClose = (x, y) =>
    Number.isFinite(y) && Math.abs(x - y) <= tolerance * Math.max(Math.abs(y), Math.min(floor, 1));
  const at = values.findIndex(
    (y, i) => !isDeepStrictEqual(got[i], y) && !(tolerance && isClose(got[i], y)),
  );
  const show = (x) => (dtype === "string" ? JSON.stringify(Buffer.from(x).toString()) : x);
  return at < 0 ? undefined : `has ${show(got[at])} for ${show(values[at])} at ${at}`;
}

function firstDifference(model, calls) {
  for (const { name, args, results } of calls) {
    const actual = model[name](...args.map(({ text }) => readTensor(text)));
    for (const [i, result] of results.entries()) {
      const how = difference(actual[i], result);
      if (how) return `with ${name} sizes, result ${i} ${how}`;
    }
  }
}

/** The model, and with `again` a second one, which defun saved from the first. */
async function modelsOf(expression, again) {
  const model = await load(folderOf(expression));
  return again ? [model, await load(await toFiles(model))] : [model];
}

/**
 * The `verdict` is "agree", "refused" (by name), "wrong", "failed" (with any other error), or
 * "invalid" if TensorFlow itself cannot run the expression. The others have a `reason`.
 */
export async function judge(expression, { again }) {
  const { calls, error } = recordingOf(expression);
  if (error) return { verdict: "invalid", reason: error };
  let models = [];
  try {
    models = await modelsOf(expression, again);
    const reason = models.map((model) => firstDifference(model, calls)).find(Boolean);
    return { verdict: reason ? "wrong" : "agree", reason };
  } catch (error) {
    return {
      verdict: error.code === "Unimplemented" ? "refused" : "failed",
      reason: error.message,
    };
  } finally {
    for (const model of models) model.dispose();
  }
}
