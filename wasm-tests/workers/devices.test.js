// Workers as devices: scopes, remote calls, parallel maps and shards.
import assert from "node:assert/strict";
import { after, before, describe, it, mock } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as df from "defun";
import { Dataset } from "defun/data";
import { allReduce, remoteCall, startWorkers, workerId } from "defun/workers";
import { assertRefused } from "../support/assertions.js";
import { int, line, MODES, plain } from "../support/tensors.js";

const INT = df.spec([], "int32");
const all = (dataset) => plain([...dataset]);
const upTo = (length) => Array.from({ length }, (_, i) => i);

it("with no pool, a scope runs here and a remote call is refused", () => {
  assert.equal(
    df
      .fn(() => df.device("cpu:1", workerId))()
      .item(),
    0,
  );
  assertRefused(() => remoteCall("cpu:1", workerId), /no device cpu:1.*startWorkers/, "NotFound");
});

describe("with three workers", () => {
  let pool;
  before(async () => (pool = await startWorkers({ count: 3 })));
  after(() => pool.stop());

  for (const [mode, make] of MODES) {
    it(`ops in a scope run on its device, ${mode}`, () => {
      const f = make((x) => {
        const [y, outer, inner] = df.device("cpu:2", () => [
          x.mul(2),
          workerId(),
          df.device("cpu:0", workerId),
        ]);
        return [y.add(x), outer, inner, workerId()];
      });
      assert.deepEqual(plain(f(df.tensor([1, 2]))), [[3, 6], 2, 0, 0]);
    });

    it(`a remote call takes its captures along, ${mode}`, () => {
      const [offset, calls] = [df.tensor([10, 20]), df.variable(0)];
      const g = df.fn((x) => ({ sum: x.add(offset), calls: calls.assignAdd(1), on: workerId() }));
      const f = make((x) => pool.devices.map((device) => remoteCall(device, g, [x])));
      assert.deepEqual(
        plain(f(df.tensor(1))),
        [1, 2, 3].map((n) => ({ sum: [11, 21], calls: n, on: n })),
      );
    });

    it(`a remote call may make others, ${mode}`, () => {
      const inner = df.fn(() => [
        workerId(),
        remoteCall("cpu:0", workerId),
        remoteCall("cpu:1", workerId),
      ]);
      const outer = df.fn(() => [remoteCall("cpu:2", inner), workerId()]);
      assert.deepEqual(plain(make(() => remoteCall("cpu:1", outer))()), [[2, 0, 1], 1]);
    });

    it(`a callback runs on the thread that owns it, and its error is the caller's, ${mode}`, () => {
      const boom = new Error("boom");
      const callback = (x) => {
        if (x.item() < 0) throw boom;
        return workerId().add(x);
      };
      const g = df.fn((x) => [df.host(callback, [x], INT), workerId()]);
      const f = make((x) => remoteCall("cpu:3", g, [x]));
      assert.throws(
        () => f(int(-1)),
        (error) => error === boom,
      );
      assert.deepEqual(plain(f(int(5))), [5, 3]);
    });

    it(`gradients pass through devices, ${mode}`, () => {
      const square = df.fn((x) => x.mul(x));
      const cube = (x) => df.device("cpu:2", () => remoteCall("cpu:1", square, [x]).mul(x));
      assert.equal(make(df.grad(cube))(df.tensor(2)).item(), 12);
    });

    const results = { sum: [11, 22], mean: [5.5, 11], min: [1, 2], max: [10, 20], prod: [10, 40] };
    it(`allReduce gives each device the combination, ${mode}`, () => {
      for (const [reduction, wanted] of Object.entries(results)) {
        const f = make((x) =>
          allReduce(
            [df.device("cpu:0", () => x.mul(1)), df.device("cpu:1", () => x.mul(10))],
            reduction,
          ),
        );
        assert.deepEqual(plain(f(df.tensor([1, 2]))), [wanted, wanted]);
      }
    });

    it(`an unknown device is named, with those that exist, ${mode}`, () => {
      const message = /no device cpu:7; the devices are cpu:0, cpu:1, cpu:2, cpu:3/;
      assertRefused(
        make(() => df.device("cpu:7", workerId)),
        message,
        "NotFound",
      );
      assertRefused(
        make(() => remoteCall("cpu:7", workerId)),
        message,
        "NotFound",
      );
    });
  }

  it("each result of allReduce is on the device of its input", () => {
    new df.Graph().build(() => {
      const parts = ["cpu:2", "cpu:1"].map((name) => df.device(name, workerId));
      assert.deepEqual(
        allReduce(parts).map((x) => x.device),
        ["cpu:2", "cpu:1"],
      );
    });
  });

  it("allReduce refuses an empty list, and tensors that differ", () => {
    assertRefused(() => allReduce([], "sum"), /at least one tensor/);
    assertRefused(() => allReduce([df.ones([1]), df.ones([2])]), /float32\[1\] and float32\[2\]/);
    assertRefused(() => allReduce([int(1)], "mean"), /mean of int32/);
    assertRefused(() => allReduce([1], "median"), /must be "sum" or/);
  });

  it("graph mode runs on devices, with feeds", () => {
    const graph = new df.Graph();
    const [x, y, z] = graph.build(() => {
      const x = df.placeholder(INT);
      const y = df.device("cpu:1", () => x.add(workerId()));
      return [x, y, df.device("cpu:2", () => y.mul(workerId()))];
    });
    assert.deepEqual(plain(graph.run([z, y, x, z], [[x, 4]])), [10, 5, 4, 10]);
    assert.equal(graph.run(z, [[y, 7]]).item(), 14);
  });

  it("calls that do not depend on each other run side by side", async () => {
    const waiting = [];
    const meet = () =>
      new Promise((resolve) => {
        if (waiting.push(resolve) === 2) for (const go of waiting) go(1);
      });
    const g = df.fn(() => df.host(meet, [], INT, { stateful: false }));
    const f = df.fn(() => remoteCall("cpu:1", g).add(remoteCall("cpu:2", g)));
    assert.equal((await f.runAsync()).item(), 2);
  });

  it("an error on a device names the op, its line and the chain of calls", () => {
    const at = line(1);
    const inner = df.fn((x) => df.device("cpu:1", () => x.floorDiv(x)), { name: "inner" });
    const outer = df.fn((x) => inner(x), { name: "outer" });
    assertRefused(
      () => outer(int(0)),
      new RegExp(`^floorDiv: .*\n  at inner \\(${at}.*\n  at outer`),
    );
  });

  it("a function that only a worker calls is compiled too", async () => {
    const count = df.fn(
      (n) =>
        df.whileLoop(
          (i) => i.less(n),
          (i) => [i.add(1)],
          [int(0)],
        )[0],
    );
    const f = df.fn((n) => remoteCall("cpu:1", count, [n]));
    const modules = mock.method(WebAssembly, "Instance");
    assert.equal((await f.runAsync([int(1_000_000)])).item(), 1_000_000);
    modules.mock.restore();
    assert.equal(modules.mock.callCount(), 1);
  });

  it("an abort stops a worker's endless loop", async () => {
    const spin = df.fn(
      (x) =>
        df.whileLoop(
          (i) => i.greater(-1),
          (i) => [i.add(1).mod(9)],
          [x],
        )[0],
    );
    const signal = AbortSignal.timeout(10);
    await assert.rejects(
      df.fn((x) => remoteCall("cpu:1", spin, [x])).runAsync([int(0)], { signal }),
      { code: "Cancelled" },
    );
    assert.equal(remoteCall("cpu:1", workerId).item(), 1);
  });

  it("idle workers use no processor time", async () => {
    await sleep(200);
    const start = process.cpuUsage();
    await sleep(300);
    // Three that spun would use 300 ms or more.
    const { user, system } = process.cpuUsage(start);
    assert.ok(user + system < 60_000, `${user + system} us`);
  });

  it("a parallel map keeps its order, and uses no more workers than it may", () => {
    const squares = Dataset.range(500).map((x) => x.mul(x), { parallel: 32 });
    assert.deepEqual(
      all(squares),
      upTo(500).map((i) => i * i),
    );
    const used = (options) => all(Dataset.range(500).map(workerId, options).unique()).sort();
    assert.deepEqual(used({ parallel: 32 }), [1, 2, 3]);
    assert.deepEqual(used({ parallel: 32, workers: 2 }), [1, 2]);
    assert.deepEqual(used({ workers: 1 }), [1]);
    assert.deepEqual(used({}), [0]);
  });

  it("random ops in a parallel map give what they give in a plain one", () => {
    const draw = (parallel) => {
      df.random.setSeed(5);
      return all(
        Dataset.range(200)
          .map(() => df.random.normal([]), { parallel })
          .prefetch(4),
      );
    };
    assert.deepEqual(draw(8), draw(1));
    assert.equal(new Set(draw(8)).size, 200);
  });

  it("a parallel map may update a variable", () => {
    const total = df.variable(int(0));
    all(Dataset.range(2000).map((x) => total.assignAdd(x), { parallel: 16 }));
    assert.equal(total.item(), 1999 * 1000);
  });

  describe("distribute", () => {
    it("deals one pass round the devices, whose stages run there", () => {
      const shards = Dataset.range(7).distribute(["cpu:2", "cpu:0", "cpu:1"]);
      for (let pass = 0; pass < 2; pass++)
        assert.deepEqual(shards.map(all), [
          [0, 3, 6],
          [1, 4],
          [2, 5],
        ]);
      assert.deepEqual(
        shards.map((shard) => all(shard.map(workerId).unique())),
        [[2], [0], [1]],
      );
    });

    it("reads and finalizes its source once", () => {
      const log = [];
      function* numbers() {
        try {
          for (let i = 0; ; i++) yield log.push(i);
        } finally {
          log.push("end");
        }
      }
      const shards = Dataset.fromGenerator(numbers, INT).distribute(["cpu:1", "cpu:2"]);
      assert.deepEqual(all(Dataset.zip(shards).take(2)), [
        [1, 2],
        [3, 4],
      ]);
      assert.deepEqual(log, [0, 1, 2, 3, "end"]);
    });

    it("gives the shards of a shuffle no element twice", () => {
      const shards = Dataset.range(100).shuffle(100).distribute(pool.devices);
      assert.deepEqual(
        shards.flatMap(all).sort((a, b) => a - b),
        upTo(100),
      );
    });

    it("refuses devices that are missing or repeated", () => {
      assertRefused(() => Dataset.range(1).distribute([]), /one or more devices/);
      assertRefused(() => Dataset.range(1).distribute(["cpu:1", "/device:CPU:1"]), /given twice/);
    });
  });
});
