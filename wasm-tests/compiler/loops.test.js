// Fused loops give what the executor gives, whatever their state and their steps are like.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertClose } from "../support/assertions.js";
import { compiledCall, inTier } from "../support/tiers.js";

const int32 = (value) => df.tensor(value, { dtype: "int32" });

/** Small whole numbers, so that sums are exact in any order. */
function sample(shape, seed = 0, dtype = "float32") {
  const size = shape.reduce((a, b) => a * b, 1);
  const values = Float32Array.from({ length: size }, (_, i) => (((i + seed) * 7919) % 11) - 5);
  return df.tensor(values, { shape }).cast(dtype);
}

const repeat = (steps, body, ...state) =>
  df
    .whileLoop(
      (i) => i.less(steps),
      (i, ...rest) => [i.add(1), ...[body(i, ...rest)].flat()],
      [int32(0), ...state],
    )
    .slice(1);

const interpreted = (callback, ...args) => inTier("never", () => df.fn(callback)(...args)).result;

/** Checks that every loop is fused, and that the results are the executor's. */
function assertFused(callback, ...args) {
  const { result, ops } = compiledCall(callback, ...args);
  const expected = [interpreted(callback, ...args)].flat();
  for (const [i, actual] of [result].flat().entries()) {
    assert.equal(actual.dtype, expected[i].dtype);
    assertClose(actual.cast("float64"), expected[i].cast("float64"), 1e-4);
  }
  assert.ok(ops.includes("FusedLoop") && !ops.includes("While"), `${ops}`);
}

const gradientOf = (callback) => {
  const loss = (...args) =>
    df.addN([callback(...args)].flat().map((y) => y.mul(sample(y.shape, 3, y.dtype)).sum()));
  return (...args) => args.map((_, i) => df.grad((x) => loss(...args.with(i, x)))(args[i]));
};

/** Checks that both tiers refuse a call in the same words, and that nothing is left behind. */
function assertSameError(callback, ...args) {
  const f = df.fn(callback);
  const messages = ["never", "always"].map((tier) => {
    try {
      inTier(tier, () => f(...args));
    } catch (error) {
      return error.message;
    }
    return assert.fail(`nothing failed with compile: ${tier}`);
  });
  assert.equal(messages[1], messages[0]);
}

// In registers, unrolled in memory, and in inner loops; each with a part of a vector at its end.
const SHAPES = [
  [1, 1],
  [3, 3],
  [7, 9],
  [5, 17],
  [9, 31],
];

describe("a fused loop", () => {
  const BODIES = {
    "broadcasts rows, columns and scalars": (i, x, w) =>
      x.add(w.gather(0)).sub(w.slice([0, 0], [-1, 1]).mul(i.cast(x.dtype))),
    "rolls, reverses and pads": (_, x, w) =>
      x
        .roll(1, 0)
        .sub(x.roll(-2, 1))
        .add(w.reverse(1))
        .add(
          x.slice([0, 0], [1, -1]).pad([
            [x.shape[0] - 1, 0],
            [0, 0],
          ]),
        ),
    "reduces along each axis": (_, x, w) =>
      w
        .add(x.max(0))
        .sub(x.sum(1).expandDims(1))
        .add(x.min())
        .add(x.sum(0))
        .sub(x.max(1).expandDims(1)),
    "multiplies matrices, transposed or not": (_, x, w) =>
      x
        .matmul(w.transpose())
        .transpose()
        .matmul(x)
        .clip(-3, 3)
        .add(w.matmul(x.transpose().matmul(w)).clip(-2, 2)),
    "contracts by an equation, or over a batch": (_, x, w) =>
      df
        .einsum("ij,kj->ik", x, w)
        .clip(-2, 2)
        .matmul(df.stack([x, w]))
        .sum(0)
        .add(df.einsum("ij->j", x))
        .clip(-9, 9),
    "splits and joins": (_, x, w) =>
      df.stack(x.unstack().reverse()).add(df.concat([w, x], 1).split(2, 1)[1]),
    "selects by a mask": (i, x, w) =>
      df.where(x.greater(w).logicalOr(i.equal(1)), x.sub(w), w.mul(2)),
    "calls the kernel of a rare op": (_, x, w) => x.cumsum(1).clip(-9, 9).add(w),
    branches: (i, x, w) =>
      df.switchCase(i, [
        () => x.add(w),
        () =>
          df.cond(
            x.sum().greater(0),
            () => x.cumsum(0),
            () => w,
          ),
        () => x,
        () => x.mul(2),
      ]),
  };
  for (const [name, body] of Object.entries(BODIES)) {
    const run = (x, w) => repeat(5, (i, y) => body(i, y, w), x);
    it(name, () => {
      for (const [i, shape] of SHAPES.slice(1).entries()) {
        const dtype = ["float64", "int32", "float32", "int64"][(i + name.length) % 4];
        assertFused(run, sample(shape, 1, dtype), sample(shape, 2, dtype));
      }
    });
    it(`${name}, in its gradient too`, () => {
      for (const shape of [SHAPES[1], SHAPES[3]]) {
        assertFused(gradientOf(run), sample(shape, 1), sample(shape, 2));
      }
    });
  }

  it("swaps and shares state of any size", () => {
    for (const shape of SHAPES) {
      const run = (a, b) =>
        repeat(
          7,
          (_, x, y, z, copy, mask) => {
            const sum = x.add(y);
            return [y, sum, x, sum, mask.notEqual(z.greater(copy))];
          },
          ...[a, b, a, a, a.greater(0)],
        );
      assertFused(run, sample(shape, 1), sample(shape, 2));
    }
  });

  it("shifts its state by parts that it does not copy, and hoists what never changes", () => {
    const run = (a, b) =>
      repeat(
        3,
        (_, x, head) => [
          df.concat([x.slice([100]).add(b.abs().reverse(0)), head], 0),
          x.slice([0], [100]).neg(),
          x.slice([7], [100]),
          b.square(),
        ],
        ...[a, a.slice([50], [100]), a.slice([0], [100]), b],
      );
    assertFused(run, sample([300], 1), sample([200], 2));
  });

  it("computes with all of a value that it has only moved", () => {
    for (const move of [(x) => x.transpose(), (x) => df.stack([x]), (x) => x.tile([1, 1])]) {
      const run = (x) => repeat(3, (_, y) => move(y.add(1)).neg().reshape([1, 100]), x);
      assertFused(run, sample([1, 100]));
    }
  });

  it("keeps NaN, infinities and the signs of zeros in its reductions", () => {
    const rows = [
      [-0, -0, -0, -0, -0],
      [0, -0, 0, -0, -0],
      [1, 2, 3, 4, NaN],
      [1, -Infinity, 0, 2, Infinity],
    ];
    const run = (x) =>
      repeat(
        1,
        (_, y) =>
          df.stack([y.sum(1), y.max(1), y.min(1), y.transpose().max(0), y.transpose().sum(0)], 1),
        x,
      )[0];
    for (const dtype of ["float32", "float64"]) {
      const x = df.tensor(rows, { dtype });
      assert.deepEqual(compiledCall(run, x).result.toArray(), run(x).toArray());
    }
  });

  it("can be cancelled soon, though each step reads all of a large tensor", async () => {
    const steps = df.variable(int32(0));
    const step = (_, x) => {
      steps.assignAdd(1);
      return x.scatterAdd([[x.argMin().cast("int32")]], [1]);
    };
    const run = (count, x) => repeat(count, step, x);
    const large = df.zeros([2 ** 21]);
    assert.ok(compiledCall(run, int32(1), large).ops.includes("FusedLoop"));
    const running = df.fn(run).runAsync([int32(5000), large], { signal: AbortSignal.timeout(1) });
    await assert.rejects(running, { code: "Cancelled" });
    assert.ok(steps.read().item() < 500);
  });

  it("reads variables, and sees what it and others have assigned", () => {
    const [scale, total] = [df.variable(sample([5], 1)), df.variable(df.zeros([5]))];
    const f = df.fn((x) => repeat(3, (_, y) => y.add(scale), x)[0]);
    assertClose(f(df.zeros([5])), sample([5], 1).mul(3));
    scale.assign(df.ones([5]));
    assertClose(f(df.zeros([5])), [3, 3, 3, 3, 3]);
    const count = (x) =>
      repeat(
        4,
        (_, y) => {
          total.assignAdd(scale);
          scale.assign(y.add(total));
          return y.add(1);
        },
        x,
      );
    assert.ok(compiledCall(count, df.zeros([5])).ops.includes("FusedLoop"));
    assertClose(df.stack([total.gather(0), scale.gather(4)]), [12, 15]);
  });
});

describe("the steps of a sequence", () => {
  const READS = {
    "gather on axis 0": (x, i) => x.gather(i),
    "gather on axis 1": (x, i) => x.gather(i, 1),
    "gather by int64 on the last axis": (x, i) => x.gather(i.cast("int64"), -1),
    "gather of a window": (x, i) => x.gather(df.stack([i, i.add(1), i]), 1),
    gatherNd: (x, i) => x.gatherNd(df.stack([i, i.add(1)])),
    slice: (x, i) => x.slice([1, i, 0], [2, 2, -1]),
    "a range from i to i + 2": (x, i) => x.stridedSlice([1, i], [3, i.add(2)]),
    "two slices": (x, i) => x.slice([i], [1]).add(x.slice([i.add(1)], [1]).square()),
    "a strided slice from the end": (x, i) =>
      x.stridedSlice([null, i.neg().sub(1), 0], [null, 0, 5], {
        strides: [-1, 1, 2],
        shrinkAxisMask: 2,
      }),
  };
  for (const [name, read] of Object.entries(READS)) {
    const run = (x) => {
      const start = df.zerosLike(read(x, int32(0)));
      return repeat(4, (i, total) => total.mul(0.5).add(read(x, i).square()), start)[0];
    };
    it(`are read by ${name}, with the gradient of the unrolled loop`, () => {
      const unrolled = (x) =>
        [0, 1, 2, 3].reduce((sum, i) => sum.mul(0.5).add(read(x, int32(i)).square()), df.tensor(0));
      // A fused loop makes nothing as large as the second, so it must add to that in place.
      for (const x of [sample([5, 6, 7]), sample([20, 21, 22])]) {
        assertFused(gradientOf(run), x);
        assertClose(compiledCall(gradientOf(run), x).result[0], gradientOf(unrolled)(x)[0]);
      }
    });
    it(`give the executor's error where ${name} is out of range`, () => {
      const past = (x) => repeat(9, (i, sum) => sum.add(read(x, i)), read(x, int32(0)));
      assertSameError(past, sample([5, 6, 7]));
    });
  }

  it("are cut short where a range runs over either edge", () => {
    for (const first of [-3, 0]) {
      const windows = (x) =>
        repeat(
          6,
          (i, sum) =>
            sum.add(
              x
                .stridedSlice([i.add(first)], [i.add(first + 2)])
                .square()
                .sum(),
            ),
          df.tensor(0),
        )[0];
      const x = sample([6, 2], 1);
      assertClose(compiledCall(windows, x).result, windows(x));
      assertClose(compiledCall(df.grad(windows), x).result, df.grad(windows)(x));
    }
  });

  it("are fused in a function that was traced for unknown sizes", () => {
    const run = (xs) => {
      const steps = df.tensorArray(df.spec([null, 3])).unstack(xs);
      const step = (i, h, all) => {
        const next = h.mul(steps.read(i)).add([1, 2, 3]).sin();
        return [next, all.write(i, next)];
      };
      const all = df.tensorArray(df.spec([null, 3]), { size: xs.dim(0) });
      return repeat(xs.dim(0), step, xs.gather(0), all)[1].stack().square().sum();
    };
    const slope = df.fn(df.grad(run), { inputSignature: [df.spec([null, null, 3])] });
    for (const xs of [sample([4, 2, 3]), sample([3, 5, 3])]) {
      const { result, events } = inTier("always", () => slope(xs));
      assertClose(result, df.grad(run)(xs), 1e-4);
      assert.deepEqual(
        events[0].plan.steps.map(({ op }) => op).filter((op) => /While|Loop/.test(op)),
        ["FusedLoop", "FusedLoop"],
      );
    }
  });

  it("are written into a tensor in place, and the argument stays as it was", () => {
    const fill = (table) =>
      repeat(
        5,
        (i, t) =>
          t
            .scatterUpdate([[i.add(1)]], t.gather(i).add(t.gather(6)).expandDims(0))
            .scatterAdd([[0], [i]], df.ones([2, table.shape[1]])),
        table,
      );
    for (const shape of [
      [7, 3],
      [7, 30],
      [700, 9],
    ]) {
      const table = sample(shape);
      assertFused(fill, table);
      assertFused(gradientOf(fill), table);
      assertClose(table, sample(shape));
    }
    assertSameError(fill, sample([5, 30]));
  });

  it("are written into a copy, if the tensor is still needed as it was", () => {
    const step = (i, t, change) => {
      const next = t.scatterAdd([[i]], t.gather(i.add(1)).expandDims(0));
      return [next, change.add(next.sub(t).abs().sum())];
    };
    assertFused((x) => repeat(3, step, x, df.tensor(0)), sample([5, 30]));
  });

  it("are scattered into zeros, each at its own index", () => {
    const run = (steps) => (x) =>
      repeat(
        steps,
        (i, y) =>
          y.add(df.scatterNd([[i]], [1], [4])).add(df.scatterNd([[3]], [i.cast("float32")], [4])),
        x,
      )[0];
    assertFused(run(3), df.zeros([4]));
    assertClose(compiledCall(run(3), df.zeros([4])).result, [1, 1, 1, 3]);
    assertSameError(run(5), df.zeros([4]));
  });

  it("are not written over updates that a branch has left in the same tensor", () => {
    const both = (t) => [t, t.reshape([240])];
    const step = (i, t) => {
      const [rows, flat] = df.cond(
        i.equal(0),
        () => both(t),
        () => both(t.scatterAdd([[0]], df.ones([1, 80]))),
      );
      return rows.scatterUpdate([[1], [2]], flat.slice([0], [160]).reshape([2, 80]));
    };
    assertFused((x) => repeat(2, step, x), sample([3, 80]));
  });

  it("are scanned and stacked, with gradients of the first and second order", () => {
    const run = (h, xs) => df.scan((y, x) => [y.mul(x).sin(), y.add(x)], h, xs);
    for (const size of [1, 6, 200]) {
      const args = [sample([size], 1), sample([9, size], 2).mul(0.3)];
      assertFused(run, ...args);
      assertFused(gradientOf(run), ...args);
      assertFused(gradientOf(gradientOf(run)), ...args);
    }
  });

  it("are as many as the data says, past any pause or growth of their storage", () => {
    const fall = (x) =>
      df.whileLoop(
        (y) => y.less(5000),
        (y) => [y.add(1).mul(1.0001)],
        [x],
      )[0];
    let [y, slope] = [0, 1];
    for (; y < 5000; slope *= 1.0001) y = (y + 1) * 1.0001;
    const { result, ops } = compiledCall(df.grad(fall), df.tensor(0, { dtype: "float64" }));
    assertClose(result, slope, 1e-9);
    assert.deepEqual(
      ops.filter((op) => /While|Loop/.test(op)),
      ["FusedLoop", "FusedLoop"],
    );
  });
});

describe("a tensor array in a fused loop", () => {
  const row = df.spec([3]);
  const ARRAYS = {
    "is pushed on": [
      {},
      (i, a, x) => a.push(x.mul(i.cast("float32")).add(a.size().cast("float32"))),
    ],
    "grows past a gap": [{}, (i, a, x) => a.write(i.mul(3), x.mul(x))],
    "is read where it was written, and where it was not": [
      { size: 12 },
      (i, a, x) => a.write(i.add(1), a.read(i).mul(x).add(a.read(11)).add(x)),
    ],
    "is written in a branch": [
      { size: 9 },
      (i, a, x) =>
        df.cond(
          i.mod(2).equal(0),
          () => a.write(i, x.sin()),
          () => a,
        ),
    ],
  };
  for (const [name, [options, step]] of Object.entries(ARRAYS)) {
    it(name, () => {
      const run = (x) =>
        repeat(9, (i, a) => step(i, a, x), df.tensorArray(row, options))[0].stack();
      assertFused(run, sample([3], 1));
      const slope = df.grad((x) => run(x).square().sum());
      assertClose(compiledCall(slope, sample([3], 1)).result, slope(sample([3], 1)));
    });
  }

  it("needs no room for the elements that are never written", () => {
    const ones = df.ones([1000]);
    const blank = () => df.tensorArray(df.spec([1000]), { size: 10000 });
    const f = (n) =>
      repeat(n, (i, a) => a.write(i, ones), blank())[0]
        .read(1)
        .sum();
    const before = df.configure({ memoryLimit: df.memory().liveBytes + 2e7 });
    try {
      for (const tier of ["never", "always"]) {
        assert.equal(inTier(tier, () => df.fn(f)(int32(3))).result.item(), 1000);
      }
    } finally {
      df.configure(before);
    }
  });

  it("takes constants of 64 bits, where nothing else has so many", () => {
    for (const dtype of ["float64", "int64"]) {
      const item = sample([5], 1, dtype);
      const empty = () => df.tensorArray(df.spec([5], dtype));
      assertFused((n) => repeat(n, (_, a) => a.push(item), empty())[0].stack(), int32(2));
    }
  });

  it("leaves the array that it was given as it was", () => {
    const run = (x) => {
      const before = df.tensorArray(row, { size: 3 }).write(1, x);
      return [repeat(3, (i, a) => a.write(i, x.neg()), before)[0].stack(), before.stack()];
    };
    assertFused(run, sample([3], 1));
  });

  it("may hold elements of other shapes", () => {
    const run = (x) => {
      const ragged = df
        .tensorArray(df.spec([null]))
        .push([1])
        .push([2, 3]);
      return repeat(
        2,
        (i, a) =>
          df.cond(
            i.equal(0),
            () => a.push(x),
            () => a.push(x.neg()),
          ),
        ragged,
      )[0].concat();
    };
    assertClose(compiledCall(run, df.tensor([4, 5, 6])).result, [1, 2, 3, 4, 5, 6, -4, -5, -6]);
  });

  it("gives the executor's errors", () => {
    const array = () => df.tensorArray(row, { size: 2 });
    const x = sample([3]);
    assertSameError((x) => repeat(3, (i, a) => a.write(i, x), array())[0].stack(), x);
    assertSameError(
      (x) => repeat(3, (i, a) => a.write(i.neg(), x), df.tensorArray(row))[0].stack(),
      x,
    );
    const read = df.fn((a, i) =>
      df.cond(
        i.greater(0),
        () => a.read(i),
        () => x,
      ),
    );
    assertSameError((x) => repeat(3, (i, y, a) => [y.add(read(a, i)), a], x, array())[0], x);
  });

  it("takes a few bytes for each step, and fails cleanly past memoryLimit", () => {
    const slope = df.fn((x, n) => df.grad((y) => repeat(n, (_, z) => z.sin(), y)[0])(x));
    const run = (steps) => slope(df.tensor(1), int32(steps)).item();
    const expected = run(10);
    const before = df.memory().liveBytes;
    const settings = df.configure({ memoryLimit: before + 2_000_000 });
    try {
      assert.ok(run(100_000) > 0);
      assert.throws(() => run(1_000_000), { code: "ResourceExhausted", message: /memoryLimit/ });
      assert.deepEqual([run(10), df.memory().liveBytes], [expected, before]);
    } finally {
      df.configure(settings);
    }
  });
});
