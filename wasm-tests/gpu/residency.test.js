// What stays on the device, what a warm call costs, and that no value is ever stale.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertClose, assertRefused } from "../support/assertions.js";
import { meter, noise, ON_GPU, useGpu, useOf } from "./support/device.js";
import { test } from "./support/host.js";

/** A variable, and a function that halves it and adds its argument. */
function decaying(size = 8) {
  const v = df.variable(df.ones([size]));
  const step = df.fn((x) => {
    v.assign(v.mul(0.5).add(x));
    return v.sum();
  });
  return { v, step, x: df.ones([size]) };
}

const assertOnGpu = (read) => assertRefused(read, /gpu\.sync\(\)/, "FailedPrecondition");

test("a warm call uploads its arguments, reads back its results, and is one submission", async () => {
  await useGpu();
  const [table, w] = [noise([64, 32]), df.variable(noise([32]))];
  const f = df.fn((x) => x.mul(table).add(w).softmax().sum(0));
  await f.runAsync([noise([64, 32])], ON_GPU);
  for (let i = 0; i < 3; i++) {
    assert.deepEqual(await useOf(() => f.runAsync([noise([64, 32])], ON_GPU)), {
      buffers: 0,
      pipelines: 0,
      submissions: 1,
      dispatches: 2,
      uploaded: 4 * 64 * 32,
      readBack: 4 * 32,
    });
  }
});

test("so does a step that assigns, with small tensors or large", async () => {
  await useGpu();
  for (const size of [8, 100_000]) {
    const { step } = decaying(size);
    await step.runAsync([noise([size])], ON_GPU);
    for (let i = 0; i < 4; i++) {
      const { dispatches, ...use } = await useOf(() => step.runAsync([noise([size])], ON_GPU));
      assert.deepEqual(use, {
        buffers: 0,
        pipelines: 0,
        submissions: 1,
        uploaded: 4 * size,
        readBack: 4,
      });
    }
  }
});

test("1,000 steps leak no buffer and no memory, and all goes with its owner", async () => {
  const gpu = await useGpu();
  await gpu.stop();
  assert.equal(meter.live.size, 0);
  await useGpu();
  const { v, step, x } = decaying();
  for (let i = 0; i < 3; i++) await step.runAsync([x], ON_GPU);
  const before = [meter.live.size, df.memory().liveBytes];
  const use = await useOf(async () => {
    for (let i = 0; i < 1000; i++) await step.runAsync([x], ON_GPU);
  });
  assert.deepEqual([use.buffers, use.submissions], [0, 1000]);
  assert.deepEqual([meter.live.size, df.memory().liveBytes], before);
  step.dispose();
  assert.equal(meter.live.size, 1, "the variable's own");
  v.dispose();
  assert.equal(meter.live.size, 0);
});

test("each synchronous read of a variable on the GPU names gpu.sync()", async () => {
  const gpu = await useGpu();
  const { v, step, x } = decaying();
  await step.runAsync([x], ON_GPU);
  const compiled = (callback) => () => {
    const before = df.configure({ compile: "always" });
    try {
      df.fn(callback)();
    } finally {
      df.configure(before);
    }
  };
  const reads = [
    () => v.toArray(),
    () => v.add(1),
    () => v.gather([0]),
    () => v.assignAdd(x),
    () => v.scatterAssign([0], 1),
    () => df.variable(v),
    () => step(x),
    () => df.freeze(df.fn(() => v.add(1)).concrete()),
    () => df.grad(() => v.sum())([v]),
    compiled(() => void v.assignAdd(x.mul(2))),
    compiled(() =>
      df.whileLoop(
        (y) => y.less(99),
        (y) => [y.add(v.sum())],
        [df.tensor(0)],
      ),
    ),
  ];
  for (const read of reads) assertOnGpu(read);
  assert.equal(String(v), "Variable variable float32[8]");
  await gpu.sync();
  assertClose(v, Array(8).fill(1.5));
});

test("after a sync the variable is on both, and an assignment on either is seen by the other", async () => {
  const gpu = await useGpu();
  const { v, step, x } = decaying();
  await step.runAsync([x], ON_GPU);
  await gpu.sync();
  assert.equal((await useOf(() => step.runAsync([x], ON_GPU))).uploaded, 32);
  v.assign(df.fill([8], 10));
  assertClose(await step.runAsync([x], ON_GPU), 48);
  await gpu.sync();
  const reader = df.fn(() => v.sum());
  for (const expected of [56, 64, 72]) {
    v.assignAdd(x);
    assertClose(await reader.runAsync([], ON_GPU), expected);
  }
  v.scatterAssign([0], 0);
  assertClose(await reader.runAsync([], ON_GPU), 63);
  assertClose(step(x), 39.5);
  assertClose(await reader.runAsync([], ON_GPU), 39.5);
});

test("runAsync on the CPU waits for the variables that it uses, and leaves the others", async () => {
  await useGpu();
  const [used, other] = [decaying(), decaying()];
  const stepping = [used, other].map(({ step, x }) => step.runAsync([x], ON_GPU));
  assertClose(await df.fn((v) => v.sum()).runAsync([used.v]), 12);
  assertOnGpu(() => other.v.read());
  await Promise.all(stepping);
});

test("steps that are not awaited take turns, and sync waits for them", async () => {
  const gpu = await useGpu();
  const v = df.variable([0, 0]);
  const step = df.fn((x) => v.assignAdd(x).sum());
  const results = Array.from({ length: 20 }, () => step.runAsync([df.tensor([1, 2])], ON_GPU));
  await gpu.sync();
  assertClose(v, [20, 40]);
  for (const [i, result] of results.entries()) assertClose(await result, 3 * (i + 1));
});

test("a callback may sync, read, and make calls of its own", async () => {
  const gpu = await useGpu();
  const { v, step, x } = decaying();
  const peek = async () => {
    await step.runAsync([x], ON_GPU);
    await gpu.sync();
    return v.sum();
  };
  const f = df.fn((x) => {
    v.assign(x.mul(4));
    return [df.host(peek, [], df.spec([])), v.sum()];
  });
  for (const result of await f.runAsync([x], ON_GPU)) assertClose(result, 24);
});

test("two arguments that are one variable are told from two that are not", async () => {
  const gpu = await useGpu();
  const [a, b] = [df.variable([1, 2]), df.variable([10, 20])];
  const f = df
    .fn((p, q) => {
      p.assignAdd(q);
      return q.mul(1.5);
    })
    .concrete(a, b);
  assertClose(await f.runAsync([a, b], ON_GPU), [15, 30]);
  assertClose(await f.runAsync([b, b], ON_GPU), [30, 60]);
  await gpu.sync();
  assertClose(df.stack([a, b]), [
    [11, 22],
    [20, 40],
  ]);
});

test("variables can be swapped, or given one value", async () => {
  const gpu = await useGpu();
  const [a, b, c] = [
    [1, 2],
    [3, 4],
    [0, 0],
  ].map((value) => df.variable(value));
  const f = df.fn(() => {
    const [p, q] = [a.read(), b.read()];
    a.assign(q.add(1));
    b.assign(p);
    c.assign(a);
  });
  for (let i = 0; i < 3; i++) await f.runAsync([], ON_GPU);
  await gpu.sync();
  c.assignAdd([1, 1]);
  assertClose(df.stack([a, b, c]), [
    [5, 6],
    [2, 3],
    [6, 7],
  ]);
});

test("an argument's array may change as soon as the call has begun", async () => {
  await useGpu();
  const f = df.fn((x) => x.add(1).sum());
  for (const size of [4, 100_000]) {
    const array = new Float32Array(size);
    for (const value of [1, 2, 3]) {
      const result = f.runAsync([array.fill(value)], ON_GPU);
      array.fill(-9);
      assertClose(await result, size * (value + 1));
    }
  }
});

test("a step that fails a check assigns nothing", async () => {
  const gpu = await useGpu();
  const v = df.variable([1, 2, 3]);
  const step = df.fn((i) => void v.assignAdd(v.gather(i)));
  const ids = (...values) => df.tensor(values, { dtype: "int32" });
  await step.runAsync([ids(2, 1, 0)], ON_GPU);
  const message = /gather: index 3 is out of range/;
  await assert.rejects(step.runAsync([ids(0, 3, 0)], ON_GPU), { code: "InvalidArgument", message });
  await step.runAsync([ids(0, 0, 0)], ON_GPU);
  await gpu.sync();
  assertClose(v, [8, 8, 8]);
});

test("large arguments and results, whoever else uses them", async () => {
  const gpu = await useGpu();
  const size = 40_000;
  const v = df.variable(df.zeros([size]));
  const f = df.fn((x, seen, _unused, ids, bytes) => {
    const y = x.mul(2);
    v.assign(y);
    const wide = seen.add(1);
    return [
      y,
      y,
      seen,
      wide,
      wide.cast("float64"),
      ids.add(1).cast("int64"),
      bytes.cast("int32"),
      x.less(0),
    ];
  });
  for (let i = 0; i < 3; i++) {
    const whole = (length) => noise([length]).abs().mul(200);
    const args = [
      noise([size]),
      noise([size]),
      noise([size]),
      whole(size).cast("int32"),
      whole(80_000 + (i % 2)).cast("uint8"),
    ];
    const results = await f.runAsync(args, ON_GPU);
    await gpu.sync();
    assert.deepEqual(v.view(), args[0].mul(2).view());
    for (const [j, expected] of f(...args).entries()) {
      assert.equal(results[j].dtype, expected.dtype);
      assert.ok(results[j].equal(expected).all().item(), `result ${j}`);
    }
  }
});

test("calls of near shapes share their buffers", async () => {
  await useGpu();
  const f = df.fn((x) => x.softmax().sum(0).sum(), { inputSignature: [df.spec([null, 64])] });
  await f.runAsync([noise([500, 64])], ON_GPU);
  const { buffers } = await useOf(async () => {
    for (let rows = 501; rows < 505; rows++) await f.runAsync([noise([rows, 64])], ON_GPU);
  });
  assert.equal(buffers, 0);
});

test("a snapshot of a call has no values of variables that are on the GPU", async () => {
  await useGpu();
  const { step, x } = decaying();
  const snapshots = [];
  const stop = df.observe((event) => snapshots.push(event.snapshot()), { types: ["callStart"] });
  for (let i = 0; i < 2; i++) await step.runAsync([x], ON_GPU);
  stop();
  assert.deepEqual(
    snapshots.map(({ hasVariableValues }) => hasVariableValues),
    [true, false],
  );
  assertClose(await snapshots[1].runAsync(), 15);
});

test("a function that is traced anew finds its pipelines", async () => {
  await useGpu();
  const call = async () => {
    const f = df.fn((x) => x.mul(3).softmax());
    await f.runAsync([noise([3, 77])], ON_GPU);
    f.dispose();
  };
  assert.deepEqual([(await useOf(call)).pipelines, (await useOf(call)).pipelines], [1, 0]);
});
