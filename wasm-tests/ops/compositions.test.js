// Functions that are made of other ops: their gradients, static shapes, errors and cost.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { checkGradients, sample } from "../grad/differences.js";
import { assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";

const skip = ["traced with unknown rank", "compiled for its shapes"];

it("gradients match finite differences", () => {
  const same = { padding: "same", strides: 2 };
  const programs = [
    [(v, m) => [v.matmul(m), m.dot(v), v.outer(m), m.std(0, { correction: 1 })], [2], [2, 2]],
    [(x, w) => [x.roll(2, 1), x.repeat([2, 0], 0), w.exp().xlogy(x.exp())], [2, 3], [3]],
    [(x, w) => [x.conv1d(w, same), x.conv1dTranspose(w, same)], [1, 4, 1], [3, 1, 1]],
    [(x) => [x.maxPool3d(2, same), x.avgPool3d(2, same)], [1, 3, 2, 3, 1]],
    [(x, w) => [x.conv3d(w, { padding: 1, dilations: 2 })], [1, 3, 1, 2, 2], [2, 2, 1, 1, 2]],
  ];
  for (const [program, ...shapes] of programs) {
    checkGradients(program, shapes.map(sample), { skip, order: 1 });
  }
});

it("std and xlogy have finite gradients where their formulas have none", () => {
  assert.deepEqual(plain(df.grad(df.std)(df.ones([2]))), [0, 0]);
  const slopes = df.grad((x, y) => x.xlogy(y).sum(), { argnums: [0, 1] });
  assert.deepEqual(plain(slopes(df.zeros([2]), df.tensor([0, 2]))), [
    [0, Math.fround(Math.LN2)],
    [0, 0],
  ]);
});

it("a trace knows the shapes that do not depend on values", () => {
  df.fn((x, ids, shift) => {
    const results = [
      x.roll(shift, 1),
      x.roll(shift),
      x.repeat(2, 1),
      x.repeat([2, 3], 0),
      x.searchSorted(x),
      ids.bincount({ minLength: 4, maxLength: 4 }),
    ];
    const shapes = results.map(({ shape }) => shape.join("x"));
    assert.deepEqual(shapes, ["2x3", "2x3", "2x6", "5x3", "2x3", "4"]);
  })(df.ones([2, 3]), int([1]), int(1));
});

it("bad arguments are refused, also when a run first sees them", () => {
  const x = df.ones([2, 3]);
  for (const [call, message] of [
    [() => x.roll([1, 2, 3], [0, 1]), /roll: got 3 shifts for 2 axes/],
    [() => x.roll(1, 2), /roll: axis 2 is out of range/],
    [() => x.roll(0.5), /roll: 0.5/],
    [() => x.repeat(-1), /repeat: repeats cannot be negative/],
    [() => x.repeat([1, 2], 1), /repeat: got 2 counts for 3 slices/],
    [() => df.fn((n) => x.repeat(n, 0))(int([3, -1])), /repeats cannot be negative/],
    [() => df.bincount([1, -1]), /bincount: a value cannot be negative/],
    [() => df.fn((ids) => ids.bincount())(int([-1])), /a value cannot be negative/],
    [() => df.bincount([1, 2], [1]), /each row needs one id/],
    [() => df.bincount([1, 2], x), /bincount: .*weights/],
    [() => x.searchSorted(x.transpose()), /searchSorted: .*\[2,3\].*\[3,2\]/],
    [() => df.searchSorted(1, 1), /searchSorted: /],
    [() => x.searchSorted(x, "up"), /searchSorted: side/],
    [() => df.meshgrid(x), /meshgrid: each argument is a vector/],
    [() => x.std({ correction: "1" }), /std: correction/],
    [() => x.dot([1, 2]), /inner sizes differ/],
    [() => x.conv1d(x), /conv1d: the input must have rank 3/],
    [
      () => df.ones([1, 2, 2, 2, 1]).maxPool3d([2, 2]),
      /maxPool3d: size .*\[depth, height, width\]/,
    ],
  ]) {
    assertRefused(call, message);
  }
  assertRefused(() => x.repeat(2 ** 30), /too large/, "ResourceExhausted");
});

it("large searches and convolutions need little more memory than their operands", (t) => {
  const { memoryLimit } = df.configure();
  t.after(() => df.configure({ memoryLimit }));
  df.configure({ memoryLimit: df.memory().liveBytes + 12e6 });
  const n = 200_000;
  assert.equal(df.range(n).searchSorted(df.range(n)).equal(df.range(n)).all().item(), true);
  assert.equal(
    df
      .range(n)
      .repeat(df.ones([n], "int32"))
      .bincount()
      .max()
      .item(),
    1,
  );
  // Its matrix of patches would take 65 MB.
  const sums = df.fn(
    df.grad((x, w) => x.conv3d(w, { padding: "same" }).sum(), { argnums: [0, 1] }),
  );
  const [, byFilter] = sums(df.ones([1, 32, 32, 32, 4]), df.ones([5, 5, 5, 4, 1]));
  assert.deepEqual(plain([byFilter.min(), byFilter.max()]), [30 ** 3, 32 ** 3]);
});
