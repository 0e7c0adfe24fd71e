// Weights are packed once, and a stale pack is never used. Elements are small whole numbers, so
// that float sums are exact in any order.
import assert from "node:assert/strict";
import { beforeEach, describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { restore, save } from "defun/saved-model";
import { remoteCall, replicate, startWorkers } from "defun/workers";
import { core } from "../../dist/core.js";
import { plainProduct, wholeNumbers } from "../support/products.js";
import { scratch } from "../support/scratch.js";
import { inTier } from "../support/tiers.js";

const [M, K, N] = [6, 600, 21];
const x = wholeNumbers([M, K], 1);
const other = wholeNumbers([K, N], 2);
const packed = () => df.memory().packedBytes;
const assertProduct = (actual, a, b, options) =>
  assert.deepEqual(actual.view(), plainProduct(a, b, options));

/** Calls `f` often enough for its weights to be packed, and gives the last result. */
const often = (f, ...args) => Array.from({ length: 4 }, () => f(...args)).at(-1);

const optimizer = new nn.SGD({ learningRate: 1 });
const descend = (w, loss) => optimizer.apply([df.grad(loss)(w)], [w]);

// An allocation that cannot succeed evicts the packs of earlier tests.
beforeEach(() => {
  const before = df.configure({ memoryLimit: 1 });
  assert.throws(() => df.variable(other), { code: "ResourceExhausted" });
  df.configure(before);
  assert.equal(packed(), 0);
});

for (const tier of ["never", "always"]) {
  describe(`with compile: ${tier}`, () => {
    const test = (name, body) => it(name, () => void inTier(tier, body));

    test("a constant is packed once for each layout, until its function is disposed of", () => {
      const w = wholeNumbers([100, 100], 3);
      const a = wholeNumbers([M, 100], 4);
      const f = df.fn((a) => [a.matmul(w), a.matmul(w, { transposeB: true })]);
      const [plain, turned] = often(f, a);
      assertProduct(plain, a, w);
      assertProduct(turned, a, w, { transposeB: true });
      const bytes = packed();
      assert.equal(Math.floor(bytes / (4 * 100 * 100)), 2);
      often(f, wholeNumbers([2 * M, 100], 5));
      assert.equal(packed(), bytes);
      f.dispose();
      assert.equal(packed(), 0);
    });

    const WRITES = {
      assign: (w) => w.assign(w.reverse(0)),
      assignAdd: (w) => w.assignAdd(other),
      assignSub: (w) => w.assignSub(other),
      "a fused assignment": (w) => w.assign(w.mul(2).sub(other)),
      scatterAssign: (w) => w.scatterAssign([3], w.gather([3]).add(1)),
      "assigning a scatter": (w) => w.assign(df.scatterAdd(w, [[5, 5]], [7])),
      "an optimizer's step": (w) => descend(w, (w) => w.mul(other).sum()),
      "an optimizer's step on rows": (w) => descend(w, (w) => w.gather([2, 9]).sum()),
      "a loop that assigns": (w) =>
        df.whileLoop(
          (i) => i.less(3),
          (i) => {
            w.assignAdd(other);
            return [i.add(1)];
          },
          [0],
        ),
    };
    for (const [name, write] of Object.entries(WRITES)) {
      test(`${name} drops a variable's pack`, () => {
        const w = df.variable(wholeNumbers([K, N], 6));
        const f = df.fn((a) => a.matmul(w));
        for (const change of [write, df.fn((w) => void write(w)), write]) {
          often(f, x);
          assert.ok(packed() > 4 * K * N);
          change(w);
          assert.equal(packed(), 0);
          assertProduct(f(x), x, w.read());
        }
      });
    }

    const REUSES = {
      "an elementwise op": (b) => b.add(other),
      "an op on a view": (b) => b.reshape([-1]).neg().reshape([K, N]),
      "a scatter": (b) => df.scatterAdd(b, [[5, 5]], [7]),
      "adding the gradient of a slice": (b) => {
        const row = b.slice([0, 0], [1, 1]).sum().mul(0).cast("int32");
        return b.add(df.grad((y) => y.stridedSlice([row], [row.add(1)]).sum())(other));
      },
      "a loop that writes rows": (b) =>
        df.whileLoop(
          (i) => i.less(3),
          (i, b) => [i.add(1), df.scatterAdd(b, i.reshape([1, 1]), df.ones([1, N]))],
          [df.tensor(0, { dtype: "int32" }), b],
        )[1],
      "an op on an element of a tensor array": (b) =>
        df
          .tensorArray(df.spec([K, N]), { size: 1 })
          .write(0, b)
          .read(0)
          .neg(),
    };
    for (const [name, change] of Object.entries(REUSES)) {
      test(`${name} that takes over a packed operand drops its pack`, () => {
        // The operands differ, so that no products are merged.
        const run = (a, b) => {
          const results = [];
          for (let i = 0; i < 8; i++) {
            if (i % 4 === 0) b = change(b);
            results.push(a.add(i).matmul(b));
          }
          return df.stack(results);
        };
        const f = df.fn(run);
        for (const seed of [7, 8]) {
          const b = wholeNumbers([K, N], seed);
          const expected = run(x, b);
          assert.deepEqual(f(x, b).view(), expected.view());
          assertProduct(expected.gather(7), x.add(7), change(change(b)));
        }
        assert.ok(packed() < 8 * K * N);
      });
    }

    test("the state of a loop is never multiplied as it was", () => {
      const f = df.fn((a, b) =>
        df.whileLoop(
          (i) => i.less(5),
          (i, b, sum) => [
            i.add(1),
            b.add(1),
            [0, 1, 2, 3].reduce((total, j) => total.add(a.add(j).matmul(b)), sum),
          ],
          [0, b, df.zeros([M, N])],
        ),
      );
      // The sums over j of a + j, and over i of b + i.
      assertProduct(f(x, other)[2], x.mul(4).add(6), other.mul(5).add(10));
    });

    test("the weights that a loop reads are packed, and dropped when they change", () => {
      const [w, u] = [df.variable(other), wholeNumbers([K, N], 3)];
      const body = (i, a, sum) => [
        i.add(1),
        a,
        sum.add(a.add(i).matmul(w)).add(a.sub(i).matmul(u)),
      ];
      const f = df.fn((a) => df.whileLoop((i) => i.less(5), body, [0, a, df.zeros([M, N])])[2]);
      for (let round = 0; round < 2; round++) {
        const [byW, byU] = [
          plainProduct(x.mul(5).add(10), w.read()),
          plainProduct(x.mul(5).sub(10), u),
        ];
        assert.deepEqual(
          f(x).view(),
          byW.map((y, i) => y + byU[i]),
        );
        assert.equal(Math.floor(packed() / (4 * K * N)), 2);
        w.assignAdd(u);
      }
    });

    test("a loop or a callback that assigns the weights between products", () => {
      const w = df.variable(other);
      const products = (a) =>
        [0, 1, 2, 3].map((j) => a.add(j).matmul(w)).reduce((p, q) => p.add(q));
      const inLoop = (i, sum) => {
        const total = sum.add(products(x));
        w.scatterAssign([0], w.gather([0]).add(1));
        return [i.add(1), total];
      };
      const f = df.fn(() => df.whileLoop((i) => i.less(2), inLoop, [0, df.zeros([M, N])])[1]);
      const raised = df.scatterAdd(other.mul(2), [[0]], df.ones([1, N]));
      assertProduct(f(), x.mul(4).add(6), raised);

      w.assign(other);
      const g = df.fn((a) => {
        const before = products(a);
        df.host((_) => void w.assignAdd(other), [before], []);
        return before.add(products(a));
      });
      assertProduct(g(x), x.mul(4).add(6), other.mul(3));
    });

    test("weights that change at every step are not packed", () => {
      const w = df.variable(other);
      const seen = [];
      const step = df.fn((a) => {
        const [da, dw] = df.grad((a, w) => a.matmul(w).square().mean(), { argnums: [0, 1] })(
          a,
          w.read(),
        );
        df.host((_) => void seen.push(packed()), [da], []);
        w.assignSub(dw.mul(1e-6));
      });
      often(step, x);
      assert.deepEqual(seen, [0, 0, 0, 0]);
    });

    test("one row by a matrix, plain or transposed, keeps no second copy", () => {
      const w = df.variable(wholeNumbers([K, K], 9));
      often(
        df.fn((a) => a.matmul(w).matmul(w, { transposeB: true })),
        wholeNumbers([1, K], 1),
      );
      assert.equal(packed(), 0);
    });
  });
}

it("the pack of a large eager tensor is not used once a user has its array", () => {
  const a = wholeNumbers([13, K], 1);
  const w = wholeNumbers([K, 40], 2);
  for (const b of [w.add(1), df.fn((w) => w.add(1))(w)]) {
    assertProduct(often(df.matmul, a, b), a, w.add(1));
    assert.ok(packed() > 4 * K * 40);
    b.view().fill(2);
    assertProduct(a.matmul(b), a, df.fill([K, 40], 2));
  }
});

it("the rows of a data set get only a few packs", () => {
  const [a, rows] = [wholeNumbers([16, 16], 1), wholeNumbers([2000, 16, 16], 2)];
  const sum = df.fn(() =>
    Dataset.fromTensorSlices(rows).reduce(df.zeros([16, 16]), (total, b) =>
      total.add(a.matmul(b, { transposeB: true })),
    ),
  );
  assertProduct(sum(), a, rows.sum(0), { transposeB: true });
  assert.ok(packed() > 0 && packed() < 100 * 4 * 16 * 16, String(packed()));
});

it("packs give way to memoryLimit, and are not made beyond it", () => {
  const x = wholeNumbers([13, K], 1);
  const w = df.variable(wholeNumbers([K, 1000], 10));
  const f = df.fn((a) => a.matmul(w));
  const expected = often(f, x).view();
  assert.ok(packed() > 2.4e6);
  const before = df.configure({ memoryLimit: df.memory().liveBytes + 1e6 });
  try {
    assert.deepEqual(often(f, x).view(), expected);
    assert.equal(packed(), 0);
  } finally {
    df.configure(before);
  }
  assert.deepEqual(often(f, x).view(), expected);
  assert.ok(packed() > 2.4e6);
});

it("a pack that cannot be allocated is done without", () => {
  const w = df.variable(other);
  const f = df.fn((a) => a.matmul(w));
  let spared = 0;
  inTier("never", () => {
    for (let n = 1, reached = true; reached; n++) {
      w.assignAdd(df.zeros([K, N]));
      f(x);
      f(x);
      core.failAllocation(n);
      let result;
      try {
        result = f(x);
      } catch (error) {
        assert.equal(error.code, "ResourceExhausted");
      }
      reached = core.failAllocation(0) === 0;
      if (result) assertProduct(result, x, other);
      if (result && packed() === 0) spared++;
    }
  });
  assert.ok(spared > 0);
});

it("restore drops a variable's pack", async () => {
  const model = { w: df.variable(other) };
  const folder = scratch();
  await save(model, folder);
  model.w.assignAdd(df.ones([K, N]));
  const f = df.fn((a) => a.matmul(model.w));
  often(f, x);
  assert.ok(packed() > 0);
  await restore(model, folder);
  assertProduct(f(x), x, other);
});

it("threads share a pack, and the merge of replicas drops it", async () => {
  const pool = await startWorkers({ count: 2 });
  try {
    const devices = ["cpu:1", "cpu:2"];
    const w = df.variable(other);
    const f = df.fn((a) => a.matmul(w));
    const everywhere = df.fn((a) => [f(a), ...devices.map((name) => remoteCall(name, f, [a]))]);
    const step = replicate((change) => void w.assignAdd(change), devices);
    for (let round = 0; round < 10; round++) {
      const expected = plainProduct(x, other.add(round));
      for (const y of often(everywhere, x)) assert.deepEqual(y.view(), expected);
      assert.equal(Math.floor(packed() / (4 * K * N)), 1);
      step(df.ones([2 * K, N]));
    }
  } finally {
    await pool.stop();
  }
});
