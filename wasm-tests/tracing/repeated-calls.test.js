// A call that is like the last one, or is on small tensors, takes a short way. It must end the same.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import fc from "fast-check";
import { assertRefused } from "../support/assertions.js";
import { collect } from "../support/garbage.js";
import { plain, warnings } from "../support/tensors.js";

it("a call never gets the trace of another that came before it", (t) => {
  warnings(t);
  const modules = [new nn.Module(), new nn.Module()];
  const tensors = [[1], [1, 2], [[1], [2]], Int32Array.of(1)].map((x) => df.tensor(x));
  const values = [...tensors, ...modules, Float32Array.of(1, 2, 3), 0, -0, "0", null, Math.abs];
  const nameOf = (x) => {
    if (ArrayBuffer.isView(x)) return nameOf(df.tensor(x));
    return x instanceof df.Tensor
      ? `${x.dtype}[${x.shape}]`
      : values.findIndex((y) => Object.is(x, y));
  };
  const call = fc.record({
    self: fc.constantFrom(undefined, ...modules),
    args: fc.array(fc.constantFrom(...values), { minLength: 1, maxLength: 2 }),
    clears: fc.constantFrom(false, false, false, true),
  });
  const describeCall = (self, args) => [self, ...args].map(nameOf).join();
  const agrees = (calls) => {
    const f = df.fn(
      function (...args) {
        return df.tensor(describeCall(this, args));
      },
      { maxTraces: 3 },
    );
    for (const { self, args, clears } of [...calls, ...calls]) {
      for (let i = 0; i < 4; i++)
        assert.equal(f.apply(self, args).item(), describeCall(self, args));
      if (clears) f.clearCache();
    }
  };
  fc.assert(fc.property(fc.array(call, { minLength: 3, maxLength: 6 }), agrees), {
    seed: 5,
    numRuns: 60,
  });
});

it("a repeated call sees a change to its module, and does not keep that alive", async () => {
  const f = df.fn((layer, x) => x.mul(layer.scale));
  const use = () => {
    const layer = Object.assign(new nn.Module(), { scale: 2 });
    for (let i = 0; i < 4; i++) f(layer, df.tensor(1));
    layer.scale = 3;
    return f(layer, df.tensor(1)).item();
  };
  assert.equal(use(), 3);
  await collect();
  assert.equal(f.traces.length, 0);
});

it("tensors of each dtype pass through a call, at sizes around those that go together", () => {
  const echo = df.fn((...args) => args.reverse(), { maxTraces: 1, reduceRetracing: true });
  const dtype = fc.constantFrom(
    "float32",
    "float64",
    "int32",
    "int64",
    "uint8",
    "bool",
    "complex64",
  );
  const shape = fc.oneof(fc.array(fc.nat(5), { maxLength: 3 }), fc.tuple(fc.nat(260)));
  const tensor = fc.tuple(dtype, shape).map(([dtype, shape]) =>
    df
      .range(shape.reduce((a, b) => a * b, 1))
      .reshape(shape)
      .cast("float32")
      .cast(dtype),
  );
  const summary = (xs) => xs.map((x) => [x.dtype, x.shape, x.data()]);
  const agrees = (args) =>
    assert.deepEqual(
      summary(
        echo
          .concrete(...args)(...args)
          .reverse(),
      ),
      summary(args),
    );
  fc.assert(fc.property(fc.array(tensor, { maxLength: 4 }), agrees), { seed: 5, numRuns: 150 });
});

it("a small call may fail, call back, or give something large", () => {
  const f = df.fn((i) => [df.host((x) => x, [df.gather([5, 6], i)], df.spec([])), df.ones([300])]);
  const at = (i) => df.tensor(i, { dtype: "int32" });
  assert.deepEqual(plain(f(at(1))), [6, Array(300).fill(1)]);
  assertRefused(() => f(at(2)), /out of range/);
  assert.equal(f(at(0))[0].item(), 5);
});
