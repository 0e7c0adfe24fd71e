// Reads the tensors that recorder/encoding.py writes, and compares ours with them.
import assert from "node:assert/strict";
import * as df from "defun";

const STORAGE = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  complex64: Float32Array,
};
const EPSILON = { float32: 2 ** -23, float64: 2 ** -52, complex64: 2 ** -23 };

const unquote = (text) =>
  Uint8Array.from(text.match(/%..|./g) ?? [], (part) =>
    part.length === 1 ? part.charCodeAt(0) : Number.parseInt(part.slice(1), 16),
  );

/** A recorded tensor as plain data. A string's element is its bytes, and a complex one two values. */
export function parseTensor(text) {
  const [, dtype, sizes, body] = /^(\w+)\[([\d,]*)\](.*)$/.exec(text);
  const shape = sizes ? sizes.split(",").map(Number) : [];
  const items = shape.includes(0) ? [] : body.split(",");
  if (dtype === "string") return { dtype, shape, values: items.map(unquote) };
  return { dtype, shape, values: STORAGE[dtype].from(items, dtype === "int64" ? BigInt : Number) };
}

/** A recorded tensor as one of ours. */
export function readTensor(text) {
  const { dtype, shape, values } = parseTensor(text);
  return df.tensor(values, { dtype, shape });
}

/** Undoes `encode` of recorder/encoding.py. */
export function decode(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(decode);
  if ("$tensor" in value) return readTensor(value.$tensor);
  if ("$number" in value) return Number(value.$number);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decode(item)]));
}

/**
 * Checks a tensor against a recorded one. A float may be off by `epsilons` times its dtype's epsilon
 * times the larger of its size and `scale`; with no tolerance even the sign of zero must agree.
 */
export function assertRecorded(actual, text, [epsilons, scale] = [0, 0]) {
  const { dtype, shape, values } = parseTensor(text);
  assert.deepEqual([actual.dtype, actual.shape], [dtype, shape]);
  if (dtype === "string") {
    assert.deepEqual([actual.bytes()].flat(Infinity), values);
    return;
  }
  const unit = epsilons * (EPSILON[dtype] ?? 0);
  const got = actual.view();
  const wrong = values.findIndex((value, i) => {
    if (Object.is(got[i], value)) return false;
    if (unit === 0 || !Number.isFinite(value)) return true;
    const other = dtype === "complex64" && Number.isFinite(values[i ^ 1]) ? values[i ^ 1] : 0;
    return !(Math.abs(got[i] - value) <= unit * Math.max(Math.hypot(value, other), scale));
  });
  if (wrong < 0) return;
  const show = (x) => (Object.is(x, -0) ? "-0" : x);
  assert.fail(`element ${wrong} is ${show(got[wrong])}, expected ${show(values[wrong])}`);
}
