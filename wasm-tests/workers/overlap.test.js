// Runs that overlap in time lose no update of a variable, in either tier.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { load, toFiles } from "defun/saved-model";
import { allReduce, replicate, startWorkers } from "defun/workers";
import { ops } from "../../dist/core.js";
import { assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";

const TWO = ["cpu:1", "cpu:2"];
let pool;
before(async () => (pool = await startWorkers({ count: 2 })));
after(() => pool.stop());

const STEPS = 20_000;

/** Each makes a variable and an update that adds one to each of its elements. */
const UPDATES = {
  assignAdd: () => [df.variable(0), (v) => v.assignAdd(1)],
  assignSub: () => [df.variable(int([0, 0, 0])), (v) => v.assignSub(int([-1, -1, -1]))],
  "assignAdd of a fused value": () => [
    df.variable(df.zeros([5, 7])),
    (v, i) => v.assignAdd(df.ones([5, 7]).mul(i.add(1).sign().cast("float32"))),
  ],
  scatterAdd: () => [
    df.variable([0, 0]),
    (v) => v.write(ops.ResourceScatterAdd, [int([1, 0]), df.ones([2])]),
  ],
};

for (const compile of ["never", "always"]) {
  it(`devices that draw at once get different random numbers, compile: ${compile}`, async (t) => {
    const settings = df.configure({ compile });
    t.after(() => df.configure(settings));
    const draw = () => df.mapFn(() => df.random.uniform([], { dtype: "float64" }), df.range(STEPS));
    const runs = TWO.map((device) => df.fn(() => df.device(device, df.fn(draw))).runAsync([]));
    const draws = (await Promise.all(runs)).flatMap((numbers) => numbers.toArray());
    assert.equal(new Set(draws).size, 2 * STEPS);
  });

  for (const [name, make] of Object.entries(UPDATES)) {
    it(`${name} is atomic between runs and between devices, compile: ${compile}`, async (t) => {
      const settings = df.configure({ compile });
      t.after(() => df.configure(settings));
      const [v, update] = make();
      const body = (i, y) => {
        update(v, i);
        return [i.add(1), y.softmax()];
      };
      const count = df.fn(() => df.whileLoop((i) => i.less(STEPS), body, [0, df.ones([2])])[1]);
      const placed = TWO.map((device) => df.fn(() => df.device(device, count)));
      await Promise.all([count, count, count, ...placed].map((f) => f.runAsync([])));
      assert.deepEqual(new Set(v.read().view()), new Set([5 * STEPS]));
    });
  }
}

const times = (length, make) => Array.from({ length }, (_, i) => make(i));

/** A callback that answers no call until `open`. `reached(n)` resolves once it has had n calls. */
function gate() {
  let open;
  let onCall;
  let calls = 0;
  const opened = new Promise((resolve) => (open = resolve));
  const pass = () => {
    calls++;
    onCall?.();
    return opened;
  };
  const reached = async (n) => {
    while (calls < n) await new Promise((resolve) => (onCall = resolve));
  };
  return { pass, open, reached };
}

/** A step that counts its calls with a read and a write, between which it calls `callback`. */
function counting(callback) {
  const count = df.variable(0);
  const step = replicate((_) => {
    const before = count.read();
    if (callback) df.host(callback, [], []);
    return count.assign(before.add(1)).read();
  }, TWO);
  return { count, step };
}

describe("calls of a replicated step that are in flight together", () => {
  it("all count", async () => {
    const [added, assigned] = [df.variable(0), df.variable(0)];
    const step = replicate((x) => {
      added.assignAdd(1);
      assigned.assign(assigned.add(1));
      return [allReduce(x.sum()), assigned.read()];
    }, TWO);
    const results = await Promise.all(
      times(20, (i) => step.runAsync([df.ones([2 + 2 * (i % 2)])])),
    );
    assert.deepEqual(plain([added, assigned]), [20, 20]);
    assert.deepEqual(
      plain(results.map(([first]) => first)),
      times(20, (i) => [2 + 2 * (i % 2), i + 1]),
    );
  });

  it("train as they do one after another", async () => {
    const train = async (runAll) => {
      const [w, optimizer] = [df.variable([0, 1]), new nn.Adam({ learningRate: 0.1 })];
      const step = replicate((y) => {
        optimizer.apply(df.grad(([w]) => y.sub(w).square().mean())([w]), [w]);
      }, TWO);
      await runAll(
        step,
        times(20, (i) => df.fill([4, 2], i)),
      );
      return plain(w);
    };
    const expected = await train((step, batches) => batches.map((y) => step(y)));
    const wrapped = (step) => df.fn((y) => void step(y));
    for (const prepare of [(step) => step, wrapped]) {
      const together = (step, batches) => {
        const f = prepare(step);
        return Promise.all(batches.map((y) => f.runAsync([y])));
      };
      assert.deepEqual(await train(together), expected);
    }
  });

  it("go on after one fails or is aborted", async () => {
    const total = df.variable(int(0));
    const { pass, open, reached } = gate();
    const step = replicate((x) => {
      df.host(pass, [], []);
      total.assignAdd(int(6).floorDiv(x.min()));
    }, TWO);
    // The first is aborted during its turn, and the fourth before it.
    const controller = new AbortController();
    const runs = [1, 0, 2, 1, 3].map((x) =>
      step.runAsync([int([x, x])], x === 1 ? { signal: controller.signal } : {}),
    );
    await reached(2);
    controller.abort();
    open();
    assert.deepEqual(
      (await Promise.allSettled(runs)).map(({ reason }) => reason?.code),
      ["Cancelled", "InvalidArgument", undefined, "Cancelled", undefined],
    );
    assert.equal(total.item(), 3 + 2);
  });

  it("run side by side if they write no variable", async () => {
    const draw = df.fn(() => df.random.uniform([]), { inputSignature: [] });
    const loaded = await load(await toFiles({ draw }));
    const v = df.variable(2);
    const { pass, open, reached } = gate();
    const step = replicate(() => {
      df.host(pass, [draw(), loaded.draw()], []);
      return v.mul(3);
    }, TWO);
    const runs = times(3, () => step.runAsync([]));
    await reached(6);
    open();
    assert.deepEqual(
      plain(await Promise.all(runs)),
      times(3, () => [6, 6]),
    );
  });

  it("take turns if the write is in a function that they call", async () => {
    const count = df.variable(0);
    const add = df.fn(() => void count.assign(count.add(1)));
    const step = replicate((x) => void df.cond(x.greater(0), add, () => {}), TWO);
    await Promise.all(times(20, () => step.runAsync([df.tensor(1)])));
    assert.equal(count.item(), 20);
  });

  const UNRELATED = {
    "a synchronous call that meets a promise": () => {
      const source = async function* () {
        yield 1;
      };
      const iterator = Dataset.fromGenerator(source, df.spec([])).prefetch(1).iterator();
      assertRefused(() => iterator.next(), /returned a promise/, "FailedPrecondition");
    },
    "a stack overflow in the core": () => {
      const one = df.tensor(1);
      let wasInCore = false;
      // On the way back up, the op is tried with a little more stack each time.
      const descend = () => {
        try {
          descend();
        } catch (error) {
          wasInCore ||= /^ +at .*wasm/m.test(error.stack);
          one.add(one);
        }
      };
      one.add(one);
      descend();
      assert.ok(wasInCore);
    },
  };
  for (const [name, fail] of Object.entries(UNRELATED)) {
    it(`keep their turns after ${name}`, async () => {
      const { pass, open, reached } = gate();
      const { count, step } = counting(pass);
      const runs = times(20, () => step.runAsync([]));
      await reached(2);
      fail();
      open();
      await Promise.all(runs);
      assert.equal(count.item(), 20);
    });
  }
});

describe("a synchronous call of a replicated step", () => {
  for (const [what, callback] of [
    ["no callback", undefined],
    ["a callback", () => {}],
  ]) {
    it(`waits for earlier calls of any trace, with ${what}`, async () => {
      const { step } = counting(callback);
      const runs = [2, 4, 2].map((size) => step.runAsync([df.ones([size])]));
      const last = step(df.ones([2]));
      assert.deepEqual(
        plain([...(await Promise.all(runs)), last]),
        times(4, (i) => [i + 1, i + 1]),
      );
    });
  }

  it("does not run an earlier call that was aborted", async () => {
    let isHeld = true;
    const { pass, reached } = gate();
    const { count, step } = counting(() => (isHeld ? pass() : undefined));
    const controller = new AbortController();
    const runs = times(2, () => step.runAsync([], { signal: controller.signal }));
    await reached(2);
    isHeld = false;
    controller.abort();
    step();
    await Promise.all(runs.map((run) => assert.rejects(run, { code: "Cancelled" })));
    assert.equal(count.item(), 1);
  });

  it("is refused behind a call that waits for a promise, and changes nothing", async () => {
    const { pass, open } = gate();
    const { count, step } = counting(pass);
    const runs = times(3, () => step.runAsync([]));
    assertRefused(() => step(), /must wait for an earlier call/, "FailedPrecondition");
    open();
    await Promise.all([...runs, step.runAsync([])]);
    assert.equal(count.item(), 4);
  });

  it("is refused in a callback of that step", () => {
    let calls = 0;
    const { count, step } = counting(() => void (calls++ === 0 && step()));
    assertRefused(() => step(), /must wait for an earlier call/, "FailedPrecondition");
    assert.equal(count.item(), 0);
  });
});

describe("a write that lands during a replicated step counts as coming before the step's", () => {
  const add = (by) => (v) => v.assignAdd(by);
  const set = (to) => (v) => v.assign(to);
  const setRow = (row, to) => (v) =>
    v.write(ops.ResourceScatterUpdate, [int([row]), df.tensor([to])]);
  // The initial value, the write of the step, the one from outside, and the result.
  const CASES = {
    "two sums": [[1, 2], add([10, 0]), add([100, 200]), [111, 202]],
    "two sums of integers": [int([1, 2]), add(int([-9, 3])), add(int([5, 0])), [-3, 5]],
    "a sum after an assignment": [[1, 2], add([10, 0]), set([5, 6]), [15, 6]],
    "an assignment after a sum": [[1, 2], set([1, 7]), add([100, 200]), [1, 7]],
    "a computed assignment": [[1, 2], (v) => v.assign(v.mul(3)), set([5, 6]), [3, 6]],
    "two rows": [[1, 2, 3], setRow(0, 8), setRow(2, 9), [8, 2, 9]],
    "one row twice": [[1, 2], setRow(0, 8), setRow(0, 9), [8, 2]],
    "two rows of strings": [["a", "b"], setRow(0, "c"), setRow(1, "d"), ["c", "d"]],
    "a step that only reads": [[1, 2], (v) => v.read(), set([5, 6]), [5, 6]],
  };
  for (const [name, [initial, inside, outside, expected]] of Object.entries(CASES)) {
    it(name, async (t) => {
      const settings = df.configure();
      t.after(() => df.configure(settings));
      for (const compile of ["never", "always"]) {
        df.configure({ compile });
        const v = df.variable(initial);
        const { pass, open, reached } = gate();
        const step = replicate(() => {
          inside(v);
          df.host(pass, [], []);
        }, TWO);
        const running = step.runAsync([]);
        await reached(2);
        outside(v);
        open();
        await running;
        assert.deepEqual(plain(v), expected, compile);
      }
    });
  }
});
