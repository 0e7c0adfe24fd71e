// Which calls share a trace.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { int, plain, warnings } from "../support/tensors.js";

/** The count of traces after each of some one-argument calls. */
function counts(values, options) {
  const f = df.fn((_) => 0, options);
  return values.map((value) => {
    f(value);
    return f.traceCount;
  });
}

describe("the key", () => {
  it("of a tensor or a typed array is its dtype and shape", () => {
    const values = [
      df.tensor([1, 2]),
      df.tensor([3, 4]),
      Float32Array.of(5, 6),
      int([1, 2]),
      df.tensor([[1, 2]]),
    ];
    assert.deepEqual(counts(values), [1, 1, 1, 2, 3]);
  });

  it("of a primitive is its value, by Object.is", (t) => {
    warnings(t);
    const values = [
      0,
      -0,
      1,
      true,
      1n,
      "1",
      "true",
      "",
      null,
      undefined,
      Number.NaN,
      "\ud800",
      "\ud801",
    ];
    const distinct = values.map((_, i) => i + 1);
    assert.deepEqual(counts([...values, ...values]), [
      ...distinct,
      ...values.map(() => values.length),
    ]);
    const [otherNaN] = new Float64Array(BigUint64Array.of(0x7ff8000000000001n).buffer);
    assert.deepEqual(counts([Number.NaN, otherNaN]), [1, 1]);
  });

  it("of a container is its structure and leaves, in any order of keys", (t) => {
    warnings(t);
    const x = df.tensor(1);
    assert.deepEqual(
      counts([
        { a: x, b: 2 },
        { b: 2, a: x },
        { a: x, b: 3 },
        { a: x, c: 3 },
      ]),
      [1, 1, 2, 3],
    );
    assert.deepEqual(
      counts([[x], [x], [[x]], { 0: x }, new Map([[0, x]]), new Map([[0, x]])]),
      [1, 1, 2, 3, 4, 4],
    );
    const f = df.fn(({ a, b }) => a.sub(b));
    assert.equal(f({ a: x, b: df.tensor(5) }).item(), -4);
    assert.equal(f({ b: x, a: df.tensor(5) }).item(), 4);
  });

  it("follows a change to a field", () => {
    const f = df.fn((options) => df.tensor(options.scale));
    const options = { scale: 2 };
    f(options);
    options.scale = 3;
    assert.equal(f(options).item(), 3);
  });

  it("of a function or of byIdentity(object) is its identity", () => {
    class Config {
      scale = 2;
    }
    const [a, b] = [new Config(), new Config()];
    assert.deepEqual(
      counts([Math.abs, Math.abs, Math.max, ...[a, a, b].map(df.byIdentity)]),
      [1, 1, 2, 3, 3, 4],
    );
    const f = df.fn((config) => {
      assert.equal(config, a);
      return config.scale;
    });
    f(df.byIdentity(a));
    a.scale = 3;
    assert.equal(f(df.byIdentity(a)).item(), 2);
  });

  it("takes __proto__ for an ordinary key", () => {
    const given = Object.fromEntries([["__proto__", df.tensor(1)]]);
    const result = df.fn((object) => object)(given);
    assert.equal(Object.getPrototypeOf(result), Object.prototype);
    assert.equal(Object.getOwnPropertyDescriptor(result, "__proto__").value.item(), 1);
  });

  it("may be long", () => {
    const numbers = Array.from({ length: 100_000 }, (_, i) => i);
    assert.deepEqual(counts([numbers, [...numbers], numbers.with(99_999, 0)]), [1, 1, 2]);
  });
});

describe("an argument is refused", () => {
  const f = df.fn((_x, _options) => 0, { name: "f" });

  it("if it is an instance of another class", () => {
    class Molecule {}
    const message =
      /f: _options\.items\[0\] is an instance of Molecule.*registerComposite.*byIdentity/;
    assertRefused(() => f(1, { items: [new Molecule()] }), message);
    assertRefused(() => f(new Set()), /_x is an instance of Set/);
  });

  it("if it is cyclic, too deep or a symbol", () => {
    const cyclic = { a: [] };
    cyclic.a.push(cyclic);
    assertRefused(() => f(cyclic), /_x\.a\[0\] is cyclic/);
    assertRefused(
      () => f(Array.from({ length: 10_000 }).reduce((inner) => [inner], 1)),
      /nested more than 200/,
    );
    assertRefused(() => f(Symbol("s")), /symbol/);
    assertRefused(() => f(df.spec([1])), /only concrete\(\) takes specs/);
    assert.equal(f.traceCount, 0);
  });
});

describe("dispatch", () => {
  it("takes the most specific trace, and among equals the oldest", () => {
    const f = df.fn((x) => String(x.shape));
    for (const shape of [[2, null], [null, 2], [null, null], null]) f.concrete(df.spec(shape));
    const served = (...shape) => f(df.zeros(shape)).item();
    assert.deepEqual(
      [served(2, 2), served(3, 2), served(3, 3), served(3)],
      ["2,unknown", "unknown,2", "unknown,unknown", "unknown"],
    );
    assert.equal(f.traceCount, 4);
  });

  it("with reduceRetracing widens sizes, and then the rank", () => {
    const f = df.fn((x) => x.sum(), { reduceRetracing: true });
    const after = [[1], [2], [3], [2, 2]].map((shape) => [f(df.ones(shape)).item(), f.traceCount]);
    assert.deepEqual(after, [
      [1, 1],
      [2, 2],
      [3, 2],
      [4, 3],
    ]);
    assert.deepEqual(
      f.traces.map((trace) => String(trace.inputs)),
      ["float32[1]", "float32[null]", "float32[...]"],
    );
  });

  it("of a method is for each this, under an inputSignature too", () => {
    for (const options of [{}, { inputSignature: [df.spec([])] }]) {
      class Scale {
        constructor(by) {
          this.by = by;
        }
      }
      Scale.prototype.apply = df.fn(function (x) {
        this.weight ??= df.variable(this.by);
        return x.mul(this.weight);
      }, options);
      const [a, b] = [new Scale(2), new Scale(3)];
      assert.deepEqual(plain([a, b, a].map((scale) => scale.apply(df.tensor(5)))), [10, 15, 10]);
      assert.equal(a.apply.concrete.call(b, df.spec([]))(1).item(), 3);
      assert.equal(a.apply.traceCount, 2);
    }
  });

  it("of an arrow function ignores this", () => {
    const f = df.fn((x) => x);
    for (const holder of [{ f }, { f }]) holder.f(df.tensor(1));
    assert.equal(f.traceCount, 1);
  });
});

describe("an inputSignature", () => {
  const inputSignature = [df.spec([null, 2]), { ids: df.spec([], "int32", { name: "id" }) }];
  const f = df.fn((x, { ids }) => x.gather(ids), { name: "pick", inputSignature });

  it("gives one trace, and converts plain values", () => {
    assert.deepEqual(f([[1, 2]], { ids: 0 }).toArray(), [1, 2]);
    assert.deepEqual(
      f(
        df.variable([
          [1, 2],
          [3, 4],
        ]),
        { ids: int(1) },
      ).toArray(),
      [3, 4],
    );
    assert.equal(f.concrete(), f.concrete(df.spec([5, 2]), { ids: 0 }));
    assert.equal(f.traceCount, 1);
    assert.deepEqual(
      f.concrete().graph.parameters.map(({ node }) => node.name),
      ["x", "id"],
    );
  });

  it("names the argument, what was expected and what came", () => {
    const ids = { ids: 0 };
    assertRefused(
      () => f(int([[1, 2]]), ids),
      /pick: x must be float32\[null,2\], got int32\[1,2\]/,
    );
    assertRefused(() => f([1, 2], ids), /x must be float32\[null,2\], got float32\[2\]/);
    assertRefused(() => f([[1]], ids), /got float32\[1,1\]/);
    assertRefused(() => f([[1, 2]]), /takes 2 arguments \(x, args_1\), got 1/);
    assertRefused(
      () => f([[1, 2]], { ids: 1.5 }),
      /args_1\.ids must be int32\[\]: 1\.5 does not fit/,
    );
    assertRefused(() => f([[1, 2]], {}), /args_1\.ids must be int32\[\], got undefined/);
    assertRefused(() => f([[1, 2]], { ids: 0, more: 1 }), /got one with "more"/);
    assertRefused(
      () => df.fn((x) => x, { inputSignature: [[2]] }),
      /inputSignature\[0\]\[0\] must be a spec/,
    );
  });

  it("is checked at run time for a caller that knows less", () => {
    const g = df.fn((x) => f(x, { ids: 0 }), { inputSignature: [df.spec(null)] });
    assert.deepEqual(g([[1, 2]]).toArray(), [1, 2]);
    assertRefused(() => g([[1]]), /float32\[null,2\].*float32\[1,1\]/);
  });
});

describe("a retrace", () => {
  it("has a reason that names the argument and the change", (t) => {
    warnings(t);
    const f = df.fn((x, options) => x.mul(options.scale));
    f(df.zeros([2]), { scale: 1 });
    f(df.zeros([3]), { scale: 1 });
    f(df.zeros([3]), { scale: 2 });
    f(df.zeros([3]), { scale: 2 }, "more");
    assert.deepEqual(
      f.traces.map((trace) => trace.reason),
      [
        "first call",
        "x: float32[2] -> float32[3]",
        "options.scale: 1 -> 2",
        'args_2: (not given) -> "more"',
      ],
    );
    assert.deepEqual(f.traces[2].changes, [{ path: "options.scale", from: "1", to: "2" }]);
    assert.equal(f.traces[0].signature, "(x: float32[2], options: {scale: 1}) -> float32[2]");
  });

  it("names arguments from any form of source", () => {
    const namesOf = (callback) =>
      df
        .fn(callback)
        .concrete(1, 2, 3)
        .parameters.map(({ name }) => name);
    const { method } = {
      method(a, /* ), */ b = [")", Math.max(1, 2)], ...more) {
        return [a, b, more];
      },
    };
    assert.deepEqual(namesOf(method), ["a", "b", "more_0"]);
    assert.deepEqual(
      namesOf(({ length }, é) => [length, é]),
      ["args_0", "é", "args_2"],
    );
    assert.deepEqual(namesOf(new Function("return x => x")()), ["x", "args_1", "args_2"]);
    assert.deepEqual(namesOf(Math.max), ["args_0", "args_1", "args_2"]);
  });

  it("that is frequent warns once, with the cure", (t) => {
    const mock = warnings(t);
    const calls = () => mock.calls.map((call) => call.arguments[0]);
    const [byValue, byShape, rarely] = [0, 1, 2].map(() => df.fn((n) => n, { name: "f" }));
    for (let i = 0; i < 20; i++) byValue(i);
    for (let i = 0; i < 20; i++) byShape(df.zeros([i]));
    for (let i = 0; i < 100; i++) rarely(Math.floor(i / 10));
    assert.equal(calls().length, 2);
    assert.match(calls()[0], /f was traced 5 times.*n: 3 -> 4.*pass it as a tensor/);
    assert.match(calls()[1], /inputSignature.*reduceRetracing/);
  });
});

describe("the cache", () => {
  it("drops the least recently used trace, which stays valid for whoever holds it", (t) => {
    warnings(t);
    const f = df.fn((x, n) => x.mul(n), { maxTraces: 2 });
    const x = df.tensor(1);
    f(x, 1);
    const second = f.concrete(x, 2);
    for (const n of [1, 3]) f(x, n);
    assert.deepEqual(
      f.traces.map((trace) => trace.inputs[1]),
      [1, 3],
    );
    assert.equal(second(4).item(), 8);
    f(x, 2);
    assert.equal(f.traceCount, 4);
  });

  it("is bounded by default, and frees what it drops at once", (t) => {
    warnings(t);
    const before = df.memory().functions;
    const f = df.fn((n) => n);
    for (let i = 0; i < 1000; i++) f(i);
    assert.equal(df.memory().functions - before, 128);
  });

  it("can be cleared", () => {
    const f = df.fn((x) => x.neg());
    const held = f.concrete(df.spec([]));
    f.clearCache();
    assert.deepEqual(
      [f.traces, held(1).item(), f(df.tensor(2)).item(), f.traceCount],
      [[], -1, -2, 2],
    );
  });
});
