// freeze: variables become constants, and calls are inlined.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { load, toFiles } from "defun/saved-model";
import { assertRefused } from "../support/assertions.js";

const opsOf = ({ graph }) => [graph, ...graph.functions].flatMap((g) => g.nodes.map((n) => n.op));

it("a frozen function has no variable, call or library, and misses later assignments", () => {
  const [v1, v2] = [df.variable(3), df.variable(2)];
  const product = df.fn(() => v1.mul(v2));
  const f = df.fn((x) => product().mul(x));
  const frozen = df.freeze(f.concrete(df.spec([])));
  v1.assign(100);
  assert.equal(frozen(1).item(), 6);
  assert.equal(f(df.tensor(1)).item(), 200);
  assert.deepEqual(opsOf(frozen).sort(), ["Const", "Mul", "Placeholder"]);
  assert.deepEqual([frozen.captures, frozen.graph.functions], [[], []]);
});

it("a loaded function freezes too, and a frozen one can be saved", async () => {
  const [v1, v2] = [df.variable(3), df.variable(2)];
  const squash = df.customGradient((x) => [x.mul(v2), (upstream) => upstream]);
  const f = df.fn((x) => squash(v1.mul(x)), { inputSignature: [df.spec([])] });
  const loaded = await load(await toFiles({ v1, v2, f }));
  const frozen = df.freeze(loaded.f.traces[0]);
  loaded.v1.assign(100);
  assert.equal(frozen(1).item(), 6);
  assert.deepEqual([frozen.captures, frozen.graph.functions], [[], []]);
  const again = await load(await toFiles({ frozen }));
  assert.equal(again.frozen(df.tensor(2)).item(), 12);
});

it("it keeps the signature and the structure of the result, and outlives its source", () => {
  const scale = df.variable([1, 2]);
  const f = df.fn(({ x }, n) => ({ b: x.mul(scale), a: [x.sum().add(n)] }));
  const concrete = f.concrete({ x: df.spec([null, 2]) }, 7);
  const frozen = df.freeze(concrete);
  assert.equal(frozen.signature, concrete.signature);
  f.dispose();
  scale.dispose();
  const { b, a } = frozen({ x: [[3, 4]] });
  assert.deepEqual([b.toArray(), a[0].item()], [[[3, 8]], 14]);
});

it("variables are frozen inside branches and loops, and rows of them too", () => {
  const [base, table] = [df.variable(2), df.variable([10, 20, 30])];
  const f = df.fn((n) => {
    const [, power] = df.whileLoop(
      (i) => i.less(n),
      (i, x) => [i.add(1), x.mul(base)],
      [df.tensor(0, { dtype: "int32" }), df.tensor(1)],
    );
    return df.cond(
      n.less(3),
      () => power.add(df.gather(table, n)),
      () => power.neg(),
    );
  });
  const frozen = df.freeze(f.concrete(df.spec([], "int32")));
  base.assign(0);
  table.assign([0, 0, 0]);
  assert.deepEqual([frozen(2).item(), frozen(5).item()], [34, -32]);
  assert.deepEqual(
    opsOf(frozen).filter((op) => /Variable|Resource/.test(op)),
    [],
  );
});

it("host ops keep their order, and tables are still looked up", () => {
  const seen = [];
  const table = df.lookupTable({ keys: ["a", "b"], values: [1, 2] }, { defaultValue: 0 });
  const note = df.fn((x) => void df.host((v) => void seen.push(v.item()), [x], []));
  const f = df.fn((key) => {
    const found = table.lookup(key);
    note(found);
    note(found.neg());
  });
  df.freeze(f.concrete(df.spec([], "string")))("b");
  assert.deepEqual(seen, [2, -2]);
});

it("a function that assigns is refused, with the line", () => {
  const count = df.variable(0);
  const bump = df.fn(() => void count.assignAdd(1), { name: "bump" });
  const before = df.fn(() => bump()).concrete();
  assertRefused(() => df.freeze(before), /freeze: bump assigns to a variable \(freeze\.test\.js:/);
  assert.equal(count.read().item(), 0);
});

it("what is no concrete function is refused", () => {
  assertRefused(() => df.freeze(df.fn((x) => x)), /expected a concrete function/);
});
