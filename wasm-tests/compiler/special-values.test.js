// Signed zeros, NaN and infinities come out of compiled code as they do out of the executor.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { int } from "../support/tensors.js";
import { compiledCall } from "../support/tiers.js";

const FLOATS = ["float32", "float64"];
const elements = (t) => [...t.view()];

/** Applies `f` in the one step of a loop, which on tiny values runs in registers. */
const inLoop = (f) => (x) =>
  df.whileLoop(
    (i) => i.less(1),
    (i) => [i.add(1), f(x)],
    [0, df.zerosLike(f(x))],
  )[1];

describe("a reduction", () => {
  const REDUCTIONS = {
    sum: (values) => values.reduce((a, b) => a + b, 0),
    mean: (values) => values.reduce((a, b) => a + b, 0) / values.length,
    prod: (values) => values.reduce((a, b) => a * b, 1),
    max: (values) => values.reduce((a, b) => Math.max(a, b)),
    min: (values) => values.reduce((a, b) => Math.min(a, b)),
  };

  it("gives what JavaScript does in every tier, wherever the odd element is", () => {
    const special = fc.constantFrom(0, -0, NaN, Infinity, -Infinity);
    const cases = fc.record({
      name: fc.constantFrom(...Object.keys(REDUCTIONS)),
      dtype: fc.constantFrom(...FLOATS),
      // In registers, in one row of a kernel, in its tree, and in the blocks of a fused reduction.
      length: fc.constantFrom(1, 2, 3, 7, 16, 37, 1500, 20_000),
      most: fc.constantFrom(0, -0),
      odd: fc.oneof(special, fc.constantFrom(0, -0)),
      at: fc.nat(),
    });
    const agrees = ({ name, dtype, length, most, odd, at }) => {
      const values = Array(length).fill(most);
      values[at % length] = odd;
      const x = df.tensor(values, { dtype }).neg();
      const reduce = (x) => x.neg()[name]();
      const results = [
        reduce(x),
        ...[reduce, inLoop(reduce)].map((f) => compiledCall(f, x).result),
      ];
      const columns = df.stack([x, x], 1).neg()[name](0);
      assert.deepEqual(
        [...results, columns].flatMap(elements),
        Array(5).fill(REDUCTIONS[name](values)),
      );
    };
    fc.assert(fc.property(cases, agrees), { seed: 1, numRuns: 300 });
  });

  it("of negative zeros in registers is a positive sum, and their own max", () => {
    const both = (x) => df.stack([x.sum(), x.max()]);
    const { result, ops } = compiledCall(inLoop(both), df.tensor([-0, -0]));
    assert.ok(ops.includes("FusedLoop"));
    assert.deepEqual(elements(result), [0, -0]);
  });
});

describe("the compiler keeps the special values of", () => {
  const SPECIAL = [0, -0, NaN, Infinity, -Infinity, 1, -1, -0];
  const like = (x, value) => df.tensor(value, { dtype: x.dtype });
  const square = (x) => x.reshape([-1, 1]).broadcastTo([8, 8]);
  const gathered = (x) => square(x).gather(int([0, 1, 1, 7, 2, 3, 4, 6]));
  const segments = int([0, 1, 2, 2, 3, 4, 4, 6]);
  const CASES = {
    "arithmetic with constants": (x) =>
      ["add", "sub", "mul", "div", "pow", "maximum", "minimum"].flatMap((op) =>
        [0, -0, 1, -1, 2, 3, NaN].flatMap((c) => [x[op](like(x, c)), like(x, c)[op](x)]),
      ),
    "a value with itself": (x) => [x.sub(x), x.div(x), x.neg().neg(), x.equal(x)],
    "constants that differ only in their sign": (x) =>
      [0, -0].flatMap((c) => [
        x.mul(like(x, c)),
        df.fill([8], like(x, c)),
        like(x, 1).div(like(x, c)),
      ]),
    "sums of gradients": (x) => [df.grad((y) => y.mul(x).add(y.mul(x)).add(y.mul(x)).sum())(x)],
    "reductions over no axis, or one of size 1": (x) =>
      ["sum", "mean", "max", "prod"].flatMap((op) => [x[op]([]), x.reshape([8, 1])[op](1)]),
    "products with transposes": (x) =>
      [1, 2, 8].flatMap((inner) => {
        const rows = x.reshape([8, 1]).broadcastTo([8, inner]);
        const ones = df.ones([inner, 1], { dtype: x.dtype });
        return [
          rows.matmul(ones.add(df.zerosLike(ones)).transpose().transpose()),
          ones.transpose().matmul(rows.transpose()),
          rows.matmul(rows.abs().transpose()),
        ];
      }),
    "sums by segment": (x) => [
      df.segmentSum(gathered(x), segments, 8),
      df.segmentSum(gathered(x).mul(x.reshape([8, 1])), segments, 8),
    ],
    "branches on them": (x) =>
      x.unstack().map((y) =>
        df.cond(
          y.cast("bool"),
          () => y.neg(),
          () => y,
        ),
      ),
  };

  for (const [name, f] of Object.entries(CASES)) {
    it(name, () => {
      for (const dtype of FLOATS) {
        const x = df.tensor(SPECIAL, { dtype });
        const expected = f(x).map(elements);
        assert.deepEqual(compiledCall(f, x).result.map(elements), expected, dtype);
        assert.deepEqual(
          compiledCall(() => f(x)).result.map(elements),
          expected,
          `folded ${dtype}`,
        );
      }
    });
  }
});
