// Long and careless use.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { assertCollected } from "../support/garbage.js";
import { ROOT, run } from "../support/scratch.js";
import { warnings } from "../support/tensors.js";

const inProcess = (program) =>
  JSON.parse(
    run(ROOT, [
      process.execPath,
      "--input-type=module",
      "--eval",
      `import * as df from "defun"; ${program}`,
    ]),
  );

it("a million calls, among them retraces, throws, aborts and dropped functions, leave nothing", (t) => {
  warnings(t);
  const error = new Error("thrown");
  const throwing = () => {
    throw error;
  };
  let calls = 10_000;
  return assertCollected(async () => {
    const v = df.variable(0);
    const count = df.fn((x, _key) => v.assignAdd(x.sum()), { maxTraces: 4 });
    const failing = df.fn((x) => df.host(throwing, [x.neg()], []));
    const waiting = df.fn((x) => df.host(() => new Promise(() => {}), [x.neg()], []));
    const one = df.tensor([1]);
    for (let i = 0; i < calls; i++) {
      count(one, Math.floor(i / 500));
      if (i % 100 === 0)
        assert.throws(
          () => failing(one),
          (thrown) => thrown === error,
        );
      if (i % 500 === 0)
        df.fn((x) => df.host((y) => y, [x], df.spec(null)).add(df.initScope(() => v.read())))(one);
      if (i % 500 === 1) {
        const controller = new AbortController();
        const aborted = waiting.runAsync([one], { signal: controller.signal });
        controller.abort();
        await assert.rejects(aborted, { code: "Cancelled" });
      }
    }
    assert.equal(v.item(), calls);
    calls = 1_000_000;
  });
});

it("100,000 functions that are dropped in one synchronous loop stay bounded, or the error names dispose", () => {
  const [message, kilobytes] = inProcess(`
    const x = df.tensor(1);
    let message = "";
    try {
      for (let i = 0; i < 100_000; i++) df.fn((y) => y.add(i))(x);
    } catch (error) {
      message = error.message;
    }
    console.log(JSON.stringify([message, process.resourceUsage().maxRSS]));`);
  assert.match(message, /^$|dispose/);
  assert.ok(kilobytes < 700_000, `the process took ${kilobytes} KB`);
});

it("a heap past 2 GiB works", () => {
  const [heapBytes, results] = inProcess(`
    import { core } from "./dist/core.js";
    df.memory();
    // Blocks that are never written take address space and no memory. They fill every gap below 2 GiB.
    const take = (bytes) => [core.retain(core.marshalString(bytes)), core.clear()][0];
    take(2 ** 30);
    take(2 ** 30);
    while (take(1) > 0);
    const v = df.variable([1, 2]);
    const f = df.fn((x, { word }) => {
      const y = df.host((z) => z.neg(), [x.mul(v)], df.spec([2]));
      return [df.scan((sum, z) => [sum.add(z), sum], 0, y)[0], df.strings.length(word).cast("int64")];
    });
    const results = ["never", "always"].map((compile) => {
      df.configure({ compile });
      const [sum, length] = f(df.tensor([3, 4]), { word: df.tensor("four") });
      return [sum.item(), Number(length.item()), df.grad((x) => x.mul(v).tanh().sum())(df.zeros([2])).toArray()];
    });
    const { graph, reason } = f.concrete(df.spec([1]), { word: df.spec([], "string") });
    results.push(reason, graph.nodes.map((node) => node.attrs).length === graph.nodes.length, graph.nodes[0].pointer < 0);
    console.log(JSON.stringify([df.memory().heapBytes, results]));`);
  assert.ok(heapBytes > 2 ** 31);
  const each = [-11, 4, [1, 2]];
  assert.deepEqual(results, [each, each, "x: float32[2] -> float32[1]", true, true]);
});

it("running out of memory names its cause", () => {
  // Blocks that are never written take address space and no memory.
  const failure = (steps, prelude = "") =>
    inProcess(`
      import { core } from "./dist/core.js";
      ${prelude}
      const take = (megabytes) => [core.retain(core.marshalString(megabytes * 2 ** 20)), core.clear()][0];
      ${steps}
      try {
        df.zeros([200, 2 ** 20]);
      } catch (error) {
        console.log(JSON.stringify(error.message));
      }`);
  const fill = "const blocks = Array.from({ length: 7 }, () => take(500));";
  const limit = (bytes) => `df.configure({ memoryLimit: ${bytes} });`;
  assert.match(failure(limit(2 ** 29)), /memoryLimit is 536870912. Raise it/);
  for (const settings of ["", limit(2 ** 29) + limit(Infinity), limit(4e9), limit(2 ** 40)]) {
    assert.match(failure(settings + fill), /because WebAssembly's memory ends at 4 GiB\. Use/);
  }
  const scatter = "for (const i of [1, 3, 5]) core.release(blocks[i]);";
  assert.match(failure(fill + scatter), /ends at 4 GiB and has no gap that large/);
  const smallEngine = `WebAssembly.Memory = class extends WebAssembly.Memory {
    constructor(limits) { super({ ...limits, maximum: 1024 }); }
  };`;
  assert.match(failure("", smallEngine), /engine refused to grow/);
});
