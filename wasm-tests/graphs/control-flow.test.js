// Branches, loops and lists, which do the same eagerly and traced.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { countOf, int, MODES, plain } from "../support/tensors.js";

for (const [how, wrap] of MODES) {
  describe(`a branch, ${how},`, () => {
    it("runs only the side that is taken, with its effects in order", () => {
      const log = [];
      const v = df.variable(0);
      const side = (name, step) => () => {
        v.assignAdd(step);
        df.host((x) => log.push(`${name} ${x.item()}`), [v], []);
        return { step, v };
      };
      const f = wrap((x) => df.cond(x.greater(0), side("up", 1), side("down", -10)));
      assert.deepEqual(plain([f(df.tensor(1)), f(df.tensor(-1))]), [
        { step: 1, v: 1 },
        { step: -10, v: -9 },
      ]);
      assert.deepEqual(log, ["up 1", "down -9"]);
    });

    it("by index takes the last for one out of range", () => {
      const f = wrap((i) => df.switchCase(i, [() => 10, () => 20, () => 30]));
      assert.deepEqual(plain([0, 1, 2, 3, -1].map((i) => f(int(i)))), [10, 20, 30, 30, 30]);
      assert.equal(f(df.tensor(1n)).item(), 20);
    });

    it("refuses a predicate that is no bool scalar", () => {
      const f = wrap((p) =>
        df.cond(
          p,
          () => 1,
          () => 2,
        ),
      );
      assertRefused(() => f(df.tensor(1)), /must be a bool, got float32\[\]/);
      assertRefused(() => f(df.tensor([true, false])), /must be a scalar.*all, any or where/);
    });
  });

  describe(`a loop, ${how},`, () => {
    it("nests, captures, and takes structured state", () => {
      const f = wrap((n, step) => {
        const inner = (i, total) =>
          df.whileLoop(
            (j) => j.less(i),
            (j, sum) => [j.add(1), sum.add(step)],
            [0, total],
          )[1];
        return df.whileLoop(
          (i) => i.less(n),
          (i, { total }) => [i.add(1), { total: inner(i, total) }],
          [0, { total: 0 }],
        );
      });
      assert.deepEqual(plain([4, 0].map((n) => f(df.tensor(n), df.tensor(2)))), [
        [4, { total: 12 }],
        [0, { total: 0 }],
      ]);
    });

    it("keeps the effects of its condition and body in order", () => {
      const log = [];
      const note = (name, i) => df.host((x) => log.push(name + x.item()), [i], []);
      const test = (i) => [note("c", i), i.less(5)][1];
      const body = (i) => [note("b", i), i.add(1)][1];
      wrap(() => df.whileLoop(test, body, [int(0)], { maxIterations: 2 }))();
      assert.deepEqual(log, ["c0", "b0", "c1", "b1", "c2"]);
    });

    it("lets its state change shape, unless an invariant forbids it", () => {
      const grow = (options) =>
        wrap(
          (x) =>
            df.whileLoop(
              (y) => y.dim(0).less(5),
              (y) => [df.concat([y, y])],
              [x],
              options,
            )[0],
        );
      const x = df.tensor([1]);
      for (const options of [
        {},
        { shapeInvariants: [[null]] },
        { shapeInvariants: [df.spec(null)] },
      ]) {
        assert.deepEqual(grow(options)(x).shape, [8]);
      }
      assertRefused(
        () => grow({ shapeInvariants: [df.spec([1])] })(x),
        /state\[0\] is float32\[2\] after the body, and its shape invariant is float32\[1\]/,
      );
      assertRefused(() => grow({ shapeInvariants: [[1], [1]] })(x), /structure of the state/);
    });

    it("refuses a body that changes a dtype or the structure", () => {
      const looping = (body) => wrap(() => df.whileLoop((i) => i.less(3), body, [0, { a: 1 }]));
      assertRefused(
        looping((i, s) => [i.cast("int32"), s]),
        /next state\[0\] must be float32\[\], got int32\[\]/,
      );
      assertRefused(
        looping((i) => [i.add(1), { b: 1 }]),
        /next state\[1\] must be \{a: float32\[\]\}/,
      );
      assertRefused(
        looping((i) => [i.add(1)]),
        /got an array of 1/,
      );
    });

    it("scans and maps over structures", () => {
      const f = wrap((a, b) =>
        df.scan((sum, x) => [sum.add(x.a), { before: sum, row: x.b.mul(x.a) }], 0, { a, b }),
      );
      assert.deepEqual(plain(f(df.tensor([1, 2, 3]), df.ones([3, 2]))), [
        6,
        {
          before: [0, 1, 3],
          row: [
            [1, 1],
            [2, 2],
            [3, 3],
          ],
        },
      ]);
      const [carry, { row }] = f(df.zeros([0]), df.zeros([0, 2]));
      assert.deepEqual([carry.item(), row.shape], [0, [0, 2]]);
      assertRefused(() => f(df.zeros([2]), df.zeros([3])), /differ in length: 2 and 3/);
      const lengths = wrap((words) => df.mapFn((word) => df.strings.length(word), words));
      assert.deepEqual(lengths(df.tensor(["a", "bcd"])).toArray(), [1, 3]);
    });
  });

  describe(`a tensor array, ${how},`, () => {
    it("is a value, so that an earlier one stays as it was", () => {
      const f = wrap((x) => {
        const empty = df.tensorArray(df.spec([2]), { size: 2 });
        const one = empty.write(0, x);
        const [a, b] = [one.write(1, [3, 4]), one.write(0, [5, 6])];
        return [
          a.stack(),
          b.stack(),
          one.stack(),
          empty.read(1),
          a.gather([1]),
          a.push(x).size(),
          a.concat(),
        ];
      });
      assert.deepEqual(plain(f(df.tensor([1, 2]))), [
        [
          [1, 2],
          [3, 4],
        ],
        [
          [5, 6],
          [0, 0],
        ],
        [
          [1, 2],
          [0, 0],
        ],
        [0, 0],
        [[3, 4]],
        3,
        [1, 2, 3, 4],
      ]);
    });

    it("goes in and out of functions and loops, in linear time", () => {
      const fill = wrap(
        (array, n) =>
          df.whileLoop(
            (i) => i.less(n),
            (i, a) => [i.add(1), a.write(i, i)],
            [int(0), array],
          )[1],
      );
      const filled = fill(df.tensorArray(df.spec([], "int32")), int(50_000));
      assert.deepEqual(filled.stack().view(), df.range(50_000).view());
      assert.equal(wrap((a) => a.unstack([7, 8]).read(1))(filled).item(), 8);
    });

    it("refuses an index out of range and an element of another spec", () => {
      const array = () => df.tensorArray(df.spec([2]), { size: 2 });
      assertRefused(
        wrap(() => array().read(2)),
        /index 2 is out of range for a list of 2/,
      );
      assertRefused(
        wrap(() => array().write(-1, [1, 2]).stack()),
        /index -1/,
      );
      assertRefused(
        wrap(() => array().write(0, [1]).stack()),
        /holds float32\[2\], not float32\[1\]/,
      );
    });
  });
}

describe("traced control flow", () => {
  const branching = (a, b) => df.fn((p) => df.cond(p, a, b)).concrete(df.spec([], "bool"));

  it("joins the shapes of branches, and refuses other differences", () => {
    assert.equal(
      String(
        branching(
          () => df.zeros([2]),
          () => df.zeros([3]),
        ).outputs,
      ),
      "float32[null]",
    );
    assertRefused(
      () =>
        branching(
          () => ({ x: 1 }),
          () => ({ x: int(1) }),
        ),
      /result\.x is float32\[\] in one branch and int32\[\] in another/,
    );
    assertRefused(
      () =>
        branching(
          () => [1],
          () => [1, 2],
        ),
      /differ in structure: result is \[tensor\] in one/,
    );
  });

  it("refuses a tensor that has left its branch", () => {
    let inside;
    const f = df.fn((x) => [
      df.cond(
        x.greater(0),
        () => (inside = x.neg()),
        () => x,
      ),
      inside,
    ]);
    assertRefused(() => f(df.tensor(1)), /made in cond_true/, "FailedPrecondition");
  });

  it("has a graph whose size does not depend on the trip count", () => {
    const size = (n) => {
      const { graph } = df.fn(() => df.scan((c, x) => [c.add(x), c], 0, df.zeros([n]))).concrete();
      assert.equal(countOf(graph, "While"), 1);
      return [graph, ...graph.functions].flatMap(({ nodes }) => nodes).length;
    };
    assert.equal(size(2), size(2000));
  });

  it("checks at run time the lengths that it could not know", () => {
    const f = df.fn((a, b) => df.mapFn(([x, y]) => x.add(y), [a, b]), {
      inputSignature: [df.spec([null]), df.spec([null])],
    });
    assert.deepEqual(f([1, 2], [3, 4]).toArray(), [4, 6]);
    assertRefused(() => f([1], [3, 4]), /differ in length: 1 2/);
  });

  it("runs ten million steps in constant memory", () => {
    const count = df.fn(
      (n) =>
        df.whileLoop(
          (i) => i.less(n),
          (i) => [i.add(1)],
          [int(0)],
        )[0],
    );
    count(int(1));
    const { heapBytes } = df.memory();
    assert.equal(count(int(10_000_000)).item(), 10_000_000);
    assert.equal(df.memory().heapBytes, heapBytes);
  });

  it("lets the event loop run during an endless loop, which can be aborted", async () => {
    const bodies = [(x) => x.neg(), (x) => df.host(async (y) => y, [x], df.spec([]))];
    for (const body of bodies) {
      const controller = new AbortController();
      setTimeout(() => controller.abort(), 30);
      const endless = df.fn(() => df.whileLoop(() => true, body, [1]));
      await assert.rejects(endless.runAsync([], { signal: controller.signal }), {
        code: "Cancelled",
      });
    }
  });
});

describe("recursion on tensors", () => {
  const signatures = {
    inputSignature: [df.spec([], "int32")],
    outputSignature: df.spec([], "int32"),
  };

  it("takes one trace, and goes 10,000 deep", () => {
    const sum = df.fn(
      (n) =>
        df.cond(
          n.equal(0),
          () => n,
          () => n.add(sum(n.sub(1))),
        ),
      signatures,
    );
    assert.deepEqual([sum(10_000).item(), sum.traceCount], [50_005_000, 1]);
  });

  it("may be mutual, and capture what it meets after the call", () => {
    const calls = df.variable(int(0));
    const [yes, no] = [int(1), int(0)];
    const even = df.fn(
      (n) =>
        df.cond(
          n.greater(0),
          () => odd(n.sub(1)),
          () => yes,
        ),
      signatures,
    );
    const odd = df.fn((n) => {
      const result = df.cond(
        n.greater(0),
        () => even(n.sub(1)),
        () => no,
      );
      calls.assignAdd(1);
      return result;
    }, signatures);
    assert.deepEqual(plain([even(10), even(7), odd(7), calls]), [1, 0, 1, 13]);
  });

  it("may make a variable in its first run", () => {
    let step;
    const f = df.fn(
      (n) =>
        df.cond(
          n.greater(0),
          () => f(n.sub(1)).add((step ??= df.variable(int(3)))),
          () => n,
        ),
      signatures,
    );
    assert.equal(f(4).item(), 12);
  });

  it("that never stops is ResourceExhausted, and the next call works", () => {
    const f = df.fn(
      (n) =>
        df.cond(
          n.equal(0),
          () => n,
          () => f(n.sub(1)),
        ),
      signatures,
    );
    assertRefused(() => f(-1), /nested more than/, "ResourceExhausted");
    assert.equal(f(3).item(), 0);
  });

  it("that fails to trace leaves no trace that calls it", () => {
    let fails = true;
    const helper = df.fn((n) => f(n.sub(1)));
    const f = df.fn(
      (n) =>
        df.cond(
          n.greater(0),
          () => helper(n),
          () => (fails ? n.reshape([2]) : n),
        ),
      signatures,
    );
    const before = df.memory().functions;
    assertRefused(() => f(1), /reshape/);
    assert.deepEqual([helper.traces, df.memory().functions], [[], before]);
    fails = false;
    assert.deepEqual(plain([f(3), helper(int(3))]), [0, 0]);
  });
});
