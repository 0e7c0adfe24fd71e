// The special functions against identities, at arguments where TensorFlow's own lose their digits.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import { assertClose } from "../support/assertions.js";

const wide = (x) => df.tensor(x, { dtype: "float64" });
const op = (name, ...args) => apply(ops[name], args.map(wide));
const assertRatio = (a, b, tolerance) => assertClose(a.div(b), a.onesLike(), tolerance);

it("the inverses of erf keep their digits near 0 and far out in the tails", () => {
  const small = wide([1e-300, -1e-9, 0.0099, 0.0101]);
  assertRatio(small.erfinv().erf(), small, 1e-15);
  const tails = [1e-300, 1e-100, 1e-10];
  assertRatio(op("Ndtri", tails).mul(-Math.SQRT1_2).erfc().div(2), wide(tails), 1e-12);
});

it("lgamma has derivatives of any order", () => {
  const fourth = [1, 2, 3, 4].reduce((f) => df.grad(f), df.lgamma);
  assertClose(fourth(wide(0.5)), Math.PI ** 4, 1e-14);
});

it("trigamma reflects, however far below 0", () => {
  const x = [-0.25, -20.75, -1e12 - 0.25];
  const mirrored = x.map((each) => 1 - each);
  const sums = op("Polygamma", 1, x).add(op("Polygamma", 1, mirrored));
  assertClose(sums, Array(3).fill(2 * Math.PI ** 2), 1e-14);
});

it("the incomplete gamma function of a large shape is the tail of a Poisson distribution", () => {
  for (const a of [2000, 99_000, 101_000]) {
    const x = a + 0.7 * Math.sqrt(a);
    // Each probability is relative to that of a events.
    let [below, above] = [0, 1];
    for (let k = a, term = 1; k > 0; k--) below += term *= k / x;
    for (let k = a + 1, term = 1; term > 1e-20; k++) above += term *= x / k;
    assertClose(op("Igamma", a, x), above / (above + below), 1e-12);
    assertClose(op("Igammac", a, x), below / (above + below), 1e-12);
    const step = 1e-4 * Math.sqrt(a);
    const slope = op("Igamma", a + step, x).sub(op("Igamma", a - step, x));
    assertRatio(op("IgammaGradA", a, x), slope.div(2 * step), 1e-8);
  }
});

it("the incomplete beta function of large and equal shapes is a half at the middle", () => {
  const shapes = [50, 1e4, 1e8];
  assertClose(op("Betainc", shapes, shapes, 0.5), [0.5, 0.5, 0.5], 1e-10);
});

it("each function ends on any arguments", () => {
  const values = wide([Number.NaN, -Infinity, -1e300, -1, 0, 5e-324, 1, 1e15, 1e308, Infinity]);
  const names = `Lgamma Digamma Erfinv Ndtri BesselI0e BesselI1e Polygamma Zeta Igamma Igammac
    IgammaGradA RandomGammaGrad Betainc`.split(/\s+/);
  for (const name of names) {
    const grid = df.meshgrid(...ops[name].info.inputs.map(() => values));
    const results = apply(ops[name], grid);
    const isFromNaN = grid.map(df.isNaN).reduce(df.logicalOr);
    assert.ok(df.where(isFromNaN, results.isNaN(), true).all().item(), name);
  }
});

it("a gradient that has no op is an error, and not zero", () => {
  const byShape = df.grad((a) => apply(ops.Betainc, [a, wide(2), wide(0.5)]));
  assert.throws(() => byShape(wide(1)), { code: "Unimplemented", message: /by its input a/ });
});
