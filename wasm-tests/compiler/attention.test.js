// Attention by blocks of queries, against the same graph in the executor.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as df from "defun";
import { load } from "defun/saved-model";
import { startWorkers } from "defun/workers";
import { compiledCall, inTier } from "../support/tiers.js";

let seed = 1;
const draw = (shape) =>
  df.tensor(
    new Float32Array(shape.reduce((a, b) => a * b, 1)).map(() => {
      seed = (seed * 48271) % 2147483647;
      return seed / 2 ** 30 - 1;
    }),
    { shape },
  );

/** NaNs and infinities must be the same. */
function assertSame(actual, expected, what) {
  assert.deepEqual(actual.shape, expected.shape, what);
  const wanted = expected.view();
  for (const [i, x] of actual.view().entries()) {
    if (Object.is(x, wanted[i]) || Math.abs(x - wanted[i]) <= 5e-6) continue;
    assert.fail(`${what}: element ${i} is ${x}, not ${wanted[i]}`);
  }
}

/** Compares the tiers, and gives the steps of the plan. */
function check(what, f, ...args) {
  const { result, ops, plan } = compiledCall(f, ...args);
  assertSame(result, f(...args), what);
  return { ops, plan };
}

function checkFused(what, f, ...args) {
  const { ops, plan } = check(what, f, ...args);
  assert.equal(ops.filter((op) => op === "FusedAttention").length, 1, `${what}: ${ops}`);
  return { ops, plan };
}

const attention =
  (logitsOf = (s) => s, weightsOf = (w) => w) =>
  (q, k, v, ...masks) => {
    const logits = logitsOf(df.matmul(q, k, { transposeB: true }), ...masks);
    return weightsOf(logits.softmax(), ...masks).matmul(v);
  };

const operands = (batch, queries, keys, depth = 8, width = depth) => [
  draw([...batch, queries, depth]),
  draw([...batch, keys, depth]),
  draw([...batch, keys, width]),
];

const distance = (s) =>
  df
    .range(s.shape.at(-2))
    .expandDims(1)
    .sub(df.range(s.shape.at(-1)));
const lower = (s) => df.bandPart(df.ones(s.shape.slice(-2)), -1, 0);
const ones = (s) => df.ones([1, ...s.shape.slice(-2)], { dtype: "int32" });

const MASKS = {
  "a scale": (s) => s.div(3),
  "a causal select": (s) => df.where(distance(s).greaterEqual(0), s.mul(0.3), -1e9),
  "a select of the hidden": (s) => df.where(distance(s).less(0), -Infinity, s),
  "a band that is added": (s) => s.add(df.sub(1, lower(s)).mul(-1e4)),
  "a band as in GPT-2": (s) => s.mul(lower(s)).sub(df.sub(1, lower(s)).mul(1e10)),
  "running sums as in Keras": (s) =>
    df.where(df.cumsum(ones(s), 1).greaterEqual(df.cumsum(ones(s), 2)), s, -1e9),
  "a sliding window": (s) => df.where(distance(s).abs().less(11), s, -Infinity),
  "rows that see nothing": (s) => df.where(distance(s).greater(40), s, -1e9),
  "rows that see only -Infinity": (s) => df.where(distance(s).greater(40), s, -Infinity),
  "a mask too weak to hide": (s) => df.where(distance(s).greaterEqual(0), s, -3),
  "scores below the mask": (s) => df.where(distance(s).greaterEqual(0), s.mul(-500), -200),
  "a cap on the logits": (s) => df.where(distance(s).greaterEqual(0), s.tanh().mul(5), -1e9),
  "a bias by distance": (s) => s.sub(distance(s).abs().cast("float32").mul(8)),
};

test("attention is one step, at sizes that fill no tile or block", () => {
  const sizes = [
    [[], 1, 1, 1, 1],
    [[3], 1, 37, 67, 41],
    [[2, 2], 3, 9, 5, 33],
    [[5, 7], 2, 35, 4, 3],
    [[2], 4, 1, 3, 2],
    [[], 33, 17, 1, 1],
    [[2], 70, 1031, 7, 9],
  ];
  for (const size of sizes) checkFused(String(size), attention(), ...operands(...size));
});

test("no mask changes the answer, and none is stored whole", () => {
  for (const [name, mask] of Object.entries(MASKS)) {
    const { plan } = checkFused(name, attention(mask), ...operands([2], 101, 101));
    const largest = Math.max(...plan.steps.flatMap((s) => s.outputs.map(({ spec }) => spec.size)));
    assert.ok(largest < 101 * 101, name);
    checkFused(name, attention(mask), ...operands([2], 2, 50));
  }
  checkFused("long", attention(MASKS["a sliding window"]), ...operands([], 600, 600, 4));
});

test("masks that are given may differ between sequences, heads or queries", () => {
  const select = attention((s, mask) => df.where(mask, s, -1e9));
  const zeroing = attention(
    (s, mask) => df.where(mask, s, -1e9),
    (w, mask) => df.where(mask, w, 0),
  );
  const filling = attention(
    (s, mask) => df.where(mask, s, -1e9),
    (w, mask) => df.where(mask, w, 0.01),
  );
  for (const shape of [[2, 1, 1], [1, 3, 1], [2, 3, 40], [40], []]) {
    const mask = df
      .range(45)
      .cast("float32")
      .less(
        draw([...shape, 1])
          .mul(30)
          .add(20),
      );
    for (const f of [select, zeroing, filling]) {
      checkFused(String(shape), f, ...operands([2, 3], 40, 45), mask);
    }
  }
  const turned = attention((s, bias) => s.add(bias.transpose([1, 0]).expandDims(0)));
  checkFused("transposed", turned, ...operands([2], 40, 45), draw([45, 40]));
});

test("a hidden key or value that is not finite does what it does without blocks", () => {
  for (const name of ["a causal select", "a band that is added"]) {
    for (const odd of [NaN, Infinity, -Infinity, 1e30]) {
      for (const which of [0, 1, 2]) {
        const inputs = operands([], 70, 70, 4).map((x, i) => {
          const values = x.view().slice();
          if (i === which && (which < 2 || odd !== 1e30)) values[66 * 4] = odd;
          return df.tensor(values, { shape: x.shape });
        });
        checkFused(`${name}, ${odd} in input ${which}`, attention(MASKS[name]), ...inputs);
      }
    }
  }
});

test("heads are read and written in place, by matmul or by einsum", () => {
  const swap = (x) => x.transpose([0, 2, 1, 3]);
  const forms = {
    transposes: (q, k, v) => swap(attention()(swap(q), swap(k), swap(v))),
    "keys turned": (q, k, v) =>
      swap(
        swap(q)
          .matmul(k.transpose([0, 2, 3, 1]))
          .softmax()
          .matmul(swap(v)),
      ),
    einsum: (q, k, v) =>
      df.einsum("bnts,bsnh->btnh", df.einsum("btnh,bsnh->bnts", q, k).softmax(), v),
    "einsum, reversed": (q, k, v) =>
      df.einsum("aecd,acbe->abcd", v, df.einsum("aecd,abcd->acbe", k, q).softmax()),
  };
  for (const [name, f] of Object.entries(forms)) {
    for (const queries of [1, 37]) {
      // All the heads may share their keys and values.
      for (const heads of name.startsWith("einsum") ? [3] : [3, 1]) {
        const inputs = [draw([2, queries, 3, 6]), draw([2, 19, heads, 6]), draw([2, 19, heads, 5])];
        assert.deepEqual(checkFused(name, f, ...inputs).ops, ["FusedAttention"], name);
      }
    }
  }
  const byFeature = (q, k, v) => df.matmul(q.matmul(k).softmax(), v, { transposeB: true });
  for (const queries of [1, 9]) {
    checkFused("by feature", byFeature, draw([queries, 6]), draw([6, 19]), draw([5, 19]));
  }
});

test("the attention of a model from Keras is found", async () => {
  const model = await load(new URL("../saved-model/fixtures/keras_attention.zip", import.meta.url));
  const ids = df.range(45).mod(8).add(1).reshape([1, 45]);
  const serve = () => model.signatures.serving_default({ ids }).tokens;
  const { result, events } = inTier("always", serve);
  assertSame(result, inTier("never", serve).result, "tokens");
  const ops = events.flatMap(({ plan }) => plan.steps.map(({ op }) => op));
  assert.deepEqual(
    ops.filter((op) => /Attention|Softmax/.test(op)),
    ["FusedAttention", "FusedAttention"],
  );
});

test("what only looks like attention keeps its answer", () => {
  const scores = (q, k) => df.matmul(q, k, { transposeB: true });
  const forms = {
    "the weights are used again": (q, k, v) => {
      const weights = scores(q, k).softmax();
      return weights.matmul(v).add(weights.sum());
    },
    "the weights are transposed": (q, k, v) =>
      df.matmul(scores(q, k).softmax(), v, { transposeA: true }),
    "the weights are on the right": (q, k, v) => v.matmul(scores(q, k).softmax()),
    "the softmax is over the queries": (q, k, v) => scores(q, k).softmax(1).matmul(v),
    "the mask adds an axis": attention((s) => s.add(draw([3, 1, 1, 9]).mul(0).add(1))),
    "the values add an axis": (q, k, v) => attention()(q, k, df.stack([v, v.neg()])),
    "the heads are summed": (q, k, v) => df.einsum("hqk,hkd->qd", scores(q, k).softmax(), v),
    "a diagonal": (q, k, v) => df.einsum("hqq,hqd->hqd", scores(q, k).softmax(), v),
    "in float64": (...all) => attention()(...all.map((x) => x.cast("float64"))),
    "twice over": (q, k, v) => attention()(attention()(q, k, v), k, v),
  };
  for (const [name, f] of Object.entries(forms)) check(name, f, ...operands([2], 9, 9, 9));
  for (const size of [
    [[0], 3, 4],
    [[2], 0, 4],
    [[2], 3, 0],
    [[2], 3, 4, 0, 2],
    [[], 5, 5, 513, 2],
  ]) {
    check(String(size), attention(), ...operands(...size).map((x) => x.mul(0.1)));
  }
});

test("a long sequence never has all its scores in memory, even at the first call", () => {
  const inputs = operands([2], 2048, 2048, 4);
  const masked = attention((s) => {
    const positions = df.range(s.dim(1));
    return df.where(positions.lessEqual(positions.expandDims(1)), s, -1e9);
  });
  const inputSignature = inputs.map(() => df.spec([2, null, 4]));
  // The scores are 32 MB, and the mask 4 MB.
  const before = df.configure({ memoryLimit: df.memory().liveBytes + 3e6 });
  try {
    for (const f of [df.fn(masked), df.fn(df.fn(masked), { inputSignature })]) {
      const { result } = inTier("auto", () => f(...inputs));
      assertSame(result.slice(0, [2, 1]), inputs[2].slice(0, [2, 1]), "the first row");
    }
  } finally {
    df.configure(before);
  }
});

test("threads give the same bits", async () => {
  const f = df.fn(attention(MASKS["a causal select"]));
  const cases = [
    operands([], 300, 300, 32),
    operands([6], 150, 150, 32),
    operands([9], 1, 999, 64),
  ];
  const run = () => inTier("always", () => cases.map((inputs) => f(...inputs).view())).result;
  const alone = run();
  const pool = await startWorkers({ count: 2 });
  try {
    assert.deepEqual(run(), alone);
  } finally {
    await pool.stop();
  }
});
