// Variables: their order of effects, as arguments, and when a trace makes them.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { int, line, MODES, plain } from "../support/tensors.js";

for (const [how, wrap] of MODES) {
  describe(`a variable, ${how},`, () => {
    it("is read and written in program order, across calls", () => {
      const v = df.variable([1, 2]);
      const double = wrap(() => void v.assign(v.mul(2)));
      const f = wrap(() => {
        const before = v.read();
        v.assignAdd([1, 1]);
        double();
        const between = v.read();
        v.assignSub(before);
        return [before, between, v.read()];
      });
      assert.deepEqual(plain(f()), [
        [1, 2],
        [4, 6],
        [3, 4],
      ]);
      assert.deepEqual(v.toArray(), [3, 4]);
    });

    it("keeps its dtype and shape", () => {
      const v = df.variable([1, 2]);
      assertRefused(
        wrap(() => v.assign([1, 2, 3])),
        /assign: the variable is float32\[2\] and the value is float32\[3\]/,
      );
      assertRefused(
        wrap(() => v.assignAdd(int([1, 2]))),
        /cast/,
      );
      assert.deepEqual(v.toArray(), [1, 2]);
    });

    it("shares nothing that can change with another", () => {
      const a = df.variable([1]);
      const b = df.variable(a);
      wrap(() => {
        b.assign(a);
        a.assignAdd([1]);
      })();
      assert.deepEqual(plain([a, b]), [[2], [1]]);
    });
  });
}

describe("a variable as an argument", () => {
  it("reuses the trace of another of its spec", () => {
    const bump = df.fn((v) => v.assignAdd(1));
    const [a, b] = [df.variable(1), df.variable(10)];
    assert.deepEqual(plain([bump(a), bump(b), a, b]), [2, 11, 2, 11]);
    assert.equal(bump.traceCount, 1);
  });

  it("is keyed by which arguments are the same", () => {
    const f = df.fn((x, y) => [x === y, x.assignAdd(1).add(y)]);
    const [a, b] = [df.variable(1), df.variable(10)];
    assert.deepEqual(plain([f(a, b), f(a, a), f(b, b)]), [
      [false, 12],
      [true, 6],
      [true, 22],
    ]);
    assert.equal(f.traceCount, 2);
  });

  it("is keyed by identity if the trace also captures it, in either order", () => {
    for (const capturedFirst of [true, false]) {
      const [captured, other] = [df.variable(1), df.variable(10)];
      const inner = df.fn((v) => v.add(captured.mul(100)));
      const outer = df.fn((v) => inner(v));
      const order = capturedFirst ? [captured, other] : [other, captured];
      assert.deepEqual(
        plain(order.map((v) => outer(v))),
        order.map((v) => v.item() + 100),
      );
      assert.equal(outer.traceCount, 2);
    }
  });

  it("gets state of its own from a function that keeps some for each", () => {
    const slots = new Map();
    const accumulate = df.fn((v) => {
      if (!slots.has(v))
        slots.set(
          v,
          df.variable(() => df.zerosLike(v)),
        );
      return slots.get(v).assignAdd(v);
    });
    const [a, b] = [df.variable(1), df.variable(10)];
    assert.deepEqual(plain([a, b, a, b].map((v) => accumulate(v))), [1, 10, 2, 20]);
    assertRefused(() => accumulate.concrete(a)(b), /v must be the very variable/);
  });
});

describe("a variable that is made while tracing", () => {
  it("is allowed if a second run makes none, in later traces too", () => {
    class Model {}
    const step = df.fn((model) => {
      model.calls ??= df.variable(df.tensor(5).mul(2));
      return model.calls.assignAdd(1);
    });
    const [a, b] = [new Model(), new Model()].map(df.byIdentity);
    assert.deepEqual(plain([step(a), step(a), step(b)]), [11, 12, 11]);
    assert.equal(step.traceCount, 2);
  });

  it("is an error with its line if every run makes one", () => {
    const made = line(1);
    const f = df.fn(() => df.variable(1).read(), { name: "f" });
    assertRefused(
      f,
      new RegExp(`f makes a new variable each time[^]*${made}`),
      "FailedPrecondition",
    );
    assert.deepEqual(f.traces, []);
  });

  it("cannot start from an argument, though it can from its shape", () => {
    for (const initial of [(x) => x.neg(), (x) => () => x.neg()]) {
      assertRefused(
        () => df.fn((x) => df.variable(initial(x)))(df.tensor(1)),
        /cannot depend on the argument x/,
      );
    }
    let v;
    const f = df.fn((x) => (v ??= df.variable(df.onesLike(x))).add(x));
    assert.deepEqual(f(df.tensor([1, 2])).toArray(), [2, 3]);
  });

  it("draws its own random numbers", () => {
    let made;
    df.fn(() => void (made ??= [0, 1].map(() => df.variable(df.random.normal([4])))))();
    assert.notDeepEqual(made[0].toArray(), made[1].toArray());
  });

  it("has no value there, but for initScope", () => {
    const v = df.variable(3, { name: "count" });
    assertRefused(
      df.fn(() => v.item()),
      /variable count.*initScope/,
      "FailedPrecondition",
    );
    assert.equal(
      df
        .fn(() => df.initScope(() => v.item()) + 1)()
        .item(),
      4,
    );
  });
});
