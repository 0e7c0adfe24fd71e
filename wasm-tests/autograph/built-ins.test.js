// Built-in functions and methods, given a tensor where the plain run has an array or a number.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertLaw, assertRefused, convert, plainOf, unconverted } from "./support.js";

const sourceOf = (body) =>
  `(a, n) => { "use autograph"; ${body.includes("return") ? body : `return ${body};`} }`;
const ARGUMENTS = [[3, 1, 1, 2], 2];
const tensors = () => ARGUMENTS.map((value) => df.tensor(value, { dtype: "int32" }));
const expected = (body) => plainOf(unconverted(sourceOf(body))(...structuredClone(ARGUMENTS)));

describe("on a tensor of any length", () => {
  for (const body of [
    "a.reduce((sum, x, i) => sum + x * i, n)",
    "a.reduce((most, x) => (x > most ? x : most))",
    "let sum = 0; a.forEach((x, i) => { if (i < n) sum += x; }); return sum;",
    "[a.some((x) => x > n), a.every((x) => x > n), a.some(Boolean)]",
    "[a.slice(), a.slice(1), a.slice(-2), a.slice(1, -1), a.slice(0, 9), a.slice(n), a.slice(-n)]",
    "[Array.isArray(a), Array.isArray(n)]",
    "[parseFloat(n), n.toString(), n.valueOf(), String([n, n])]",
  ]) {
    it(body, () => assertLaw(sourceOf(body), [ARGUMENTS, [[5], 0], [[0, 4], 7]]));
  }
});

describe("on a tensor of known length", () => {
  for (const body of [
    "a.map((x, i) => x * i)",
    "a.map(Math.abs).concat(a, n)",
    "a.concat([n]).length",
    "let sum = 0; for (const [i, x] of a.entries()) sum += i * x; return sum;",
    "[[0].concat(a), [a, [a]].flat(), [a, [a]].flat(2), [1].flatMap(() => a)]",
    "[Object.keys(a), Object.values(a), Object.keys(n), 3 in a, 4 in a]",
    "[{ ...a }, a instanceof Array, n instanceof Array]",
    "[n > 5, n < 5].map(Boolean)",
    "[a.includes(n), a.indexOf(1), a.join('-'), a.toReversed()]",
    "[Array.from(a, (x) => x + 1), Array.of(n), Array(n, n), Array(2).fill(n)]",
    "[Math.max.apply(null, a), Array.prototype.map.call(a, (x) => -x)]",
    "const { max } = Math; return max(n, 9);",
    "new Map([['k', n]]).set('j', a).get('k')",
  ]) {
    it(body, () => {
      const f = convert(sourceOf(body));
      assert.deepEqual(plainOf(f(...structuredClone(ARGUMENTS))), expected(body));
      for (const g of [f, df.fn(f)]) assert.deepEqual(plainOf(g(...tensors())), expected(body));
    });
  }
});

describe("where a value is needed, it is used eagerly and refused in a trace", () => {
  for (const body of [
    "Array(n).fill(1)",
    "new Array(n).length",
    "Array.from({ length: n }, (_, i) => i)",
    "[...new Set(a)]",
    "new Set([a[1], a[2]]).size",
    "new Set().add(a[1]).has(a[2])",
    "new Map([[a[1], 5]]).get(1)",
    "Object.fromEntries([[n, 1]])",
    "({ [n]: 1 })",
    "Reflect.get([7, 8, 9], n)",
    "'abc'.replace('b', () => n)",
    "a[0] in { 3: 0 }",
    "Object.hasOwn({ 2: 0 }, n)",
    "[n.toString(2), n.toFixed(1)]",
    "'*'.repeat(n)",
    "[...new Float32Array(a)]",
    "String.fromCharCode(n + 64)",
    "[7, 8, 9].slice(n)",
  ]) {
    it(body, () => {
      const f = convert(sourceOf(body));
      assert.deepEqual(plainOf(f(...tensors())), expected(body));
      assert.throws(
        () => df.fn(f)(...tensors()),
        /(needs a plain value|plain value is needed).*; (use|put).*user\.js:1/s,
      );
    });
  }
});

it("refuses a method that means one thing for arrays and another for tensors", () => {
  for (const [body, cure] of [
    ["a.slice(1, 3)", /stridedSlice\(\[begin\], \[end\]\) or x.slice\(\[begin\], \[size\]\)/],
    ["a.slice(n, n + 1)", /stridedSlice/],
    ["a.sort()", /df\.sort\(x\).*\[\.\.\.x\]\.sort/],
    ["a.sort((p, q) => p - q)", /df\.sort/],
    ["a.reverse()", /df\.reverse\(x\).*\[\.\.\.x\]\.reverse/],
    ["a.push(1)", /push cannot change/],
  ]) {
    const f = convert(sourceOf(body));
    for (const g of [f, df.fn(f)]) assert.throws(() => g(...tensors()), cure);
  }
  const own = convert(sourceOf("[a.slice([1], [3]), a.reverse(0)]"));
  assert.equal(`${plainOf(own(...tensors()))}`, "1,1,2,2,1,1,3");
});

it("keeps a gradient through a built-in, or refuses", () => {
  const gradient = (body) =>
    df
      .grad(convert(sourceOf(body)))(df.tensor(3))
      .item();
  assert.equal(gradient("parseFloat(a) * a"), 6);
  assert.equal(gradient("a.toFixed(1).length * a"), 3);
  assert.throws(() => gradient("[...new Set([a])][0] * a"), /would lose the gradient/);
});

it("leaves Math the real one", (t) => {
  const { random } = Math;
  t.after(() => Object.assign(Math, { random }));
  assert.equal(convert(sourceOf("const m = Math; m.random = () => 4; return Math.random();"))(), 4);
  assert.equal(Math.random(), 4);
});

it("leaves each form of call as it is on plain values", () => {
  const body = `class A { #k = n; #m(x) { return this.#k + x; } m(x) { return this.#m(x); } }
    class B extends A { constructor() { super(); } m() { return super.m(1); } }
    const o = { k: 1, f() { return this.k; }, g: () => () => 2, tag(s, x) { return this.k + x; } };
    const none = null;
    return [new B().m(), new B, o.f?.(), o.h?.(), none?.f(), none?.(), o?.g()(), (o.f)(), o["f"](),
      o.tag\`\${n}\`, o.f.bind({ k: 5 })(), (o, o).f(), o
.f(), delete none?.k, delete o.k, eval("n"), new Date(0).getTime()];`;
  assert.deepEqual(plainOf(convert(sourceOf(body))(...ARGUMENTS)), expected(body));
});

it("checks console.assert at each run, and prints only on the path that is taken", (t) => {
  const log = t.mock.method(console, "log", () => {});
  const f = df.fn(
    convert(
      `(x) => { "use autograph"; console.assert(x > 0, "low"); if (x > 5) console.table("high"); }`,
    ),
  );
  for (const x of [1, -1, 9]) f(df.tensor(x));
  const printed = log.mock.calls.map((call) => call.arguments.join(" "));
  assert.deepEqual(printed, ["Assertion failed: low", "high"]);
  assertRefused(`(x) => { "use autograph"; if (x > 5) console.count(); }`, /use console.log/, 1);
});

describe("on plain values", () => {
  const receivers = () => [
    { a: 1 },
    [3, 1, 2],
    new Uint8Array([2, 1]),
    "b-a",
    7,
    new Map([[1, 2]]),
  ];
  const outcome = (f, method, i, args) => {
    const self = receivers()[i];
    try {
      const result = f(method, self, args);
      return [result?.next ? [...result] : result, self];
    } catch (error) {
      return error.name;
    }
  };
  const source = `(method, self, args) => { "use autograph"; return method.call(self, ...args); }`;
  const TypedArray = Object.getPrototypeOf(Uint8Array);

  for (const { name, prototype } of [Object, Array, TypedArray, String, Number, Map]) {
    it(`each method of ${name} does as it did, on any receiver, and keeps RegExp.$1`, () => {
      const [before, after] = [unconverted(source), convert(source)];
      for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
        if (typeof value !== "function" || key === "constructor") continue;
        for (const args of [[], ["a"], [1, 2], [Array.isArray]]) {
          for (const i of receivers().keys()) {
            /(mark)/.test("mark");
            const expected = [outcome(before, value, i, args), RegExp.$1];
            /(mark)/.test("mark");
            const actual = [outcome(after, value, i, args), RegExp.$1];
            assert.deepEqual(actual, expected, `${key}(${args}) of ${receivers()[i]}`);
          }
        }
      }
    });
  }
});

it("stacks an array of tensors that meets an operator", () => {
  const f = convert(
    sourceOf(
      "const b = a.map((x) => x * n); return [b * 2, 1 + b, -b, b > 2, b & 4, ~b, 64 >>> b, b + ''];",
    ),
  );
  for (const g of [f, df.fn(f)]) {
    assert.deepEqual(plainOf(g(...tensors())), [
      [12, 4, 4, 8],
      [7, 3, 3, 5],
      [-6, -2, -2, -4],
      [true, false, false, true],
      [4, 0, 0, 4],
      [-7, -3, -3, -5],
      [1, 16, 16, 4],
      "6,2,2,4",
    ]);
  }
});

it("refuses a var that hides a parameter from a closure", () => {
  assert.throws(
    () => convert(`(a, b = () => a) => { "use autograph"; var a = 9; return b(); }`),
    /a is declared twice/,
  );
});
