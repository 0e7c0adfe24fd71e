// When functions are compiled, and that nothing else shows of it.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import { core } from "../../dist/core.js";
import { emittedBy, inTier } from "../support/tiers.js";

const int32 = (value) => df.tensor(value, { dtype: "int32" });
const anyLength = (callback) => df.fn(callback, { inputSignature: [df.spec([null])] });

const MOST_PLANS = 128;

function repeat(count, callback) {
  for (let i = 0; i < count; i++) callback(i);
}

function errorIn(tier, callback) {
  try {
    inTier(tier, callback);
  } catch ({ code, message }) {
    return { code, message };
  }
  assert.fail("it did not throw");
}

it("the graph of an eager op is never compiled, though the functions that it calls are", () => {
  const modulesOf = (callback) => emittedBy(() => inTier("always", callback)).length;
  const square = df.fn((x) => x.mul(x));
  const x = df.ones([3]);
  assert.equal(
    modulesOf(() => df.grad((y) => y.tanh().mul(y).sum())(x)),
    0,
  );
  assert.equal(
    modulesOf(() => Dataset.fromTensors(x).map(square).iterator().next()),
    1,
  );
});

it("a function is compiled once it is hot, and only once", () => {
  const f = anyLength((x) => x.mul(2).add(1));
  const x = df.ones([3]);
  assert.deepEqual(inTier("auto", () => repeat(2, () => f(x))).events, []);
  assert.deepEqual(inTier("never", () => repeat(500, () => f(x))).events, []);
  const { events } = inTier("auto", () => repeat(500, () => f(x)));
  assert.deepEqual(
    events.map(({ concrete, plan }) => [concrete, plan.graph, plan.inputs.map(String)]),
    [[f.traces[0], f.traces[0].graph, ["float32[3]"]]],
  );
});

it("shapes that do not repeat are not compiled, nor those that keep pushing each other out", () => {
  const f = anyLength((x) => x.mul(2).add(1));
  assert.deepEqual(inTier("auto", () => repeat(300, (i) => f(df.ones([1e5 + i])))).events, []);
  const inBursts = (i) => f(df.ones([1 + (Math.floor(i / 100) % (MOST_PLANS + 12))]));
  const { events } = inTier("auto", () => repeat(300 * (MOST_PLANS + 12), inBursts));
  assert.ok(events.length < MOST_PLANS + 12);
});

it("each length of a long loop is compiled once, and after the second at its first call", () => {
  const f = anyLength((x) => df.scan((h, x) => [h.mul(0.5).add(x), []], df.tensor(0), x)[0]);
  const compilesFor = (length) =>
    inTier("auto", () => f(df.ones([length]))).events.filter(
      ({ plan }) => plan.graph === f.traces[0].graph,
    ).length;
  const round = () => Array.from({ length: 20 }, (_, i) => compilesFor(3000 + i)).join("");
  assert.deepEqual(
    [round(), round(), round()],
    [`10${"1".repeat(18)}`, `01${"0".repeat(18)}`, "0".repeat(20)],
  );
});

it("plans that hold much memory are kept for fewer shapes", () => {
  const f = anyLength((x) => x.cumsum(0).cumsum(0).cumsum(0).sum());
  const before = df.memory();
  inTier("always", () => repeat(40, (i) => f(df.ones([4e5 + i]))));
  const { liveBytes, cachedBytes } = df.memory();
  const held = liveBytes - cachedBytes - (before.liveBytes - before.cachedBytes);
  assert.ok(held > 16e6 && held < 36e6, `${held} bytes`);
  f.dispose();
});

it("the number of plans is bounded, and they go with their function", () => {
  const warm = anyLength((x) => x.exp());
  inTier("always", () => warm([1]));
  const before = df.memory();
  const slots = core.__indirect_function_table.length;
  const f = anyLength((x) => x.exp().sum());
  const liveAfter = (calls) => {
    inTier("always", () => repeat(calls, (i) => f(df.ones([100 + (i % 150)]))));
    return df.memory().liveBytes;
  };
  assert.equal(liveAfter(150), liveAfter(300));
  assert.ok(core.__indirect_function_table.length < slots + MOST_PLANS + 12);
  f.dispose();
  assert.equal(df.memory().liveBytes, before.liveBytes);
  assert.equal(df.memory().functions, before.functions);
  warm.dispose();
});

it("errors are the same in both tiers, with the lines of inlined calls", () => {
  const pick = df.fn((x, i) => x.gather(i), { name: "pick" });
  const share = df.fn((x, i) => int32(7).floorDiv(i.sub(5)).cast("float32").add(x), {
    name: "share",
  });
  const misfit = df.fn((x) => x.reshape([2]), { name: "misfit", inputSignature: [df.spec(null)] });
  const spread = (x, i) => pick(x, i.reshape([1])).segmentSum([0], 1);
  const stray = (x, i) => pick(x, int32([0])).segmentSum(i.reshape([1]), 1);
  for (const inner of [pick, share, spread, stray, (x) => misfit(x), (x) => pick(x, int32(9))]) {
    const middle = df.fn((x, i) => inner(x.add(1), i).sum(), { name: "middle" });
    const outer = df.fn((x, i) =>
      df.cond(
        i.greater(0),
        () => middle(x, i),
        () => x.sum(),
      ),
    );
    const call = () => outer(df.tensor([1, 2, 3]), int32(5));
    const expected = errorIn("never", call);
    assert.match(expected.message, / middle \(tiering\.test\.js:\d+/);
    assert.deepEqual(errorIn("always", call), expected);
    assert.equal(inTier("always", () => outer(df.tensor([1, 2, 3]), int32(0))).result.item(), 6);
  }
});

it("a profile and the debugger see the traced nodes of a function that has been compiled", () => {
  const f = df.fn((x) => x.exp().neg());
  const x = df.ones([2]);
  inTier("always", () => {
    f(x);
    assert.deepEqual(
      [...f.concrete(x).debug(x)].map(({ node }) => node.op),
      ["Exp", "Neg"],
    );
    const { nodes } = df.profile(() => f(x));
    assert.deepEqual(nodes.map(({ node }) => node.op).sort(), ["Exp", "Neg"]);
  });
});

it("the executor carries on if the engine refuses the code", (t) => {
  const f = df.fn((x) => x.mul(2).add(1));
  const x = df.tensor([1, 2]);
  const refuse = t.mock.method(WebAssembly, "Module", function refused() {
    throw new WebAssembly.CompileError("refused");
  });
  const { result, events } = inTier("always", () => [f(x), f(x)]);
  assert.deepEqual([result[1].toArray(), events, refuse.mock.callCount()], [[3, 5], [], 1]);
});

it("any allocation may fail while compiling, with no wrong result and no leak", () => {
  const v = df.variable([1, 2]);
  const square = df.fn((x) => x.mul(x));
  const callback = (x) => {
    v.assign(x.add(1));
    const [sum] = df.whileLoop(
      (y) => y.less(9),
      (y) => [y.add(4)],
      [x.sum()],
    );
    const other = df.cond(
      sum.greater(0),
      () => square(v).reverse(0),
      () => x,
    );
    return other
      .add(sum)
      .reshape([1, 2])
      .matmul([[1], [10]]);
  };
  const x = df.tensor([1, 2]);
  const { compile } = df.configure({ compile: "always" });
  let live;
  for (let n = 1, left = 0; left === 0; n++) {
    const f = df.fn(callback);
    const concrete = f.concrete(x);
    core.failAllocation(n);
    let result;
    try {
      result = concrete(x);
    } catch (error) {
      assert.equal(error.code, "ResourceExhausted");
    }
    left = core.failAllocation(0);
    assert.equal((result ?? concrete(x)).item(), 20 + 150);
    f.dispose();
    square.traces[0].dispose();
    assert.equal(df.memory().liveBytes, (live ??= df.memory().liveBytes), `allocation ${n}`);
  }
  df.configure({ compile });
});
