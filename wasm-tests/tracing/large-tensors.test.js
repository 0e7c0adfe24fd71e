// Large tensors share arrays, and the core keeps copies of them. None of that may show in a value.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import { startWorkers } from "defun/workers";
import fc from "fast-check";
import { core } from "../../dist/core.js";
import { assertRefused } from "../support/assertions.js";
import { collect } from "../support/garbage.js";
import { int } from "../support/tensors.js";

const MB = 2 ** 20;
const N = 20_000;
const counting = (n, from = 0) => Float32Array.from({ length: n }, (_, i) => from + i);
const same = (actual, expected) =>
  assert.ok(Buffer.from(actual.buffer).equals(Buffer.from(expected.buffer)), "the elements differ");

/** Calls `callback` with only `bytes` of the core's memory to spare. */
function within(bytes, callback) {
  const before = df.configure({ memoryLimit: df.memory().liveBytes + bytes });
  try {
    return callback();
  } finally {
    df.configure(before);
  }
}

const dropCopies = () => within(1, () => assert.equal(df.memory().cachedBytes, 0));

/** After a result had to be computed again, some of the next ones are treated with more care. */
function forgetMisses() {
  for (let i = 0, x = df.ones([N]); i < 400; i++) x.neg().neg();
}

describe("selecting from a large tensor", () => {
  const ROWS = 700;
  const ramp = df.range(ROWS * 100).reshape([ROWS, 10, 10]);
  const sources = [
    ...["float32", "float64", "int64", "uint8"].map((dtype) => ramp.cast(dtype)),
    ramp.cast("float32").cast("complex64"),
  ];
  const outcome = (f, x) => {
    try {
      const y = f(x);
      return [y.shape, y.view().byteOffset, Buffer.from(y.view().buffer)];
    } catch (error) {
      return error.message;
    }
  };

  it("gives what the core's kernels give, errors too", () => {
    const row = fc.oneof(fc.integer({ min: -ROWS - 2, max: ROWS + 2 }), fc.nat(3));
    const inner = fc.oneof(fc.constant(0), fc.integer({ min: -1, max: 10 }));
    const size = fc.oneof(fc.constant(-1), inner);
    const step = fc.constantFrom(1, 1, 1, 2, -1);
    const mask = fc.constantFrom(0, 0, 0, 0, 1, 2);
    const dtype = fc.constantFrom("int32", "int64");
    const of = (parts, make) => fc.tuple(...parts).map((args) => (x) => make(x, ...args));
    const selection = fc.oneof(
      of([row, inner, row, size, dtype], (x, a, b, m, n, dtype) =>
        x.slice(df.tensor([a, b, 0], { dtype }), [m, n]),
      ),
      of([row, inner, row, fc.option(inner), step, step, mask, mask, mask, mask], (x, ...args) => {
        const [a, b, c, d, s, t, beginMask, shrinkAxisMask, newAxisMask, ellipsisMask] = args;
        const masks = { beginMask, shrinkAxisMask, newAxisMask, ellipsisMask };
        return x.stridedSlice([a, b], [c, d], { strides: [s, t], ...masks });
      }),
      of([fc.array(row, { maxLength: 2 }), fc.constantFrom(0, 0, -3, 1, 3), dtype], (x, ...args) =>
        x.gather(df.tensor(args[0], { dtype: args[2] }), args[1]),
      ),
      of([row], (x, i) => x.reshape([-1]).gather(i)),
      of([row], (x, n) => x.reshape([n, -1]).expandDims(1).squeeze([1])),
    );
    const variables = sources.map((x) => df.variable(x));
    const agrees = (f, i) => assert.deepEqual(outcome(f, sources[i]), outcome(f, variables[i]));
    fc.assert(fc.property(selection, fc.nat(sources.length - 1), agrees), {
      seed: 3,
      numRuns: 800,
    });
  });

  it("does not bring it into the core", () => {
    for (const copy of [true, false]) {
      const x = df.tensor(counting(1e6), { shape: [10_000, 100], copy });
      const taken = within(50_000, () => [
        x.gather([7, 2]),
        x.slice([5], [8000]),
        x.slice([5, 3], [2, 2]),
        x.stridedSlice([-2], [null]),
        x.reshape([-1]),
      ]);
      assert.deepEqual(
        taken.map((y) => y.data()[1]),
        [701, 501, 504, 999_801, 1],
      );
    }
  });

  it("shares its array for a reshape or most of its rows, and lets it go for a few", async () => {
    const arrayBytes = () => collect().then(() => process.memoryUsage().arrayBuffers);
    const before = await arrayBytes();
    const kept = [df.tensor(new Float32Array(4 * MB))];
    kept.push(kept[0].reshape([2, -1]), kept[0].slice([MB]));
    const few = kept[0].slice([0], [N]);
    assert.ok((await arrayBytes()) - before < 17 * MB);
    kept.length = 0;
    assert.ok((await arrayBytes()) - before < MB);
    assert.equal(few.size, N);
  });
});

describe("the core's copies", () => {
  it("serve a data set of any size that is passed again and again", async () => {
    const [images, labels] = [12 * MB, MB].map((n) => df.tensor(new Float32Array(n)));
    const f = df.fn((x, y, at) => x.gather(at).add(y.gather(at)));
    const before = await collect();
    for (let i = 0; i < 3; i++) f(images, labels, int([i]));
    for (let i = 0; i < 12; i++) df.ones([MB]);
    const { cachedBytes, liveBytes } = df.memory();
    assert.ok(cachedBytes > 52 * MB && cachedBytes < 57 * MB, `${cachedBytes}`);
    assert.ok(liveBytes - before.liveBytes < 100_000);
  });

  it("go with their tensors", async () => {
    df.ones([N]).neg();
    assert.ok(df.memory().cachedBytes > 0);
    dropCopies();
    df.ones([N]).neg();
    await collect();
    assert.equal(df.memory().cachedBytes, 0);
  });

  it("give way to memoryLimit, under which any tensor can still be read", () => {
    const x = df.tensor(counting(MB));
    const results = within(13 * MB, () => [1, 2, 3, 4, 5, 6].map((k) => x.add(k).neg()));
    within(1000, () => {
      assertRefused(() => x.neg(), /memoryLimit/, "ResourceExhausted");
      assert.deepEqual(
        results.map((y) => y.data()[1]),
        [-2, -3, -4, -5, -6, -7],
      );
      assert.equal(df.memory().cachedBytes, 0);
    });
  });

  it("spare a chain of elementwise ops its arrays", async () => {
    const x = df.tensor(counting(MB));
    forgetMisses();
    await collect();
    dropCopies();
    const before = process.memoryUsage().arrayBuffers;
    const chain = [x.mul(2)];
    while (chain.length < 5) chain.push(chain.at(-1).add(x));
    assert.ok(process.memoryUsage().arrayBuffers - before < MB);
    assert.ok(df.memory().cachedBytes < 9 * MB, "it takes one block, beside a copy of x");
    assert.deepEqual(
      chain.map((y) => y.data()[7]),
      [14, 21, 28, 35, 42],
    );
  });

  it("do not make equal tensors differ, or different ones equal", () => {
    const x = df.tensor(counting(N));
    assert.deepEqual(x.add(1), df.tensor(counting(N, 1), { copy: false }));
    assert.notDeepEqual(x.add(1), x.add(2));
  });
});

describe("a result whose copy has gone is computed again", () => {
  const x = df.tensor(counting(N));
  const expected = counting(N, 1).map((value) => 2 * value);
  function lostResult() {
    for (;;) {
      const y = x.add(1).mul(2);
      dropCopies();
      if (!y.storage.hasArray) return y;
    }
  }

  const zeros = df.zeros([N]);
  const waiting = df.fn((y) => y.add(df.host(async () => 0, [], df.spec([]))));
  const USES = {
    "after other operands": (y) => df.stack([zeros, y]).sum(0),
    "as a capture": (y) => df.fn(() => y.add(0))(),
    "as a variable's value": (y) => df.variable(y),
    "as what a callback returns": (y) =>
      df.fn(() => df.host(() => [zeros, y], [], [df.spec([N]), df.spec([N])])[1])(),
    "in a tensor array": (y) =>
      df
        .tensorArray(df.spec([N]), { size: 1 })
        .write(0, y)
        .stack(),
    "in a data set": (y) => Dataset.fromTensorSlices(y.reshape([1, N])).reduce(zeros, df.add),
    "by a tape": (y) => df.grad((z) => z.mul(y).sum())(zeros),
    "by a run that waits while others use it"(y) {
      const result = waiting.runAsync([y]);
      y.neg().neg();
      dropCopies();
      return result;
    },
  };
  for (const [name, use] of Object.entries(USES)) {
    it(name, async () => same((await use(lostResult())).data(), expected));
  }

  it("though any allocation may fail", () => {
    for (let n = 1, isReached = true; isReached; n++) {
      const y = lostResult().reshape([2, -1]);
      const { liveBytes } = df.memory();
      core.failAllocation(n);
      try {
        y.neg();
      } catch (error) {
        assert.equal(error.code, "ResourceExhausted");
      }
      isReached = core.failAllocation(0) === 0;
      same(y.data(), expected);
      assert.equal(df.memory().liveBytes, liveBytes);
    }
  });
});

/** Each takes tensors beside plain arrays of what they should hold, and may give another pair. */
const twice = df.fn((x) => x.mul(2));
const echo = df.fn((x) => x);
const STEPS = {
  add: ([x, a], [y, b]) => [x.add(y), a.map((value, i) => value + b[i])],
  negate: ([x, a]) => [x.neg(), a.map((value) => -value)],
  shift([x, a]) {
    const by = Float32Array.of(3);
    const y = x.add(df.tensor(by, { copy: false }));
    by[0] = 4;
    return [y, a.map((value) => value + 3)];
  },
  reshape: ([x, a]) => [x.reshape([2, -1]).reshape([-1]), a.slice()],
  rotate: ([x, a]) => [
    df.concat([x.slice([1]), x.slice([0], [1])]),
    a.map((_, i) => a[(i + 1) % N]),
  ],
  call: ([x, a]) => [twice(x), a.map((value) => 2 * value)],
  echo: ([x, a]) => [echo(x), a.slice()],
  capture: ([x, a]) => [df.fn(() => x.neg())(), a.map((value) => -value)],
  adopt([, a]) {
    const array = a.slice();
    return [df.tensor(array, { copy: false }), array];
  },
  variable([x, a]) {
    const v = df.variable(x);
    const read = v.read();
    v.scatterAssign([0], [-1]);
    v.assignAdd(x);
    return [read, a.slice()];
  },
  // Writing is against the rules of `view`, and yet it must change no other tensor.
  write([x, a]) {
    a[1] = x.view()[1] = 5;
  },
  refill([x, a]) {
    x.data().fill(9);
    same(x.data(), a);
  },
  drop: dropCopies,
};

function checkPrograms(numRuns) {
  const step = fc.tuple(fc.constantFrom(...Object.keys(STEPS)), fc.nat(2), fc.nat(5));
  const agrees = (steps) => {
    if (steps.length % 2) forgetMisses();
    const pairs = [[df.tensor(counting(N)), counting(N)]];
    for (const [name, ...picks] of steps) {
      const made = STEPS[name](...picks.map((i) => pairs[i % pairs.length]));
      if (made) pairs.unshift(made);
    }
    for (const [x, expected] of pairs) same(x.mul(1).data(), expected);
    for (const [x, expected] of pairs) same(x.view(), expected);
  };
  fc.assert(fc.property(fc.array(step, { minLength: 6, maxLength: 14 }), agrees), {
    seed: 11,
    numRuns,
  });
}

describe("random programs on large tensors agree with plain arrays", () => {
  it("on one thread", () => checkPrograms(60));

  it("and with a worker, which drops copies when it needs the room", async (t) => {
    const pool = await startWorkers({ count: 1 });
    t.after(() => pool.stop());
    checkPrograms(20);
    const f = df.fn((n) => df.device("cpu:1", () => df.ones([n]).cumsum().max()));
    const x = df.tensor(counting(MB));
    const results = [1, 2, 3].map((k) => x.add(k));
    assert.equal(within(18 * MB, () => f(int(2 * MB))).item(), 2 * MB);
    for (const [i, y] of results.entries()) same(y.data(), counting(MB, i + 1));
  });
});
