// Forward mode. grad/differences.js checks it for every op, call, branch and loop.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { sample } from "../grad/differences.js";
import { repeat } from "../grad/programs.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { line, MODES, plain } from "../support/tensors.js";
import { callTraced } from "./support.js";

for (const [how, wrap] of MODES) {
  const jvp = (f, primals, tangents) => wrap(() => df.jvp(f, primals, tangents))();

  describe(how, () => {
    it("takes structures and plain numbers, and null for zeros", () => {
      const f = ({ a, b }, c) => ({ product: a.mul(b).mul(c), sign: a.greater(0), list: [c] });
      assert.deepEqual(plain(jvp(f, [{ a: 2, b: [3, 4] }, 5], [{ a: 1, b: null }, 2])), [
        { product: [30, 40], sign: true, list: [5] },
        { product: [27, 36], sign: false, list: [2] },
      ]);
    });

    it("keeps an argument apart from the same tensor in a closure", () => {
      const x = df.tensor(3);
      assert.equal(jvp((y) => y.mul(x), [x], [1])[1].item(), 3);
    });

    it("nests, without confusing the tangents", () => {
      const slope = (f) => (x) => df.jvp(f, [x], [1])[1];
      assert.equal(jvp((x) => x.mul(slope((y) => x.add(y))(1)), [1], [1])[1].item(), 1);
      const cube = (x) => x.pow(3);
      assert.equal(jvp(slope(cube), [2], [1])[1].item(), 12);
      assert.equal(jvp(df.grad(cube), [2], [1])[1].item(), 12);
      assert.equal(wrap(df.grad(slope(cube)))(df.tensor(2)).item(), 12);
      assert.deepEqual(jvp(df.vmap(cube), [[1, 2]], [[1, 10]])[1].toArray(), [3, 120]);
      assert.deepEqual(wrap(df.vmap(slope(cube)))(df.tensor([1, 2])).toArray(), [3, 12]);
    });

    it("differentiates by a model", () => {
      const model = new nn.Dense(2);
      const x = df.tensor([[1, 2]]);
      model.call(x);
      const tangents = [
        df.tensor([
          [1, 0],
          [0, 3],
        ]),
        df.tensor([10, 20]),
      ];
      assert.deepEqual(jvp((m) => m.call(x), [model], [tangents])[1].toArray(), [[11, 26]]);
    });

    it("transposes a custom gradient", () => {
      const double = df.customGradient((x) => [x.round(), (upstream) => upstream.mul(2)]);
      assert.deepEqual(plain(jvp((x) => double(x).square(), [2.8], [1])), [9, 12]);
      const exp = df.customGradient((x) => {
        const y = x.exp();
        return [y, (upstream) => upstream.mul(y)];
      });
      assertClose(jvp(df.grad(exp), [1], [1])[1], Math.E);
      const closing = (x) => df.customGradient((y) => [y.mul(x), (upstream) => upstream])(x);
      assert.throws(() => jvp(closing, [2], [1]), /closes over/);
    });

    it("refuses a custom gradient that is not linear, which a Jacobian takes in reverse", () => {
      const converge = (g) =>
        df.whileLoop(
          (_, change) => change.greater(1e-6),
          (u) => [u.mul(0.5).add(g), u.mul(-0.5).add(g).abs()],
          [g, df.tensor(1)],
        )[0];
      const rules = [
        [converge, 10],
        [(g) => g.clip(-1, 1), 1],
        [df.sign, 1],
        [df.square, 25],
        [df.stopGradient, 5],
      ];
      for (const [rule, expected] of rules) {
        const f = (x) =>
          df
            .customGradient((y) => [y, rule])(x)
            .mul([5, 5]);
        assertRefused(() => jvp(f, [1], [1]), /linear in upstream/, "Unimplemented");
        assertClose(wrap(df.jacobian(f))(df.tensor(1)), [expected, expected]);
      }
    });

    it("transposes a custom gradient of calls, loops and solves", () => {
      const a = df.tensor([
        [2, 1],
        [0, 4],
      ]);
      const mix = df.fn((g) => df.linalg.solve(a, df.where([true, false], g, g.sum()).div(2)));
      const rule = (g) => repeat(2, (u) => [mix(u).add(df.zerosLike(u))], [g])[0];
      const f = df.customGradient((x) => [x, rule]);
      const [first, second] = [
        [1, 0],
        [0, 1],
      ].map((unit) => rule(df.tensor(unit)).mul([3, 5]).sum());
      assertClose(jvp(f, [[1, 1]], [[3, 5]])[1], df.stack([first, second]));
    });

    it("refuses an op with no derivative only if the value depends on it", () => {
      const at = line(1);
      const opaque = (x) => df.host((value) => value.item() * 2, [x], df.spec([]));
      assertRefused(
        () => jvp(opaque, [1], [1]),
        new RegExp(`host.* has no gradient[^]*${at}`),
        "Unimplemented",
      );
      assert.deepEqual(
        plain(jvp((x) => df.stopGradient(opaque(x).sin()).mul(0).add(x), [3], [1])),
        [3, 1],
      );
    });

    it("refuses a read of a variable that was assigned a value that varies", () => {
      const v = df.variable(0);
      const write = df.fn((x) => void v.assign(x));
      for (const f of [
        (x) => v.assign(x).mul(2),
        (x) => {
          write(x);
          return v.mul(2);
        },
      ]) {
        assertRefused(() => jvp(f, [1], [1]), /read after it was assigned/, "FailedPrecondition");
      }
      assert.equal(
        jvp(
          (x) => {
            v.assign(x);
            return v.assign(5).mul(x);
          },
          [1],
          [1],
        )[1].item(),
        5,
      );
    });

    it("draws and writes once", () => {
      const calls = df.variable(0);
      const noisy = df.fn((x) => {
        calls.assignAdd(1);
        return x.mul(df.random.normal([]));
      });
      const [value, tangent] = jvp(noisy, [1], [1]);
      assert.equal(value.item(), tangent.item());
      assert.equal(calls.item(), 1);
    });

    it("carries tangents through complex numbers", () => {
      const f = (x) => df.real(df.complex(x, x.mul(2)).square());
      assertClose(jvp(f, [2], [1])[1], -12);
    });
  });
}

it("sees real values eagerly, and guards them from JavaScript's operators", () => {
  const f = (x) => (x.item() > 0 ? x.square() : x.neg());
  assert.deepEqual(
    [3, -3].map((x) => df.jvp(f, [x], [1])[1].item()),
    [6, -1],
  );
  assert.throws(() => df.jvp((x) => x * x, [3], [1]), { name: "DefunError" });
});

it("takes no more memory for a loop of more steps", () => {
  const decay = df.fn((x, steps) => repeat(steps, (y) => [y.mul(0.9999).sin()], [x])[0]);
  const x = sample([1000]);
  const before = df.configure({ memoryLimit: df.memory().liveBytes + 2 ** 21 });
  try {
    const f = (y) => decay(y, df.tensor(2000, { dtype: "int32" }));
    assert.throws(() => df.grad((y) => f(y).sum())(x), { code: "ResourceExhausted" });
    const step = 1e-6;
    const slope = f(x.add(step))
      .sub(f(x.sub(step)))
      .div(2 * step);
    assertClose(df.jvp(f, [x], [df.onesLike(x)])[1], slope, 1e-6);
  } finally {
    df.configure(before);
  }
});

it("refuses tangents that do not fit", () => {
  assertRefused(() => df.jvp(df.sin, df.tensor(1), [1]), /primals must be an array of arguments/);
  assertRefused(() => df.jvp(df.sin, [[1, 2]], [[1, 2, 3]]), /tangents\[0\] must be float32\[2\]/);
  const unknown = (shape) => shape.map(() => null);
  const run = () =>
    callTraced((x, t) => df.jvp(df.sum, [x], [t]), [df.ones([3]), df.ones([1])], unknown);
  assertRefused(run, /shape of its primal: \[3\] \[1\]/);
  assertRefused(() => df.jvp(df.add, [1, 2], [1]), /tangents\[1\] must be/);
});
