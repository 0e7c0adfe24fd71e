// What a traced function gives, and what its graph holds.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { transform } from "esbuild";
import { assertRefused } from "../support/assertions.js";
import { countOf, int, line, opsOf, plain, warnings } from "../support/tensors.js";

describe("a call inside a trace", () => {
  it("is one op, and its graph is stored once", () => {
    const f = df.fn((x) => x.mul(2));
    const g = df.fn((x) => f(x).add(1));
    assert.deepEqual(g(df.tensor([1])).toArray(), [3]);
    const { graph } = df.fn((x) => f(g(f(x)))).concrete(df.spec([1]));
    assert.deepEqual(opsOf(graph), ["Placeholder", ...Array(3).fill("StatefulPartitionedCall")]);
    assert.equal(graph.functions.length, 2);
    assert.equal(graph.functions[0], f.traces[0].graph);
    assert.equal(graph.nodes[2].attrs.f, g.traces[0].graph);
    assert.equal(f.traceCount, 1);
  });

  it("captures tensors, variables and outer arguments through any depth", () => {
    const offset = df.tensor(100);
    const scale = df.variable(2);
    const outer = df.fn((x) => df.fn(() => df.fn(() => x.mul(scale).add(offset).add(offset))())());
    assert.equal(outer(df.tensor(3)).item(), 206);
    scale.assign(10);
    assert.equal(outer(df.tensor(4)).item(), 240);
    const { captures } = outer.traces[0];
    assert.ok(captures.length === 2 && captures.includes(scale) && captures.includes(offset));
  });

  it("is traced again if it captured from a trace that has ended", () => {
    let current;
    const inner = df.fn(() => current.neg());
    const outer = df.fn((x) => {
      current = x;
      return inner();
    });
    assert.deepEqual(plain([outer(df.tensor(1)), outer(df.tensor([2]))]), [-1, [-2]]);
  });

  it("stores a tensor that several functions capture once", () => {
    const big = df.zeros([100_000]);
    const before = df.memory().liveBytes;
    const functions = Array.from({ length: 5 }, (_, i) => df.fn(() => big.add(i).sum()).concrete());
    assert.ok(df.memory().liveBytes - before < 500_000);
    assert.equal(functions[2]().item(), 200_000);
  });
});

describe("results", () => {
  it("keep their structure and the order of their fields", () => {
    const f = df.fn((x) => ({ b: [x, null, 0.5], a: new Map([["k", 7]]), c: undefined, d: "s" }));
    const result = f(df.tensor(1));
    assert.deepEqual(Object.keys(result), ["b", "a", "c", "d"]);
    assert.deepEqual(plain(result), {
      b: [1, null, 0.5],
      a: new Map([["k", 7]]),
      c: undefined,
      d: "s",
    });
    assert.ok([result.b[2], result.a.get("k")].every((x) => x instanceof df.Tensor));
  });

  it("follow nested arguments", () => {
    const f = df.fn(([_, [{ a }, y]], { training } = { training: true }) =>
      training ? a.mul(2).add(y) : a,
    );
    const [x, y] = [df.tensor(10), df.tensor(11)];
    assert.deepEqual(
      [f([6, [{ a: x }, y]]).item(), f([6, [{ a: y }, x]]).item(), f.traceCount],
      [31, 32, 1],
    );
    f([7, [{ a: x }, y]]);
    assert.equal(f.traceCount, 2);
    assert.equal(f([6, [{ a: x }, y]], { training: false }).item(), 10);
  });

  it("may come from writing to an argument, which leaves the caller's untouched", () => {
    const f = df.fn((g) => {
      g.features.h = g.features.x.neg();
      return g;
    });
    const given = { features: { x: df.tensor(1) } };
    assert.deepEqual(plain([f(given), given]), [
      { features: { x: 1, h: -1 } },
      { features: { x: 1 } },
    ]);
  });

  it("are converted to an outputSignature, and checked against it", () => {
    const outputSignature = { n: df.spec([], "int32"), x: df.spec([2]) };
    const f = df.fn((x) => ({ x, n: 3 }), {
      name: "f",
      inputSignature: [df.spec(null)],
      outputSignature,
    });
    assert.equal(f([1, 2]).n.dtype, "int32");
    assertRefused(() => f([1]), /float32\[2\].*float32\[1\]/);
    assertRefused(
      () => df.fn(() => 1, { name: "g", outputSignature })(),
      /g: the result must be \{n: int32\[\]/,
    );
  });
});

describe("a concrete function", () => {
  const concrete = df.fn((x, n) => x.mul(n), { name: "scale" }).concrete(df.spec([null]), 3);

  it("converts plain values, and lets constants be left out", () => {
    assert.deepEqual(plain([concrete([1, 2]), concrete(df.tensor([2]), 3)]), [[3, 6], [6]]);
    assert.deepEqual(
      df
        .fn((x) => concrete(x))(df.tensor([3]))
        .toArray(),
      [9],
    );
  });

  it("lets an object of constants be left out, but none that holds a tensor", () => {
    const scale = df.fn((x, { by }) => x.mul(by));
    assert.equal(scale.concrete(df.spec([]), { by: 3 })(2).item(), 6);
    assertRefused(() => scale.concrete(df.spec([]), { by: df.spec([]) })(2), /got undefined/);
  });

  it("refuses what it was not traced for", () => {
    assertRefused(() => concrete([1], 4), /scale: n must be 3, got 4/);
    assertRefused(() => concrete(df.tensor(1), 3), /x must be float32\[null\], got float32\[\]/);
    assertRefused(() => concrete(), /x must be float32\[null\], got undefined/);
  });
});

describe("partial", () => {
  it("binds leading arguments", () => {
    const add = (x, y) => x.add(y);
    const f = df.fn(df.partial(add, [df.tensor(1)]));
    assert.equal(f(5).item(), 6);
    assert.equal(f.traces[0].signature, "(y: 5) -> float32[]");
    assert.equal(
      df
        .fn(df.partial(add, [df.tensor(1), 2]))()
        .item(),
      3,
    );
  });

  it("binds defaults for the options", () => {
    const f = df.fn(df.partial(({ x = 3, y = 7 } = {}) => x + y, [], { y: 6 }));
    assert.deepEqual(plain([f(), f({ y: 8 }), f({ x: 1 })]), [9, 11, 7]);
    const g = df.partial((inputs, { y }) => inputs.x + y, [], { y: 6 });
    assert.equal(df.fn(g)({ x: 1 }).item(), 7);
  });
});

describe("decorating", () => {
  it("wraps the callback, until the first trace", () => {
    const f = df.fn(() => 1);
    const addOne = (callback) => () => callback() + 1;
    assert.equal(f.decorate(addOne)().item(), 2);
    assertRefused(() => f.decorate(addOne), /has been traced/, "FailedPrecondition");
  });

  it("a method gives each instance a traced function of its own", async () => {
    const source = `class Base {
        constructor(by) { this.by = df.variable(by); }
        @df.fn scale(x) { return x.mul(this.by); }
        @df.fn({ inputSignature: [df.spec([])] }) shift(x) { return x.add(this.by); }
      }
      class Derived extends Base { scale(x) { return super.scale(x).neg(); } }
      return [new Base(2), new Base(3), new Derived(4)];`;
    const { code } = await transform(source, { target: "es2022" });
    const [a, b, derived] = new Function("df", code)(df);
    const { scale } = a;
    const x = df.tensor(5);
    assert.deepEqual(plain([scale(x), b.scale(x), derived.scale(x), b.shift(1)]), [10, 15, -20, 4]);
    assert.equal(a.scale.concrete(df.spec([])), a.scale.traces[0]);
    assert.deepEqual([a.scale.traceCount, a.scale.name], [1, "scale"]);
  });
});

describe("a symbolic tensor", () => {
  it("has no value while tracing, and the error names its line and the cure", () => {
    for (const use of [(y) => y.item(), (y) => y + 1, (y) => y > 0, (y) => y.toArray()]) {
      const made = line(1);
      const f = df.fn((x) => use(x.neg()), { name: "model" });
      assertRefused(
        () => f(df.tensor(1)),
        new RegExp(`made in model \\(${made}.*cond.*host`),
        "FailedPrecondition",
      );
    }
  });

  it("cannot be used after its trace", () => {
    let leaked;
    const made = line(2);
    const f = df.fn(function leak(x) {
      leaked = x.neg();
    });
    f(df.tensor(1));
    f.dispose();
    const message = new RegExp(`made in leak \\(${made}.*return it from the callback`);
    for (const use of [
      () => leaked.add(1),
      () => leaked.item(),
      df.fn(() => leaked.add(1)),
      () => df.fn((x) => x)(leaked),
    ]) {
      assertRefused(use, message, "FailedPrecondition");
    }
  });
});

describe("a failure", () => {
  it("of the callback reaches the caller, and leaves nothing behind", () => {
    const error = new RangeError("mine");
    let fails = true;
    const inner = df.fn((x) => {
      if (fails) throw error;
      return x.neg();
    });
    const outer = df.fn((x) => inner(x.add(1)));
    const before = df.memory().functions;
    assert.throws(
      () => outer(df.tensor(1)),
      (thrown) => thrown === error,
    );
    assert.deepEqual(
      [df.executingEagerly(), outer.traces, inner.traceCount, df.memory().functions],
      [true, [], 0, before],
    );
    fails = false;
    assert.equal(outer(df.tensor(1)).item(), -2);
  });

  it("for an async callback says what to do", () => {
    const f = df.fn(async (x) => x.item());
    assertRefused(() => f(df.tensor(1)), /async.*host op.*runAsync/);
    assert.equal(f.traceCount, 0);
  });

  it("names the op, the shapes and the chain of calls, while tracing and at run time", () => {
    const [inDense, inStep] = [line(1), line(2)];
    const dense = df.fn((x) => x.matmul(df.zeros([3, 1])), { name: "dense" });
    const step = (x) => dense(x);
    const message = new RegExp(
      `^matmul: inner sizes differ, float32\\[1,2\\] and float32\\[3,1\\]\n  at dense \\(${inDense}\\d+\\), called from step \\(${inStep}\\d+\\)$`,
    );
    assertRefused(() => df.fn(step)(df.zeros([1, 2])), message);
    assertRefused(
      () => df.fn(step, { inputSignature: [df.spec([null, null])] })([[1, 2]]),
      message,
    );
  });

  it("comes for an option that fn does not have", () => {
    assertRefused(
      () => df.fn((x) => x, { input_signature: [] }),
      /unknown option "input_signature"/,
    );
    assertRefused(() => df.fn((x) => x, { maxTraces: 0 }), /maxTraces/);
    assertRefused(() => df.fn(3), /must be a function/);
  });
});

describe("recursion", () => {
  it("on JavaScript's values makes a trace for each", (t) => {
    const mock = warnings(t);
    const power = df.fn((x, n) => (n === 0 ? df.onesLike(x) : x.mul(power(x, n - 1))));
    assert.deepEqual(
      [power(df.tensor(2), 10).item(), power.traceCount, mock.callCount()],
      [1024, 11, 0],
    );
  });

  it("on tensors needs both signatures", () => {
    const f = df.fn((n) =>
      df.cond(
        n.greater(0),
        () => f(n.sub(1)),
        () => n,
      ),
    );
    assertRefused(
      () => f(int(3)),
      /calls itself.*inputSignature and an outputSignature/,
      "FailedPrecondition",
    );
    const endless = df.fn((n) => endless(n + 1));
    assertRefused(() => endless(0), /nested more than/, "ResourceExhausted");
    assert.ok(df.executingEagerly());
  });
});

describe("runEagerly", () => {
  it("calls the callback each time, on real values, with the same results", (t) => {
    const before = df.configure({ runEagerly: true });
    t.after(() => df.configure(before));
    const seen = [];
    const f = df.fn((x) => [seen.push(x.item()), x.neg()], {
      inputSignature: [df.spec([], "int32")],
    });
    assert.deepEqual(plain([f(1), f(5)]), [
      [1, -1],
      [2, -5],
    ]);
    assert.deepEqual([seen, f.traceCount], [[1, 5], 0]);
  });
});

describe("a graph", () => {
  it("shows its nodes, and what users named stays text in DOT", () => {
    const made = line(1);
    const f = df.fn((x) => x.sum(0, { keepDims: true }), { name: 'a"];\\ <b>' });
    const { graph } = f.concrete(df.spec([2, null]));
    const { op, inputs, outputs, attrs, source, controlInputs } = graph.results[0].node;
    assert.deepEqual(
      [op, attrs, controlInputs, outputs[0].shape],
      ["Sum", { keep_dims: true }, [], [1, df.unknown]],
    );
    assert.equal(inputs[0], graph.parameters[0]);
    assert.ok(source.startsWith(made));
    assert.match(String(graph), /float32\[1,null\] = Sum\(x, /);
    const outsideQuotes = graph.toDot().replace(/"(\\.|[^"\\])*"/g, "");
    assert.doesNotMatch(outsideQuotes, /["<\\]/);
    assert.equal(countOf(graph, "Const"), 1);
  });

  it("may be long", () => {
    const f = df.fn((x) => Array.from({ length: 20_000 }).reduce((y) => y.add(x), x));
    assert.equal(f(df.tensor(1)).item(), 20_001);
  });
});
