// Gathers, scatters and segment reductions, with few indices and with many.
import assert from "node:assert/strict";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertClose } from "../support/assertions.js";
import {
  assertFailsLikeCpu,
  assertLikeCpu,
  noise,
  observedOnGpu,
  ON_GPU,
  useOf,
} from "./support/device.js";
import { test } from "./support/host.js";

const below = (limit, shape) => noise(shape).add(1).mul(0.4999).mul(limit).cast("int32");
const withElement = (x, at, value) =>
  df.scatterUpdate(x, [at], df.tensor([value], { dtype: x.dtype }));

test("gathers take any axis, batch axes and coordinates", async () => {
  const callback = (x, at, pairs) => [
    x.gather(at),
    x.gather(at, 2),
    x.neg().gather(at.cast("int64"), { axis: 1, batchDims: 1 }),
    x.gather(at, { axis: 2, batchDims: 1 }).mul(2),
    df.gatherNd(x, pairs),
  ];
  for (const length of [8, 5]) {
    await assertLikeCpu(
      callback,
      [noise([3, 4, length]), below(3, [3, 2, 2]), below(3, [7, 2])],
      0,
    );
  }
});

test("a gather by constants in range is fused, and checks nothing", async () => {
  const dispatches = await assertLikeCpu((x) => x.gather([4, 0, 4]).sum(0), [noise([5, 8])]);
  assert.deepEqual(
    dispatches.map(({ wgsl }) => wgsl.includes("atomic")),
    [false],
  );
  await assertFailsLikeCpu((x) => x.gather([4, 5]), [noise([5, 8])]);
});

// The numbers of updates and of rows, and the length of a row.
const SIZES = [
  [9, 5, 8],
  [200, 7, 3],
  [301, 900, 4],
  [1003, 5, 3],
  [70001, 3, 1],
];

for (const [count, rows, length] of SIZES) {
  test(`${count} updates go to ${rows} rows of ${length}`, async () => {
    const scatters = (x, at, updates) => [
      ...[df.scatterAdd, df.scatterMax, df.scatterUpdate].map((scatter) =>
        scatter(x, at.expandDims(1), updates.neg()).add(1),
      ),
      df.segmentMin(updates, at.sub(1), rows),
    ];
    const args = [noise([rows, length]), below(rows, [count]), noise([count, length])];
    await assertLikeCpu(scatters, args, 1e-4);
  });
}

test("many updates are combined for each dtype", async () => {
  const callback = (at, x, pairs) => {
    const whole = x.mul(99).cast("int32");
    return [
      df.segmentSum(whole, at.cast("int64"), 11),
      df.segmentMax(whole, at, 11),
      df.segmentProd(whole.mul(2).add(1), at, 11),
      df.segmentProd(x.mul(0.1).add(1), at, 11),
      df.scatterNd(pairs, x, [9, 9]),
      df.scatterUpdate(df.zeros([9, 9], "bool"), pairs, x.greater(0)),
      df.scatterUpdate(df.zeros([9, 9], "int64"), pairs, whole.cast("int64")),
    ];
  };
  await assertLikeCpu(callback, [below(10, [400]), noise([400]), below(9, [400, 2])]);
});

test("a long sum into one segment keeps its precision", async () => {
  const args = [df.fill([500000], 0.1), df.zeros([500000], "int32")];
  await assertLikeCpu((x, ids) => df.segmentSum(x, ids, 2), args);
});

test("a bad index is an error in the CPU's words", async () => {
  for (const count of [6, 300]) {
    const [x, updates, good] = [noise([5, 4]), noise([count, 4]), below(5, [count])];
    const huge = withElement(good.cast("int64"), [4], 2n ** 32n);
    await assertFailsLikeCpu((x, at) => x.gather(at), [x, huge]);
    await assertFailsLikeCpu((x, at) => df.segmentSum(x, at, 5), [updates, huge]);
    for (const scatter of [df.scatterAdd, df.scatterUpdate]) {
      await assertFailsLikeCpu(scatter, [x, withElement(good, [2], -1).expandDims(1), updates]);
    }
  }
});

test("a graph network's messages are summed without being stored", async () => {
  const [nodes, edges] = [40, 500];
  const pass = (x, from, to, weights) => df.segmentSum(x.gather(from).mul(weights), to, nodes);
  const ends = () => below(nodes, [edges]);
  const args = [noise([nodes, 8]), ends(), ends(), noise([edges, 1])];
  // One checks the sources, and three sum.
  assert.equal((await assertLikeCpu(pass, args)).length, 4);
  await assertLikeCpu(
    (x, ...rest) =>
      df.grad((x) =>
        pass(x, ...rest)
          .square()
          .sum(),
      )(x),
    args,
    1e-4,
  );
  await assertFailsLikeCpu(pass, args.with(1, withElement(args[1], [9], nodes)));
});

test("the gradient of a class's score needs no scatter", async () => {
  const gradient = (x, classes) =>
    df.grad((x) => x.gather(classes, { axis: 1, batchDims: 1 }).square().sum())(x);
  for (const shape of [
    [300, 10],
    [5, 7, 4],
  ]) {
    const [x, classes] = [noise(shape), below(shape[1], [shape[0]])];
    const dispatches = await assertLikeCpu(gradient, [x, classes]);
    assert.ok(dispatches.every(({ wgsl }) => !/scratch|for \(/.test(wgsl)));
    await assertFailsLikeCpu(gradient, [x, withElement(classes, [3], shape[1])]);
  }
  await assertLikeCpu(gradient, [noise([6, 4]), below(4, [6, 3])]);
});

function embeddingTraining(start, optimizer) {
  const table = df.variable(start);
  const step = df.fn((ids) => {
    const loss = (table) => table.gather(ids).sub(1).square().sum();
    optimizer.apply(df.grad(loss)(table), table);
  });
  return { table, step };
}

for (const [name, count, make] of [
  [
    "SGD",
    12,
    () => new nn.SGD({ learningRate: 0.01, momentum: 0.9, weightDecay: 0.1, clipNorm: 2 }),
  ],
  ["RMSProp", 300, () => new nn.RMSProp({ learningRate: 0.01, clipValue: 3 })],
  ["Adam", 300, () => new nn.Adam({ learningRate: 0.01 })],
]) {
  test(`${name} updates only an embedding's used rows, in one submission`, async () => {
    const start = noise([500, 8]);
    const [cpu, gpu] = [0, 1].map(() => embeddingTraining(start, make()));
    const batches = [9, 500, 500].map((limit) => below(limit, [count]));
    for (const ids of batches) cpu.step(ids);
    const { error, fallbacks } = await observedOnGpu(gpu.step, [batches[0]]);
    assert.ifError(error);
    assert.deepEqual(fallbacks, []);
    for (const ids of batches.slice(1)) {
      const { submissions, readBack } = await useOf(() => gpu.step.runAsync([ids], ON_GPU));
      assert.equal(submissions, 1);
      assert.ok(readBack < start.size * 4);
    }
    assertClose(await df.fn(() => gpu.table.add(0)).runAsync([], ON_GPU), cpu.table.add(0), 1e-5);
  });
}

test("distinct ids that are also a result are found on the CPU", async () => {
  const table = df.variable(noise([9, 4]));
  const f = df.fn((ids) => table.gather(df.unique(ids).values).mul(2));
  const ids = below(9, [20]);
  assertClose((await observedOnGpu(f, [ids])).result, f(ids), 0);
});
