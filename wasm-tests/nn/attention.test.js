// Causal attention with fewer queries than keys, and decoding with a cache.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertClose, assertRefused } from "../support/assertions.js";
import { inTier } from "../support/tiers.js";

df.random.setSeed(1);
const layer = new nn.MultiHeadAttention(3, 4, { valueSize: 5 });
const x = df.random.normal([2, 12, 6]);
const whole = layer.call(x, { causal: true });
const steps = (y, first, count) => y.slice([0, first], [-1, count]);

/** Feeds `x` in runs of these lengths. */
function decode(step, lengths) {
  let first = 0;
  const parts = lengths.map((count) => step(steps(x, (first += count) - count, count)));
  return df.concat(parts, 1);
}

test("fewer causal queries than keys are the last positions", () => {
  const attend = (queries, value) => layer.call(queries, { value, causal: true });
  const inputSignature = [df.spec([2, null, 6]), df.spec([2, null, 6])];
  for (const f of [attend, df.fn(attend, { inputSignature })]) {
    for (const count of [1, 5]) {
      assertClose(f(steps(x, 12 - count, count), x), steps(whole, 12 - count, count));
    }
    // More queries than keys start together with them.
    assertClose(steps(f(x, steps(x, 0, 4)), 0, 4), steps(whole, 0, 4));
  }
});

test("decoding with a cache gives the rows of full attention, and again after a reset", () => {
  const cache = layer.createCache(12, { batchSize: 2 });
  const step = (part) => layer.call(part, { cache });
  const general = df.fn(step, { inputSignature: [df.spec([null, null, 6])] });
  for (const compile of ["never", "always"]) {
    for (const f of [step, df.fn(step), general]) {
      assertClose(inTier(compile, () => decode(f, [0, 5, 1, 1, 4, 1])).result, whole);
      assert.equal(cache.position.item(), 12);
      cache.reset();
    }
  }
});

test("one trace and one compilation serve every position, and never copy the cache", () => {
  const cache = layer.createCache(50_000, { batchSize: 2 });
  const step = df.fn((part, given) => layer.call(part, { cache: given }));
  // The first write parts the variables from the zeros that they began as.
  step(steps(x, 0, 1), cache);
  const before = df.configure({ memoryLimit: df.memory().liveBytes + 500_000 });
  try {
    for (const compile of ["never", "always"]) {
      cache.reset();
      const run = () => decode((part) => step(part, cache), Array(12).fill(1));
      const { result, events } = inTier(compile, run);
      assertClose(result, whole);
      assert.equal(events.length, compile === "always" ? 1 : 0);
      const ops = events.flatMap(({ plan }) => plan.steps.map(({ op }) => op));
      assert.ok(!ops.includes("Slice") && ops.includes("FusedAttention") === events.length > 0);
    }
    assert.equal(step.traces.length, 1);
  } finally {
    df.configure(before);
  }
});

test("with a cache, a mask has a column for each position of the capacity", () => {
  const mask = df.range(16).greaterEqual([[[0]], [[3]]]);
  const expected = layer.call(x, { causal: true, mask: mask.slice(0, [-1, -1, 12]) });
  const cache = layer.createCache(16, { batchSize: 2 });
  const step = (part) => layer.call(part, { cache, mask });
  for (const f of [step, df.fn(step)]) {
    cache.reset();
    // The rows of the padding see nothing, and mean nothing.
    const { result } = inTier("always", () => decode(f, [6, 1, 5]));
    assertClose(steps(result, 3, 9), steps(expected, 3, 9));
  }
});

test("a call that is refused leaves the cache as it was", () => {
  const cache = layer.createCache(8, { batchSize: 2 });
  const step = (part, options) => layer.call(part, { cache, ...options });
  step(steps(x, 0, 6));
  for (const f of [step, df.fn(step)]) {
    const full = /the cache is full: its capacity is 8, and this call needs 9 positions/;
    assertRefused(() => inTier("always", () => f(steps(x, 6, 3))), full);
  }
  const next = steps(x, 6, 1);
  assertRefused(() => step(next.slice(0, 1)), /is for float32 and a batch of 2/);
  assertRefused(() => step(next, { mask: [true, true] }), /a column for each of its 8 positions/);
  assertRefused(() => step(next, { mask: df.ones([3, 1, 8], { dtype: "bool" }) }), /broadcast/);
  assertRefused(() => step(next, { training: true }), /no gradient passes through a cache/);
  assertRefused(() => step(next, { cache: {} }), /must come from this layer's createCache/);
  const other = new nn.MultiHeadAttention(3, 4, { valueSize: 5 });
  assertRefused(() => other.call(next, { cache }), /one of another layer/);
  assertRefused(() => layer.createCache(0), /capacity must be a whole number above 0/);
  assertClose(step(steps(x, 6, 2)), steps(whole, 6, 2));
  cache.position.assign(3);
  assertClose(step(steps(x, 3, 2)), steps(whole, 3, 2));
});
