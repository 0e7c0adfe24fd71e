// The public random functions. The ops below them give TensorFlow's very numbers.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import { expected } from "../reference/families.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { plain } from "../support/tensors.js";

const { random } = df;
const N = 100_000;

it("a trace draws anew at each run, and repeats under a seed as eager code does", () => {
  const draw = () => [random.uniform([3]), random.normal([3]), random.uniform([3])];
  const traced = df.fn(draw);
  const twice = (f, seed) => {
    random.setSeed(seed);
    return plain([f(), f()]);
  };
  const first = twice(traced, 7);
  assert.equal(new Set(first.flat(2)).size, 18);
  assert.deepEqual([twice(traced, 7), twice(draw, 7)], [first, first]);
  assert.notDeepEqual(twice(traced, 8), first);
});

it("a graph draws anew at each run", () => {
  const graph = new df.Graph();
  const x = graph.build(() => random.uniform([]));
  assert.notEqual(graph.run(x).item(), graph.run(x).item());
});

it("an op with a seed of its own is a pure function of it", () => {
  const f = df.fn((seed) => random.normal([2], { seed }));
  assert.deepEqual(plain(f(df.tensor(5n))), plain(random.normal([2], { seed: 5 })));
  assert.notDeepEqual(plain(f(df.tensor(5n))), plain(f(df.tensor(6n))));
});

it("seeds split and fold as in TensorFlow, also while traced", () => {
  const { seed, split, folded } = expected("random_numbers", "seeds");
  const derive = (seed, count, data) => [random.split(seed, count), random.foldIn(seed, data)];
  const counts = [3, -7].map((n) => df.tensor(n, { dtype: "int32" }));
  assert.deepEqual(plain(derive(seed, 3, -7)), plain([split, folded]));
  assert.deepEqual(plain(df.fn(derive)(seed, ...counts)), plain([split, folded]));
});

it("seeds that come from one seed give uncorrelated draws", () => {
  const [a, b] = random.split(1);
  const seeds = [a, b, ...random.split(a), random.foldIn(b, 0), random.foldIn(b, 1)];
  const draws = df.stack(seeds.map((seed) => random.normal([N], { seed })));
  assertClose(draws.matmul(draws, { transposeB: true }).div(N), df.eye(seeds.length), 0.02);
});

it("ops that take a key and a counter give TensorFlow's numbers", () => {
  for (const { op, inputs, attrs, output } of expected("random_numbers", "keyed")) {
    const actual = apply(ops[op], inputs, attrs);
    if (output.dtype.startsWith("float")) assertClose(actual, output, 1e-6);
    else assert.deepEqual(actual.toArray(), output.toArray(), op);
  }
});

it("each distribution has its range and moments", () => {
  random.setSeed(1);
  const moments = (x) => df.stack([x.mean(), x.sub(x.mean()).square().mean().sqrt()]);
  const uniform = random.uniform([N], -1, 3);
  assertClose(moments(uniform), [1, 4 / Math.sqrt(12)], 0.02);
  assert.ok(uniform.min() >= -1 && uniform.max() < 3);
  assertClose(moments(random.normal([N], { mean: 2, stddev: 3, dtype: "float64" })), [2, 3], 0.02);
  const truncated = random.truncatedNormal([N]);
  assertClose(moments(truncated), [0, 0.8796], 0.02);
  assert.ok(truncated.abs().max() <= 2);
});

it("integers, classes and orders come with their probabilities", () => {
  random.setSeed(2);
  const shares = (x, depth) => x.reshape([-1]).oneHot(depth).mean(0);
  assertClose(
    shares(random.uniform([N], { min: 1, max: 3, dtype: "int32" }), 4),
    [0, 0.5, 0.5, 0],
    0.01,
  );
  assertClose(shares(random.categorical(df.log([[0.1, 0, 0.9]]), N), 3), [0.1, 0, 0.9], 0.01);
  const orders = df.fn(() => df.mapFn(() => random.shuffle(df.range(3)), df.range(30_000)))();
  assert.deepEqual(orders.sum(1).unique().values.toArray(), [3]);
  assertClose(orders.oneHot(3).mean(0), df.fill([3, 3], 1 / 3), 0.015);
});

it("bad arguments are refused", () => {
  assertRefused(() => random.uniform([2], { dtype: "int32" }), /integers need a max/);
  assertRefused(() => random.normal([2], { std: 1 }), /unknown option "std"/);
  assertRefused(() => random.shuffle(1), /first axis/);
  assertRefused(() => random.split([1, 2, 3]), /seed must hold two integers/);
  assertRefused(() => random.foldIn(1, [2, 3]), /one integer/);
  assertRefused(() => random.setSeed(0.5), /0\.5/);
});
