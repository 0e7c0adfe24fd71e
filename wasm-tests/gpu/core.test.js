// The GPU's module beside the rest of the core: with workers, and when memory runs out.
import assert from "node:assert/strict";
import * as df from "defun";
import { Dataset } from "defun/data";
import { replicate, startWorkers } from "defun/workers";
import { core } from "../../dist/core.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { assertLikeCpu, meter, noise, ON_GPU, useGpu } from "./support/device.js";
import { isolate, test } from "./support/host.js";

isolate();

test("workers run beside it, and never see a stale variable", async () => {
  const gpu = await useGpu();
  const pool = await startWorkers({ count: 1 });
  assert.ok(pool.threaded);
  await assertLikeCpu((x) => x.mul(2).softmax(), [noise([300, 300])]);
  const v = df.variable([1, 2]);
  const double = df.fn(() => void v.assign(v.mul(2)));
  const onWorker = df.fn(() => df.device("cpu:1", () => void v.assignAdd([1, 1])));
  const replicated = replicate(() => v.sum(), pool.devices);
  await double.runAsync([], ON_GPU);
  for (const read of [onWorker, replicated]) assertRefused(read, /gpu\.sync/, "FailedPrecondition");
  await onWorker.runAsync([]);
  await double.runAsync([], ON_GPU);
  df.fn(() => df.device("cpu:1", () => void v.assign([6, 10])))();
  await double.runAsync([], ON_GPU);
  await gpu.sync();
  assertClose(v, [12, 20]);

  const slow = df.fn((x) => df.device("cpu:1", () => v.mul(x.matmul(x).max())));
  const calls = [slow.runAsync([df.ones([300, 300])]), double.runAsync([], ON_GPU)];
  assertClose((await Promise.all(calls))[0], [3600, 6000]);
  await pool.stop();
});

test("a pipeline that reads a variable gets its value or an error", async () => {
  await useGpu();
  const v = df.variable(1);
  const double = df.fn(() => void v.assign(v.mul(2)));
  const scaled = Dataset.range(3).map((i) => i.cast("float32").mul(v));
  await double.runAsync([], ON_GPU);
  assert.throws(() => [...scaled], /gpu\.sync/);
  assertClose(await scaled.reduceAsync(df.tensor(0), (sum, x) => sum.add(x)), 6);
});

test("each allocation fails in turn, and nothing leaks", async () => {
  await (await useGpu()).stop();
  const gpu = await useGpu();
  const [x, ids] = [
    df.tensor([
      [1, 2],
      [3, 4],
    ]),
    df.tensor([1, 0], { dtype: "int32" }),
  ];
  const v = df.variable([0, 0]);
  const callback = (x, ids) => {
    v.assign(x.gather(ids).softmax().sum(1));
    return df.whileLoop(
      (y) => y.sum().less(5),
      (y) => [y.add(v)],
      [v.read()],
    )[0];
  };
  // It keeps the pipelines, so that they are not made again and again.
  const keeper = df.fn(callback);
  await keeper.runAsync([x, ids], ON_GPU);
  v.assign([0, 0]);
  const before = df.memory().liveBytes;
  for (let n = 1, isReached = true; isReached; n++) {
    const f = df.fn(callback);
    f.concrete(x, ids);
    core.failAllocation(n);
    const outcome = await f.runAsync([x, ids], ON_GPU).catch((error) => error);
    isReached = core.failAllocation(0) === 0;
    if (outcome instanceof Error) assert.equal(outcome.code, "ResourceExhausted", outcome.message);
    else assertClose(outcome, [3, 3]);
    f.dispose();
    v.assign([0, 0]);
  }
  assert.ok(df.memory().liveBytes <= before, `${df.memory().liveBytes - before} bytes leaked`);
  await gpu.stop();
  assert.equal(meter.live.size, 0);
});
