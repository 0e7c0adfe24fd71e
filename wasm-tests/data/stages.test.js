// What each stage of a pipeline gives.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import { expected } from "../reference/families.js";
import { assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";

const { range } = Dataset;
const all = (dataset) => plain([...dataset]);
const upTo = (length) => Array.from({ length }, (_, i) => i);

describe("pipelines give what TensorFlow's do", () => {
  const rows = { word: ["a", "", "é"], x: df.tensor([1, 2, 3, 4, 5, 6], { shape: [3, 2] }) };
  const pipelines = {
    "range with a step": range(7, -3, -4),
    "an empty range": range(3, 3).repeat(),
    "one element": Dataset.fromTensors(rows),
    slices: Dataset.fromTensorSlices(rows),
    "batches of structures": Dataset.fromTensorSlices(rows).batch(2),
    "batches without the remainder": range(7).batch(3, { dropRemainder: true }),
    "batches of batches": range(8).batch(2).batch(3),
    "batches across repeats": range(3).repeat(3).batch(4),
    "repeats of batches": range(3).batch(2).repeat(2),
    "map and filter": range(10)
      .map((x) => x.mul(x))
      .filter((x) => x.mod(3).equal(1)),
    "skip and take": range(4).repeat().skip(3).take(6),
    "past the end": range(3).take(10).repeat(2).skip(5),
    "zip to the shorter": range(5).zip(range(10, 13).batch(2)),
    "zip of an object": Dataset.zip({ b: range(2), a: range(5, 9) }),
    unique: range(20)
      .map((x) => x.mul(x).mod(7))
      .unique(),
    "unique strings": Dataset.fromTensorSlices(["b", "", "b", "a", ""]).unique(),
    prefetch: range(6).prefetch(2).batch(4).prefetch(1),
  };
  for (const [name, dataset] of Object.entries(pipelines)) {
    it(name, async () => {
      const wanted = plain(expected("datasets", name));
      assert.deepEqual(all(dataset), wanted);
      const again = [];
      for await (const element of dataset) again.push(element);
      assert.deepEqual(plain(again), wanted);
    });
  }
});

it("a range is int32, or int64 from bigints, and stops short of overflow", () => {
  assert.equal([...range(1)][0].dtype, "int32");
  assert.deepEqual(all(range(2n ** 63n - 3n, 2n ** 63n - 1n, 5n)), [2n ** 63n - 3n]);
});

it("elementSpec knows the size of a batch only without the remainder", () => {
  const rows = Dataset.fromTensorSlices({ x: df.zeros([5, 3]) });
  assert.equal(String(rows.batch(2).elementSpec.x), "float32[null,3]");
  assert.equal(String(rows.batch(2, { dropRemainder: true })), "Dataset {x: float32[2,3]}");
});

it("an array element is spread for a callback with several parameters", () => {
  const pairs = range(3).zip(range(10, 13));
  assert.deepEqual(all(pairs.map((a, b) => a.add(b))), [10, 12, 14]);
  assert.deepEqual(all(Dataset.zip(range(3), range(10, 13))), all(pairs));
  assert.deepEqual(all(pairs.map(([a, b]) => a.add(b))), [10, 12, 14]);
  assert.deepEqual(all(pairs.map(df.fn((a, b) => b.sub(a)))), [10, 10, 10]);
  assert.equal(pairs.reduce(int(0), (sum, a, b) => sum.add(a.mul(b))).item(), 35);
});

it("a stage is traced once, and reads its variables for each element", () => {
  const scale = df.variable(int(1));
  let traces = 0;
  const scaled = range(1, 4).map((x) => {
    traces++;
    return x.mul(scale);
  });
  const iterator = scaled.iterator();
  assert.equal(iterator.next().item(), 1);
  scale.assign(10);
  assert.equal(iterator.next().item(), 20);
  assert.deepEqual([all(scaled), traces], [[10, 20, 30], 1]);
});

it("unique tells structures and strings apart by all their parts", () => {
  const pairs = Dataset.fromTensorSlices([
    ["ab", "a", "ab", "a"],
    df.tensor(["c", "bc", "c", "c"]),
  ]);
  assert.deepEqual(all(pairs.unique()), [
    ["ab", "c"],
    ["a", "bc"],
    ["a", "c"],
  ]);
});

describe("shuffle", () => {
  it("gives every element once, and none before the buffer has reached it", () => {
    const order = all(range(200).shuffle(10));
    assert.deepEqual(
      order.toSorted((a, b) => a - b),
      upTo(200),
    );
    assert.ok(order.every((x, i) => x < i + 10) && order.some((x, i) => x !== i));
  });

  it("gives each order alike", () => {
    const counts = new Map();
    for (const order of all(range(3).shuffle(3, { seed: 1 }).batch(3).repeat(6000))) {
      counts.set(String(order), (counts.get(String(order)) ?? 0) + 1);
    }
    assert.equal(counts.size, 6);
    // Five standard deviations of a binomial.
    for (const count of counts.values()) assert.ok(Math.abs(count - 1000) < 145, String(count));
  });

  it("has a new order for each pass, and the same orders under a seed", () => {
    const passes = (dataset) => [all(dataset), all(dataset)];
    const seeded = () => passes(range(30).shuffle(30, { seed: 7 }));
    const global = () => {
      df.random.setSeed(7);
      return passes(range(30).shuffle(Infinity));
    };
    for (const make of [seeded, global]) {
      assert.deepEqual(make(), make());
      assert.notDeepEqual(...make());
    }
    assert.deepEqual(...passes(range(30).shuffle(30, { reshuffle: false })));
  });
});

it("random ops draw anew for each element and each pass, and repeat under a seed", () => {
  const noise = range(5)
    .map(() => df.random.uniform([]), { parallel: 3 })
    .repeat(2);
  const draw = () => {
    df.random.setSeed(3);
    return [...all(noise), ...all(noise)];
  };
  assert.equal(new Set(draw()).size, 20);
  assert.deepEqual(draw(), draw());
});

it("bad arguments are refused by name", () => {
  const three = range(3);
  const sparse = () => df.sparse.tensor({ indices: [[0]], values: [1], shape: [2] });
  const cases = [
    [() => range(1.5), /Dataset.range/],
    [() => range(0, 5, 0), /step must not be 0/],
    [() => range([1, 2]), /expected scalars/],
    [() => three.batch(0), /batch: the size must be a whole number from 1 on, got 0/],
    [() => three.batch(2, { drop: true }), /unknown option "drop"/],
    [() => three.take("2"), /take: the count/],
    [() => three.map(null), /map: the callback must be a function/],
    [() => three.map(async (x) => x), /async/],
    [() => three.map((x) => x, { parallel: 0 }), /parallel must be/],
    [() => three.filter((x) => x), /must give a bool scalar, got int32\[\]/],
    [() => three.zip([1]), /zip: expected datasets, got 1/],
    [() => three.map(sparse).batch(2), /must be made dense/],
    [() => three.reduce(0, (_, x) => x), /next state must be float32\[\], got int32\[\]/],
    [() => Dataset.fromTensorSlices({ a: [1, 2], b: [1] }), /float32\[2\], float32\[1\]/],
    [() => Dataset.fromTensorSlices(3), /first axis/],
    [() => Dataset.fromGenerator(() => []), /spec of an element/],
    [() => all(Dataset.fromGenerator(() => 3, df.spec([]))), /must return an iterable, got 3/],
    [() => all(Dataset.fromGenerator(() => [[1]], df.spec([]))), /must be float32\[\]/],
    [
      () => all(three.map((n) => df.range(n)).batch(2)),
      /differ in shape, int32\[0\] and int32\[1\]/,
    ],
    [() => all(three.batch(int(0))), /at least one element/],
  ];
  for (const [call, message] of cases) assertRefused(call, message);
  const deep = upTo(300).reduce((dataset) => dataset.skip(0), three);
  assertRefused(() => all(deep), /at most 256 stages/, "ResourceExhausted");
});
