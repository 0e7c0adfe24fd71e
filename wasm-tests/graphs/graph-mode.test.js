// Building a graph by hand, running parts of it, and subscribing to its tensors.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { countOf, plain } from "../support/tensors.js";

/** An effect that adds the values that it sees to `seen`. */
const recorder = (seen) => (t) => df.host((x) => seen.push(x.toArray()), [t], []);

describe("graph.run", () => {
  const graph = new df.Graph();
  const seen = [];
  const { x, y, z, effect, after } = graph.build(() => {
    assert.equal(df.executingEagerly(), false);
    const x = df.placeholder(df.spec([null], "int32", { name: "ids" }));
    const y = x.mul(2);
    const effect = recorder(seen)(y);
    return {
      x,
      y,
      z: y.add(1),
      effect,
      after: df.controlDependencies([effect], () => df.tensor(42)),
    };
  });

  it("runs only what its fetches need, control edges included", () => {
    assert.deepEqual(
      [plain(graph.run({ z, pair: [y, y] }, [[x, [1]]])), seen],
      [{ z: [3], pair: [[2], [2]] }, []],
    );
    assert.equal(graph.run(after, new Map([[x, [2]]])).item(), 42);
    assert.equal(graph.run(effect, [[x, [3]]]), undefined);
    assert.deepEqual(seen, [[4], [6]]);
  });

  it("lets any tensor be fed", () => {
    assert.deepEqual(graph.run(z, [[y, [10]]]).toArray(), [11]);
  });

  it("names a feed that is missing or wrong", () => {
    assertRefused(() => graph.run(z), /placeholder ids needs a value of int32\[null\]/);
    assertRefused(() => graph.run(z, [[x, [[1]]]]), /ids to be int32\[null\], got int32\[1,1\]/);
    assertRefused(() => graph.run(z, [[x, [1.5]]]), /feed of ids: 1\.5/);
    assertRefused(() => graph.run(z, { ids: [1] }), /Map or pairs/);
    assertRefused(() => new df.Graph().run(z), /belongs to another graph/);
    assertRefused(() => z.add(1), /inside graph\.build/, "FailedPrecondition");
    assertRefused(
      () => df.placeholder(df.spec([])),
      /only be made inside graph\.build/,
      "FailedPrecondition",
    );
  });

  it("calls a traced function through one op, and stores it once", async () => {
    const f = df.fn((a) => a.mul(2));
    const result = graph.build(() => f(f(x)).add(1));
    assert.deepEqual((await graph.runAsync(result, [[x, [1]]])).toArray(), [5]);
    assert.deepEqual([countOf(graph, "StatefulPartitionedCall"), graph.functions.length], [2, 1]);
  });

  it("orders effects only as it is told", () => {
    const v = df.variable(0);
    const g = new df.Graph();
    const [bump, read] = g.build(() => [v.assignAdd(1), v.read()]);
    assert.deepEqual(plain([g.run(read), g.run(bump), g.run(bump), g.run(read)]), [0, 1, 2, 2]);
    assert.deepEqual(read.node.controlInputs, []);
  });
});

describe("subscribe", () => {
  it("reroutes every consumer, by control edges too", () => {
    const graph = new df.Graph();
    const [c, n, d] = graph.build(() => {
      const c = df.add(1, 1);
      return [c, c.neg(), df.controlDependencies([c], () => df.tensor(42))];
    });
    assert.equal(graph.run(n).item(), -2);
    const seen = [];
    const subscribed = df.subscribe(c, recorder(seen));
    assert.deepEqual(plain([subscribed, n, d].map((t) => graph.run(t))), [2, -2, 42]);
    assert.deepEqual(seen, [2, 2, 2]);
    assert.ok(d.node.controlInputs.length === 1 && d.node.controlInputs[0] === subscribed.node);
    assert.equal(n.node.inputs[0], subscribed);
  });

  it("sees control edges that were added after an earlier subscription", () => {
    const graph = new df.Graph();
    const seen = [];
    const d = graph.build(() => {
      const [a, b] = [df.tensor(1), df.tensor(2)];
      const c = df.controlDependencies([a], () => df.tensor(42));
      df.subscribe(a, recorder(seen));
      graph.run(c);
      seen.length = 0;
      const d = df.controlDependencies([b], () => c.add(1));
      df.subscribe(b, recorder(seen));
      return d;
    });
    assert.deepEqual([graph.run(d).item(), seen.sort()], [43, [1, 2]]);
  });

  it("fires when the tensor itself is fetched, once in a run", () => {
    const graph = new df.Graph();
    const c = graph.build(() => df.add(1, 1));
    const seen = [];
    const subscribed = df.subscribe(c, recorder(seen));
    assert.deepEqual([graph.run(c).item(), seen], [2, [2]]);
    assert.deepEqual(
      [plain(graph.run([c, subscribed])), seen],
      [
        [2, 2],
        [2, 2],
      ],
    );
  });

  it("adds effects to a tensor that has some", () => {
    const graph = new df.Graph();
    const c = graph.build(() => df.tensor(5));
    const seen = [];
    const first = df.subscribe(c, recorder(seen));
    assert.equal(df.subscribe(c, recorder(seen)), first);
    assert.equal(df.subscribe(first, recorder(seen)), first);
    graph.run(first);
    assert.deepEqual(seen, [5, 5, 5]);
  });

  it("puts each identity on the device of its tensor", () => {
    const graph = new df.Graph();
    const tensors = graph.build(() =>
      ["cpu:0", "cpu:1"].map((name) => df.device(name, () => df.add(1, 2))),
    );
    const subscribed = graph.build(() =>
      df.device("cpu:2", () => df.subscribe(tensors, recorder([]))),
    );
    assert.deepEqual(
      subscribed.map((t) => [t.node.op, t.device]),
      [
        ["Identity", "cpu:0"],
        ["Identity", "cpu:1"],
      ],
    );
    assertRefused(() => df.device("tpu:0", () => {}), /"tpu:0"/);
  });

  it("fires for each output of an op that another waits for", () => {
    const graph = new df.Graph();
    const seen = [];
    const waiting = graph.build(() => {
      const [a, b] = [0, 1].map((i) =>
        df.sparse.tensor({ indices: [[i]], values: [i + 1], shape: [3] }),
      );
      const sum = df.sparse.add(a, b);
      const waiting = df.controlDependencies([sum.values], () => df.tensor(0));
      df.subscribe([sum.indices, sum.values, sum.denseShape], recorder(seen));
      return waiting;
    });
    graph.run(waiting);
    assert.deepEqual(seen, [[[0n], [1n]], [1, 2], [3n]]);
  });

  it("gives a handle back as it is", () => {
    const graph = new df.Graph();
    const handles = graph.build(() => [
      df.tensorArray(df.spec([])).handle,
      df.variable(1),
      df.lookupTable({ text: "a" }).handle,
    ]);
    for (const handle of handles) assert.equal(df.subscribe(handle, assert.fail), handle);
  });

  it("refuses an effect that would wait for itself, or that is nothing", () => {
    const graph = new df.Graph();
    const [c, n] = graph.build(() => [df.tensor(1)].flatMap((c) => [c, c.neg()]));
    assertRefused(() => df.subscribe(c, () => n.add(1)), /would wait for that effect/);
    assertRefused(() => df.subscribe(c, () => {}), /must return/);
    assertRefused(() => df.subscribe(df.tensor(1), recorder([])), /made in graph\.build/);
    assert.equal(graph.run(n).item(), -1);
  });
});
