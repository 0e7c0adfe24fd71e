// Rows of a variable are written with no room for a copy of it, and nobody who read it sees them.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";

const ROWS = 50_000;
const at = (i) => i.reshape([1, 1]);
const ones = df.ones([1, 4]);

/** Each adds 1 to row `i` of zeros. */
const WRITES = {
  scatterAssign: (v, i) => void v.scatterAssign(i, v.gather(i).add(1)),
  "after a slice": (v, i) => void v.scatterAssign(i, v.slice([0], [1]).add(1)),
  "between reads of it all"(v, i) {
    const before = v.sum();
    v.scatterAssign(i, ones);
    return v.sum().sub(before);
  },
  "in a loop": (v, i) =>
    df.whileLoop(
      (k) => k.less(4),
      (k) => {
        v.scatterAssign(i, v.reshape([-1, 2, 2]).gather(i).reshape([1, 4]).add(0.25));
        return [k.add(1)];
      },
      [int(0)],
    ),
};
const COMPILED_WRITES = {
  "assign of scatterUpdate": (v, i) => void v.assign(df.scatterUpdate(v, at(i), ones)),
  "assign of scatterAdd, which is used"(v, i) {
    const next = df.scatterAdd(v, at(i), ones);
    v.assign(next);
    return next.gather(i);
  },
  "assign of scatterMax": (v, i) => void v.assign(df.scatterMax(v, at(i), ones)),
  "after sampling its first rows"(v, i) {
    const filled = v.slice([0], i.neg().add(ROWS));
    v.scatterAssign(i, filled.gather(i).add(1));
  },
  "before a fused read is needed"(v, i) {
    const positive = v.greater(0);
    v.scatterAssign(i, ones);
    return positive.any();
  },
};

function configured(t, settings) {
  const before = df.configure(settings);
  t.after(() => df.configure(before));
}

function writesInPlace(t, compile, v, write) {
  configured(t, { compile, memoryLimit: df.memory().liveBytes + 8 * ROWS });
  for (const i of [3, 5, 9]) write(int([i]));
  df.configure({ memoryLimit: Infinity });
  assert.deepEqual(plain([v.gather([3, 9]).min(), v.sum()]), [1, 12]);
}

for (const [tier, compile, wrap, writes] of [
  ["eagerly", "never", (f) => f, WRITES],
  ["traced", "never", df.fn, WRITES],
  ["compiled", "always", df.fn, { ...WRITES, ...COMPILED_WRITES }],
]) {
  describe(`a row is written in place, ${tier}`, () => {
    for (const [name, write] of Object.entries(writes)) {
      if (tier === "eagerly" && name === "in a loop") continue;
      it(name, (t) => {
        const v = df.variable(df.zeros([ROWS, 4]));
        v.scatterAssign([0], 0);
        writesInPlace(
          t,
          compile,
          v,
          wrap((i) => write(v, i)),
        );
      });
    }

    it("by an optimizer", (t) => {
      const v = df.variable(df.zeros([ROWS, 4]));
      const optimizer = new nn.SGD({ learningRate: 1 });
      const gradient = df.grad((table, i) => table.gather(i).sum().neg());
      v.scatterAssign([0], 0);
      writesInPlace(
        t,
        compile,
        v,
        wrap((i) => void optimizer.apply(gradient(v, i), v)),
      );
    });
  });
}

for (const compile of ["never", "always"]) {
  describe(`assigning a scatter, with compile: "${compile}"`, () => {
    const bump = (x, i) => df.scatterAdd(x, at(i), [10]);

    it("changes no value that was read, and no other variable", (t) => {
      configured(t, { compile });
      const [v, w] = [df.variable([1, 2]), df.variable([3, 4])];
      const f = df.fn((i) => {
        const old = v.read();
        const first = bump(old, i);
        v.assign(first);
        const second = bump(v, i);
        v.assign([7, 7]);
        v.assign(second);
        w.assign(bump(v, i));
        return [old, first, second, v, w];
      });
      const expected = [1, 11, 21, 21, 31].map((n) => [n, 2]);
      assert.deepEqual(plain(f(int(0))), expected);
    });

    it("takes the least or the greatest", (t) => {
      configured(t, { compile });
      const v = df.variable([1, 5, 9]);
      df.fn((i) => {
        v.assign(df.scatterMin(v, i, [3, 3]));
        v.assign(df.scatterMax(v, i.add(1), [4, 4]));
      })(int([[0], [1]]));
      assert.deepEqual(plain(v), [1, 4, 9]);
    });

    it("fails at the scatter, before the effects that follow it", (t) => {
      configured(t, { compile });
      const [v, count] = [df.variable([1, 2]), df.variable(0)];
      const f = df.fn((i) => {
        const next = bump(v, i);
        count.assignAdd(1);
        v.assign(next);
      });
      f(int(1));
      assertRefused(() => f(int(2)), /^scatterAdd: .*out of range/);
      assert.deepEqual(plain([v, count]), [[1, 12], 1]);
    });
  });
}

it("a gather from a slice of computed size keeps the bounds and the values of that slice", (t) => {
  configured(t, { compile: "always" });
  const v = df.variable(df.range(8).reshape([4, 2]));
  const sample = df.fn((begin, size, i) => {
    const part = v.slice(begin, size);
    const rows = part.gather(i);
    v.scatterAssign([1], -1);
    return [rows, part];
  });
  const call = (...args) => plain(sample(...args.map((arg) => int(arg))));
  assert.deepEqual(call([1, 0], [2, -1], 1), [
    [4, 5],
    [
      [2, 3],
      [4, 5],
    ],
  ]);
  assert.deepEqual(call([2, 1], [2, 1], 1), [[7], [[5], [7]]]);
  assertRefused(() => call([0, 0], [2, 2], 2), /^gather: index 2 is out of range/);
  assertRefused(() => call([3, 0], [2, 2], 0), /^slice: size 2 from 3 on is out of range/);
});
