// Keras 2 and 3 save small models with every layer that defun reads, in each format. Each must give
// Keras's outputs and gradients, and keep its outputs when it is saved again as a SavedModel.
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import { load } from "defun/models";
import { toFiles } from "defun/saved-model";
import { compareAll, expectedOf, inputsOf } from "../keras/compare.js";
import { assertClose } from "../support/assertions.js";
import { scratch } from "../support/scratch.js";
import { python } from "./python.js";

const folder = process.env.KERAS_MODELS ?? scratch();
if (!process.env.KERAS_MODELS) python("../keras/record.py", folder);
compareAll(folder);

for (const file of fs.readdirSync(folder).filter((file) => file.endsWith("_3.keras"))) {
  it(`${file} is saved as a SavedModel`, async () => {
    const model = await load(path.join(folder, file));
    const { serving_default: serve } = model.signatures;
    const given = inputsOf(expectedOf(folder, path.parse(file).name));
    const names = Object.keys(model.inputSpecs);
    const inputs = Object.fromEntries(names.map((name, i) => [name, given[name] ?? given[i]]));
    const saved = (await load(await toFiles(model))).signatures.serving_default(inputs);
    for (const [name, y] of Object.entries(serve(inputs))) assertClose(saved[name], y);
  });
}
