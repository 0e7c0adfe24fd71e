import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { load, toFiles } from "defun/saved-model";
import { assertRefused } from "../support/assertions.js";
import { countOf, int, opsOf, plain } from "../support/tensors.js";
import { fixture } from "./recorded.js";
import { assertRejected, cycle, scaler } from "./support.js";

const { tensor, spec } = df;

async function* afterEachCycle(root, options) {
  const once = await cycle(root, options);
  yield once;
  yield cycle(once, options);
}

describe("a saved function", () => {
  it("keeps its nested calls, with the callee stored once", async () => {
    const f = df.fn((x) => x.mul(2));
    const g = df.fn((x) => f(f(x)).add(1), { inputSignature: [spec([null])] });
    for await (const loaded of afterEachCycle({ g })) {
      assert.deepEqual(loaded.g([1]).toArray(), [5]);
      const { graph } = loaded.g.concrete();
      assert.equal(countOf(graph, "StatefulPartitionedCall"), 2);
      assert.equal(graph.functions.length, 1);
    }
  });

  it("keeps the structure and field order of its arguments and result", async () => {
    const f = df.fn(([, [{ a }, y]], m) => ({ b: a.mul(2).add(y), a: [null, undefined, m] }));
    const map = () =>
      new Map([
        [2, tensor(1)],
        ["1", tensor(2)],
      ]);
    f([6, [{ a: tensor(10) }, tensor(11)]], map());
    for await (const loaded of afterEachCycle({ f })) {
      const result = loaded.f([6, [{ a: tensor(11) }, tensor(10)]], map());
      assert.deepEqual(Object.keys(result), ["b", "a"]);
      assert.equal(result.b.item(), 32);
      assert.deepEqual(result.a.slice(0, 2), [null, undefined]);
      assert.deepEqual(
        [...result.a[2]].map(([key, x]) => [key, x.item()]),
        [
          [2, 1],
          ["1", 2],
        ],
      );
    }
  });

  it("tells apart the plain values that it was traced for", async (t) => {
    t.mock.method(console, "warn", () => {});
    const keys = [0, -0, 1, true, 1n, 2n ** 70n, 1.5, Number.NaN, "1", "", null, undefined];
    const f = df.fn((key) => keys.findIndex((other) => Object.is(key, other)));
    for (const key of keys) f(key);
    const loaded = await cycle({ f });
    assert.deepEqual(
      keys.map((key) => loaded.f(key).item()),
      [...keys.keys()],
    );
  });

  it("takes the most specific trace that fits", async () => {
    const f = df.fn((x) => x.dims?.filter((size) => size >= 0).length ?? -1);
    for (const shape of [[2, 2], [null, 2], null]) f.concrete(spec(shape));
    const loaded = await cycle({ f });
    const shapes = [[2, 2], [3, 2], [5]];
    assert.deepEqual(
      shapes.map((shape) => loaded.f(df.zeros(shape)).item()),
      [2, 1, -1],
    );
  });

  it("lists its signatures, and the first difference from each, when none fits", async () => {
    const f = df.fn((n, x) => x.mul(n));
    f(6, tensor([1]));
    f(7, tensor([1, 2]));
    const loaded = await cycle({ f });
    const listed =
      /\(n: 6, x: float32\[1\]\) -> .*\n +n must be 6, got 7\n.*\n +x must be float32\[2\], got float32\[1\]/;
    assertRefused(() => loaded.f(7, tensor([1])), listed, "NotFound");
    assert.deepEqual(loaded.f(6, [2]).toArray(), [12]);
  });

  it("is saved with no trace, and says so when called", async () => {
    const loaded = await cycle({ f: df.fn((x) => x) });
    assertRefused(() => loaded.f(1), /never traced/, "NotFound");
  });

  it("has the traces of its own instance when it is a method", async () => {
    class Scaler {
      constructor(by) {
        this.by = df.variable(by);
      }
    }
    const scale = function (x) {
      return x.mul(this.by);
    };
    Scaler.prototype.scale = df.fn(scale, { inputSignature: [spec([])] });
    const [a, b] = [new Scaler(2), new Scaler(3)];
    a.scale(1);
    for await (const loaded of afterEachCycle({ a, b })) {
      assert.deepEqual([loaded.a.scale(5).item(), loaded.b.scale(5).item()], [10, 15]);
    }
  });

  it("takes variables, and the saved objects that it was traced for", async () => {
    const [a, b, u, v] = [scaler(2), scaler(3), df.variable(1), df.variable(10)];
    const apply = df.fn((model, x) => model.scale(x));
    const bump = df.fn((first, second) => [first.assignAdd(1), second][1]);
    for (const model of [a, b]) apply(df.byIdentity(model), tensor(1));
    bump(u, u);
    const loaded = await cycle({ a, b, u, v, apply, bump });
    assert.equal(loaded.apply(loaded.b, 5).item(), 15);
    assert.equal(loaded.bump(loaded.v, loaded.v).item(), 11);
    assertRefused(() => loaded.bump(loaded.u, loaded.v), /same variable as first/, "NotFound");
  });

  it("takes and gives registered composites", async () => {
    class Scaled {
      constructor(value, by) {
        Object.assign(this, { value, by });
      }
    }
    df.registerComposite(Scaled, {
      flatten: ({ value, by }) => ({ children: { value }, meta: { by } }),
      unflatten: ({ value }, { by }) => new Scaled(value, by),
    });
    const f = df.fn(({ value, by }) => new Scaled(value.mul(by), 1));
    f(new Scaled(tensor(1), 3));
    for await (const loaded of afterEachCycle({ f })) {
      const result = loaded.f(new Scaled(tensor(2), 3));
      assert.ok(result instanceof Scaled);
      assert.deepEqual([result.value.item(), result.by], [6, 1]);
      assertRefused(() => loaded.f(new Scaled(tensor(2), 4)), /by must be 3/, "NotFound");
    }
  });

  it("can call itself", async () => {
    const count = spec([], "int32");
    const calls = df.variable(int(0));
    const factorial = df.fn(
      (n) => {
        calls.assignAdd(1);
        return df.cond(
          n.greater(1),
          () => factorial(n.sub(1)).mul(n),
          () => int(1),
        );
      },
      { inputSignature: [count], outputSignature: count },
    );
    for await (const loaded of afterEachCycle({ factorial, calls })) {
      loaded.calls.assign(0);
      assert.deepEqual(plain([loaded.factorial(5), loaded.calls]), [120, 5]);
    }
  });
});

describe("a loaded function", () => {
  it("is one call op in a new trace", async () => {
    const { scale } = await cycle(scaler(3));
    const outer = df.fn((x) => scale(x).add(1));
    assert.equal(outer(tensor(2)).item(), 7);
    assert.equal(countOf(outer.traces[0].graph, "StatefulPartitionedCall"), 1);
  });

  it("is differentiated, eagerly and in a trace", async () => {
    const { cube } = await load(fixture("control_flow"));
    assert.equal(df.grad(cube)(tensor(2)).item(), 12);
    assert.equal(
      df
        .fn(df.grad(df.grad(cube)))(tensor(2))
        .item(),
      12,
    );
  });

  it("keeps a custom gradient", async () => {
    const factor = df.variable(10);
    const odd = df.customGradient((x) => [x.square(), (dy) => dy.mul(x.add(1)).mul(factor)]);
    const f = df.fn((x) => odd(x), { inputSignature: [spec([])] });
    for await (const loaded of afterEachCycle({ f })) {
      assert.deepEqual(plain(df.valueAndGrad(loaded.f)(tensor(3))), [9, 40]);
    }
  });

  it("is frozen", async () => {
    const [v1, v2] = [df.variable(3), df.variable(2)];
    const inner = df.fn((x) => v2.mul(x));
    const f = df.fn((x) => v1.mul(inner(x)), { inputSignature: [spec([])] });
    const set = df.fn(() => v1.assign(1), { inputSignature: [] });
    const loaded = await load(await toFiles({ v1, f, set }, { signatures: f }));
    const frozen = df.freeze(loaded.f.concrete());
    const served = df.freeze(loaded.signatures.serving_default);
    loaded.v1.assign(100);
    assert.equal(frozen(1).item(), 6);
    assert.equal(served({ x: 1 }).output_0.item(), 6);
    assert.equal(served(1).output_0.item(), 6);
    assert.deepEqual(Object.keys(served.inputs), ["x"]);
    assert.deepEqual([frozen.captures, frozen.graph.functions], [[], []]);
    assert.ok(!opsOf(frozen.graph).some((op) => /Variable|Call/.test(op)));
    assert.throws(() => df.freeze(loaded.set.concrete()), { name: "DefunError" });
    assert.equal((await cycle({ frozen })).frozen(2).item(), 12);
  });

  it("prints and asserts where TensorFlow would", async (t) => {
    const { checked } = await load(fixture("control_flow"));
    const { mock } = t.mock.method(console, "log", () => {});
    checked(2.5);
    assert.deepEqual(
      mock.calls.map((call) => call.arguments),
      [["x is 2.5"]],
    );
    assertRefused(() => checked(200), /too large/);
  });

  it("lists all the ops that it lacks, only when it is called", async () => {
    const model = await load(fixture("functions"));
    const lacking = /exotic needs .*: CholeskyGrad, MatrixSquareRoot\./;
    for (let i = 0; i < 2; i++)
      assertRefused(() => model.exotic(df.eye(2)), lacking, "Unimplemented");
    assert.deepEqual(model([1]).toArray(), [3]);
  });

  it("is saved again with the shapes that it gives, where TensorFlow declared others", async () => {
    const { FractionalPools, Patches } = (await load(fixture("vision_ops"))).ranked;
    const copy = await cycle({ FractionalPools, Patches });
    // Three windows have four edges, and the patches of a volume have five axes.
    assert.deepEqual(copy.FractionalPools.traces[0].outputs.flat()[3].shape, [4]);
    assert.equal(copy.Patches.traces[0].outputs[0].shape.length, 5);
  });

  it("computes with a variable of halves, and rounds as float16 does", async () => {
    const { narrow } = await load(fixture("shards"));
    // The variable is [1638 / 2^14, -65504, 2^-24]. The first product, 4914 / 2^14, is a tie.
    assert.deepEqual(narrow(3).toArray(), [4912 / 2 ** 14, -Infinity, 3 / 2 ** 24]);
  });
});

describe("a saved host op", () => {
  const hosted = (options) =>
    df.fn((x) => df.host(({ a }) => ({ y: a.square() }), [{ a: x }], { y: spec([]) }, options).y, {
      inputSignature: [spec([])],
    });
  const cube = ({ a }) => ({ y: a.pow(3) });

  it("is bound again by its name, and may be async", async () => {
    const later = async (input) => cube(input);
    for await (const loaded of afterEachCycle(
      { f: hosted({ name: "power" }) },
      { hosts: { power: later } },
    )) {
      assert.equal((await loaded.f.runAsync([2])).item(), 8);
    }
  });

  it("stops the save if it has no name", () =>
    assertRejected(toFiles({ f: hosted() }), /f has a host op with no name \(functions.test.js/));

  it("is listed at load, with the others that are missing", async () => {
    const root = ["a", "b", "constructor"].map((name) => hosted({ name }));
    await assertRejected(
      cycle(root, { hosts: { b: cube } }),
      /not given: a, constructor\./,
      "NotFound",
    );
  });

  it("keeps an automatic gradient, and is given any other again", async () => {
    const auto = hosted({ name: "auto", gradient: "auto" });
    const own = hosted({ name: "own", gradient: () => [{ a: 0 }] });
    const root = { auto, slope: df.fn(df.grad(own), { inputSignature: [spec([])] }) };
    await assertRejected(
      cycle(root, { hosts: { auto: cube, own: cube } }),
      /gradient of own/,
      "NotFound",
    );
    const hosts = { auto: cube, own: { callback: cube, gradient: () => [{ a: 7 }] } };
    for await (const loaded of afterEachCycle(root, { hosts })) {
      assert.deepEqual(plain([df.grad(loaded.auto)(tensor(2)), loaded.slope(2)]), [12, 7]);
    }
  });
});
