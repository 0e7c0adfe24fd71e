// The gradients that users supply.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertClose, assertRefused } from "../support/assertions.js";

const WAYS = {
  eagerly: (f, options) => df.grad(f, options),
  "in a trace": (f, options) => df.fn(df.grad(f, options)),
  "around a trace": (f, options) => df.grad(df.fn(f), options),
};
const SCALAR = df.spec([]);
const t = (value) => df.tensor(value);

for (const [how, grad] of Object.entries(WAYS)) {
  describe(`customGradient ${how}`, () => {
    const log1pExp = df.customGradient((x) => {
      const e = x.exp();
      return [e.log1p(), (g) => g.mul(df.sub(1, e.add(1).reciprocal()))];
    });

    it("replaces the gradient, and can be differentiated again", () => {
      assertClose(grad(log1pExp)(t(100)), 1);
      assertClose(grad(grad(log1pExp))(t(0)), 0.25);
    });

    it("takes structures, constants, integers and null", () => {
      const f = df.customGradient(({ a, b }, n, scale) => [
        { sum: a.add(b), n },
        (g) => [{ a: g.sum.mul(scale).mul(n.cast("float32")), b: null }, null],
      ]);
      const total = (p) => f(p, df.tensor(2, { dtype: "int32" }), 10).sum.mul(3);
      const { a, b } = grad(total)({ a: t(1), b: t(2) });
      assert.deepEqual([a.item(), b.item()], [60, 0]);
    });

    it("works in a loop, around an op that has no gradient", () => {
      const double = df.customGradient((x) => [
        df.host((v) => 2 * v, [x], SCALAR),
        (g) => g.mul(2),
      ]);
      assertClose(grad((x) => df.scan((h) => [double(h), null], x, df.zeros([3]))[0])(t(1)), 8);
    });

    it("lets a gradient use its own function", () => {
      const exp = df.customGradient((x) => [x.exp().stopGradient(), (g) => g.mul(exp(x))]);
      assertClose(grad(grad(exp))(t(1)), Math.E);
    });

    it("refuses to lose the gradient of what it closes over", () => {
      const w = df.variable(2);
      const f = df.customGradient((x) => [x.mul(w), (g) => g.mul(w)]);
      assertClose(grad(f)(t(3)), 2);
      assertRefused(() => grad((v) => f(v.read()))(w), /closes over/);
    });

    it("refuses a gradient that does not fit", () => {
      const giving = (gradient) => grad(df.customGradient((x, y) => [x.mul(y), () => gradient]));
      assertRefused(() => giving([t([1, 2]), null])(t(1), t(2)), /\[0\] must be float32\[\]/);
      assertRefused(() => giving([t(1)])(t(1), t(2)), /\[1\] must be float32\[\], or null/);
      assertRefused(() => grad(df.customGradient((x) => x))(t(1)), /\[value, gradient\]/);
    });
  });

  describe(`the gradient of a host op ${how}`, () => {
    const hosted = (callback, options) => (x) => df.host(callback, [x], SCALAR, options);

    it("is automatic for a callback of ops, to any order", () => {
      for (const stateful of [true, false]) {
        const cube = hosted((x) => x.mul(x).mul(x), { gradient: "auto", stateful });
        assertClose(grad(cube)(t(3)), 27);
        assertClose(grad(grad(cube))(t(3)), 18);
      }
    });

    it("can be a callback on real values", () => {
      const gradient = ([g], n, { x }, y) => [null, { x: g * n * y }, g * n * x];
      const f = (x, y) =>
        df
          .host(
            (n, p, q) => [n * p.x * q, n],
            [df.tensor(2, { dtype: "int32" }), { x }, y],
            [SCALAR, df.spec([], "int32")],
            { gradient },
          )[0]
          .mul(10);
      assert.deepEqual(grad(f, { argnums: [0, 1] })(t(3), t(5)).map(Number), [100, 60]);
    });

    it("is an error that names the op, if there is none", () => {
      const f = grad(hosted((x) => x, { name: "measure" }));
      assertRefused(
        () => f(t(1)),
        /host measure has no gradient.*\n.*custom\.test\.js:\d+/,
        "Unimplemented",
      );
    });

    it("is an error, not zero, where a callback leaves the ops", () => {
      const plain = hosted((x) => x * x, { gradient: "auto" });
      assertRefused(() => grad(plain)(t(3)), /must compute its results with ops/);
      const once = hosted((x) => x * x, { gradient: (g, x) => 2 * g * x });
      assertClose(grad(once)(t(3)), 6);
      assertRefused(() => grad(grad(once))(t(3)), /must compute its results with ops/);
    });
  });
}

describe("callbacks for gradients", () => {
  it("see real values under an eager grad", () => {
    const seen = [];
    const spy = df.customGradient((x) => [
      x,
      (g) => {
        seen.push(g.item());
        return g;
      },
    ]);
    df.grad((x) => spy(x).mul(7))(1);
    assert.deepEqual(seen, [7]);
  });

  it("may be async under runAsync", async () => {
    const options = { gradient: async (g, x) => 2 * g * x };
    const g = df.fn(df.grad((x) => df.host(async (v) => v * v, [x], SCALAR, options)));
    assertClose(await g.runAsync([t(3)]), 6);
  });
});
