// Calls that overlap, on either device, and eager ops in the middle of one.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertClose, assertRefused } from "../support/assertions.js";
import { ON_GPU, useGpu } from "./support/device.js";
import { test } from "./support/host.js";

/** A variable of zeros, a step that adds 1 to it and gives its mean, and a reader of that. */
function counting() {
  const v = df.variable(df.zeros([100]));
  return { v, step: df.fn(() => v.assignAdd(df.ones([100])).mean()), read: df.fn(() => v.mean()) };
}

const itemsOf = async (calls) => (await Promise.all(calls)).map((result) => result.item());

test("calls on both devices see each other's writes, in their order", async () => {
  await useGpu();
  const { step, read } = counting();
  const calls = [
    [step, ON_GPU],
    [step],
    [step, ON_GPU],
    [read, ON_GPU],
    [step, ON_GPU],
    [read],
    [step],
  ];
  for (const first of [0, 5]) {
    const results = await itemsOf(calls.map(([f, options]) => f.runAsync([], options)));
    assert.deepEqual(
      results,
      [1, 2, 3, 3, 4, 4, 5].map((n) => first + n),
    );
  }
});

test("an assignment during a step comes after it, and an update is refused", async () => {
  const gpu = await useGpu();
  const { v, step } = counting();
  for (let i = 0; i < 2; i++) {
    const running = step.runAsync([], ON_GPU);
    assertRefused(() => v.assignAdd(df.ones([100])), /gpu\.sync/, "FailedPrecondition");
    v.assign(df.fill([100], 50));
    await running;
    await gpu.sync();
    assertClose(v.mean(), 50);
  }
});

test("a step that is aborted lets go of its variables", async () => {
  await useGpu();
  const { v, step } = counting();
  const aborter = new AbortController();
  const running = step.runAsync([], { ...ON_GPU, signal: aborter.signal });
  aborter.abort();
  await assert.rejects(running, { code: "Cancelled" });
  assertClose(v.mean(), 0);
});

test("a run on the CPU finds its variables again after each callback", async () => {
  await useGpu();
  const { v, step } = counting();
  const f = df.fn(() => {
    df.host(() => step.runAsync([], ON_GPU), [], []);
    return v.assignAdd(df.ones([100])).mean();
  });
  assert.deepEqual(
    [...(await itemsOf([f.runAsync([])])), ...(await itemsOf([f.runAsync([])]))],
    [2, 4],
  );
});

test("a pure callback in a step loses no update", async () => {
  const gpu = await useGpu();
  const { v } = counting();
  const f = df.fn((x) => {
    v.assignAdd(df.ones([100]));
    return df.host(async (y) => y, [x], df.spec([]), { stateful: false });
  });
  await Promise.all([1, 2, 3].map((x) => f.runAsync([df.tensor(x)], ON_GPU)));
  await gpu.sync();
  assertClose(v.mean(), 3);
});

test("a call with no variables does not wait for a step", async () => {
  await useGpu();
  const order = [];
  const stepping = counting()
    .step.runAsync([], ON_GPU)
    .then(() => order.push("step"));
  await df.fn((x) => x.add(1)).runAsync([df.tensor(1)]);
  order.push("call");
  await stepping;
  assert.deepEqual(order, ["call", "step"]);
});

test("an assignment comes after the calls before it, and before those after it", async () => {
  const gpu = await useGpu();
  const looped = (add) =>
    void df.whileLoop(
      (i) => i.less(1),
      (i) => [add().mul(0).add(i).add(1)],
      [0],
    );
  for (const [run, device] of [
    [(add) => add(), "gpu:0"],
    [looped, "gpu:0"],
    [(add) => add(), "cpu:0"],
  ]) {
    const [rate, total] = [df.variable(0), df.variable(df.zeros([100]))];
    const step = df.fn(() => run(() => total.assignAdd(df.ones([100]).mul(rate)).mean()));
    const calls = [1, 10, 100, 1000].map((value, i) => {
      rate.assign(value);
      return step.runAsync([], i === 2 ? { device } : ON_GPU);
    });
    rate.assign(-1);
    assertRefused(() => total.assign([1]), /float32\[100\]/);
    await Promise.all([...calls, gpu.sync()]);
    assertClose(df.stack([total.mean(), rate]), [1111, -1]);
  }
  const { v, step } = counting();
  const calls = [1, 2, 3].map(() => step.runAsync([], ON_GPU));
  v.assign(df.fill([100], 100));
  assert.deepEqual(await itemsOf([...calls, step.runAsync([], ON_GPU)]), [1, 2, 3, 101]);
});

test("a loop that is under way sees an assignment", async () => {
  await useGpu();
  const goesOn = df.variable(true);
  const f = df.fn((x) =>
    df.whileLoop(
      () => goesOn.read(),
      (y) => [y.tanh()],
      [x],
    ),
  );
  const running = f.runAsync([df.ones([100])], { ...ON_GPU, signal: AbortSignal.timeout(20_000) });
  await new Promise(setTimeout);
  goesOn.assign(false);
  assert.deepEqual((await running)[0].shape, [100]);
});

test("of a queue that is aborted, only the step under way may have assigned", async () => {
  const gpu = await useGpu();
  const { v } = counting();
  const step = df.fn(() => void v.assignAdd(df.ones([100])));
  await step.runAsync([], ON_GPU);
  const aborter = new AbortController();
  const calls = Array.from({ length: 9 }, () =>
    step.runAsync([], { ...ON_GPU, signal: aborter.signal }),
  );
  await calls[0];
  aborter.abort();
  const outcomes = await Promise.allSettled(calls);
  await gpu.sync();
  assert.equal(outcomes.filter(({ status }) => status === "fulfilled").length, 1);
  assert.ok([2, 3].includes(v.mean().item()), `${v.mean()}`);
});

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

test("what a waiting step will write can be neither read nor assigned by a plain call", async () => {
  const gpu = await useGpu();
  const [first, { v, step, read }] = [counting(), counting()];
  const both = df.fn(() => first.step().add(step()));
  const reset = df.fn(() => void v.assign(df.ones([100]).mul(7)));
  for (let i = 0; i < 100; i++) reset();
  const calls = [first.step.runAsync([], ON_GPU), both.runAsync([], ON_GPU)];
  for (const use of [() => v.toArray(), () => v.assign(v.add(10)), read, reset])
    assertRefused(use, /gpu\.sync/, "FailedPrecondition");
  assert.deepEqual(await itemsOf(calls), [1, 10]);
  await gpu.sync();
  assertClose(read(), 8);
});

test("what steps only read can be read, and updated after them", async () => {
  const gpu = await useGpu();
  const [rate, total] = [df.variable(1), df.variable(df.zeros([100]))];
  const step = df.fn(() => void total.assignAdd(df.ones([100]).mul(rate)));
  const calls = [1, 2, 3].map(() => {
    const call = step.runAsync([], ON_GPU);
    rate.assignAdd(rate.mul(9));
    return call;
  });
  await Promise.all([...calls, gpu.sync()]);
  assertClose(df.stack([total.mean(), rate]), [111, 1000]);
});

test("a call that reads after a branch or in a loop sees no later write", async () => {
  await useGpu();
  const readers = [
    (v, x) =>
      df.cond(
        x.sum().greater(0),
        () => v.mul(x).max(),
        () => df.tensor(-1),
      ),
    (v, x) =>
      df.whileLoop(
        (_, y) => y.sum().less(1000),
        (seen, y) => [seen.add(v.max()), y.add(1)],
        [df.tensor(0), x],
      )[0],
  ];
  for (const reader of readers) {
    const { v, step } = counting();
    const read = df.fn((x) => reader(v, x));
    await step.runAsync([], ON_GPU);
    v.assign(df.zeros([100]));
    const reading = read.runAsync([df.ones([100])], ON_GPU);
    const steps = [1, 2, 3].map(() => step.runAsync([], ON_GPU));
    assert.deepEqual(await itemsOf([reading, ...steps]), [0, 1, 2, 3]);
  }
});

test("a call shares its variables with a callback that it waits for", async () => {
  const gpu = await useGpu();
  const { v } = counting();
  const f = df.fn(() => {
    v.assignAdd(df.ones([100]));
    df.host(() => sleep(5).then(() => void v.assign(v.add(4))), [], []);
    return v.assignAdd(df.ones([100])).mean();
  });
  const running = f.runAsync([], ON_GPU);
  v.assign(df.fill([100], 3));
  assertClose(await running, 8);
  await gpu.sync();
  assertClose(v.mean(), 8);
});

test("a call keeps its place across a callback that returns at once", async () => {
  await useGpu();
  const [rate, total] = [df.variable(0), df.variable(df.zeros([100]))];
  const step = df.fn(() => {
    total.assign(total.mul(10));
    df.host(() => {}, [], []);
    return total.assignAdd(df.ones([100]).mul(rate)).mean();
  });
  const calls = [1, 2, 3].map((value) => {
    rate.assign(value);
    return step.runAsync([], ON_GPU);
  });
  assert.deepEqual(await itemsOf(calls), [1, 12, 123]);
});

test("a long run on the CPU keeps its place among steps", async () => {
  await useGpu();
  const { v, step } = counting();
  const slow = df.fn((x) => {
    const old = v.read();
    const [, y] = df.whileLoop(
      (i) => i.less(20),
      (i, y) => [i.add(1), y.matmul(x).tanh()],
      [0, x.add(old.max())],
    );
    return v.assign(old.add(y.max().sign())).mean();
  });
  const calls = [step.runAsync([], ON_GPU), slow.runAsync([df.ones([300, 300])])];
  assert.deepEqual(await itemsOf([...calls, step.runAsync([], ON_GPU)]), [1, 2, 3]);
});

test("calls on the CPU that have waited for a step go on in their order", async () => {
  await useGpu();
  const { v, step, read } = counting();
  const double = df.fn(() => {
    const doubled = v.mul(2);
    df.host(() => {}, [doubled], []);
    return v.assign(doubled).mean();
  });
  const calls = [step.runAsync([], ON_GPU), ...[double, double, read].map((f) => f.runAsync([]))];
  assert.deepEqual(await itemsOf(calls), [1, 2, 4, 4]);
});

test("a step with a loop keeps its rate, though the next is set while it runs", async () => {
  await useGpu();
  const [rate, total] = [df.variable(0), df.variable(df.zeros([100]))];
  const step = df.fn(() => {
    const [, y] = df.whileLoop(
      (i) => i.less(2),
      (i, y) => [i.add(1), y.add(rate)],
      [0, total.read()],
    );
    return total.assign(y).mean();
  });
  const calls = [];
  for (const value of [1, 10, 100]) {
    rate.assign(value);
    calls.push(step.runAsync([], ON_GPU));
    await null;
  }
  assert.deepEqual(await itemsOf(calls), [2, 22, 222]);
});

test("an assignment in a callback comes after the steps before its call", async () => {
  const gpu = await useGpu();
  const [{ v, step }, other] = [counting(), counting()];
  const resetting = df.fn(() => {
    other.step();
    df.host(() => void v.assign(df.fill([100], 100)), [], []);
  });
  const calls = [1, 2, 3].map(() => step.runAsync([], ON_GPU));
  await resetting.runAsync([]);
  assert.deepEqual(await itemsOf(calls), [1, 2, 3]);
  await gpu.sync();
  assertClose(v.mean(), 100);
});

test("a long reader on the CPU does not open a variable that a step has reserved", async () => {
  await useGpu();
  const { v, step } = counting();
  const slow = df.fn(() => {
    return df.whileLoop(
      (i) => i.less(1e9),
      (i) => [i.add(v.max()).add(1)],
      [df.tensor(0, { dtype: "float32" })],
    );
  });
  const aborter = new AbortController();
  const reading = slow.runAsync([], { signal: aborter.signal });
  const stepping = step.runAsync([], ON_GPU);
  await sleep(1);
  assertRefused(() => v.assignAdd(df.ones([100])), /gpu\.sync/, "FailedPrecondition");
  aborter.abort();
  await assert.rejects(reading, { code: "Cancelled" });
  assertClose(await stepping, 1);
});

test("a loop that trains holds up no call on other variables, and sees its flag", async () => {
  await useGpu();
  const [{ step }, other, goesOn] = [counting(), counting(), df.variable(true)];
  const loop = df.fn(() => {
    df.whileLoop(
      () => goesOn.read(),
      () => [step()],
      [df.tensor(0)],
    );
  });
  const running = loop.runAsync([], { ...ON_GPU, signal: AbortSignal.timeout(20_000) });
  await sleep(1);
  const calls = [other.step.runAsync([]), other.step.runAsync([], ON_GPU)];
  assert.deepEqual(await itemsOf(calls), [1, 2]);
  goesOn.assign(false);
  await running;
});
