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
