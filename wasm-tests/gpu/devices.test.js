// Starting and stopping, and devices that are missing, lost or full.
import assert from "node:assert/strict";
import * as df from "defun";
import { startGpu } from "defun/webgpu";
import { assertClose, assertRefused } from "../support/assertions.js";
import { defaultGpu, meter, noise, ON_GPU, observedOnGpu, useGpu } from "./support/device.js";
import { test } from "./support/host.js";

const rejects = (promise, message, code = "NotFound") =>
  assert.rejects(promise, { name: "DefunError", code, message });

const withoutGpu = async () => (await useGpu()).stop();

const double = df.fn((x) => x.mul(2));
const pair = df.tensor([1, 2]);

test("with no adapter, or one of software, there is no gpu:0", async () => {
  await withoutGpu();
  await rejects(startGpu({ gpu: { requestAdapter: async () => null } }), /no adapter/);
  await rejects(
    startGpu({ gpu: { requestAdapter: () => Promise.reject(new Error("off")) } }),
    /off/,
  );
  await rejects(startGpu(), /swiftshader.* is software.*allowSoftware/i);
  await rejects(startGpu({ gpu: {} }), /navigator\.gpu/, "InvalidArgument");
  await rejects(double.runAsync([pair], ON_GPU), /await startGpu\(\)/);
  await rejects(double.runAsync([pair], { device: "gpu:1" }), /"gpu:1"/, "InvalidArgument");
  assertClose(await double.runAsync([pair], { device: "cpu:0" }), [2, 4]);
});

test("starting twice gives the same device, and stopping brings variables back", async () => {
  await withoutGpu();
  const [gpu, again] = await Promise.all([useGpu(), useGpu()]);
  assert.equal(gpu, again);
  assert.match(gpu.adapter, /swiftshader/i);
  const v = df.variable([1, 2]);
  const step = df.fn(() => void v.assign(v.mul(3)));
  await Promise.all([step.runAsync([], ON_GPU), gpu.stop(), gpu.stop()]);
  assertClose(v, [3, 6]);
  await rejects(step.runAsync([], ON_GPU), /startGpu/);
  await useGpu();
  await step.runAsync([], ON_GPU);
  await gpu.stop();
  await gpu.sync();
  assertClose(v, [9, 18]);
});

test("a lost device takes what was assigned since the last sync, and nothing else", async () => {
  const gpu = await useGpu();
  const [synced, unsynced] = [df.variable([1, 2]), df.variable([1, 2])];
  const step = df.fn((v) => v.assign(v.mul(3)).sum());
  await step.runAsync([synced], ON_GPU);
  await gpu.sync();
  await step.runAsync([unsynced], ON_GPU);
  const running = step.runAsync([synced], ON_GPU);
  meter.device.destroy();
  await rejects(running, /gpu:0 was lost.*gpu\.sync\(\)/, "DataLoss");
  await rejects(double.runAsync([pair], ON_GPU), /gpu:0 was lost/, "DataLoss");
  await rejects(gpu.sync(), /gpu:0 was lost/, "DataLoss");
  assertClose(await step.runAsync([synced]), 27);
  assertRefused(() => unsynced.read(), /lost with the GPU; assign/, "DataLoss");
  await rejects(step.runAsync([unsynced]), /lost with the GPU/, "DataLoss");

  await useGpu();
  await rejects(step.runAsync([unsynced], ON_GPU), /lost with the GPU/, "DataLoss");
  unsynced.assign([2, 2]);
  assertClose(await step.runAsync([unsynced], ON_GPU), 12);
  assertClose(await step.runAsync([synced], ON_GPU), 81);
});

test("a step with no result fails too when its device is lost", async () => {
  await useGpu();
  const v = df.variable([1, 2]);
  const step = df.fn(() => void v.assign(v.mul(3)));
  await step.runAsync([], ON_GPU);
  meter.device.destroy();
  await rejects(step.runAsync([], ON_GPU), /lost/, "DataLoss");
});

test("out of memory is an error that changes nothing", async () => {
  const gpu = await useGpu();
  const v = df.variable(df.ones([777]));
  const step = df.fn((x) => v.assignAdd(x).sum());
  const { device } = meter;
  const popErrorScope = device.popErrorScope.bind(device);
  const pushErrorScope = device.pushErrorScope.bind(device);
  const filters = [];
  device.pushErrorScope = (filter) => pushErrorScope((filters[filters.length] = filter));
  device.popErrorScope = async () => {
    const [filter, error] = [filters.pop(), await popErrorScope()];
    return filter === "out-of-memory" ? new GPUOutOfMemoryError("full") : error;
  };
  await rejects(step.runAsync([df.ones([777])], ON_GPU), /out of memory/, "ResourceExhausted");
  assertClose(step(df.ones([777])), 2 * 777);
  Object.assign(device, { pushErrorScope, popErrorScope });
  assertClose(await step.runAsync([df.ones([777])], ON_GPU), 3 * 777);
  await gpu.stop();
  assert.equal(meter.live.size, 0);
});

test("a tensor that is larger than the device's buffers stays on the CPU", async () => {
  const f = df.fn((x) => [x.mul(2), x.reshape([-1, 1]).add(x).max()]);
  const x = df.range(5800).cast("float32");
  const { result, fallbacks } = await observedOnGpu(f, [x]);
  assertClose(result[1], 2 * 5799);
  assert.match(fallbacks[0].reason, /larger than the device's buffers/);
});

test("more workgroups than one axis of the grid takes", async () => {
  await useGpu();
  const x = noise([65536 * 64 + 1]);
  const y = (await double.runAsync([x], ON_GPU)).view();
  assert.ok(x.view().every((value, i) => y[i] === 2 * value));
});

test("more inputs and outputs than a shader can bind", async () => {
  const f = df.fn((xs) => [df.addN(xs), ...xs.map((x, i) => x.mul(xs.at(i - 1)))]);
  const xs = Array.from({ length: 30 }, () => noise([5]));
  const { result, fallbacks } = await observedOnGpu(f, [xs]);
  assert.deepEqual(fallbacks, []);
  for (const [i, expected] of f(xs).entries()) assertClose(result[i], expected);
});

test("an abort at any point leaves the device as it was", async () => {
  await withoutGpu();
  const gpu = await startGpu({ gpu: defaultGpu, allowSoftware: true });
  const v = df.variable([0, 0]);
  const step = df.fn((x) => v.assignAdd(x).sum());
  for (let ticks = 0; ticks < 12; ticks++) {
    const aborter = new AbortController();
    const running = step.runAsync([pair], { ...ON_GPU, signal: aborter.signal });
    for (let i = 0; i < ticks; i++) await (ticks < 8 ? null : new Promise(setTimeout));
    aborter.abort();
    await running.catch((error) => assert.equal(error.code, "Cancelled"));
  }
  const total = (await step.runAsync([pair], ON_GPU)).item();
  await gpu.stop();
  assertClose(v, [total / 3, (2 * total) / 3]);
  assert.equal(meter.live.size, 0);
});
