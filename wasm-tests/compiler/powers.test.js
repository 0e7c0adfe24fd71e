// Scalar exponents that are multiples of a half, which both tiers take by roots and multiplications.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { compiledCall } from "../support/tiers.js";

const EXPONENTS = Array.from({ length: 19 }, (_, i) => i / 2 - 4.5);
const FORMATS = {
  float32: { round: Math.fround, epsilon: 2 ** -23, least: 2 ** -149, most: 2 ** 127 },
  float64: { round: (x) => x, epsilon: 2 ** -52, least: 2 ** -1074, most: 2 ** 1023 },
};

for (const [dtype, { round, epsilon, least, most }] of Object.entries(FORMATS)) {
  // Some of these have powers that are subnormal, or whose reciprocals are.
  const edges = [1.5, 2, 3, 4].flatMap((y) => [most ** (1 / y) * 2, most ** (-1 / y)]);
  const sizes = [0, least, 0.3, 1, 2, 9, 1234.5, most, Infinity, NaN, ...edges];
  const bases = sizes.flatMap((x) => [round(x), round(-x)]);
  const x = df.tensor(bases, { dtype });

  it(`a ${dtype} power is JavaScript's, for zeros, negatives, infinities and extremes`, () => {
    for (const y of EXPONENTS) {
      for (const [i, actual] of x.pow(y).view().entries()) {
        const expected = round(bases[i] ** y);
        const bound = (2 * Math.abs(y) + 1.5) * Math.max(epsilon * Math.abs(expected), least);
        const isExact = expected === 0 || !Number.isFinite(expected);
        assert.ok(
          isExact ? Object.is(actual, expected) : Math.abs(actual - expected) <= bound,
          `${bases[i]} ** ${y} is ${expected}, not ${actual}`,
        );
      }
    }
  });

  it(`a ${dtype} power has the same bits when compiled, with a constant exponent or not`, () => {
    const powers = (x, exponents) => exponents.map((y) => x.pow(y));
    const dump = (tensors) => tensors.map((tensor) => [...tensor.view()]);
    const expected = dump(powers(x, EXPONENTS));
    const constant = compiledCall((x) => powers(x, EXPONENTS), x);
    const passed = EXPONENTS.map((y) => df.tensor(y, { dtype }));
    assert.deepEqual(dump(constant.result), expected);
    assert.deepEqual(dump(compiledCall(powers, x, passed).result), expected);
  });
}

it("an integer power wraps alike in both tiers, and refuses a negative exponent", () => {
  const x = df.tensor([-3, 0, 7, 70000], { dtype: "int32" });
  const expected = [...x.view()].map((n) => Math.imul(Math.imul(n, n), Math.imul(n, n)));
  assert.deepEqual(x.pow(4).toArray(), expected);
  assert.deepEqual(compiledCall((x) => x.pow(4), x).result.toArray(), expected);
  assert.throws(() => compiledCall((x) => x.pow(-2), x), /negative power/);
});
