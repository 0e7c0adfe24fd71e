// Assertions on tensors and on errors.
import assert from "node:assert/strict";

/**
 * Checks a tensor against nested numbers or another tensor. An element may be off by `tolerance`
 * times the larger of 1 and its size; NaN and infinities must match.
 */
export function assertClose(actual, expected, tolerance = 1e-5) {
  const nested = expected.toArray?.() ?? expected;
  const shape = [];
  for (let level = nested; Array.isArray(level); level = level[0]) shape.push(level.length);
  assert.deepEqual(actual.shape, expected.shape ?? shape, `the shape is [${actual.shape}]`);
  const got = actual.view();
  const values = [nested].flat(Infinity);
  const parts = actual.dtype === "complex64" ? values.flatMap(({ re, im }) => [re, im]) : values;
  for (const [i, value] of parts.entries()) {
    const near = Number.isFinite(value)
      ? Math.abs(got[i] - value) <= tolerance * Math.max(1, Math.abs(value))
      : Object.is(got[i], value);
    if (!near) assert.fail(`element ${i} is ${got[i]}, expected ${value}`);
  }
}

/** Checks that `callback` throws a DefunError whose message matches. */
export function assertRefused(callback, message, code = "InvalidArgument") {
  assert.throws(callback, { name: "DefunError", code, message });
}
