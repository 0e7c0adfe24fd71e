import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { assertCollected, collect, held } from "../support/garbage.js";
import { int, line, plain } from "../support/tensors.js";
import { inTier } from "../support/tiers.js";

const scalar = df.spec([]);
const double = df.fn((x) => x.add(x), { name: "double" });
const waiting = (callback) => df.fn((x) => df.host(callback, [x.neg()], scalar).exp());

describe("observe", () => {
  function listen(t) {
    const events = [];
    t.after(df.observe((event) => events.push(event)));
    return events;
  }

  test("reports traces, calls and host callbacks as they end", (t) => {
    const events = listen(t);
    const inner = df.fn((x) => df.host((v) => v, [x], scalar, { name: "echo" }), { name: "inner" });
    const outer = df.fn((x) => inner(x), { name: "outer" });
    const x = df.tensor(1);
    outer(x);
    outer(x);
    assert.deepEqual(
      events.map(({ type, fn, name, cached, traced }) =>
        [type, name ?? fn.name, cached, traced].join(),
      ),
      [
        "trace,inner,,",
        "call,inner,false,true",
        "trace,outer,,",
        "host,echo,,",
        "call,outer,false,false",
        "host,echo,,",
        "call,outer,true,false",
      ],
    );
    const [host, call] = events.slice(-2);
    assert.equal(call.concrete, outer.traces[0]);
    assert.equal(call.args[0], x);
    assert.ok(call.start <= host.start && host.start + host.duration <= call.start + call.duration);
  });

  test("gives the reason for a retrace", (t) => {
    const events = listen(t);
    const f = df.fn((x) => x);
    for (const size of [2, 3]) f(df.ones([size]));
    const reasons = events.filter(({ type }) => type === "trace").map(({ reason }) => reason);
    assert.deepEqual(reasons, ["first call", "x: float32[2] -> float32[3]"]);
  });

  test("reports direct and async calls", async (t) => {
    const f = waiting(async (x) => x);
    const concrete = f.concrete(scalar);
    const events = listen(t);
    await concrete.runAsync([1]);
    await f.runAsync([df.tensor(1)]);
    assert.deepEqual(
      events.map(({ type }) => type),
      ["host", "call", "host", "call"],
    );
    assert.deepEqual([events[1].fn, events[3].fn], [undefined, f]);
  });

  test("sees a function that was hot before it listened", (t) => {
    const x = df.tensor(1);
    const before = df.configure({ compile: "always" });
    t.after(() => df.configure(before));
    for (let i = 0; i < 1000; i++) double(x);
    const events = listen(t);
    double(x);
    assert.deepEqual(
      events.map(({ type }) => type),
      ["call"],
    );
  });

  test("a listener computes eagerly and unheard, even during a trace, until it is stopped", () => {
    const seen = [];
    const stop = df.observe(() => seen.push(double(df.tensor(2)).item()));
    const inner = df.fn((x) => x);
    df.fn((x) => inner(x))(df.tensor(1));
    stop();
    inner(df.tensor(1));
    assert.deepEqual(seen, [4, 4, 4, 4]);
  });

  test("a listener's error reaches the caller, and the next call works", () => {
    const f = df.fn((x) => x.neg());
    const stop = df.observe(() => assert.fail("from the listener"));
    assert.throws(() => f(df.tensor(1)), /from the listener/);
    stop();
    assert.equal(f(df.tensor(1)).item(), -1);
    assertRefused(() => df.observe(1), /listener must be a function/);
  });

  test("reports starts and errors only to a listener that asks for them", async (t) => {
    const usual = listen(t);
    const asked = [];
    const types = ["traceStart", "traceError", "callStart", "callError"];
    t.after(df.observe((event) => asked.push(event), { types }));
    const heard = () =>
      asked.splice(0).map(({ type, concrete, started }) => [type, concrete?.name, started].join());
    const pick = df.fn((i) => df.ones([2]).gather(i), { name: "pick" });

    pick(int(1));
    assert.deepEqual(heard(), ["traceStart,,", "callStart,pick,"]);
    assert.throws(
      () => pick(int(2)),
      (error) => error === asked.at(-1).error,
    );
    assert.deepEqual(heard(), ["callStart,pick,", "callError,pick,true"]);
    await assert.rejects(pick.traces[0].runAsync([2]));
    assert.deepEqual(heard(), ["callStart,pick,", "callError,pick,true"]);
    assert.throws(() => pick("text"));
    assert.deepEqual(heard(), ["traceStart,,", "traceError,,", "callError,,false"]);
    assert.throws(() => pick.traces[0]([1, 1]));
    assert.deepEqual(heard(), ["callError,pick,false"]);
    assert.deepEqual(
      usual.map(({ type }) => type),
      ["trace", "call"],
    );
    assertRefused(() => df.observe(heard, { types: ["calls"] }), /unknown type "calls".*callStart/);
    assertRefused(() => df.observe(heard, { types: "call" }), /types must be an array/);
  });

  test("a snapshot runs a call again on the arguments as they were", async (t) => {
    const snapshots = [];
    const keep = (event) => {
      if (event.traced) assertRefused(event.snapshot, /is traced/, "FailedPrecondition");
      else snapshots.push(event.snapshot());
    };
    t.after(df.observe(keep, { types: ["callStart"] }));
    const total = df.variable([0, 0]);
    const f = df.fn((x, { adopted, sum }) => sum.assignAdd(double(x).add(adopted)).read());
    const [borrowed, adopted] = [Float32Array.of(1, 2), Float32Array.of(10, 20)];
    f(borrowed, { adopted: df.tensor(adopted, { copy: false }), sum: total });
    borrowed.fill(100);
    adopted.fill(100);

    const [snapshot] = snapshots;
    assert.equal(snapshot.tensors[2], total);
    assert.deepEqual(plain(await snapshot.runAsync()), [12, 24]);
    assert.deepEqual(plain([...snapshot.debug()].at(-1).outputs), [[12, 24]]);
    assert.deepEqual(plain(total.read()), [12, 24]);
    assert.equal(snapshots.length, 1);
  });

  /** Gives the result of `call`, and a snapshot of it. */
  function withSnapshot(call, options) {
    let snapshot;
    const stop = df.observe((event) => event.traced || (snapshot = event.snapshot(options)), {
      types: ["callStart"],
    });
    try {
      return [call(), snapshot];
    } finally {
      stop();
    }
  }

  test("a snapshot runs on its own copies of the variables as they were", () => {
    for (const tier of ["never", "always"]) {
      inTier(tier, () => {
        const [v, gone] = [df.variable(1), df.variable(100)];
        const f = df.fn((same) => {
          v.assignAdd(1);
          df.assert(same.less(4));
          return [same.add(gone), df.random.uniform([3])];
        });
        f(v);
        gone.dispose();
        const [result, snapshot] = withSnapshot(() => f(v));
        assert.equal(result[0].item(), 103);
        v.assign(50);
        const { variables } = df.memory();
        for (let i = 0; i < 2; i++) assert.deepEqual(plain(snapshot.run()), plain(result));
        assert.ok(df.memory().variables <= variables);
        assert.equal(v.item(), 50);
      });
    }
  });

  test("the program and the steps of a snapshot do not see each other's writes", () => {
    const v = df.variable(0);
    const f = df.fn(() => v.assignAdd(1).assignAdd(1).read());
    const steps = withSnapshot(f)[1].debug();
    let step;
    for (let expected = 2; !(step = steps.next()).done; expected += 10) {
      assert.equal(v.item(), expected);
      v.assignAdd(10);
    }
    assert.equal(step.value.item(), 2);
  });

  test("a snapshot of variables beyond maxVariableSize starts from their present values", () => {
    const v = df.variable([0, 0, 0]);
    const f = df.fn(() => v.assignAdd([1, 1, 1]).sum());
    const [kept, tooLarge] = [3, 2].map((n) => withSnapshot(f, { maxVariableSize: n })[1]);
    assert.deepEqual([kept.hasVariableValues, kept.run().item()], [true, 3]);
    assert.deepEqual([tooLarge.hasVariableValues, tooLarge.run().item()], [false, 9]);
    assert.deepEqual(plain(v.read()), [2, 2, 2]);
    assertRefused(() => withSnapshot(f, { maxVariableSize: -1 }), /must be a number of elements/);
  });
});

describe("profile", () => {
  const rowOf = ({ nodes }, op) => nodes.find(({ node }) => node.op === op);
  const count = df.fn(
    (n) =>
      df.whileLoop(
        (i) => i.less(n),
        (i) => [double(i)],
        [int(1)],
      )[0],
  );

  test("counts each run of each node, in loops and calls, compiled or not", () => {
    for (const tier of ["never", "always"]) {
      const { result: profile } = inTier(tier, () => {
        count(int(8));
        return df.profile(() => [count(int(8)).item(), count(int(3)).item()]);
      });
      assert.deepEqual(profile.result, [8, 4]);
      assert.deepEqual(
        ["While", "Less", "AddV2"].map((op) => rowOf(profile, op).calls),
        [2, 7, 5],
      );
    }
  });

  test("a node's total is its own time and that of what it calls", () => {
    const { nodes, duration } = df.profile(() => count(int(1000)));
    const own = nodes.map(({ selfTime }) => selfTime);
    assert.deepEqual(
      own,
      own.toSorted((a, b) => b - a),
    );
    const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
    const outermost = nodes.filter(({ node }) => node.graph === count.traces[0].graph);
    assert.ok(Math.abs(sum(outermost, "totalTime") - sum(nodes, "selfTime")) < 1e-6);
    assert.ok(sum(nodes, "selfTime") <= duration);
  });

  test("waits for an async callback, and gives a host op the time that it waited", async () => {
    let waited;
    const f = waiting(async (x) => {
      const start = performance.now();
      await sleep(5);
      waited = performance.now() - start;
      return x;
    });
    const profile = await df.profile(() => f.runAsync([df.tensor(0)]));
    assert.equal(profile.result.item(), 1);
    assert.ok(rowOf(profile, "PyFunc").selfTime >= waited);
  });

  test("exports Chrome's trace format, with callees inside their calls", () => {
    const [f, source] = [df.fn((x) => double(x), { name: "f" }), line()];
    const { traceEvents } = JSON.parse(
      JSON.stringify(df.profile(() => f(df.tensor(1))).toChromeTrace()),
    );
    const [add, call] = traceEvents;
    assert.deepEqual(
      traceEvents.map(({ ph, cat, args }) => [ph, cat, args.function]),
      [
        ["X", "AddV2", "double"],
        ["X", "StatefulPartitionedCall", "f"],
      ],
    );
    assert.ok(call.args.source.startsWith(source));
    assert.ok(call.ts <= add.ts + 1e-3 && add.ts + add.dur <= call.ts + call.dur + 1e-3);
  });

  test("with compiled, gives the steps and their lines, inside calls and loops", (t) => {
    // A clock that only the host callback moves: by 2 ms, and now and then by 7.
    let [now, calls] = [0, 0];
    t.mock.method(performance, "now", () => now);
    const tick = () => void (now += ++calls % 3 === 0 ? 7 : 2);
    const [inner, first] = [df.fn((x) => x.mul(2)), line()];
    const [body, second] = [(i, x) => [i.add(1), inner(x.matmul(x)).tanh()], line()];
    const f = df.fn((x) => {
      df.host(tick, [], []);
      return df.whileLoop((i) => i.less(3), body, [int(0), x])[1];
    });
    const x = df.ones([70, 70]); // too large for a fused loop
    const { result, nodes, steps } = df.profile(() => f(x), { compiled: true, repeatFor: 60 });
    assert.deepEqual([plain(result), nodes], [plain(f(x)), []]);
    assert.deepEqual([steps[0].op, steps[0].calls, steps[0].selfTime], ["PyFunc", 1, 2]);
    const fused = steps.find((step) => step.nodes.some(({ op }) => op === "Tanh"));
    assert.deepEqual([fused.op, fused.calls], ["Fused", 3]);
    assert.ok([first, second].every((at, i) => fused.sources[i].startsWith(at)));
    assert.equal(steps.find(({ op }) => op === "While").calls, 1);
  });

  test("with compiled, can call once or await, and leaves tiering as it was", async () => {
    const f = df.fn((x) => df.neg(x).exp(), { inputSignature: [df.spec([null])] });
    let calls = 0;
    const once = df.profile(() => f([++calls]), { compiled: true, repeatFor: 0 });
    assert.deepEqual([calls, once.steps.map(({ op }) => op)], [1, ["Fused"]]);
    const options = { compiled: true, repeatFor: 1e-9 };
    const awaited = await df.profile(() => f.runAsync([[++calls]]), options);
    assert.deepEqual([calls, awaited.steps[0].calls], [7, 1]);
    assert.throws(() => df.profile(() => df.profile(() => {}), options), /cannot be timed at once/);
    assert.throws(
      () => df.profile(() => {}, { repeatFor: -1 }),
      /must be a number of milliseconds/,
    );
    assert.equal(inTier("auto", () => f(df.ones([3]))).events.length, 0);
    assert.equal(df.profile(() => f([1])).nodes.length, 2);
  });

  test("times graph mode, and leaves out eager ops and what comes after", () => {
    const graph = new df.Graph();
    const y = graph.build(() => df.placeholder(scalar).neg());
    const profile = df.profile(() => graph.run(y, [[y.node.inputs[0], df.tensor(1).exp()]]));
    assert.throws(() => df.profile(() => assert.fail("mine")), /mine/);
    double(df.tensor(1));
    assert.deepEqual(
      profile.toChromeTrace().traceEvents.map(({ cat }) => cat),
      ["Neg"],
    );
  });
});

describe("concrete.debug", () => {
  const summary = ({ node, inputs, outputs, stack }) => [
    [...stack, node].map(({ op }) => op).join(" > "),
    plain(inputs),
    plain(outputs),
  ];

  test("gives each node with its values, into calls, and then the result", () => {
    const f = df.fn((x) => ({ y: double(x.neg()) }));
    inTier("always", () => {
      f(df.tensor([1, 2]));
      const steps = f.traces[0].debug([1, 2]);
      assert.deepEqual(
        [1, 2, 3].map(() => summary(steps.next().value)),
        [
          ["Neg", [[1, 2]], [[-1, -2]]],
          [
            "StatefulPartitionedCall > AddV2",
            [
              [-1, -2],
              [-1, -2],
            ],
            [[-2, -4]],
          ],
          ["StatefulPartitionedCall", [[-1, -2]], [[-2, -4]]],
        ],
      );
      assert.deepEqual(plain(steps.next()), { done: true, value: { y: [-2, -4] } });
    });
  });

  test("follows each turn of a loop, and only the branch that is taken", () => {
    const f = df.fn((x) => {
      const [y] = df.whileLoop(
        (y) => y.less(10),
        (y) => [y.square()],
        [x],
      );
      return df.cond(
        y.greater(0),
        () => y.neg(),
        () => y.exp(),
      );
    });
    const steps = [...f.concrete(scalar).debug(2)].map(summary);
    assert.deepEqual(
      steps.filter(([path]) => /Square|Neg|Exp/.test(path)),
      [
        ["While > Square", [2], [4]],
        ["While > Square", [4], [16]],
        ["If > Neg", [16], [-16]],
      ],
    );
  });

  test("a loop's state has the names of its body's parameters", () => {
    const f = df.fn((xs) => {
      const body = (i, { sum }, pair) => [i.add(1), { sum }, pair];
      df.whileLoop((n) => n.less(2), body, [0, { sum: xs }, [xs, xs]], { maxIterations: 9 });
      return df.scan((total, x) => [total.add(x), null], 0, xs)[0];
    });
    const names = f
      .concrete(df.spec([3]))
      .graph.functions.map(({ name, parameters }) => [
        name,
        parameters.map(({ node }) => node.name).join(),
      ]);
    const state = "i,args_1.sum,pair[0],pair[1],iteration";
    assert.deepEqual(Object.fromEntries(names), {
      while_body: state,
      while_cond: state,
      scan_body: "index,total,xs",
      scan_cond: "index,total,xs",
    });
  });

  test("steps through lists", () => {
    const f = df.fn((xs) => df.scan((sum, x) => [sum.add(x), sum], df.tensor(0), xs)[1]);
    const outputs = [...f.concrete(df.spec([3])).debug([1, 2, 3])].at(-1).outputs;
    assert.deepEqual(plain(outputs), [[0, 1, 3]]);
  });

  test("an effect happens at its step, and not at all if the run is left before", () => {
    const total = df.variable(0);
    const f = df.fn((x) => {
      total.assignAdd(x);
      total.assignAdd(x);
    });
    const steps = f.concrete(scalar).debug(5);
    assert.equal(total.item(), 0);
    steps.next();
    assert.equal(total.item(), 5);
    steps.return();
    assert.equal(total.item(), 5);
  });

  test("for await waits for async callbacks; a plain loop refuses them", async () => {
    const concrete = waiting(async (x) => x.add(3)).concrete(scalar);
    const outputs = [];
    for await (const step of concrete.debug(3)) outputs.push(step.outputs[0].item());
    assert.deepEqual(outputs, [-3, 0, 1]);
    assertRefused(() => [...concrete.debug(3)], /returned a promise/, "FailedPrecondition");
  });

  test("an error or an early exit frees the run at once", async () => {
    const error = new Error("mine");
    const concrete = waiting(() => Promise.reject(error)).concrete(scalar);
    const drain = async () => {
      for await (const _ of concrete.debug(1));
    };
    await assert.rejects(drain, (thrown) => thrown === error);
    const before = await collect();
    await assert.rejects(drain);
    for (const _ of concrete.debug(1)) break;
    for await (const _ of concrete.debug(1)) break;
    assert.deepEqual(held(), before);
  });

  test("a run that is dropped half way is collected", () => {
    const concrete = df.fn((x) => double(x.neg())).concrete(scalar);
    return assertCollected(() => {
      const steps = concrete.debug(1);
      steps.next();
      steps.next();
    });
  });

  test("checks its arguments at once, and cannot be traced", () => {
    const concrete = double.concrete(scalar);
    assertRefused(() => concrete.debug([1, 2]), /float32\[\].*float32\[2\]/);
    const traced = df.fn((x) => concrete.debug(x));
    assertRefused(() => traced(df.tensor(1)), /debug cannot be traced/, "FailedPrecondition");
  });
});
