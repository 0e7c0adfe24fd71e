// Nobody has to free anything, and whoever does sees it go at once.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { assertCollected, collect, held } from "../support/garbage.js";
import { ROOT, run } from "../support/scratch.js";
import { int, warnings } from "../support/tensors.js";

/** Makes calls in one synchronous loop, in a process of its own. */
function loop(calls, size, callback) {
  const program = `import * as df from "defun";
    const f = df.fn(${callback});
    const call = () => f(df.tensor(new Float32Array(${size}), { copy: false }));
    for (let i = 0; i < ${calls} / 10; i++) call();
    const before = df.memory();
    for (let i = 0; i < ${calls}; i++) call();
    console.log(JSON.stringify([before, df.memory(), process.resourceUsage().maxRSS]));`;
  const [before, after, kilobytes] = JSON.parse(
    run(ROOT, [process.execPath, "--input-type=module", "--eval", program]),
  );
  assert.deepEqual(after, before);
  assert.ok(kilobytes < 400_000, `the process took ${kilobytes} KB`);
}

describe("a synchronous loop keeps memory flat", () => {
  it("over a million small calls", () => loop(1_000_000, 4, "(x) => x.mul(2).add(1)"));

  it("over 2,000 calls on 4 MB", () => loop(2000, 2 ** 20, "(x) => x.mul(2).add(1)"));

  it("through two callbacks on a million floats", () =>
    loop(
      100,
      1e6,
      "(x) => [0, 1].reduce((y) => df.host((z) => z.data(), [y], df.spec([1e6])), x)",
    ));
});

describe("the garbage collector frees", () => {
  it("1,000 graphs whose callbacks close over their own tensors", () =>
    assertCollected(() => {
      for (let i = 0; i < 500; i++) {
        const graph = new df.Graph();
        const y = graph.build(() => df.host(() => y.rank, [df.tensor(i)], df.spec([])));
        const f = df.fn((x) => df.host(() => f.traceCount + x.rank, [x], df.spec([])));
        assert.deepEqual([graph.run(y).item(), f(df.tensor(i)).item()], [0, 1]);
      }
    }));

  it("variables, tables, branches and recursive functions", () =>
    assertCollected(() => {
      const v = df.variable(0);
      const table = df.lookupTable({ text: "a" });
      const signatures = {
        inputSignature: [df.spec([], "int32")],
        outputSignature: df.spec([], "int64"),
      };
      const f = df.fn((n) => {
        v.assignAdd(1);
        return df.switchCase(n, [() => table.size(), () => f(n.sub(1))]);
      }, signatures);
      assert.equal(f(3).item(), 1n);
    }));

  it("the traces for an object when that goes, though they refer to it", async (t) => {
    warnings(t);
    const f = df.fn(function (x, other) {
      return df.host(() => this.n + other.n, [], df.spec([])).add(x);
    });
    const kept = { n: 1 };
    f.call(kept, df.tensor(0), df.byIdentity(kept));
    const before = await collect();
    for (let n = 0; n < 20; n++) {
      f.call({ n }, df.tensor(0), df.byIdentity(kept));
      f.call(kept, df.tensor(0), df.byIdentity({ n }));
    }
    const { functions, hostCallbacks } = await collect();
    assert.deepEqual(
      [f.traces.length, functions, hostCallbacks],
      [1, before.functions, before.hostCallbacks],
    );
  });

  it("but not the callback of a function that only a caller or a run still needs", async () => {
    const concrete = df.fn(() => df.fn(() => df.host(() => 7, [], df.spec([])))()).concrete();
    const running = df
      .fn(
        () =>
          [collect, () => 8].map((f) => df.host(async () => Number(await f()), [], df.spec([])))[1],
      )
      .runAsync();
    await collect();
    assert.deepEqual([concrete().item(), (await running).item()], [7, 8]);
  });
});

describe("dispose", () => {
  it("frees at once, and may be repeated", async () => {
    const use = () => {
      const v = df.variable(df.zeros([100]));
      const table = df.lookupTable({ text: "a" });
      const f = df.fn((n) =>
        df.cond(
          n.greater(0),
          () => df.host((x) => x, [v], df.spec(null)),
          () => table.size().cast("float32"),
        ),
      );
      f(int(1));
      for (const thing of [v, table, f]) {
        thing.dispose();
        thing[Symbol.dispose]();
      }
      return [() => v.read(), () => table.size(), () => f(int(1))];
    };
    use();
    const before = await collect();
    const uses = use();
    assert.deepEqual(held(), before);
    for (const late of uses) assertRefused(late, /disposed/, "FailedPrecondition");
  });

  it("leaves a function that captured or called the thing working", () => {
    const v = df.variable(2);
    const inner = df.fn(() => df.host((x) => x.neg(), [v], df.spec([])));
    const outer = df.fn(() => inner());
    outer();
    v.dispose();
    inner.dispose();
    assert.equal(outer().item(), -2);
    assert.equal(outer.traces[0].graph.functions[0].nodes.at(-1).op, "PyFunc");
  });
});

it("past memoryLimit an error names dispose, and the next call works", (t) => {
  const before = df.configure({ memoryLimit: df.memory().liveBytes + 1_000_000 });
  t.after(() => df.configure(before));
  assertRefused(() => df.zeros([1_000_000]), /memoryLimit.*dispose/, "ResourceExhausted");
  assert.equal(df.ones([1000]).sum().item(), 1000);
});
