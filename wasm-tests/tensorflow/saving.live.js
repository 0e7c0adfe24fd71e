// defun saves models, and TensorFlow must give defun's results, with both of its loaders.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import * as df from "defun";
import { load, save } from "defun/saved-model";
import { decode } from "../reference/tensors.js";
import { MODELS, reloaded, run } from "../saved-model/models.js";
import { assertSame, callsIn, FIXTURES, fixture } from "../saved-model/recorded.js";
import { scratch } from "../support/scratch.js";
import { python } from "./python.js";

function elementsOf(tensor) {
  if (tensor.dtype !== "string")
    return Array.from(tensor.view(), (x) => (Object.is(x, -0) ? "-0" : x));
  const quote = (byte) => `%${byte.toString(16).padStart(2, "0")}`;
  return tensor.bytes().map((bytes) => Array.from(bytes, quote).join(""));
}

/** For JSON.stringify; serve.py undoes it. */
function encode(key) {
  // The second argument would be what a tensor's toJSON gives.
  const value = this[key];
  if (value instanceof df.SparseTensor) {
    return { $sparse: [value.indices, value.values, value.denseShape] };
  }
  if (!(value instanceof df.Tensor)) return value;
  return { $tensor: `${value.dtype}[${value.shape}]${elementsOf(value)}` };
}

const folder = scratch();
const cases = [];

// This one takes too long for the quick tests.
const LARGE = { reloaded_version_1_control_flow: reloaded("version_1_control_flow") };

for (const [name, make] of Object.entries({ ...MODELS, ...LARGE })) {
  const { root, signatures, calls } = await make();
  const place = path.join(folder, name);
  await save(root, place, { signatures });
  const ways = {
    through_objects: calls,
    through_session: calls.filter(({ path }) => path.startsWith("signatures.")),
  };
  fs.writeFileSync(`${place}.json`, JSON.stringify(ways, encode));
  // Calls change variables, so each way starts anew.
  for (const [way, calls] of Object.entries(ways)) {
    if (calls.length > 0) cases.push({ name, way, calls, ours: run({ ...(await make()), calls }) });
  }
}

// What defun makes of these must still give the results that TensorFlow recorded.
const SAVED_AGAIN = [
  "text_ops",
  "parsing_ops",
  "pictures",
  "sparse_tensor_ops",
  "ragged_tensor_ops",
  "mutable_tables",
  "version_1_tables",
  "embedding_bags",
  "audio_ops",
  "seeded_ops",
  "arithmetic_ops",
  "vision_ops",
];

for (const name of SAVED_AGAIN) {
  const model = await load(fixture(name));
  // The same functions for unknown sizes are enough.
  delete model.known;
  await save(model, path.join(folder, name));
  const calls = callsIn(new URL(`${name}.json`, FIXTURES)).filter(
    ({ path, fails }) => !fails && !path.startsWith("known."),
  );
  const through_objects = calls.map(({ path, args }) => ({ path, args }));
  fs.writeFileSync(
    path.join(folder, `${name}.json`),
    JSON.stringify({ through_objects, through_session: [] }, encode),
  );
  cases.push({ name, way: "through_objects", calls, ours: calls.map(({ result }) => result) });
}

python("serve.py", folder);

for (const { name, way, calls, ours } of cases) {
  test(`TensorFlow runs defun's ${name} ${way.replace("_", " ")}`, () => {
    const theirs = JSON.parse(fs.readFileSync(path.join(folder, `${name}.results`)))[way];
    assert.ok(Array.isArray(theirs), theirs);
    for (const [i, { path }] of calls.entries()) assertSame(ours[i], decode(theirs[i]), path);
  });
}
