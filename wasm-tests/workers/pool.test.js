// The life of a pool in Node: starting, stopping, stress and death.
import assert from "node:assert/strict";
import { syncBuiltinESMExports } from "node:module";
import { it } from "node:test";
import threads from "node:worker_threads";
import * as df from "defun";
import { Dataset } from "defun/data";
import { remoteCall, startWorkers, workerId } from "defun/workers";
import { assertRefused } from "../support/assertions.js";
import { assertCollected } from "../support/garbage.js";
import { attempt, ROOT } from "../support/scratch.js";
import { fault, lastWords, SABOTAGE, stress } from "./stress.js";

const runProgram = (program) =>
  attempt(ROOT, [process.execPath, "--input-type=module", "-e", program]);

it("there is one pool at a time, and a stopped one has no devices", async () => {
  await assert.rejects(startWorkers({ count: 0 }), /count must be a whole number from 1 to 64/);
  await assert.rejects(startWorkers({ threads: 2 }), /unknown option "threads"/);
  const pool = await startWorkers({ count: 2 });
  assert.deepEqual([pool.devices, pool.threaded], [["cpu:1", "cpu:2"], true]);
  await assert.rejects(startWorkers(), { code: "FailedPrecondition" });
  pool.stop();
  assertRefused(() => remoteCall("cpu:1", workerId), /no device cpu:1/, "NotFound");
  const next = await startWorkers({ count: 1 });
  await pool.stop();
  assert.equal(remoteCall("cpu:1", workerId).item(), 1);
  await next.stop();
});

it("a pass that outlives its pool goes on without it", async () => {
  const pool = await startWorkers({ count: 2 });
  const iterator = Dataset.range(100)
    .map((x) => x.add(1), { parallel: 8 })
    .prefetch(4)
    .iterator();
  const seen = [iterator.next().item()];
  const stopped = pool.stop();
  while (seen.length < 50) seen.push(iterator.next().item());
  await stopped;
  while (seen.length < 100) seen.push(iterator.next().item());
  assert.deepEqual(
    seen,
    Array.from(seen, (_, i) => i + 1),
  );
  iterator.dispose();
});

it("idle workers do not keep Node alive, and busy ones do", () => {
  const { status, stdout, stderr } = runProgram(`
    import * as df from "defun";
    import { remoteCall, startWorkers } from "defun/workers";
    await startWorkers({ count: 2 });
    const count = () => df.whileLoop((i) => i.less(200000), (i) => [i.add(1)], [0])[0];
    df.fn(() => remoteCall("cpu:2", count)).runAsync().then((n) => console.log(n.item()));`);
  assert.deepEqual([status, stdout, stderr], [0, "200000\n", ""]);
});

it("if defun was used before the import, it warns once and runs on one thread", () => {
  const { stdout, stderr } = runProgram(`
    import * as df from "defun";
    df.ones([2]).sum();
    const { stress } = await import("./wasm-tests/workers/stress.js");
    console.log(await stress(1, 2), await stress(2, 2));`);
  assert.equal(stdout, "false false\n");
  assert.match(
    stderr,
    /^startWorkers: every device will run on this one thread.*Import that first.\n$/,
  );
});

// STRESS=n adds that many seeds.
for (let seed = 1; seed <= 4 + Number(process.env.STRESS ?? 0); seed++) {
  it(`a random mix of work gives what plain loops do, seed ${seed}`, () => stress(seed, 15));
}

it("all that threads have used is freed", () => assertCollected(() => stress(100, 6)));

it("a worker that is terminated gives an error under runAsync, and releases the others", async () => {
  const workers = [];
  process.on("worker", (worker) => workers.push(worker));
  assert.match(await lastWords(() => workers[0].terminate()), /cpu:1 has died: it was terminated/);
  assert.equal(await stress(5, 2), true);
});

/** Puts `prelude` before the script of each worker, for one test. */
function prepend(test, prelude) {
  const { Worker } = threads;
  threads.Worker = class extends Worker {
    constructor(url, options) {
      super(new URL(url.href.replace(",", `,${encodeURIComponent(prelude)}`)), options);
    }
  };
  syncBuiltinESMExports();
  test.after(() => {
    threads.Worker = Worker;
    syncBuiltinESMExports();
  });
}

it("a fault in a worker reaches a synchronous caller", async (test) => {
  prepend(test, SABOTAGE);
  assert.match(await fault(), /cpu:1 has died: RuntimeError: sabotage/);
});

it("a worker drops the code of a function that is disposed of", async (test) => {
  // The worker tells how many emitted functions its table holds whenever it stores one.
  const channel = new BroadcastChannel("tables");
  test.after(() => channel.close());
  prepend(
    test,
    `const [held, { set }] = [new Set(), WebAssembly.Table.prototype];
    const channel = new BroadcastChannel("tables").unref();
    WebAssembly.Table.prototype.set = function (slot, routine) {
      set.call(this, slot, routine);
      if (routine) channel.postMessage(held.add(slot).size);
      else held.delete(slot);
    };`,
  );
  const pool = await startWorkers({ count: 1 });
  const settings = df.configure({ compile: "always" });
  test.after(() => df.configure(settings));
  const x = df.tensor([0, 0], { dtype: "float64" });
  const functions = Array.from({ length: 11 }, (_, i) => df.fn((y) => y.exp().add(i)));
  const onWorker = (i) => {
    const call = df.fn(() => remoteCall("cpu:1", functions[i], [x]));
    assert.deepEqual(call().toArray(), [i + 1, i + 1]);
    call.dispose();
    const counts = [];
    for (let got; (got = threads.receiveMessageOnPort(channel)); ) counts.push(got.message);
    return counts.at(-1);
  };
  // The first has its slot before any is vacant, so it overwrites none of the others.
  functions[0](x);
  const first = onWorker(1);
  for (let i = 2; i < 10; i++) onWorker(i);
  assert.equal(onWorker(10), first + 9);
  for (const f of functions.slice(1)) f.dispose();
  await assertCollected(() => {});
  assert.equal(onWorker(0), first);
  await pool.stop();
});

it("a worker that cannot start is an error, and leaves no pool", async (test) => {
  prepend(test, 'throw new Error("no room");');
  await assert.rejects(startWorkers({ count: 2 }), /could not start: Error: no room/);
  assertRefused(() => remoteCall("cpu:1", workerId), /no device/, "NotFound");
  assert.equal(
    df
      .ones([600, 600])
      .matmul(df.ones([600, 600]))
      .max()
      .item(),
    600,
  );
});
