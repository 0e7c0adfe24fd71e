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
