// `vmap`: its arguments, control flow, effects and fallbacks.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { sample, weigh } from "../grad/differences.js";
import { PROGRAMS, repeat } from "../grad/programs.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int, line, MODES, opsOf, plain } from "../support/tensors.js";
import { assertAlike, callTraced, looped, withFallbacks } from "./support.js";

const unknownBatch = (shape) => [null, ...shape.slice(1)];

/** Checks `vmap(f)` against a loop, with known and unknown sizes of batch, and what it falls back for. */
function check(f, args, { inAxes, fallbacks = [] } = {}) {
  const expected = looped(f, args, inAxes);
  const mapped = df.vmap(f, { inAxes });
  const shapeOf = (shape, i) => (inAxes?.[i] === null ? shape : unknownBatch(shape));
  for (const run of [() => mapped(...args), () => callTraced(mapped, args, shapeOf)]) {
    const seen = withFallbacks(run);
    assertAlike(seen.result, expected, 1e-6);
    if (fallbacks) assert.deepEqual(seen.fallbacks, fallbacks);
  }
}

describe("arguments", () => {
  it("takes an axis for each part of a structure", () => {
    const f = ({ a, b }, c, scale) => ({ sum: a.add(b).add(c).mul(scale), list: [a] });
    const mapped = df.vmap(f, {
      inAxes: [{ a: -1, b: null }, 0, null],
      outAxes: { sum: 1, list: 0 },
    });
    const a = df.tensor([
      [1, 2, 3],
      [4, 5, 6],
    ]);
    assert.deepEqual(plain(mapped({ a, b: df.tensor([10, 20]) }, [100, 200, 300], 2)), {
      sum: [
        [222, 424, 626],
        [248, 450, 652],
      ],
      list: [
        [
          [1, 4],
          [2, 5],
          [3, 6],
        ],
      ],
    });
  });

  it("passes on what is no tensor, reads variables, and keeps `this`", () => {
    const object = {
      by: 3,
      f: df.vmap(function (x, name, n) {
        return x[name](n).mul(this.by);
      }),
    };
    assert.deepEqual(object.f(df.variable([1, 2]), "add", 1).toArray(), [6, 9]);
  });

  it("gives a result that is the same for all a batch axis too", () => {
    assert.deepEqual(plain(df.vmap(() => [7, df.tensor(["a"])])(df.zeros([2]))), [
      [7, 7],
      [["a"], ["a"]],
    ]);
  });

  it("maps over an empty batch and a batch of one", () => {
    const f = (x) => [
      df.cond(
        x.sum().greater(0),
        () => x.squeeze(),
        () => x.max(0),
      ),
      df.whileLoop(
        (y) => y.sum().less(5),
        (y) => [y.add(1)],
        [x],
      )[0],
      df.random.normal([2]),
    ];
    for (const size of [0, 1]) {
      const shapes = df
        .vmap(f)(df.ones([size, 1, 3]))
        .map((y) => y.shape);
      assert.deepEqual(shapes, [
        [size, 3],
        [size, 1, 3],
        [size, 2],
      ]);
    }
  });

  it("nests", () => {
    const [xs, ys] = [sample([3, 2]), sample([4, 2], 1)];
    const distance = (x, y) => x.sub(y).square().sum();
    const all = df.vmap(df.vmap(distance, { inAxes: [null, 0] }), { inAxes: [0, null] });
    const expected = xs
      .toArray()
      .map(([a, b]) => ys.toArray().map(([c, d]) => (a - c) ** 2 + (b - d) ** 2));
    assertClose(all(xs, ys), expected, 1e-12);
    assertClose(callTraced(all, [xs, ys], unknownBatch), expected, 1e-12);
  });

  it("refuses what it cannot map, by name", () => {
    const add = (x, y) => x.add(y);
    const [two, three] = [df.zeros([2]), df.zeros([3])];
    assertRefused(() => df.vmap(add)(two, three), /x and y differ in size.* 2 and 3/);
    assertRefused(
      () => callTraced(df.vmap(add), [two, df.zeros([1])], unknownBatch),
      /x and y differ in size.* 2 1/,
    );
    assertRefused(
      () => df.vmap(add)(two, df.tensor(1)),
      /y is .* no axis to map over.*null in inAxes/,
    );
    assertRefused(() => df.vmap(add, { inAxes: [0] })(two, two), /inAxes has an array of 1/);
    assertRefused(
      () => df.vmap(add, { inAxes: [{ a: 0 }, 0] })({ b: two }, two),
      /keys "a" for x.*"b"/,
    );
    assertRefused(() => df.vmap(add, { inAxes: 1 })(two, two), /x: axis 1 is out of range/);
    assertRefused(() => df.vmap(add, { outAxes: 1 })(two, two), /result: axis 1 is out of range/);
    assertRefused(() => df.vmap(add, { inAxes: null })(two, two), /no tensor to map over/);
    assertRefused(() => df.vmap(add, { inAxes: 0.5 }), /inAxes must be an integer/);
    assertRefused(() => df.vmap(add, { outAxes: null }), /outAxes must be an integer/);
    assertRefused(() => df.vmap(add, { axis: 0 }), /axis/);
    assertRefused(() => df.vmap(async (x) => x)(two), /async/);
  });

  it("keeps nothing after an eager call", () => {
    const weights = df.ones([100]);
    const run = () =>
      df.vmap((x) =>
        df.cond(
          x.sum().greater(0),
          () => x.mul(weights),
          () => x,
        ),
      )(df.ones([5, 100]));
    run();
    const before = df.memory();
    for (let i = 0; i < 20; i++) run();
    assert.deepEqual(df.memory(), before);
  });
});

describe("calls, branches and loops", () => {
  const [XS, YS] = [sample([4, 3]), sample([4, 3], 1)];
  for (const [name, f] of Object.entries(PROGRAMS)) {
    it(name, () => {
      const gradients = (...args) => df.grad((given) => weigh(f(...given)))(args);
      for (const g of [f, gradients]) {
        check(g, [XS, YS], { fallbacks: null });
        check(g, [XS.gather(0), YS], { inAxes: [null, 0], fallbacks: null });
      }
    });
  }

  it("vectorises a scan and its gradient", () => {
    const f = (xs, w) =>
      df.scan((h, x) => [h.mul(w).add(x).tanh(), h], df.zerosLike(w), xs)[1].sum();
    check((xs, w) => df.grad(f, { argnums: [0, 1] })(xs, w), [sample([4, 5, 3]), sample([3])], {
      inAxes: [0, null],
    });
  });

  it("gives a step of a loop a gradient of its own rows, not of the whole table", () => {
    const sum = (xs) => repeat(5, (h, i) => [h.add(xs.gather(i)).tanh()], [df.zeros([2])])[0];
    const { graph } = df.fn(df.grad((xs) => df.vmap(sum)(xs).sum())).concrete(df.ones([3, 5, 2]));
    const ops = graph.functions.flatMap(opsOf);
    assert.ok(ops.includes("TensorScatterAdd") && !ops.includes("UnsortedSegmentSum"));
  });

  it("runs a loop for as long as each element needs", () => {
    const collatz = (n) =>
      df.whileLoop(
        (k) => k.greater(1),
        (k, steps) => [
          df.cond(
            k.mod(2).equal(0),
            () => k.floorDiv(2),
            () => k.mul(3).add(1),
          ),
          steps.add(1),
        ],
        [n, int(0)],
      );
    assert.deepEqual(
      df
        .vmap(collatz)(int([1, 6, 27, 7]))[1]
        .toArray(),
      [0, 8, 111, 16],
    );
    check(collatz, [int([1, 6, 27, 7])]);
  });

  it("takes the gradient of loops of different lengths, inside and outside", () => {
    const power = (x, n) => repeat(n, (y) => [y.mul(x)], [df.onesLike(x)])[0];
    const [xs, ns] = [df.tensor([2, 3, 4]), int([3, 0, 2])];
    assert.deepEqual(df.vmap(df.grad(power))(xs, ns).toArray(), [12, 0, 8]);
    assert.deepEqual(
      df
        .grad((x) => df.vmap(power)(x, ns).sum())(xs)
        .toArray(),
      [12, 0, 8],
    );
  });

  it("raises no error, spins no loop and gives no NaN for an element that takes another way", () => {
    const table = df.tensor([10, 20, 30]);
    const lookup = (i) => [
      df.cond(
        i.less(3),
        () => table.gather(i),
        () => df.tensor(-1),
      ),
    ];
    check(lookup, [int([0, 7, 2])]);
    const sumFrom = (start) =>
      df.whileLoop(
        (i) => i.less(3),
        (i, sum) => [i.add(1), sum.add(table.gather(i))],
        [start, df.tensor(0)],
      );
    check(sumFrom, [int([0, 2, 5])]);
    const double = (x) =>
      df.whileLoop(
        (y) => y.less(8),
        (y) => [y.mul(2)],
        [x],
      )[0];
    check(
      (x) => [
        df.cond(
          x.greater(0),
          () => double(x),
          () => x,
        ),
      ],
      [df.tensor([1, -1, 0, 3])],
    );
    const root = (x) =>
      df.cond(
        x.greater(0),
        () => x.sqrt(),
        () => x.neg(),
      );
    assert.deepEqual(
      df
        .grad((x) => df.vmap(root)(x).sum())(df.tensor([4, -1, 0]))
        .toArray(),
      [0.25, -1, -1],
    );
  });

  it("takes the last case for an index that is out of range", () => {
    const f = (i, x) => [df.switchCase(i, [() => x.add(1), () => x.mul(2), () => x.neg()])];
    check(f, [int([0, 1, 2, 9, -1]), sample([5, 2])]);
  });

  it("maps a recursive function", () => {
    const spec = df.spec([], "int32");
    const factorial = df.fn(
      (n) =>
        df.cond(
          n.less(2),
          () => int(1),
          () => n.mul(factorial(n.sub(1))),
        ),
      {
        inputSignature: [spec],
        outputSignature: spec,
      },
    );
    assert.deepEqual(
      df
        .vmap(factorial)(int([0, 3, 5]))
        .toArray(),
      [1, 6, 120],
    );
  });
});

describe("indices", () => {
  it("slices a window that starts elsewhere for each element", () => {
    const signal = sample([8, 2]);
    check((i) => [signal.slice([i, 0], [3, -1])], [int([0, 5, 2])]);
    check((x, i) => [x.slice([1, i], [2, 1])], [sample([3, 4, 2]), int([0, 1, 1])]);
    assertRefused(() => df.vmap((i) => signal.slice([i, 0], [3, -1]))(int([0, 6])), /out of range/);
  });

  it("lets no index reach the next element", () => {
    const xs = sample([2, 3]);
    assertRefused(() => df.vmap((x, i) => x.gather(i))(xs, int([3, 0])), /out of range/);
    assertRefused(
      () =>
        df.vmap((x, ids) => df.segmentSum(x, ids, 2))(
          xs,
          int([
            [0, 1, 2],
            [0, 0, 0],
          ]),
        ),
      /is not in/,
    );
  });
});

describe("gradients", () => {
  it("gives the gradient of a model for each example", () => {
    const model = new nn.Sequential([new nn.Dense(5, { activation: "tanh" }), new nn.Dense(3)]);
    const [xs, labels] = [sample([6, 4]).cast("float32"), int([0, 1, 2, 2, 1, 0])];
    const loss = (m, x, label) =>
      nn.sparseSoftmaxCrossEntropy(label.expandDims(0), m.call(x.expandDims(0)));
    check((x, label) => df.grad(loss)(model, x, label), [xs, labels]);
  });

  for (const [how, wrap] of MODES) {
    it(`clips the gradient of a shared weight for each element, ${how}`, () => {
      const clipped = df.customGradient((w) => [w, (upstream) => upstream.clip(-1, 1)]);
      for (const use of [clipped, df.fn(clipped)]) {
        const total = (w) =>
          df
            .vmap((x) => use(w).mul(x))([5, 0.5, 7])
            .sum();
        assert.equal(wrap(df.grad(total))(df.tensor(1)).item(), 2.5);
      }
    });

    it(`keeps a custom gradient, and sums it for a shared argument, ${how}`, () => {
      const scaled = df.customGradient((x, w) => [
        x.mul(w),
        (upstream) => [upstream.mul(10), upstream.mul(x)],
      ]);
      const total = (x, w) =>
        df
          .vmap(scaled, { inAxes: [0, null] })(x, w)
          .sum();
      const gradients = wrap(df.grad(total, { argnums: [0, 1] }))(
        df.tensor([1, 2, 4]),
        df.tensor(3),
      );
      assert.deepEqual(plain(gradients), [[10, 10, 10], 7]);
    });
  }
});

describe("effects", () => {
  const isDistinct = (x) => new Set(x.data()).size === x.size;

  for (const [how, wrap] of MODES) {
    it(`draws other numbers for each element, ${how}`, () => {
      df.random.setSeed(1);
      const draw = df.fn(() => df.random.uniform([3], { dtype: "float64" }));
      const nested = df.vmap(df.vmap(() => repeat(2, (sum) => [sum.add(draw())], [draw()])[0]));
      const f = wrap(nested);
      const { result, fallbacks } = withFallbacks(() =>
        df.stack([0, 1].map(() => f(df.zeros([4, 5])))),
      );
      assert.deepEqual(result.shape, [2, 4, 5, 3]);
      assert.ok(isDistinct(result));
      assert.deepEqual(fallbacks, []);
    });
  }

  it("draws from the distribution of each element", () => {
    df.random.setSeed(2);
    const logits = df.tensor([[[0, -100]], [[-100, 0]]]);
    assert.deepEqual(
      df
        .vmap((row) => df.random.categorical(row, 2))(logits)
        .toArray(),
      [[[0, 0]], [[1, 1]]],
    );
  });

  it("draws with the parameters of each element", () => {
    df.random.setSeed(3);
    const draw = (rate) => [
      df.random.poisson([4000], rate).cast("float32").mean(),
      df.random.gamma([4000], rate).mean(),
    ];
    const { result, fallbacks } = withFallbacks(() => df.vmap(draw)([1, 30]));
    for (const means of result) assertClose(means, [1, 30], 0.06);
    assert.deepEqual(fallbacks, []);
  });

  it("gives each seed the numbers that it gives alone", () => {
    check((seed) => [df.random.normal([2], { seed })], [df.random.split(7, 3)], {
      fallbacks: null,
    });
    const same = df
      .vmap(() => df.random.normal([], { seed: 7 }))(df.zeros([2]))
      .toArray();
    assert.deepEqual(same, Array(2).fill(df.random.normal([], { seed: 7 }).item()));
  });

  it("refuses a write to a variable, with its line", () => {
    const total = df.variable(0);
    const at = line(1);
    const add = df.fn((x) => total.assignAdd(x));
    assertRefused(
      () => df.vmap(add)(df.ones([2])),
      new RegExp(`assignAdd writes a variable[^]*${at}`),
      "FailedPrecondition",
    );
    assert.equal(total.item(), 0);
  });

  it("calls a host callback once for each element that reaches it", () => {
    const seen = [];
    const note = (x) => df.host((value) => seen.push(value.item()), [x], []);
    const f = (x) => {
      note(df.tensor(0));
      return df.cond(
        x.greater(1),
        () => {
          note(x);
          return x;
        },
        () => x,
      );
    };
    df.vmap(f)(df.tensor([1, 2, 3]));
    assert.deepEqual(seen, [0, 0, 0, 2, 3]);
  });

  it("checks an assertion for every element", () => {
    const f = df.vmap((x) => {
      df.assert(x.less(3), "too large:", x);
      return x;
    });
    assert.deepEqual(f([1, 2]).toArray(), [1, 2]);
    assertRefused(() => f([1, 5, 2]), /too large: 5/);
  });
});

describe("the fallback", () => {
  it("tells the op and its line", () => {
    const events = [];
    const stop = df.observe((event) => event.type === "fallback" && events.push(event));
    const at = line(1);
    const twice = (x) => df.host((value) => value.item() * 2, [x], df.spec([]));
    assert.deepEqual(df.vmap(twice)([1, 2]).toArray(), [2, 4]);
    stop();
    assert.deepEqual(
      events.map(({ name, op }) => [name, op]),
      [["twice", "PyFunc"]],
    );
    assert.ok(events[0].source.includes(at));
  });

  it("serves values whose shapes differ by element, unless they are results", () => {
    const positives = (x) => x.gatherNd(df.argWhere(x.greater(0)));
    const xs = df.tensor([
      [1, -2, 3],
      [-1, -1, 5],
    ]);
    check((x) => [positives(x).sum()], [xs], { fallbacks: ["Where"] });
    check((n) => [df.range(n).sum()], [int([3, 5])], { fallbacks: ["Range"] });
    assertRefused(() => df.vmap(positives)(xs), /differ in shape/);
  });
});
