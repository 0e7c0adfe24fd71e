// Reading floats from text, against JavaScript's own reading.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { assertRefused } from "../support/assertions.js";

const read = (texts, dtype) => df.strings.toNumber(texts, { dtype }).toArray();

it("toNumber reads floats in every notation", () => {
  const texts =
    "-0.0 +1 1. .5 1E-2 007 inf -Infinity NaN 0x1.8p1 0XAp-2 1e99999999999 1e-99999999999";
  const values = [-0, 1, 1, 0.5, 0.01, 7, Infinity, -Infinity, NaN, 3, 2.5, Infinity, 0];
  assert.deepEqual(read(texts.split(" "), "float64"), values);
  assert.deepEqual(read(texts.split(" "), "float32"), values.map(Math.fround));
});

it("toNumber refuses a number with anything after it", () => {
  for (const text of ". - e5 1e 1e+ 1.2.3 1f infinit nan(1) 0x".split(" ")) {
    assertRefused(() => read(text, "float64"), /cannot read/);
  }
});

it("toNumber rounds once, also among the subnormals", () => {
  // Rounded to float64 first, this would be a tie, and go down to 1.
  assert.equal(read("1.000000059604644775390625000001", "float32"), 1 + 2 ** -23);
  assert.deepEqual(read(["0x5.75p-149", "0x55824a.cp-149"], "float32"), [
    5 * 2 ** -149,
    0x55824b * 2 ** -149,
  ]);
  assert.deepEqual(read(["0x2.8p-1074", "0x3.8p-1074"], "float64"), [2 * 5e-324, 4 * 5e-324]);
});

it("toNumber rounds float64 correctly at and beside ties", () => {
  // An odd number of 54 bits lies half way between two doubles. Over 2^n it has n decimals.
  const tie = fc.tuple(
    fc.bigInt(2n ** 52n, 2n ** 53n - 1n),
    fc.bigInt(0n, 1000n),
    fc.bigInt(-1n, 1n),
  );
  const texts = fc
    .sample(tie, { seed: 1, numRuns: 500 })
    .map(([half, n, nudge]) => `${(2n * half + 1n) * 5n ** n * 10n + nudge}e-${n + 1n}`);
  assert.deepEqual(read(texts, "float64"), texts.map(Number));
});
