// Models that TensorFlow saved, and the calls that it recorded on them (../tensorflow/export.py).
import assert from "node:assert/strict";
import fs from "node:fs";
import * as df from "defun";
import { decode } from "../reference/tensors.js";

export const FIXTURES = new URL("fixtures/", import.meta.url);

export const fixture = (name) => new URL(`${name}.zip`, FIXTURES);

export const callsIn = (file) => decode(JSON.parse(fs.readFileSync(file)).calls);

/** What a path such as "signatures.serving_default" leads to. */
export const find = (root, path) =>
  path
    .split(".")
    .filter(Boolean)
    .reduce((object, name) => object[name], root);

/** Floats may be off by `tolerance` times the largest of the expected tensor. */
export function assertSame(actual, expected, path = "the result", tolerance = 1e-4) {
  if (expected instanceof df.Tensor) {
    assert.deepEqual([actual.dtype, actual.shape], [expected.dtype, expected.shape], path);
    if (expected.dtype === "string")
      return assert.deepEqual(actual.bytes(), expected.bytes(), path);
    const [got, wanted] = [actual.view(), expected.view()];
    if (!/float|complex/.test(expected.dtype)) return assert.deepEqual(got, wanted, path);
    const scale = wanted.reduce(
      (most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most),
      0,
    );
    const wrong = wanted.findIndex(
      (x, i) => !Object.is(x, got[i]) && !(Math.abs(got[i] - x) <= tolerance * scale),
    );
    assert.equal(wrong, -1, `${path}: element ${wrong} is ${got[wrong]}, not ${wanted[wrong]}`);
  } else if (typeof expected === "object" && expected !== null) {
    assert.equal(Array.isArray(actual), Array.isArray(expected), `${path} is an array in only one`);
    assert.deepEqual(Object.keys(actual).sort(), Object.keys(expected).sort(), path);
    for (const key of Object.keys(expected)) {
      assertSame(actual[key], expected[key], `${path}.${key}`, tolerance);
    }
  } else {
    assert.equal(actual ?? null, expected ?? null, path);
  }
}

/** Makes the calls in order, and reports all that differ. */
export function replay(model, calls) {
  assert.ok(calls.length > 0);
  const failures = calls.flatMap(({ path, args, result, fails }) => {
    const call = () => find(model, path)(...args);
    try {
      if (fails) assert.throws(call, { code: "InvalidArgument" });
      else assertSame(call(), result);
      return [];
    } catch (error) {
      return `${path}: ${error.message}`;
    }
  });
  if (failures.length > 0) assert.fail(failures.join("\n"));
}
