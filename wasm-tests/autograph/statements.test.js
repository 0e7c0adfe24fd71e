// Control flow, variables and objects in converted functions.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertLaw, convert, load, opsOf, plainOf } from "./support.js";

const NUMBERS = [[-2], [0], [1], [3], [8]];
const LISTS = [[[]], [[1]], [[3, -1, 4, 1, -5]], [[-2, -7]]];

/** Each case is a function's source without its directive. */
function laws(calls, cases) {
  for (const [name, source] of Object.entries(cases)) {
    it(name, () => {
      const f = source.replace("{", '{ "use autograph";');
      for (const dtype of ["float64", "int32"]) assertLaw(f, calls, { dtype });
    });
  }
}

describe("jumps", () => {
  laws(NUMBERS, {
    "a value that only the break brings out needs no start": `(n) => {
      let found, i = 0;
      while (true) { if (i * i > n) { found = { i, square: i * i }; break; } i++; }
      return found; }`,
    "a path that has returned need not set a variable": `(n) => {
      let y;
      if (n > 0) { if (n > 5) return -1; y = n; } else y = 7;
      return y * 2; }`,
    "a path that has continued need not set one": `(n) => {
      let sum = 0, y;
      for (let i = 0; i < n; i++) { if (i % 2 === 0) continue; else y = i; sum += y; }
      return sum; }`,
    "a temporary from outside a loop is no state": `(n) => {
      let a = 0, b = 1, t;
      for (let i = 0; i < n; i++) { t = a + b; a = b; b = t; }
      return a; }`,
    "a do loop sets its variables at least once": `(n) => {
      let half; do { half = n / 2; n = Math.floor(half); } while (half > 1);
      return half; }`,
    "cases fall through, and default may be anywhere": `(n) => {
      let s = "";
      switch (n) { case 0: s += "a"; default: s += "d"; case 1: s += "b"; break; case 3: let c = "c"; case -9: c = "e"; s += c; }
      return s; }`,
    "a switch sets a variable in each case": `(n) => {
      let y; switch (true) { case n < 0: y = -1; break; case n > 2: y = 1; break; default: y = 0; }
      return y; }`,
    "finally runs on the way out, and may override a return": `(n) => {
      const log = { count: 0 };
      const f = () => { try { if (n > 0) return 1; log.count += 10; } finally { log.count++; if (n > 5) return 2; } return 3; };
      return [f(), log.count]; }`,
    "a catch takes what is thrown on plain values": `(n) => {
      try { n = n * 2; JSON.parse("{"); } catch { if (n > 1) return n; n = -n; }
      return n + 1; }`,
    "a throw stops only the runs that reach it": `(n) => {
      for (let i = 0; i < n; i++) if (i > 4) throw new RangeError(\`stop at-\${i}-of-\${n}\`);
      let y; if (n < 0) throw new Error("stop negative"); else y = n;
      return y; }`,
    "a helper's throw does too": `(n) => {
      const fail = (why) => { throw new Error("stop " + why); };
      return n > 2 ? fail(n) : n; }`,
  });

  it("makes one loop of a break under a plain bound of 100,000", () => {
    const f = df.fn(
      convert(`(x) => { "use autograph";
      for (let i = 0; i < 100000; i++) { if (x > 1e4) return i; x += 0.25; }
      return -1; }`),
    );
    assert.deepEqual(
      [0, -1e5, 2e4].map((x) => f(df.tensor(x)).item()),
      [40001, -1, 0],
    );
    assert.ok(opsOf(f.traces[0]).length < 60);
  });

  it("unrolls a loop for as long as plain values decide it", () => {
    const f = df.fn(
      convert(`(x) => { "use autograph";
      for (let i = 0; i < 3 || x < 100; i++) x *= 2;
      return x; }`),
    );
    assert.equal(f(df.tensor(200)).item(), 1600);
    const { nodes } = f.traces[0].graph;
    assert.deepEqual(
      nodes.map(({ op }) => op).filter((op) => /Mul|While/.test(op)),
      ["Mul", "Mul", "Mul", "While"],
    );
  });

  it("loops in the graph over the rest of a long array", () => {
    const table = Array.from({ length: 5000 }, (_, i) => i / 2);
    const f = `(x) => { "use autograph"; for (const t of table) if (t > x) return t; return -1; }`;
    assertLaw(f, [[-1], [7], [9000]], { names: { table } });
    assert.ok(opsOf(df.fn(convert(f, { table })).concrete(df.spec([]))).length < 80);
  });
});

describe("variables", () => {
  laws(NUMBERS, {
    "var and functions are hoisted past an early return": `(n) => {
      if (n < 0) return twice(n);
      var scale = 3; const offset = n + 1;
      if (n > 2) { var late = 5; } else late = 6;
      return shifted() + late;
      function twice(x) { return 2 * x; }
      function shifted() { return offset * scale; } }`,
    "a closure keeps the variables of its own step": `(n) => {
      const fs = [];
      for (let i = 0; i < 4; i++) { fs.push(() => i * n); if (i === 1) i++; }
      return fs.map((f) => f()); }`,
    "a closure assigns a local of the function": `(n) => {
      let count = 0; const tick = () => count++;
      for (let i = 0; i < n; i++) if (i % 3 !== 1) tick();
      return count; }`,
    "a closure assigns a variable that only it can see": `(n) => {
      const counter = () => { let k = 0; return () => ++k; };
      const [a, b] = [counter(), counter()];
      for (let i = 0; i < n; i++) { a(); const own = counter(); own(); if (own() + i > 3) b(); }
      return [a(), b()]; }`,
    "this and arguments are the function's": `function (n) {
      const o = { k: 4, f(x) { if (x > 0) { this.k += arguments[0]; } return this.k; } };
      return n > 1 ? o.f(arguments[0]) : arguments.length; }`,
    "a target is evaluated once, and before the operand": `(n) => {
      let i = 0, x = n; const a = [1, 2, 3];
      a[i++] += (a[0] = 10) + n; x += (x = 5); a[i++]++; a[--i] ||= 9;
      return [a, i, x]; }`,
    "optional chains end early": `(n) => {
      const o = { rows: [n, 2], none: null }; let calls = 0;
      return [o?.rows[n > 0 ? 1 : 0], o.none?.[calls++].x ?? -1, o.rows?.length, o.none?.some(() => true) ?? false, calls]; }`,
    "null and undefined are compared plainly": `(n, missing = undefined) => {
      return [n === null, n != null, n == undefined, missing ?? n, typeof n, n === "1"]; }`,
  });

  it("keeps the error of a variable that is read before its declaration", () => {
    const f = convert(
      `(n) => { "use autograph"; if (n) return k(); const v = 1; return k(); function k() { return v; } }`,
    );
    assert.equal(f(0), 1);
    assert.throws(() => f(1), { name: "ReferenceError", message: /'v' before initialization/ });
  });
});

describe("objects", () => {
  laws(NUMBERS, {
    "fields, elements and entries are state, however they are changed": `(n) => {
      const o = { a: 0, inner: { b: 1 } }, list = [0, 0], map = new Map([["k", 1]]), alias = o.inner;
      for (let i = 0; i < n; i++) { Object.assign(o, { a: o.a + i }); alias.b *= 2; list.fill(i, 1); map.set("k", map.get("k") + 2); }
      return [o, list, map.get("k")]; }`,
    "private fields and accessors are too": `(n) => {
      class Mean { #sum = 0; _count = 0;
        add(x) { this.#sum += x; this.count += 1; }
        get count() { return this._count; } set count(k) { this._count = k; }
        get value() { return this.count > 0 ? this.#sum / this.count : 0; } }
      const mean = new Mean();
      for (let i = 0; i < n; i++) mean.add(i * i);
      return mean.value; }`,
    "a new object at each step is state": `(n) => {
      class Point { constructor(x, y) { this.x = x; this.y = y; } turned() { return new Point(-this.y, this.x + 1); } }
      let p = new Point(1, 0), s = { list: [0, 1], name: "same" };
      for (let i = 0; i < n; i++) { p = p.turned(); s = { ...s, list: [s.list[1], p.x] }; }
      return [p.x, p.y, s.list, s.name.length]; }`,
    "an object that only one variable holds may be both replaced and changed": `(n) => {
      let s = { x: 1, k: 0 };
      while (s.k < n) { if (s.k % 3 === 1) s = { ...s, x: s.x * 2 }; else s.x += 5; s.k++; }
      s.x += 1;
      return s; }`,
    "both sides may add the same field or item": `(n) => {
      const o = {}, list = [];
      if (n > 0) { o.x = 1; list.push(n); } else { o.x = 2; list.push(-n); }
      return [o, list]; }`,
    "a tensor indexes an array, to read and to write": `(n) => {
      const counts = [0, 0, 0], table = new Float64Array([0.5, 1.5, 2.5]), grid = [[1, 2], [3, 4]];
      for (let i = 0; i < n; i++) counts[(i * i) % 3] += table[i % 3] * grid[i % 2][1];
      return counts; }`,
    "array methods take tensors' answers": `(n) => {
      const xs = [n, 3, n * n];
      return [xs.some((x) => x > 8), xs.every((x) => x > 0), xs.findIndex((x) => x >= 3), xs.includes(1), xs.indexOf(9), xs.at(n > 0 ? -1 : 0), xs.join("/"), xs.map(Math.abs)]; }`,
  });

  laws(LISTS, {
    "&& guards an index": `(xs) => { let i = 0; while (i < xs.length && xs[i] > -2) i++; return i; }`,
    "a size that the trace does not know is a number": `(xs) => {
      let sum = 0; for (let i = 0; i < (xs.shape ? xs.shape[0] : xs.length); i++) sum += xs[xs.length - 1 - i] * i;
      return sum; }`,
    "for...of goes over a tensor of any length": `(xs) => {
      let best = -Infinity, at = -1, i = 0;
      for (const x of xs) { if (x > best) [best, at] = [x, i]; i++; }
      return [best, at, i / xs.length]; }`,
    "labels leave nested loops": `(xs) => {
      let pairs = 0;
      outer: for (let i = 0; i < xs.length; i++) for (let j = 0; j < xs.length; j++) {
        if (j >= i) continue outer; if (xs[i] + xs[j] === -1) break outer; pairs++; }
      return pairs; }`,
  });

  it("sees what a helper without the directive changes", () => {
    const f = load(`
      function tally() { let n = 0; return { note(x) { n = x; }, get last() { return n; } }; }
      function record(stats, x) { stats.total = df.add(stats.total, x); }
      return (n) => { "use autograph";
        const [t, stats] = [tally(), { total: 0 }];
        for (let i = 0; i < n; i++) { t.note(i); record(stats, i); }
        return [t.last, stats.total]; };`);
    assert.deepEqual(plainOf(df.fn(f)(df.tensor(5))), [4, 10]);
  });

  it("writes rows of a variable, in order", () => {
    const v = df.variable(df.zeros([4, 2]));
    const f = df.fn(
      convert(
        `(rows) => { "use autograph";
      let i = 0;
      for (const row of rows) { if (row[0] < 0) v[i] = 7; else v[i] += row * v[0][0] + 1; i++; }
      return v[1]; }`,
        { v },
      ),
    );
    assert.deepEqual(
      f(
        df.tensor([
          [-1, 0],
          [1, 2],
        ]),
      ).toArray(),
      [8, 15],
    );
    assert.deepEqual(v.toArray(), [
      [7, 7],
      [8, 15],
      [0, 0],
      [0, 0],
    ]);
  });

  it("writes elements of a variable", () => {
    const table = df.variable(df.zeros([3, 3], "int32"));
    const pascal = convert(
      `(n) => { "use autograph";
      for (let i = 0; i < n; i++) { table[i][0] = 1; for (let j = 1; j <= i; j++) table[i][j] += table[i - 1][j - 1] + table[i - 1][j]; } }`,
      { table },
    );
    df.fn(pascal)(df.tensor(3));
    assert.deepEqual(table.toArray(), [
      [1, 0, 0],
      [1, 1, 0],
      [1, 2, 1],
    ]);
  });

  it("sees what a callback without the directive changes", () => {
    const f = load(`
      function repeat(n, action) { "use autograph"; for (let i = 0; i < n; i++) action(); }
      return (n) => { let total = 1; repeat(n, () => { total = df.mul(total, 2); }); return total; };`);
    assert.equal(df.fn(f)(df.tensor(5)).item(), 32);
  });

  it("collects items in a tensor array", () => {
    const f = df.fn(
      convert(`(n) => { "use autograph";
      let list = df.tensorArray(df.spec([], "int32"));
      for (let i = 0; i < n; i++) if (i % 3 > 0) list = list.push(i);
      return list.stack(); }`),
    );
    assert.deepEqual(f(df.tensor(6)).toArray(), [1, 2, 4, 5]);
  });

  it("lets a layer build itself, and an optimizer step, inside a graph loop", () => {
    df.random.setSeed(1);
    const [layer, optimizer] = [new nn.Dense(1), new nn.Adam({ learningRate: 0.1 })];
    const train = df.fn(
      convert(
        `(x, y, limit) => { "use autograph";
      let loss = Infinity;
      for (let step = 0; step < limit && loss > 1e-4; step++) {
        const gradients = df.grad((model) => (loss = ((model.call(x) - y) ** 2).mean()))(layer);
        optimizer.apply(gradients, layer);
      }
      return loss; }`,
        { layer, optimizer },
      ),
    );
    assert.ok(train(df.tensor([[0], [1]]), df.tensor([[1], [3]]), df.tensor(500)).item() <= 1e-4);
    assert.ok(Math.abs(layer.call(df.tensor([[2]])).item() - 5) < 0.1);
  });
});

describe("effects", () => {
  it("runs only the side that is needed, also where it has no result", () => {
    const v = df.variable(0);
    const f = df.fn(
      convert(
        `(x) => { "use autograph"; x > 0 && v.assignAdd(1); x > 1 ? v.assignAdd(10) : null; }`,
        { v },
      ),
    );
    for (const x of [0, 1, 2]) f(df.tensor(x));
    assert.equal(v.item(), 12);
  });

  it("logs and draws random numbers at each run", (t) => {
    const log = t.mock.method(console, "log", () => {});
    const f = df.fn(
      convert(`(n) => { "use autograph";
      for (let i = 0; i < n; i++) console.log(\`step \${i / 2}\`);
      return Math.random(); }`),
    );
    assert.notEqual(f(df.tensor(2)).item(), f(df.tensor(1)).item());
    assert.deepEqual(
      log.mock.calls.map((call) => call.arguments[0]),
      ["step 0", "step 0.5", "step 0"],
    );
  });
});

it("traces each case of a long switch once, however they fall through", () => {
  const cases = Array.from(
    { length: 160 },
    (_, i) => `case ${i}: seen(); y += ${i}; ${i % 40 === 39 ? "break;" : ""}`,
  );
  const f = `(x) => { "use autograph"; let y = 0; switch (x) { ${cases.join("\n")} default: y = -1; } return y; }`;
  let count = 0;
  const names = { seen: () => count++ };
  df.fn(convert(f, names))(df.tensor(0));
  assert.equal(count, 160);
  assertLaw(f, [[0], [39], [97], [159], [160]], { names });
});

it("takes a variable that every case of a switch sets", () => {
  const f = `(x) => { "use autograph"; let y;
    switch (x) { case 0: case 1: y = 5; break; default: y = 6; break; case 2: x++; case 3: y = x; } return y; }`;
  assertLaw(f, [[0], [1], [2], [3], [4]]);
});

it("traces the innermost of nested loops once more for each", () => {
  const heads = Array.from({ length: 8 }, (_, k) => `for (let i${k} = 0; i${k} < n; i${k}++)`);
  const f = `(n) => { "use autograph"; let sum = 0; ${heads.join(" ")} { seen(); sum += n; } return sum; }`;
  let count = 0;
  assert.equal(
    df
      .fn(convert(f, { seen: () => count++ }))(df.tensor(2))
      .item(),
    2 ** 9,
  );
  assert.equal(count, 9);
});

it("settles an inner loop before it finds fault with the code after it", () => {
  for (const use of ["total += a.gather(1) / 2;", "if (i > 0) total = a[1];"]) {
    const f = `(n) => { "use autograph"; let total = 0;
      for (let i = 0; i < n; i++) {
        let [a, b] = [0, 0];
        for (let j = 0; j < n; j++) [a, b] = [b, row];
        ${use}
      }
      return total; }`;
    const traced = df.fn(convert(f, { row: df.tensor([3, 4]) }));
    assert.equal(traced(df.tensor(2)).item(), 4);
  }
});

it("keeps whole the loops of a traced function that a loop calls", () => {
  const count = df.fn(
    convert(`(n) => { "use autograph"; let k = 0; while (k < n) k++; return k; }`),
  );
  const f = `(n) => { "use autograph"; let sum = 0; for (let i = 0; i < n; i++) sum += count(n); return sum; }`;
  assert.equal(df.fn(convert(f, { count }))(df.tensor(3)).item(), 9);
});
