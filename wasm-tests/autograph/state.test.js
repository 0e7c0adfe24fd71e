// Changes that a branch makes out of plain sight, and those that outlast a trace.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertLaw, assertRefused, load } from "./support.js";

describe("a branch that is not taken has no effect", () => {
  for (const body of [
    "const k = Symbol(), o = { [k]: 0 }; if (x > 0) o[k] = 1; return o[k];",
    "const a = []; a.n = 0; if (x > 0) a.n = 1; return a.n;",
    "if (x > 0) arguments[0] = 2; return arguments[0];",
    "const r = /a/g; if (x > 0) r.test('aa'); return r.lastIndex;",
    "const o = { n: 0, up() { this.n++; } }, up = o.up.bind(o); if (x > 0) up(); return o.n;",
    "const o = { n: 0 }; if (x > 0) [o.n] = [3]; return o.n;",
    "const o = { n: 0, get next() { return ++this.n; } }; if (x > 0) x = o.next; return o.n;",
  ]) {
    it(body, () => assertLaw(`function (x) { "use autograph"; ${body} }`, [[-1], [1]]));
  }

  for (const [body, pattern] of [
    ["const d = new DataView(new ArrayBuffer(4)); if (x > 5) d.setInt32(0, 5);", /typed array/],
    ["const a = new Float32Array(20000); if (x > 5) a.fill(1);", /typed array/],
    ["const d = new Date(0); if (x > 5) d.setTime(1);", /a Date/],
    ["const m = new Map([[1, 1], [2, 2]]); if (x > 5) { m.delete(1); m.set(1, 1); }", /order/],
    ["const o = { k: 1 }; if (x > 5) delete o.k;", /only some paths/],
    ["const a = [], push = a.push.bind(a); if (x > 5) push(1);", /length of .* changes/],
    ["if (x > 5) boundOutside(1);", /bound push changes cannot be seen/],
  ]) {
    const names = { boundOutside: Array.prototype.push.bind([]) };
    it(body, () => assertRefused(`(x) => { "use autograph"; ${body} }`, pattern, 1, names));
  }
});

it("does not look at every object for each branch that only assigns variables and fields", () => {
  let looks = 0;
  const ownKeys = () => {
    looks++;
    return [];
  };
  const record = new Proxy({}, { ownKeys });
  const f = load(
    `const data = [record];
    return (x) => { "use autograph";
      const s = { x };
      for (let i = 0; i < 50; i++) if (x > i) s.x = x = Math.abs(df.add(x, data.length)).neg();
      return s.x; };`,
    { record },
  );
  assert.equal(df.fn(f)(df.tensor(2)).item(), -3);
  // The whole trace lists its names and its symbols, before and after.
  assert.ok(looks <= 4, `${looks} looks`);
});

it("assigns to a variable with ++ and -=, eagerly and traced", () => {
  for (const wrap of [(f) => f, df.fn]) {
    const { f, held } = load(`const o = { step: df.variable(0, { dtype: "int32" }) };
      let w = df.variable(3);
      return { held: () => [o.step, w], f(d) { "use autograph";
        let copy = w; copy += 10;
        if (d > 0) w -= d;
        return [o.step++, ++o.step, copy]; } };`);
    const step = wrap(f);
    const results = [1, 0, 1].map((d) => step(df.tensor(d)).map((x) => x.item()));
    assert.deepEqual(results.join(" "), "0,2,13 2,4,12 4,6,12");
    assert.ok(held().every((x) => x instanceof df.Variable));
    assert.deepEqual(
      held().map((x) => x.item()),
      [6, 1],
    );
  }
});

it("refuses a symbolic tensor in what outlasts the trace, and keeps the old value", () => {
  for (const [write, name] of [
    ["total += x", "total"],
    ["o.v = o.v + x", "o.v"],
    ["const { deep } = o; if (x > 0) deep.k = x", "deep.k"],
    ["o.inner = { x }", "o.inner"],
    ["list.push(x)", "list\\[0\\]"],
  ]) {
    const { f, isWhole } =
      load(`let total = 0; const list = [], o = { v: df.variable(0), inner: 1, deep: { k: 1 } };
      return { isWhole: () => total === 0 && !list.length && o.v instanceof df.Variable && o.inner === 1 && o.deep.k === 1,
        f(x) { "use autograph";
          ${write};
        } };`);
    assert.throws(
      () => df.fn(f)(df.tensor(1)),
      new RegExp(`${name} outlasts the trace.*user.js:4`, "s"),
    );
    assert.ok(isWhole());
  }
});

it("warns of a plain counter that a trace changes, and not of state that is made once", (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const warnings = () => warn.mock.calls.map((call) => call.arguments[0]);
  const { counted, seeded, lazy } = load(
    `let calls = 0, seed = 1;
    const next = () => (seed = (seed * 5) % 7);
    const dense = new nn.Dense(2), adam = new nn.Adam({ learningRate: 0.1 });
    return { seeded(x) { "use autograph"; return x + next(); }, counted(x) { "use autograph";
      calls++;
    }, lazy(x) { "use autograph"; this.w ??= df.variable(1); this.size ??= 3;
      adam.apply(df.grad((model) => df.sum(model.call(df.ones([1, 2]) * this.w)))(dense), dense);
    } };`,
    { nn },
  );
  df.fn(lazy).call({}, df.tensor(1));
  assert.deepEqual(warnings(), []);
  for (const f of [counted, counted, seeded]) df.fn(f)(df.tensor(1));
  assert.equal(warnings().length, 2);
  assert.match(warnings()[0], /calls is changed while tracing.*user.js:5/s);
  assert.match(warnings()[1], /seed is changed while tracing.*user.js:4/s);
});
