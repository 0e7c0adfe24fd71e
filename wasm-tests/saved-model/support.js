// Shorthand for the tests of saving and loading.
import assert from "node:assert/strict";
import fs from "node:fs";
import * as df from "defun";
import { load, toFiles } from "defun/saved-model";
import { unzipSync } from "fflate";
import { fixture } from "./recorded.js";

export const MODEL = "saved_model.pb";
export const INDEX = "variables/variables.index";
export const DATA = "variables/variables.data-00000-of-00001";

export const cycle = async (root, options) => load(await toFiles(root), options);

export const filesOf = (name) => new Map(Object.entries(unzipSync(fs.readFileSync(fixture(name)))));

/** A model whose `scale` multiplies by `by`. */
export function scaler(by) {
  const factor = df.variable(by);
  return { factor, scale: df.fn((x) => x.mul(factor), { inputSignature: [df.spec(null)] }) };
}

export const assertRejected = (promise, message, code = "InvalidArgument") =>
  assert.rejects(promise, { name: "DefunError", code, message });
