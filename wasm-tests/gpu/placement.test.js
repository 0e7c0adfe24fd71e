// What runs where, and what observe and profile say of it.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertClose, assertRefused } from "../support/assertions.js";
import { assertLikeCpu, noise, ON_GPU, observedOnGpu, useGpu, useOf } from "./support/device.js";
import { test } from "./support/host.js";

const int = (value) => df.tensor(value, { dtype: "int32" });

const opsOn = (device, steps) =>
  steps.filter((step) => step.device === device).flatMap(({ nodes }) => nodes.map(({ op }) => op));

const mixed = (x) => {
  const wide = x.exp().cast("float64").sqrt().cast("float32");
  return df.host((y) => y.add(1), [wide.mul(2)], df.spec([100])).softmax();
};

test("what has no kernel runs on the CPU between regions, and says why", async () => {
  const [f, x] = [df.fn(mixed), noise([100])];
  const { result, dispatches, fallbacks } = await observedOnGpu(f, [x]);
  assertClose(result, f(x));
  assert.deepEqual(opsOn("gpu:0", dispatches), ["Exp", "Mul", "Softmax"]);
  for (const { wgsl } of dispatches) assert.match(wgsl, /@compute/);
  assert.deepEqual(
    fallbacks.map(({ op, reason }) => `${op}: ${reason}`),
    [
      ...["Cast", "Sqrt", "Cast"].map((op) => `${op}: the GPU has no float64`),
      "PyFunc: it calls JavaScript",
    ],
  );
});

test("a profile says the same, by node or by step", async () => {
  await useGpu();
  const [f, x] = [df.fn(mixed), noise([100])];
  const call = () => f.runAsync([x], ON_GPU);
  const { nodes, result } = await df.profile(call);
  assertClose(result, f(x));
  const rowOf = (op) => nodes.find(({ node }) => node.op === op);
  assert.deepEqual([rowOf("Softmax").device, rowOf("Softmax").reason], ["gpu:0", undefined]);
  assert.deepEqual(
    [rowOf("Sqrt").device, rowOf("Sqrt").reason],
    ["cpu:0", "the GPU has no float64"],
  );
  const profile = await df.profile(call, { compiled: true, repeatFor: 1 });
  assert.deepEqual(opsOn("gpu:0", profile.steps).sort(), ["Exp", "Mul", "Softmax"]);
  assert.ok(profile.steps.every(({ calls, selfTime }) => calls === 1 && selfTime >= 0));
  assert.ok(profile.toChromeTrace().traceEvents.some(({ name }) => name === "FusedRows"));
});

test("shapes that depend on the data, strings and recursion still run", async () => {
  const factorial = df.fn(
    (n) =>
      df.cond(
        n.less(2),
        () => n,
        () => n.mul(factorial(n.sub(1))),
      ),
    {
      inputSignature: [df.spec([])],
      outputSignature: df.spec([]),
    },
  );
  const v = df.variable(1);
  const f = df.fn((x) => {
    v.assign(x.sum());
    const positive = x.mul(2).gather(df.argWhere(x.greater(0)));
    return [positive.sum().add(factorial(v.read())), df.strings.fromNumber(v.cast("int32"))];
  });
  const { result, error, fallbacks } = await observedOnGpu(f, [df.tensor([3, -1, 2])]);
  assert.ifError(error);
  assert.deepEqual(
    result.map((y) => y.item()),
    [34, "4"],
  );
  assert.ok(fallbacks.some(({ reason }) => /shapes are not known/.test(reason)));
  const alone = await observedOnGpu(factorial, [df.tensor(5)]);
  assert.deepEqual([alone.result.item(), alone.fallbacks[0].reason], [120, "it is recursive"]);
});

test("an error of shapes has the CPU's words", async () => {
  const f = df.fn((x, y) => x.add(y), { inputSignature: [df.spec([null]), df.spec([null])] });
  const args = [noise([2]), noise([3])];
  const { error } = await observedOnGpu(f, args);
  assert.throws(() => f(...args), { message: error.message });
});

test("a counted loop keeps its state on the GPU, and never waits for it", async () => {
  const w = noise([40]);
  const loop = (x, n) =>
    df.whileLoop(
      (i) => i.less(n),
      (i, y) => [i.add(1), y.mul(w).add(x).softmax()],
      [int(0), x],
    );
  await assertLikeCpu(loop, [noise([3, 40]), int(70)]);
  const f = df.fn(loop);
  await f.runAsync([noise([3, 40]), int(3)], ON_GPU);
  const use = await useOf(() => f.runAsync([noise([3, 40]), int(9)], ON_GPU));
  assert.deepEqual([use.buffers, use.uploaded, use.readBack], [0, 480, 480]);
});

test("loops and branches that test what the GPU computes", async () => {
  const grow = (x) =>
    df.whileLoop(
      (y) => y.sum().less(1000),
      (y) => [y.mul(2).add(1)],
      [x.abs()],
    );
  const choose = (x) =>
    df.cond(
      x.sum().greater(0),
      () => x.exp().softmax(),
      () => grow(x)[0],
    );
  for (const sign of [1, -1]) await assertLikeCpu(choose, [noise([100]).abs().mul(sign)]);
});

test("a scan and its gradient keep their rows on the GPU", async () => {
  const run = (xs, w) =>
    df.scan((h, x) => [h.mul(w).add(x).tanh(), h], df.zeros([70]), xs)[1].sum();
  const f = df.fn((xs, w) => df.grad((w) => run(xs, w))(w));
  const args = [noise([6, 70]), noise([70])];
  const { result, error, dispatches } = await observedOnGpu(f, args);
  assert.ifError(error);
  assertClose(result, f(...args));
  assert.ok(opsOn("gpu:0", dispatches).includes("TanhGrad"));
});

test("device() places a part of a trace, with the calls and loops in it", async () => {
  const inner = df.fn((x) => x.exp());
  const part = (x) =>
    df.whileLoop(
      (i) => i.less(2),
      (i, y) => [i.add(1), y.relu()],
      [int(0), inner(x)],
    )[1];
  const placed = df.fn((x) => df.device("gpu:0", () => part(x.log())).sub(1));
  const f = df.fn((x) => placed(x.mul(2)));
  const x = noise([100]).abs();
  const { result, steps, fallbacks } = await observedOnGpu(f, [x], {});
  assertClose(result, x.mul(2).sub(1));
  assert.deepEqual(opsOn("gpu:0", steps), ["Log", "Exp", "Relu"]);
  assert.deepEqual(fallbacks, []);
  assertRefused(() => f(x), /gpu:0.*runAsync/, "FailedPrecondition");
  assertRefused(() => df.device("gpu:0", () => x.add(1)), /part of a trace/);
});

test("and keeps a part of a call on the GPU off it", async () => {
  const f = df.fn((x) => df.device("cpu:0", () => x.exp().log()).relu());
  const { steps } = await observedOnGpu(f, [noise([100])]);
  assert.deepEqual([opsOn("cpu:0", steps), opsOn("gpu:0", steps)], [["Exp", "Log"], ["Relu"]]);
});

test("a failed assertion stops what follows it, and does not end a region", async () => {
  const gpu = await useGpu();
  const v = df.variable([1, 1]);
  const f = df.fn((x) => {
    df.assert(x.sum().greater(0), "not positive");
    v.assignAdd(x);
  });
  await f.runAsync([df.tensor([1, 2])], ON_GPU);
  const use = await useOf(() =>
    assert.rejects(f.runAsync([df.tensor([-1, -2])], ON_GPU), /not positive/),
  );
  assert.equal(use.submissions, 1);
  await gpu.sync();
  assertClose(v, [2, 3]);
});

test("an assertion guards the loops and pure callbacks after it", async () => {
  await useGpu();
  const count = (by) =>
    df.whileLoop(
      (i) => i.less(10),
      (i) => [i.add(by)],
      [0],
    );
  const call = (by) =>
    df.host(() => assert.fail("it was called"), [by], df.spec([]), { stateful: false });
  for (const guarded of [count, call]) {
    const f = df.fn((x, by) => {
      df.assert(x.sum().greater(0), "not positive");
      return guarded(by);
    });
    const options = { ...ON_GPU, signal: AbortSignal.timeout(20_000) };
    await assert.rejects(f.runAsync([df.zeros([100]), df.tensor(0)], options), /not positive/);
  }
});

test("a loop whose counter is a float does not wait either, nor upload its weights again", async () => {
  await useGpu();
  const w = df.variable(noise([100]));
  const f = df.fn((x) => {
    const read = w.read();
    return df.whileLoop(
      (i) => i.less(20),
      (i, y) => [i.add(1), y.mul(read).tanh()],
      [0, x],
    );
  });
  await f.runAsync([noise([100])], ON_GPU);
  const { submissions, uploaded, readBack } = await useOf(() => f.runAsync([noise([100])], ON_GPU));
  assert.deepEqual([submissions, uploaded, readBack], [21, 400, 400]);
});

test("a scan's rows do not pass through the CPU, with its gradient too", async () => {
  const loss = (w, xs) => {
    const [, ys] = df.scan(
      (h, x) => [h.matmul(w).add(x).tanh(), h.add(x)],
      df.zeros([4, 20]),
      xs.matmul(w),
    );
    return ys.square().mean();
  };
  const w = df.variable(noise([20, 20]));
  const gradient = (xs) => df.grad(loss)(w, xs);
  await assertLikeCpu(gradient, [noise([7, 4, 20])]);
  const f = df.fn(gradient);
  await f.runAsync([noise([7, 4, 20])], ON_GPU);
  const { buffers, uploaded, readBack } = await useOf(() =>
    f.runAsync([noise([7, 4, 20])], ON_GPU),
  );
  // Beside the argument and the result: each step's index, and once, each loop's checks.
  assert.deepEqual(
    [buffers, uploaded, readBack],
    [0, 4 * 7 * 4 * 20 + 2 * 4 * 7, 4 * 20 * 20 + 2 * 1024],
  );
});

test("a bad index in any step of a loop is an error before the next effect", async () => {
  const gpu = await useGpu();
  const [table, v] = [noise([5, 70]), df.variable(df.zeros([70]))];
  const seen = [];
  const sumOf = (ids, each = () => {}) => {
    const step = (sum, id) => {
      const row = table.gather(id);
      each(row);
      return [sum.add(row), []];
    };
    return df.scan(step, df.zeros([70]), ids)[0];
  };
  const programs = [
    (ids) => sumOf(ids),
    (ids) => sumOf(ids).sum(),
    (ids) => void v.assign(sumOf(ids)),
    (ids) => sumOf(ids, (row) => v.assign(row)),
    (ids) => sumOf(ids, (row) => df.host((x) => void seen.push(x), [row], [])),
  ].map((callback) => df.fn(callback));
  for (const f of programs) {
    for (const at of [0, 99]) {
      const ids = int(Array.from({ length: 100 }, (_, i) => (i === at ? 5 : 2)));
      const running = assert.rejects(
        f.runAsync([ids], ON_GPU),
        /gather: index 5 is out of range.*\n +at /,
      );
      await Promise.all([running, gpu.sync()]);
    }
  }
  await gpu.sync();
  assertClose(v, table.gather(2));
  assert.equal(seen.length, 99);
  assertClose(
    await programs[0].runAsync([int(Array(100).fill(1))], ON_GPU),
    table.gather(1).mul(100),
    1e-4,
  );
});

test("an assertion explains the bad index that it is there for", async () => {
  const f = df.fn((x, ids) => {
    df.assert(ids.less(100).all(), "no such class");
    return x.gather(ids);
  });
  const { error } = await observedOnGpu(f, [noise([100]), df.range(1, 101)]);
  assert.match(error.message, /^assert: no such class\n +at /);
});

test("a roll by nothing, and a split with an empty part", async () => {
  await assertLikeCpu((x) => [x.roll([0, 1], [0, 1]), x.roll(9, 1).add(1)], [noise([9, 9])]);
  await assertLikeCpu((x) => df.split(x.exp(), [0, 9, 0], 1), [noise([9, 9])]);
});
