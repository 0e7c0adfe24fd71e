// Runs that overlap in time lose no update of a variable, in either tier.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import * as df from "defun";
import * as nn from "defun/nn";
import { allReduce, replicate, startWorkers } from "defun/workers";
import { ops } from "../../dist/core.js";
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

  it("go on after one fails or is aborted, and around a synchronous call", async () => {
    const total = df.variable(int(0));
    const step = replicate((x) => void total.assignAdd(int(6).floorDiv(x.min())), TWO);
    const controller = new AbortController();
    const runs = [1, 0, 2, 1, 3].map((x, i) =>
      step.runAsync([int([x, x])], i === 3 ? { signal: controller.signal } : {}),
    );
    controller.abort();
    step(int([6, 6]));
    const outcomes = await Promise.allSettled(runs);
    assert.deepEqual(
      outcomes.map(({ reason }) => reason?.code),
      [undefined, "InvalidArgument", undefined, "Cancelled", undefined],
    );
    assert.equal(total.item(), 6 + 3 + 2 + 1);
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
        const step = replicate(() => {
          inside(v);
          df.host(() => turn(), [], []);
        }, TWO);
        const running = step.runAsync([]);
        outside(v);
        await running;
        assert.deepEqual(plain(v), expected, compile);
      }
    });
  }
});
