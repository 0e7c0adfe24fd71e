// Models that compute in the dtypes that defun lacks.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { load, toFiles } from "defun/saved-model";
import { inTier } from "../support/tiers.js";
import { assertSame, callsIn, FIXTURES, fixture } from "./recorded.js";

const calls = callsIn(new URL("narrow_dtypes.json", FIXTURES));
const open = () => load(fixture("narrow_dtypes"));

function replayExactly(model) {
  for (const { path, args, result } of calls) assertSame(model[path](...args), result, path, 0);
}

for (const tier of ["never", "always"]) {
  it(`every result is exactly TensorFlow's, when compiling is "${tier}"`, async () => {
    const model = await open();
    inTier(tier, () => replayExactly(model));
  });
}

it("saving again does not add to the graph", async () => {
  const once = await load(await toFiles({ f: (await open()).float16_conversions }));
  const twice = await load(await toFiles(once));
  const opsOf = (model) => model.f.concrete().graph.nodes.map(({ op }) => op);
  assert.deepEqual(opsOf(twice), opsOf(once));
});

it("an argument is rounded or wrapped to the dtype that it stands for", async () => {
  const model = await open();
  const asFloat32 = (name, values) =>
    model[`${name}_conversions`](values)[10].toArray().slice(0, 2);
  const padded = (...values) => [...values, 0, 0, 0, 0, 0, 0];
  assert.deepEqual(asFloat32("float16", padded(2049, 1e5)), [2048, Infinity]);
  assert.deepEqual(asFloat32("int8", padded(128, -129)), [-128, 127]);
});

it("a gradient passes through the rounding of halves", async () => {
  const model = await open();
  const sumOfProducts = (x) => model.bfloat16_arithmetic(x)[2].sum();
  const x = df.tensor([1, 2, 3, 4, 5, 6, 7, 8]);
  assert.deepEqual(df.grad(sumOfProducts)(x).toArray(), Array(8).fill(2 * 36));
});
