// Host ops, in synchronous and asynchronous runs.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { held } from "../support/garbage.js";
import { int, line, MODES, plain } from "../support/tensors.js";

const SCALAR = df.spec([]);

for (const [how, wrap] of MODES) {
  describe(`a host op, ${how},`, () => {
    it("runs once at each call, in program order, though nothing uses it", () => {
      const log = [];
      const v = df.variable(0);
      const f = wrap((x) => {
        df.host((a) => log.push(a.item()), [x], SCALAR);
        v.assignAdd(x);
        df.host(() => log.push(`v=${v.item()}`), [], []);
      });
      for (const x of [1, 2]) f(df.tensor(x));
      assert.deepEqual(log, [1, "v=1", 2, "v=3"]);
    });

    it("takes and gives structures, and converts plain values", () => {
      const outputs = { sum: df.spec([], "int64"), parts: [df.spec([null]), df.spec([], "bool")] };
      const callback = ({ a }, b) => ({ parts: [Float32Array.of(a.item()), true], sum: b.size });
      const result = wrap((a) => df.host(callback, [{ a }, [1, 2]], outputs))(df.tensor(7));
      assert.deepEqual(plain(result), { sum: 2n, parts: [[7], true] });
    });

    it("checks the count, dtype and shape of what the callback gives", () => {
      const giving = (value) =>
        wrap(() => df.host(() => value, [], [df.spec([2]), SCALAR], { name: "pair" }));
      assertRefused(
        giving([[1, 2]]),
        /host pair: the result must be \[float32\[2\], float32\[\]\], got an array of 1/,
      );
      assertRefused(giving([int([1, 2]), 1]), /result\[0\] must be float32\[2\], got int32\[2\]/);
      assertRefused(giving([[1, 2, 3], 1]), /result\[0\] must be float32\[2\], got float32\[3\]/);
      assertRefused(giving(undefined), /got undefined/);
    });

    it("passes text as UTF-8, and any bytes", () => {
      const strings = df.spec([null], "string");
      const join = wrap((a, b) =>
        df.host(
          (x, y) => x.toArray().map((s, i) => s + y.toArray().at(i % y.size)),
          [a, b],
          strings,
        ),
      );
      const greetings = df.tensor(["hello", "hé"]);
      assert.deepEqual(join(greetings, df.tensor([" there"])).toArray(), [
        "hello there",
        "hé there",
      ]);
      assert.deepEqual(join(greetings, df.tensor([" there", " ya"])).toArray(), [
        "hello there",
        "hé ya",
      ]);
      const bytes = [Uint8Array.of(0), Uint8Array.of(97, 0, 255, 0)];
      const echo = wrap((x) => df.host((y) => y.bytes(), [x], strings));
      assert.deepEqual(echo(df.tensor(bytes, { dtype: "string" })).bytes(), bytes);
    });

    it("shares no memory with the graph", () => {
      const returned = Float32Array.of(1, 2);
      const kept = [];
      const f = wrap((x) => {
        const y = df.host(
          (given) => {
            kept.push(given);
            given.view()[0] = 99;
            return returned;
          },
          [x],
          df.spec([2]),
        );
        return [y.add(1).mul(2), x];
      });
      assert.deepEqual(plain([f(df.tensor([5, 6])), f(df.tensor([7, 8]))]), [
        [
          [4, 6],
          [5, 6],
        ],
        [
          [4, 6],
          [7, 8],
        ],
      ]);
      assert.deepEqual(
        [[...returned], plain(kept)],
        [
          [1, 2],
          [
            [99, 6],
            [99, 8],
          ],
        ],
      );
    });

    it("gives the caller the very error that the callback throws, and leaks nothing", () => {
      const error = new df.DefunError("OutOfRange", "mine");
      const inner = wrap((x) =>
        df.host(
          () => {
            throw error;
          },
          [x.neg()],
          SCALAR,
        ),
      );
      const f = wrap((x) => inner(x).add(x));
      const call = () =>
        assert.throws(
          () => f(df.zeros([1000])),
          (thrown) => thrown === error,
        );
      // Enough calls for the function to be compiled, if it is going to be.
      for (let i = 0; i < 200; i++) call();
      const before = held();
      call();
      assert.deepEqual([held(), error.message], [before, "mine"]);
    });

    it("refuses a promise in a synchronous call", () => {
      const f = wrap(() => df.host(() => Promise.reject(new Error("unseen")), [], []));
      assertRefused(f, /promise.*runAsync/, "FailedPrecondition");
    });
  });
}

describe("a traced host op", () => {
  it("that is not stateful is dropped if unused", () => {
    const ran = [];
    const pure = (name) => df.host(() => ran.push(name), [], SCALAR, { stateful: false });
    df.fn(() => [pure("unused"), pure("used")][1])();
    assert.deepEqual(ran, ["used"]);
  });

  it("has the shapes that it declares, and names its line when they are wrong", () => {
    const made = line(1);
    const f = df.fn(() => df.host(() => 1, [], df.spec([2, null])));
    assert.deepEqual(f.concrete().outputs.shape, [2, df.unknown]);
    assertRefused(f, new RegExp(made));
  });

  it("may call traced functions, its own too", () => {
    const below = (n) => (n.item() > 1 ? factorial(n.sub(1)) : 1);
    const factorial = df.fn((n) => n.mul(df.host(below, [n], SCALAR)));
    assert.equal(factorial(df.tensor(5)).item(), 120);
    assertRefused(() => factorial(df.tensor(1e6)), /nested more than/, "ResourceExhausted");
    assert.equal(factorial(df.tensor(3)).item(), 6);
  });

  it("may grow the memory, and dispose of the function that is running", () => {
    const grow = () => {
      const { heapBytes } = df.memory();
      df.variable(new Float32Array(heapBytes / 4)).dispose();
      assert.ok(df.memory().heapBytes > heapBytes);
      f.dispose();
      return 1;
    };
    const f = df.fn((x) => x.mul(2).add(df.host(grow, [], SCALAR)));
    assert.deepEqual(f(df.tensor([1, 2])).toArray(), [3, 5]);
  });
});

describe("runAsync", () => {
  const delayed = df.fn((x, ms) =>
    df.host((a, wait) => sleep(wait.item(), a), [x.mul(2), ms], SCALAR).add(x),
  );
  const cancelled = { name: "DefunError", code: "Cancelled" };

  it("waits for callbacks, with several runs in flight", async () => {
    const answers = new Map();
    const hold = (a) => new Promise((resolve) => answers.set(a.item(), () => resolve(a)));
    const held = df.fn((x) => df.host(hold, [x.mul(2)], SCALAR).add(x));
    const [first, second] = [1, 2].map((x) => held.runAsync([df.tensor(x)]));
    answers.get(4)();
    assert.equal((await second).item(), 6);
    answers.get(2)();
    assert.equal((await first).item(), 3);
    assert.equal((await delayed.runAsync([df.tensor(1), df.tensor(0)])).item(), 3);
    assert.equal((await delayed.traces[0].runAsync([3, 0])).item(), 9);
  });

  it("copies its arguments at once", async () => {
    const values = Float32Array.of(1);
    const promise = df.fn((x) => df.host(() => sleep(1, 0), [], SCALAR).add(x)).runAsync([values]);
    values[0] = 2;
    assert.deepEqual((await promise).toArray(), [1]);
  });

  it("rejects with the callback's own error, and for bad arguments", async () => {
    const error = new Error("mine");
    const f = df.fn(() => df.host(() => Promise.reject(error), [], []));
    await assert.rejects(f.runAsync(), (thrown) => thrown === error);
    await assert.rejects(f.runAsync(df.tensor(1)), /must be an array/);
    await assert.rejects(f.runAsync([], { abort: true }), /unknown option "abort"/);
  });

  it("can be aborted while a callback never answers, and then runs nothing more", async () => {
    const v = df.variable(0);
    const f = df.fn(() => {
      df.host(() => new Promise(() => {}), [v], []);
      v.assignAdd(1);
    });
    await assert.rejects(f.runAsync([], { signal: AbortSignal.abort() }), cancelled);
    const controller = new AbortController();
    const promise = f.runAsync([], { signal: controller.signal });
    controller.abort("enough");
    await assert.rejects(promise, { ...cancelled, cause: "enough" });
    assert.equal(v.item(), 0);
  });
});
