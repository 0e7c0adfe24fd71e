// Quantised weights: their error, and the ops that read them, against plain JavaScript.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { restore, toFiles } from "defun/saved-model";
import { cycle } from "../saved-model/support.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { assertCollected } from "../support/garbage.js";
import { plainProduct } from "../support/products.js";
import { int, opsOf } from "../support/tensors.js";
import { compiledCall, inTier } from "../support/tiers.js";

let seed = 0;
const noise = (...shape) => df.random.normal(shape, { seed: ++seed });
const largest = (values) => values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);

/** The stated error of a weight, and the stated share of float32's bytes. */
const FORMATS = {
  float16: { error: (x, _, all) => Math.max(Math.abs(x) / 2 ** 11, all / 2 ** 39), share: 0.501 },
  int8: { error: (_, block) => block / 254, share: 0.282 },
  int4: { error: (_, block) => block / 14, share: 0.157 },
};

function assertWithinError(weights, dtype) {
  const [given, columns] = [weights.view(), weights.shape[1]];
  const stored = df.quantize(weights, { dtype }).dequantize();
  assert.deepEqual(stored.shape, weights.shape);
  const all = largest(given);
  for (const [i, actual] of stored.view().entries()) {
    const first = i - ((i % columns) % 32);
    const block = given.subarray(first, Math.min(first + 32, i - (i % columns) + columns));
    const bound = FORMATS[dtype].error(given[i], largest(block), all) * 1.0001 + 2 ** -125;
    if (!(Math.abs(actual - given[i]) <= bound)) assert.fail(`${given[i]} became ${actual}`);
  }
}

/** Within the stated error of the product with the weights that `q` stands for. */
function assertProduct(x, q, transposeB) {
  const weights = q.dequantize();
  const actual = x.matmul(q, { transposeB });
  const [m, k] = x.shape;
  const n = q.shape[transposeB ? 0 : 1];
  assert.deepEqual(actual.shape, [m, n]);
  const expected = plainProduct(x, weights, { transposeB });
  const most = largest(weights.view());
  for (const [i, value] of actual.view().entries()) {
    const row = Math.floor(i / n);
    const bound = (k * largest(x.view().subarray(row * k, (row + 1) * k)) * most) / 2 ** 15;
    if (Object.is(value, expected[i]) || Math.abs(value - expected[i]) <= bound) continue;
    assert.fail(`${m} rows by [${q.shape}], ${transposeB}: ${i} is ${value}, not ${expected[i]}`);
  }
}

for (const [dtype, { share }] of Object.entries(FORMATS)) {
  describe(dtype, () => {
    const quantized = (...shape) => df.quantize(noise(...shape), { dtype });

    it("each weight is within the stated error, at any scale", () => {
      for (const scale of [1, 1e-30, 1e-42, 1e36])
        assertWithinError(noise(9, 77).mul(scale), dtype);
      assertWithinError(noise(40, 70).mul(noise(40, 70).mul(4).exp()), dtype);
      assertWithinError(noise(3, 64).abs(), dtype);
      assertWithinError(noise(3, 64).sign(), dtype);
    });

    it("zeros stay zeros, in blocks of their own too", () => {
      const weights = df.concat([df.zeros([5, 40]), noise(5, 30).relu()], 1);
      const stored = df.quantize(weights, { dtype }).dequantize().view();
      assert.ok(weights.view().every((x, i) => x !== 0 || stored[i] === 0));
      const zeros = df.quantize(df.zeros([5, 7]), { dtype });
      assert.equal(largest(noise(1, 5).matmul(zeros).view()), 0);
    });

    it("takes the stated share of the bytes, in memory and in a file", async () => {
      const weights = noise(512, 512);
      const before = df.memory().liveBytes;
      const q = df.quantize(weights, { dtype });
      const f = df.fn((x) => x.matmul(q).add(df.gather(q, 3)), {
        inputSignature: [df.spec([1, 512])],
      });
      const most = share * 4 * 512 * 512;
      assert.ok(q.bytes <= most);
      compiledCall((x) => f(x), noise(1, 512));
      assert.ok(df.memory().liveBytes - before < most + 1e5);
      const files = [...(await toFiles({ q, f })).values()];
      assert.ok(files.reduce((sum, file) => sum + file.length, 0) < most + 2e4);
    });

    it("products are within the stated error, at the edges of every block", () => {
      const shapes = [
        [1, 1],
        [1, 70],
        [2, 33],
        [7, 31],
        [32, 64],
        [259, 45],
        [35, 263],
        [517, 201],
      ];
      for (const [rows, columns] of shapes) {
        const q = quantized(rows, columns);
        for (const m of rows > 500 ? [1, 33] : [0, 1, 3, 9, 34]) {
          assertProduct(noise(m, rows), q, false);
          assertProduct(noise(m, columns), q, true);
        }
      }
    });

    it("extreme sums, and tiny, huge, zero or infinite inputs", () => {
      const flat = df.quantize(df.ones([600, 600]), { dtype });
      const q = quantized(40, 40);
      for (const transposeB of [false, true]) {
        for (const sign of [1, -1]) assertProduct(df.fill([1, 600], sign), flat, transposeB);
        for (const scale of [0, 1e-25, 1e30]) assertProduct(noise(2, 40).mul(scale), q, transposeB);
        for (const odd of [NaN, Infinity, -Infinity]) {
          const x = df.scatterUpdate(noise(2, 40), [[1, 37]], [odd]);
          const actual = x.matmul(q, { transposeB });
          const expected = df.tensor(plainProduct(x, q.dequantize(), { transposeB }));
          assertClose(actual.reshape([-1]), expected, 1e-4);
        }
      }
    });

    it("any batch of rows, with the same bits eagerly, traced, compiled and loaded", async () => {
      const q = quantized(45, 45);
      const callback = (x) => x.matmul(q).tanh().matmul(q, { transposeB: true });
      const f = df.fn(callback, { inputSignature: [df.spec(null)] });
      const loaded = await cycle({ q, f });
      for (const shape of [[45], [1, 45], [2, 3, 45], [3, 2, 6, 45]]) {
        const x = noise(...shape);
        const expected = callback(x);
        assert.deepEqual(expected.shape, shape);
        assert.deepEqual(expected.view(), callback(x.reshape([-1, 45])).view());
        for (const tier of ["never", "always"]) {
          for (const g of [f, loaded.f]) {
            assert.deepEqual(inTier(tier, () => g(x)).result.view(), expected.view());
          }
        }
      }
      const { ops } = compiledCall((x) => loaded.f(x), noise(1, 45));
      assert.equal(ops.filter((op) => op === "_QuantizedMatMul").length, 2);
      const x = noise(2, 45, 3);
      assertClose(x.matmul(q, { transposeA: true }), x.transpose([0, 2, 1]).matmul(q), 0);
    });

    it("gather gives rows, for indices of any shape", () => {
      const q = quantized(11, 70);
      const table = q.dequantize().toArray();
      assert.deepEqual(df.gather(q, 10).toArray(), table[10]);
      assert.deepEqual(df.gather(q, [[3n], [0n]]).toArray(), [[table[3]], [table[0]]]);
      assert.deepEqual(df.gather(q, int([])).shape, [0, 70]);
      const mapped = df.vmap((i) => df.gather(q, i));
      assert.deepEqual(mapped(int([4, 4, 1])).toArray(), [table[4], table[4], table[1]]);
      for (const i of [11, -1]) assertRefused(() => df.gather(q, [i]), /gather: index .* 11 rows/);
    });

    it("gradients, jvp and vmap are those of the weights that it stands for", () => {
      const q = quantized(37, 50);
      const [x, tangent] = [noise(3, 37), noise(3, 37)];
      const all = (w) => {
        const f = (x) => x.matmul(w).mul(0.1).tanh().matmul(w, { transposeB: true });
        const gradient = df.grad((x) => f(x).mul(0.1).sin().mean());
        const pairs = [df.jvp(f, [x], [tangent]), df.jvp(gradient, [x], [tangent])];
        return [...pairs.flat(), df.vmap(f)(x), df.vmap(gradient)(x)];
      };
      const expected = all(q.dequantize());
      for (const actual of [all(q), df.fn(all)(q)]) {
        for (const [i, y] of actual.entries()) {
          assert.ok(largest(y.sub(expected[i]).view()) < 1e-3 * largest(expected[i].view()));
        }
      }
    });
  });
}

it("float16 rounds as IEEE 754 does, to the even one of two that are as near", () => {
  const weights = [[1 + 2 ** -11, 1 + 3 * 2 ** -11, -0.1, 65504, 2 ** -24, -0]];
  assert.deepEqual(df.quantize(weights, { dtype: "float16" }).dequantize().toArray(), [
    [1, 1 + 2 ** -9, -0.0999755859375, 65504, 2 ** -24, -0],
  ]);
});

it("frozen and compiled functions keep the weights as they are stored", () => {
  const q = df.quantize(noise(64, 64));
  const f = df.fn((x) => x.matmul(q).add(df.gather(q, [1])));
  const frozen = df.freeze(f.concrete(df.spec([1, 64])));
  assert.ok(opsOf(frozen.graph).includes("_QuantizedMatMul"));
  const x = noise(1, 64);
  assert.ok(compiledCall((x) => frozen(x), x).ops.includes("_QuantizedMatMul"));
  assert.deepEqual(frozen(x).view(), f(x).view());
});

it("bad weights, options and uses are refused", () => {
  const q = df.quantize(noise(3, 4));
  const refusals = [
    [() => df.quantize([[1, NaN]]), /quantize: the weight at \[0,1\] is NaN/],
    [() => df.quantize([[1], [-Infinity]], { dtype: "float16" }), /at \[1,0\] is NaN, infinite/],
    [() => df.quantize([1, 2]), /quantize: needs a matrix.*float32\[2\]/],
    [() => df.quantize(df.zeros([0, 3])), /quantize: needs a matrix with some elements/],
    [() => df.quantize(int([[1]])), /quantize: .*float32.*int32/],
    [() => df.quantize([[1]], { dtype: "int2" }), /dtype must be "float16", "int8" or "int4"/],
    [() => df.quantize([[1]], { bits: 4 }), /unknown option "bits"/],
    [() => df.quantize(q), /quantize: cannot make a tensor of quantized int8\[3,4\]/],
    [
      () => noise(2, 4).matmul(q),
      /inner sizes differ, float32\[2,4\] and quantized float32\[3,4\]/,
    ],
    [() => noise(2, 3).cast("float64").matmul(q), /matmul: .*float32.*float64/],
    [() => df.matmul(q, noise(4, 2)), /only matmul takes as its second operand/],
    [() => noise(3, 4).add(q), /add: .*dequantize\(\) gives a tensor/],
    [() => df.gather(q, [0], { axis: 1 }), /gather: quantized weights give only rows/],
  ];
  for (const [callback, message] of refusals) assertRefused(callback, message);
  q.dispose();
  assert.throws(() => noise(1, 3).matmul(q), /disposed/);
});

it("a checkpoint of another shape is refused, though its blocks are as many", async () => {
  const files = await toFiles({ q: df.quantize(noise(3, 9)) });
  await assert.rejects(restore({ q: df.quantize(noise(3, 5)) }, files), /q\.columns is .*5.*9/);
});

it("it is freed when nothing refers to it", () =>
  assertCollected(() => void noise(1, 9).matmul(df.quantize(noise(9, 9)))));

describe("a model", () => {
  class Tied extends nn.Module {
    embedding = new nn.Embedding(50, 32);
    attention = new nn.MultiHeadAttention(2, 16);
    hidden = new nn.Dense(32, { activation: "tanh" });

    forward(ids) {
      const x = this.embedding.call(ids);
      const y = this.hidden.call(x.add(this.attention.call(x)));
      return y.matmul(this.embedding.embeddings, { transposeB: true });
    }
  }
  const ids = int([[1, 49, 7]]);

  it("is quantised in place, also for functions that were traced before", async () => {
    const model = new Tied();
    assert.throws(() => nn.quantizeLayers(model), /has no variables yet/);
    const f = df.fn((ids) => model.call(ids));
    const exact = f(ids);
    const total = () => /(\S+) weights, of which/.exec(model.summary())[1];
    const count = total();
    assert.equal(nn.quantizeLayers(model, { dtype: "int8" }), model);
    assert.equal(total(), count);
    assert.ok(model.hidden.kernel instanceof df.QuantizedWeights);
    assert.ok(model.trainableVariables.every(({ rank }) => rank === 1));
    const error = largest(f(ids).sub(exact).view()) / largest(exact.view());
    assert.ok(error > 0 && error < 0.02, String(error));

    const other = new Tied();
    other.call(ids);
    await restore(nn.quantizeLayers(other), await toFiles(model));
    assert.deepEqual(other.call(ids).view(), f(ids).view());
  });

  it("still trains what is not quantised", () => {
    const model = new Tied();
    model.call(ids);
    model.embedding.embeddings = df.quantize(model.embedding.embeddings, { dtype: "int4" });
    const optimizer = new nn.Adam({ learningRate: 0.01 });
    const loss = () => nn.sparseSoftmaxCrossEntropy(ids, model.call(ids));
    const step = df.fn(() => optimizer.apply(df.grad(loss)(model), model));
    const before = loss().item();
    for (let i = 0; i < 10; i++) step();
    assert.ok(loss().item() < before - 0.1);
  });
});
