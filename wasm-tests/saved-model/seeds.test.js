// Loaded random ops that have a seed. The fixture's recorded calls check their numbers.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { load } from "defun/saved-model";
import { assertSame, callsIn, FIXTURES, fixture, replay } from "./recorded.js";
import { cycle } from "./support.js";

const open = () => load(fixture("seeded_ops"));
const calls = callsIn(new URL("seeded_ops.json", FIXTURES));
const [first, second] = calls.filter(({ path }) => path === "uniform");

it("goes on with TensorFlow's sequence once it is saved again", async () => {
  const model = await open();
  replay(model, [first]);
  replay(await cycle(model), calls.slice(1));
});

it("keeps its sequence inside a trace, whatever random.setSeed does", async () => {
  const { uniform } = await open();
  const f = df.fn((n) => uniform(n));
  for (const { args, result } of [first, second]) {
    df.random.setSeed(1);
    assertSame(f(...args), result);
  }
});

it("repeats from load to load where its numbers are not TensorFlow's", async () => {
  const draws = ({ others }) => [0, 1].map(() => others(8).map((x) => x.toArray()));
  const [once, again] = [draws(await open()), draws(await open())];
  assert.deepEqual(once, again);
  for (const [i, x] of once[0].entries()) assert.notDeepEqual(x, once[1][i]);
});

it("draws other numbers for each element under vmap, the same at each load", async () => {
  const rows = ({ uniform }) =>
    df
      .vmap((x) => uniform(3).add(x))(df.zeros([4]))
      .toArray();
  const drawn = rows(await open());
  assert.equal(new Set(drawn.flat()).size, 12);
  assert.deepEqual(rows(await open()), drawn);
});

it("cannot be frozen, since it has state", async () => {
  const { uniform } = await open();
  assert.throws(
    () => df.freeze(uniform.concrete()),
    /assigns to a variable \(node .*RandomUniform\)/,
  );
});
