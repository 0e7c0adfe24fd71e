// Pipelines whose generators and callbacks are async.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";
import * as df from "defun";
import { Dataset } from "defun/data";
import { assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";

const INT = df.spec([], "int32");

async function all(dataset) {
  const elements = [];
  for await (const element of dataset) elements.push(element);
  return plain(elements);
}

function source(length = Infinity) {
  const log = { made: 0, finished: 0 };
  async function* numbers() {
    try {
      while (log.made < length) yield await turn(log.made++);
    } finally {
      await turn();
      log.finished++;
    }
  }
  return { log, dataset: Dataset.fromGenerator(numbers, INT) };
}

async function until(condition) {
  for (let turns = 0; !condition(); turns++) {
    assert.ok(turns < 10_000, `never: ${condition}`);
    await turn();
  }
}

it("an async generator feeds for await, reduceAsync and runAsync", async () => {
  const sum = (total, x) => total.add(x);
  assert.deepEqual(await all(source(5).dataset.batch(2)), [[0, 1], [2, 3], [4]]);
  assert.equal((await source(5).dataset.reduceAsync(int(0), sum)).item(), 10);
  const { dataset } = source(4);
  assert.equal((await df.fn(() => dataset.reduce(int(0), sum)).runAsync()).item(), 6);
});

it("leaving for await waits for the generator to finish", async () => {
  const { dataset, log } = source();
  for await (const _ of dataset.prefetch(2)) break;
  assert.equal(log.finished, 1);
});

it("a synchronous loop names the async ways, and the generator still finishes", async () => {
  const { dataset, log } = source();
  assertRefused(() => [...dataset], /promise.*runAsync.*for await/, "FailedPrecondition");
  await until(() => log.finished === 1);
});

it("async callbacks overlap up to parallel, and keep their order", async () => {
  for (const parallel of [1, 4]) {
    let [active, most] = [0, 0];
    async function slow(x) {
      most = Math.max(most, ++active);
      await sleep((12 - x.item()) % 4);
      active--;
      return x.item() * 2;
    }
    const doubled = Dataset.range(12).map((x) => df.host(slow, [x], INT), { parallel });
    assert.deepEqual(
      await all(doubled),
      Array.from({ length: 12 }, (_, i) => 2 * i),
    );
    assert.equal(most, parallel);
  }
});

it("prefetch fills its buffer while nobody asks, and no further", async () => {
  const { dataset, log } = source();
  const iterator = dataset.prefetch(3).iterator();
  await iterator.nextAsync();
  await until(() => log.made === 4);
  await sleep(5);
  assert.equal(log.made, 4);
  assert.equal(iterator.next().item(), 1);
  await iterator.disposeAsync();
});

it("calls of nextAsync are answered in order", async () => {
  const iterator = source(9).dataset.iterator();
  const answers = await Promise.all([0, 1, 2, 3].map(() => iterator.nextAsync()));
  assert.deepEqual(plain(answers), [0, 1, 2, 3]);
});

it("a rejection reaches the caller as it is, and later elements follow", async () => {
  const reason = { why: "not even an Error" };
  const check = async (x) => (x.item() === 1 ? Promise.reject(reason) : x);
  const iterator = Dataset.range(3)
    .map((x) => df.host(check, [x], INT), { parallel: 3 })
    .iterator();
  assert.equal((await iterator.nextAsync()).item(), 0);
  await assert.rejects(iterator.nextAsync(), (error) => error === reason);
  assert.equal((await iterator.nextAsync()).item(), 2);
});

it("a stage goes on wherever in a loop its turn has ended", async () => {
  const settings = df.configure({ compile: "never" });
  const count = (n) =>
    df.whileLoop(
      (i) => i.less(n),
      (i) => [i.add(1)],
      [int(0)],
    )[0];
  try {
    assert.deepEqual(await all(Dataset.range(20_000, 20_002).map(count)), [20_000, 20_001]);
  } finally {
    df.configure(settings);
  }
});

it("an abort ends a pass that would never give an element, and finalizes it", async () => {
  const { dataset, log } = source();
  for (const endless of [Dataset.range(2).repeat(), dataset]) {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), 5);
    const run = endless
      .filter((x) => x.less(0))
      .reduceAsync(0, (s) => s, { signal: controller.signal });
    await assert.rejects(run, { code: "Cancelled" });
  }
  await until(() => log.finished === 1);
});
