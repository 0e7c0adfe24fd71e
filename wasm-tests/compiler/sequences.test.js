// Loops that read a sequence through a value of their body, a branch or an inner loop. They give what
// a JavaScript loop gives, without going through the whole sequence at each step.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { load, toFiles } from "defun/saved-model";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";
import { compiledCall, inTier } from "../support/tiers.js";

const WIDTH = 4;
const sequence = (rows) =>
  df
    .range(rows * WIDTH)
    .cast("float32")
    .sin()
    .reshape([rows, WIDTH]);
const zeros = () => df.zeros([WIDTH]);

/** Outside a trace this is a JavaScript loop. */
const repeat = (steps, body, first = zeros()) =>
  df.whileLoop(
    (i) => i.less(steps),
    (i, h) => [i.add(1), body(i, h)],
    [int(0), first],
  )[1];
const lossOf = (read, steps) => (x) =>
  repeat(steps, (i, h) => h.mul(0.5).add(read(x, i)).tanh()).sum();
const unless = (test, read) => df.cond(test, zeros, read);

const FUSED_READS = {
  "a reshape": (x, i) => x.reshape([-1]).slice([i.mul(WIDTH)], [WIDTH]),
  "a transpose": (x, i) => x.transpose().gather(i, 1),
  "a function, twice"(x, i) {
    const y = x.tanh();
    return y.gather(i).mul(y.gatherNd([i.floorDiv(2)]));
  },
  "a range of the counter's multiples": (x, i) =>
    x
      .reshape([-1])
      .stridedSlice([i.mul(WIDTH)], [i.add(1).mul(WIDTH)])
      .reshape([WIDTH]),
  "a branch": (x, i) => unless(i.equal(1), () => x.gather(i)),
  "branches in a branch, and outside them": (x, i) =>
    unless(i.equal(1), () => unless(i.equal(2), () => x.slice([i], [1]).reshape([WIDTH]))).add(
      x.gather(i),
    ),
};
const READS = {
  ...FUSED_READS,
  "an inner loop": (x, i) => repeat(i, (k, sum) => sum.add(x.gather(k)).sin()),
  "a function in an inner loop": (x, i) => repeat(i, (k, sum) => sum.add(x.cos().gather(k))),
  "a custom gradient": (x, i) =>
    df.customGradient((y) => [y.mul(2).gather(i), (dy) => df.onesLike(y).mul(dy)])(x),
};

function assertAsEager(f, ...args) {
  const expected = f(...args);
  for (const tier of ["never", "always"]) {
    assertClose(inTier(tier, () => df.fn(f)(...args)).result, expected, 1e-5);
  }
}

for (const [name, read] of Object.entries(READS)) {
  it(`a step that is read through ${name} has the derivatives of a JavaScript loop`, () => {
    const x = sequence(20);
    const loss = (x) => lossOf(read, 4)(x).mul(x.sum());
    assertAsEager(df.grad(loss), x);
    if (name === "a custom gradient") return;
    assertAsEager(
      df.grad((x) => df.grad(loss)(x).square().mean()),
      x,
    );
    assertAsEager((x) => df.jvp(loss, [x], [x.cos()])[1], x);
  });
}

for (const [name, read] of Object.entries(FUSED_READS)) {
  it(`both loops of a gradient are fused if they read a long sequence through ${name}`, () => {
    const { ops } = compiledCall(df.grad(lossOf(read, 2000)), sequence(2000));
    assert.equal(ops.filter((op) => op === "FusedLoop").length, 2);
  });
}

it("a range of the counter's multiples stops at the end of the sequence", () => {
  const read = (x, i) => x.stridedSlice([i.mul(3)], [i.mul(3).add(3)]).sum();
  assertAsEager(df.grad(lossOf(read, 8)), sequence(20));
});

describe("a sequence that the body computes", () => {
  it("cannot fail, or give NaN to a gradient, in a loop of no steps", () => {
    const x = df.zeros([20, WIDTH]);
    const logs = (x, steps) => lossOf((x, i) => x.log().gather(i), steps)(x);
    const picks = (x, steps, at) => lossOf((x, i) => x.gather(at).gather(i), steps)(x);
    const outside = df.fill([20], int(99));
    assertAsEager(df.grad(logs), x, int(0));
    assertAsEager(picks, x, int(0), outside);
    assertRefused(() => df.fn(picks)(x, int(1), outside), /^gather: index 99/);
  });

  it("fails after the writes that come before it", () => {
    const count = df.variable(0);
    const f = df.fn((x, at) =>
      repeat(3, (i) => {
        count.assignAdd(1);
        return x.gather(at).gather(i);
      }),
    );
    assertRefused(() => f(sequence(20), df.fill([20], int(99))), /^gather: index 99/);
    assert.equal(plain(count), 1);
  });

  it("sees each write to a variable, before the loop and in it", () => {
    const v = df.variable(sequence(20));
    for (const write of [() => {}, () => v.assignAdd(df.onesLike(v))]) {
      assertAsEager((x) => {
        v.assign(x);
        const last = repeat(3, (i, h) => {
          write();
          return h.add(v.mul(2).gather(i));
        });
        v.assign(x.neg());
        return last;
      }, sequence(20).add(1));
    }
  });

  it("is drawn anew at each step if it is random", () => {
    const draw = (i, h) => df.random.uniform([20, WIDTH]).mul(2).gather(i.mul(0)).sub(h);
    assert.ok(
      df
        .fn(() => repeat(2, draw).abs().sum())()
        .item() > 0,
    );
  });

  it("is saved and loaded, with its gradient", async () => {
    const loss = (x, steps) => lossOf(FUSED_READS["a function, twice"], steps)(x);
    const inputSignature = [df.spec([20, WIDTH]), df.spec([], "int32")];
    const loaded = await load(await toFiles({ loss: df.fn(loss, { inputSignature }) }));
    for (const steps of [0, 3]) {
      const slope = (f) => df.grad((x) => f(x, int(steps)))(sequence(20));
      assertClose(slope(loaded.loss), slope(loss), 1e-5);
    }
  });

  it("can be mapped over a batch of step counts", () => {
    const f = (x, steps) => df.grad(lossOf(FUSED_READS["a function, twice"], steps))(x);
    const [xs, counts] = [
      [sequence(20), sequence(20).neg()],
      [3, 0],
    ];
    const expected = df.stack(xs.map((x, i) => f(x, counts[i])));
    assertClose(df.fn(df.vmap(f))(df.stack(xs), int(counts)), expected, 1e-5);
  });
});

it("a custom gradient in a loop may broadcast a scatter over sizes that are unknown", () => {
  const read = (x, i) =>
    df.customGradient((y) => [
      y.gather(i),
      (dy) => df.scatterNd([[0]], dy.expandDims(0), [i.mul(0).add(1), WIDTH]).add(y),
    ])(x);
  const gradient = df.grad(lossOf(read, 3));
  const traced = df.fn(gradient, { inputSignature: [df.spec([null, WIDTH])] });
  for (const tier of ["never", "always"]) {
    assertClose(inTier(tier, () => traced(sequence(5))).result, gradient(sequence(5)), 1e-5);
  }
});
