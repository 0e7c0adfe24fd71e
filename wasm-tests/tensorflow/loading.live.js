// TensorFlow saves models now, the large ones too, and defun must give its results.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { load } from "defun/saved-model";
import { callsIn, replay } from "../saved-model/recorded.js";
import { scratch } from "../support/scratch.js";
import { python } from "./python.js";

const folder = scratch();
python("export.py", folder);
const names = fs.readdirSync(folder).filter((name) => !name.endsWith(".json"));
assert.ok(names.includes("resnet50"));

for (const name of names) {
  test(`defun runs TensorFlow's ${name}`, async () => {
    const model = await load(path.join(folder, name));
    replay(model, callsIn(path.join(folder, `${name}.json`)));
    model.dispose();
  });
}
