// How a pass begins and ends: sources, errors, traces and memory.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import { core } from "../../dist/core.js";
import { assertRefused } from "../support/assertions.js";
import { assertCollected, collect, held } from "../support/garbage.js";
import { countOf, int, plain } from "../support/tensors.js";
import { inTier } from "../support/tiers.js";

const { range } = Dataset;
const INT = df.spec([], "int32");
const all = (dataset) => plain([...dataset]);
const between = (from, to) => Array.from({ length: to - from }, (_, i) => from + i);
const assertEnded = (iterator) => assertRefused(() => iterator.next(), /no more/, "OutOfRange");

/** A host op that throws `error` for the elements that `when` picks. */
const failing = (when, error) => (x) =>
  df.host(
    (x) => {
      if (when(x.item())) throw error;
      return x;
    },
    [x],
    INT,
  );

describe("fromFunctions", () => {
  function counted(fails = () => false, error = undefined) {
    const [inits, nexts, finals] = [0, 0, 0].map(() => df.variable(int(0)));
    const offset = int(100);
    const dataset = Dataset.fromFunctions({
      init: () => ({ pass: inits.assignAdd(1) }),
      next: ({ pass }) => failing(fails, error)(nexts.assignAdd(1)).add(offset.mul(pass)),
      finalize: () => finals.assignAdd(1),
    });
    return { dataset, calls: () => plain([inits, nexts, finals]) };
  }

  it("runs init at first use, next for each element, and finalize at the end", () => {
    const { dataset, calls } = counted((n) => n > 2, new df.DefunError("OutOfRange", "done"));
    const iterator = dataset.iterator();
    assert.deepEqual(calls(), [0, 0, 0]);
    assert.deepEqual(plain([iterator.next(), iterator.next()]), [101, 102]);
    assert.deepEqual(calls(), [1, 2, 0]);
    assertEnded(iterator);
    assertEnded(iterator);
    iterator.dispose();
    assert.deepEqual(calls(), [1, 3, 1]);
  });

  it("does not finalize what never began", () => {
    const { dataset, calls } = counted();
    dataset.iterator().dispose();
    assert.deepEqual([all(dataset.take(0)), calls()], [[], [0, 0, 0]]);
  });

  const boom = new Error("boom");
  const explode = failing(() => true, boom);
  const exits = {
    "a break": (d) => {
      for (const _ of d) break;
    },
    "a break under prefetch and a parallel map": (d) => {
      for (const _ of d.map((x) => x, { parallel: 4 }).prefetch(3)) break;
    },
    take: (d) => all(d.take(2)),
    "the end of a zip": (d) => all(d.zip(range(2))),
    dispose: (d) => {
      const i = d.iterator();
      i.next();
      i.dispose();
      i.dispose();
    },
    "an error in a later stage": (d) => assert.throws(() => all(d.map(explode)), boom),
    "an error in reduce": (d) => assert.throws(() => d.reduce(int(0), (_, x) => explode(x)), boom),
    "the end of a traced function": (d) => df.fn(() => d.iterator().next())(),
  };
  for (const [name, leave] of Object.entries(exits)) {
    it(`finalizes once, after ${name}`, () => {
      const { dataset, calls } = counted();
      leave(dataset);
      assert.deepEqual([calls()[0], calls()[2]], [1, 1]);

      let finished = 0;
      leave(
        Dataset.fromGenerator(function* () {
          try {
            for (;;) yield 1;
          } finally {
            finished++;
          }
        }, INT),
      );
      assert.equal(finished, 1);
    });
  }

  it("finalizes before it passes on an error of its own", () => {
    const { dataset, calls } = counted(() => true, boom);
    const iterator = dataset.iterator();
    assert.throws(
      () => iterator.next(),
      (error) => error === boom,
    );
    assert.deepEqual(calls(), [1, 1, 1]);
    assertEnded(iterator);
  });

  it("finalizes each pass of a repeat before the next begins", () => {
    const log = [];
    const note = (word) => () => void df.host(() => log.push(word), [], []);
    const source = Dataset.fromFunctions({
      init: note("init"),
      next: () => 1,
      finalize: note("finalize"),
    });
    assert.deepEqual(all(source.take(1).repeat(2)), [1, 1]);
    assert.deepEqual(log, ["init", "finalize", "init", "finalize"]);
  });

  it("passes on an error from finalize", () => {
    const source = Dataset.fromFunctions({ next: () => 1, finalize: () => explode(int(0)) });
    assert.throws(() => all(source.take(1)), boom);
  });
});

const BATCHERS = {
  mapAndBatch: (f) => range(100).mapAndBatch(f, 10),
  "a parallel map and batch": (f) => range(100).map(f, { parallel: 7 }).batch(10).prefetch(2),
};
for (const [name, batched] of Object.entries(BATCHERS)) {
  describe(`when the callback of ${name} throws`, () => {
    for (const k of [0, 5, 10, 95, 99]) {
      it(`OutOfRange from element ${k} on gives the batches up to there`, () => {
        const iterator = batched(
          failing((x) => x >= k, new df.DefunError("OutOfRange", "stop")),
        ).iterator();
        for (let from = 0; from < k; from += 10) {
          assert.deepEqual(iterator.next().toArray(), between(from, Math.min(from + 10, k)));
        }
        assertEnded(iterator);
      });

      it(`another error at element ${k} takes the place of its batch`, () => {
        const error = new RangeError("no");
        const iterator = batched(failing((x) => x === k, error)).iterator();
        for (let from = 0; from < 100; from += 10) {
          if (k >= from && k < from + 10)
            assert.throws(
              () => iterator.next(),
              (e) => e === error,
            );
          else assert.deepEqual(iterator.next().toArray(), between(from, from + 10));
        }
        assertEnded(iterator);
      });
    }
  });
}

it("an op that fails in a stage names the function, and zip stays in step", () => {
  const inverse = (x) => int(6).floorDiv(x);
  const iterator = range(3).map(inverse).zip(range(3)).iterator();
  assertRefused(() => iterator.next(), /floorDiv.*\n {2}at inverse \(passes.test.js/);
  assert.deepEqual(plain(iterator.next()), [6, 1]);
});

for (const tier of ["never", "always"]) {
  describe(`in a trace, with compile: ${tier}`, () => {
    const test = (name, body) => it(name, () => void inTier(tier, body));

    test("next takes an element at each run, from a closed-over or a passed iterator", () => {
      const iterator = range(5).iterator();
      const pair = df.fn(() => iterator.next().mul(10).add(iterator.next()));
      assert.deepEqual(plain([pair(), df.fn((i) => i.next())(iterator), pair()]), [1, 2, 34]);
      assertRefused(pair, /no more/, "OutOfRange");
      assertEnded(iterator);
      assertRefused(
        df.fn(() => iterator.next()),
        /no more/,
        "OutOfRange",
      );
    });

    test("a pipeline can depend on the arguments", () => {
      const f = df.fn((n, rows, scale) =>
        Dataset.fromTensorSlices(rows.add(1))
          .take(n)
          .map((x) => x.mul(scale))
          .reduce(0, (sum, x) => sum.add(x)),
      );
      assert.equal(f(int(2), df.tensor([0, 1, 2]), df.tensor(10)).item(), 30);
      assert.equal(f(int(3), df.tensor([1, 1, 2]), df.tensor(2)).item(), 14);
      assert.equal(f.traceCount, 1);
    });

    test("a whole epoch of training is one call, and equals a loop", () => {
      const x = df.linspace(-1, 1, 40);
      const batches = Dataset.fromTensorSlices({ x, y: x.mul(3) }).batch(6);
      const train = (w, { x, y }) =>
        w.assignSub(
          df
            .grad((w) => x.mul(w).sub(y).square().mean())(w)
            .mul(0.1),
        );
      const [a, b] = [df.variable(0), df.variable(0)];
      const epoch = df.fn(() =>
        batches.reduce(int(0), (steps, batch) => {
          train(a, batch);
          return steps.add(1);
        }),
      );
      for (let i = 0; i < 2; i++) {
        assert.equal(epoch().item(), 7);
        for (const batch of batches) train(b, batch);
      }
      assert.ok(a.item() > 1 && Math.abs(a.item() - b.item()) < 1e-5);
      assert.equal(countOf(epoch.traces[0].graph, "_ReduceDataset"), 1);
    });
  });
}

it("a callback that asks its own iterator for an element gets an error, not a hang", () => {
  const iterator = range(3)
    .map(() => df.host(() => iterator.next(), [], INT))
    .iterator();
  assertRefused(() => iterator.next(), /cannot wait for that pipeline/, "FailedPrecondition");
  iterator.dispose();
});

it("reduce widens a state that grows, and keeps its structure", () => {
  const { seen } = range(3).reduce({ seen: int([]) }, ({ seen }, x) => ({
    seen: df.concat([seen, x.reshape([1])]),
  }));
  assert.deepEqual(seen.toArray(), [0, 1, 2]);
});

it("a JavaScript loop in a trace, and a gradient through a pass, are refused", () => {
  assertRefused(
    df.fn(() => [...range(3)]),
    /use reduce/,
    "FailedPrecondition",
  );
  const total = (w) => range(3).reduce(0, (sum) => sum.add(w));
  assert.throws(() => df.grad(total)(df.tensor(1)), /gradient/);
});

it("ten million elements stream in constant memory", () => {
  const sums = range(10_000_000)
    .batch(1000)
    .map((x) => x.cast("int64").sum())
    .prefetch(4);
  const sizes = [];
  const total = sums.reduce(0n, (total, sum) => {
    df.host(() => sizes.push(df.memory().liveBytes), [], []);
    return total.add(sum);
  });
  assert.equal(total.item(), (10_000_000n * 9_999_999n) / 2n);
  assert.ok(Math.max(...sizes) - Math.min(...sizes) < 300_000);
});

describe("memory", () => {
  const pipeline = () =>
    Dataset.fromGenerator(() => ["a", "b", "a", "c"], df.spec([], "string"))
      .unique()
      .zip(
        Dataset.fromTensorSlices(df.ones([50, 4]))
          .shuffle(3)
          .repeat(),
      )
      .filter(([word]) => word.equal("b").logicalNot())
      .map((e) => e, { parallel: 2 })
      .skip(0)
      .batch(2)
      .prefetch(2);

  it("a pass is freed when it ends or is left, with no finalizer", async () => {
    const dataset = pipeline();
    const use = () => {
      all(dataset);
      for (const _ of dataset) break;
      dataset.reduce(0, (s) => s);
    };
    inTier("never", use);
    const before = await collect();
    inTier("never", use);
    assert.deepEqual(held(), before);
  });

  it("an abandoned pass is collected, even if its callback closes over it", () =>
    assertCollected(() => {
      const iterator = Dataset.fromGenerator(function* () {
        for (;;) yield iterator ? 1 : 0;
      }, INT)
        .prefetch(2)
        .iterator();
      iterator.next();
    }));

  it("any allocation can fail, with an error and no leak", () =>
    assertCollected(() => {
      const dataset = pipeline();
      const wanted = all(dataset);
      for (let n = 1, left = 0; left === 0; n++) {
        core.failAllocation(n);
        try {
          assert.deepEqual(all(dataset), wanted);
        } catch (error) {
          if (error.code !== "ResourceExhausted") throw error;
        } finally {
          left = core.failAllocation(0);
        }
      }
    }));
});
