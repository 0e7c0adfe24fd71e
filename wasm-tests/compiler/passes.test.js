// What the passes take out of a function, and what they must leave.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { compiledCall, inTier } from "../support/tiers.js";

const fusedOps = ({ steps }) => steps.flatMap(({ nodes }) => nodes.map(({ op }) => op));

it("shape arithmetic disappears, and the traced graph stays as it was", () => {
  const f = df.fn((x) => x.reshape([x.dim(0).mul(x.dim(1))]), {
    inputSignature: [df.spec([null, null])],
  });
  const traced = String(f.concrete().graph);
  const { result, events } = inTier("always", () =>
    f([
      [1, 2, 3],
      [4, 5, 6],
    ]),
  );
  assert.deepEqual(result.toArray(), [1, 2, 3, 4, 5, 6]);
  assert.deepEqual(
    events[0].plan.steps.map(({ op }) => op),
    ["Const", "Reshape"],
  );
  assert.equal(String(f.concrete().graph), traced);
});

it("constants are folded, equal nodes merged, and transposes go into products", () => {
  const w = df.tensor([
    [1, 2],
    [3, 4],
  ]);
  const { result, ops } = compiledCall(
    (x) => {
      const product = () => x.transpose().matmul(w.matmul(w));
      return product().add(product());
    },
    df.tensor([[1], [1]]),
  );
  assert.deepEqual([result.toArray(), ops], [[[44, 64]], ["MatMul", "Fused"]]);
});

it("rewrites keep NaN, infinities and the sign of zero", () => {
  const x = df.tensor([Number.NaN, Infinity, -Infinity, -0, 0, 2]);
  const each = (y) => [y.mul(0), y.add(0), y.sub(y), y.div(y), y.sub(-0), y.pow(2), y.pow(3)];
  const values = (tensors) => tensors.map((t) => t.toArray());
  assert.deepEqual(values(compiledCall(each, x).result), values(each(x)));
  const { result, plan } = compiledCall((y) => y.mul(1).div(1).sub(0).neg().neg().pow(1), x);
  assert.deepEqual([result.toArray(), fusedOps(plan)], [x.toArray(), []]);
});

it("a choice between 1 and 0 keeps the sign of the zero, and its shape", () => {
  const choices = (mask) => [0, -0, [[0], [0]]].map((zero) => df.where(mask, 1, zero));
  const { result } = compiledCall(choices, df.tensor([true, false]));
  assert.deepEqual(
    result.map((x) => x.toArray()),
    [
      [1, 0],
      [1, -0],
      [
        [1, 0],
        [1, 0],
      ],
    ],
  );
});

it("random draws and reads of variables are not merged", () => {
  const v = df.variable(1);
  const { result } = compiledCall(() => {
    const before = v.add(1);
    v.assign(5);
    return [before, v.add(1), df.random.uniform([8]), df.random.uniform([8])];
  });
  assert.deepEqual([result[0].item(), result[1].item()], [2, 6]);
  assert.notDeepEqual(result[2].toArray(), result[3].toArray());
});

it("a loop whose state grows is compiled for any length", () => {
  const grow = (x) =>
    df.whileLoop(
      (y) => y.dim(0).less(5),
      (y) => [df.concat([y, y.add(1)], 0)],
      [x],
    );
  assert.deepEqual(
    compiledCall(grow, df.tensor([0])).result[0].toArray(),
    [0, 1, 1, 2, 1, 2, 2, 3],
  );
});

it("tensors whose lives do not overlap share the arena", () => {
  const w = df.ones([64, 64]).div(64);
  const deep = (x) =>
    Array.from({ length: 20 })
      .reduce((y) => y.matmul(w).relu(), x)
      .sum();
  const { result, plan } = compiledCall(deep, df.ones([64, 64]));
  assert.equal(result.item(), 64 * 64);
  assert.ok(plan.arenaBytes > 2 * 64 * 64 * 4 && plan.arenaBytes < 3 * 64 * 64 * 4);
});

it("a call from a host callback gets an arena of its own", () => {
  const f = df.fn((x, depth) => {
    const held = x.matmul(x);
    const again = (n) => (n.item() > 0 ? f(df.tensor([[3]]), n.sub(1)) : df.tensor([[0]]));
    return held
      .matmul(x)
      .add(df.host(again, [depth], df.spec([1, 1])))
      .matmul(held);
  });
  const { result } = inTier("always", () => f(df.tensor([[2]]), df.tensor(1)));
  assert.equal(result.item(), (8 + 27 * 9) * 4);
});
