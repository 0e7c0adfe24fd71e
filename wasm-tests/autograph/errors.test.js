// What cannot be converted is an error, with the user's line and the cure.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { assertRefused, convert, load, unconverted } from "./support.js";

// Each body starts on line 2, and the line that the error must name ends with "//".
const REFUSED = [
  [
    "a variable that one branch sets",
    /y is set on only some paths.*give it a value before/,
    "let y;\nif (x > 0) y = 1; //\nreturn y;",
  ],
  [
    "its use, also in a test for undefined",
    /y is set on only some paths/,
    "let y;\nif (x > 0) y = 1;\nreturn y === undefined; //",
  ],
  [
    "a variable that only a loop sets",
    /y is set on only some/,
    "let y;\nwhile (x < 9) y = x++; //\nreturn { y };",
  ],
  [
    "a field that one branch sets",
    /o\.y is set on only some/,
    "const o = {};\nif (x > 0) o.y = 1; //",
  ],
  [
    "null on one path",
    /best is float32\[\] on one path and null on another/,
    "let best = null;\nif (x > 0) best = x; //\nreturn best;",
  ],
  ["a return on one path", /return a value on every path/, "if (x > 0)\nreturn x; //"],
  [
    "a push in a graph loop",
    /length of out changes.*df\.tensorArray/,
    "const out = [];\nwhile (x < 9) {\nout.push(x++); //\n}",
  ],
  ["a push in a branch", /length of out changes/, "const out = [];\nif (x > 0)\nout.push(1); //"],
  [
    "a push to an array from outside",
    /length of outside\.list changes/,
    "while (x++ < 9)\noutside.list.push(1); //",
  ],
  [
    "a new key in a Map",
    /seen\.get\("a"\) is set on only some/,
    'const seen = new Map();\nif (x > 0)\nseen.set("a", 1); //',
  ],
  [
    "a write to a typed array",
    /typed array cannot hold/,
    "const a = new Float32Array(2);\nif (x > 0)\na[0] = 1; //",
  ],
  [
    "a change to a chosen object",
    /a tensor chose the object.*cannot be changed/,
    "const a = { k: 1 }, b = { k: 2 };\nconst c = x > 0 ? a : b;\nc.k++; //",
  ],
  [
    "a change behind a chosen object",
    /one of the choices has changed/,
    "const a = { k: 1 }, b = { k: 2 };\nconst c = x > 0 ? a : b;\na.k++;\nreturn c.k; //",
  ],
  [
    "a change to an object that had an alias",
    /cannot be changed/,
    "let a = { k: 1 };\nconst alias = a;\nif (x > 0) a = { k: 2 };\na.k++; //\nreturn alias.k;",
  ],
  [
    "the identity of a chosen object",
    /has no identity/,
    "const a = { k: 1 }, b = { k: 2 };\nreturn (x > 0 ? a : b) === a; //",
  ],
  [
    "a choice of functions",
    /a function on one path/,
    "return (x > 0 ? Math.sin : Math.cos)(x); //",
  ],
  ["a condition that is not bool", /must be bool, got float32\[\].*x !== 0/, "if (x) return 1; //"],
  [
    "a condition that is not a scalar",
    /must be a scalar, got bool\[2\].*df\.all or df\.any/,
    "while (x * [1, 2] < 3) x++; //",
  ],
  [
    "an effect in a choice by element",
    /k is changed.*by element/,
    "let k = 0;\nreturn x * [1, 2] > 1 ? k++ : 0; //",
  ],
  [
    "a try around a throw in the graph",
    /this try cannot catch.*test for the case with if/,
    'try {\nif (x < 0) throw new Error("no"); //\n} catch { return 0; }\nreturn x;',
  ],
  [
    "a try around an index",
    /this try cannot catch/,
    "try {\nreturn df.range(3)[x]; //\n} catch { return 0; }",
  ],
  [
    "a try around a helper's throw",
    /this try cannot catch/,
    'try { //\nif (x < 0) JSON.parse("{");\n} catch { return 0; }',
  ],
  [
    "a try around a reshape of an unknown size",
    /this try cannot catch/,
    "const y = df.range(x);\ntry {\nreturn y.reshape([3]); //\n} catch { return 0; }",
  ],
  [
    "a try around a sum of unknown sizes",
    /this try cannot catch/,
    "const y = df.range(x);\ntry {\nreturn y + [1, 2]; //\n} catch { return 0; }",
  ],
  [
    "a try around a plain index that is out of range",
    /this try cannot catch/,
    "const y = x + [1, 2];\ntry {\nreturn y[2]; //\n} catch { return 0; }",
  ],
  [
    "a test for the end of a tensor by undefined",
    /never undefined; compare the index with the length/,
    "const a = x + [1, 2, 3];\nlet i = 0;\nwhile (a[i] !== undefined) x += a[i++]; //",
  ],
  [
    "the same where only the run knows the length",
    /never undefined; compare the index with the length/,
    "const a = df.range(x);\nlet i = 0;\nwhile (a[i] != null && i < 5) i++; //\nreturn i;",
  ],
  [
    "a plain loop that adds nodes for ever",
    /over 100000 nodes.*df\.range/,
    "for (;;) x = x.neg(); //",
  ],
  [
    "a choice of objects with different getters",
    /getters, setters or hidden keys differ/,
    "const make = (v) => ({ get v() { return v; } });\nreturn (x > 0 ? make(1) : make(2)).v; //",
  ],
  [
    "a choice of objects with different symbol fields",
    /hidden keys differ/,
    "const k = Symbol();\nreturn (x > 0 ? { [k]: 1 } : { [k]: 2 })[k]; //",
  ],
  [
    "a choice of objects whose keys are in different orders",
    /keys in the same order/,
    "return Object.values(x > 0 ? { a: 1, b: 2 } : { b: 3, a: 4 }); //",
  ],
  [
    "a choice of variables",
    /variable cannot be chosen.*v\.read\(\)/,
    "const [a, b] = outside.variables;\nconst t = x > 0 ? a : b; //\na[0] = 5;\nreturn t[0];",
  ],
  ["a catch that would hide a refusal", /must be bool/, "try {\nif (x) x++; //\n} catch {}"],
  ["await", /await cannot be converted.*df\.host/, "x++;\nawait x; //", "async "],
  [
    "a filter by tensors",
    /cannot decide an array's length/,
    "return [x, x].filter((y) => y > 0); //",
  ],
  ["a tensor as a key", /use if or switch/, "return new Map([[1, 2]]).get(x); //"],
  [
    "a write to a tensor",
    /cannot be changed.*df\.variable/,
    "const y = df.zeros([2]);\ny[0] = x; //",
  ],
  [
    "an iterator that a graph loop advances",
    /an iterator from outside/,
    "const it = [1, 2].values();\nwhile (x < 9)\nx += it.next().value; //",
  ],
  [
    "a generator that a tensor would have to end",
    /might never/,
    "function* all() { for (;;) yield 1; }\nfor (const k of all()) if (x > k) break; //",
  ],
  ["a directive that is not first", /must come first/, 'x++;\n"use autograph"; //'],
];

for (const [name, pattern, body, kind = ""] of REFUSED) {
  it(`refuses ${name}`, () => {
    const line = body.split("\n").findIndex((text) => text.endsWith("//")) + 2;
    const source = `(() => { const outside = { list: [], variables: [df.variable([1]), df.variable([2])] }; return ${kind}(x) => { "use autograph";\n${body}\n}; })()`;
    assertRefused(source, pattern, line);
  });
}

it("refuses a change under a tensor condition to what outlasts the trace, and undoes it", () => {
  const { f, state } = load(`let calls = 0; const stats = { hits: 0 };
    function note() { calls++; }
    return { state: () => [calls, stats.hits], f: {
      variable(x) { "use autograph"; if (x > 0) note(); },
      field(x) { "use autograph"; while (x++ < 3) stats.hits++; },
      count: 0, own(x) { "use autograph"; if (x > 0) this.count += x; } } };`);
  for (const [name, place] of [
    ["variable", "calls"],
    ["field", "stats.hits"],
    ["own", "this.count"],
  ]) {
    assert.throws(
      () => df.fn(f[name]).call(f, df.tensor(1)),
      new RegExp(`${place} is changed.*outlasts the trace.*df.variable`),
    );
  }
  assert.deepEqual([...state(), f.count], [0, 0, 0]);
});

it("warns only of a comparison that goes to code which is not converted", (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const trace = (body) =>
    df.fn(convert(`(x, flag) => { "use autograph"; ${body} }`, { pick: (c, a, b) => (c ? a : b) }))(
      df.tensor(1),
      df.tensor(true),
    );
  trace(
    "const spare = x > 1; if (!(x < 0)) {} if (flag) {} x === 2 || null; if (x > 5) return x; return x;",
  );
  assert.equal(warn.mock.callCount(), 0);
  trace("return pick(x > 3, x, -x);");
  assert.match(warn.mock.calls[0].arguments[0], /nothing used it/);
});

it("lets a catch outside the trace take a refusal", () => {
  const attempt = convert(
    `(f) => { "use autograph"; try { f(); } catch (error) { return error.message; } }`,
  );
  const f = convert(`(x) => { "use autograph"; x[0] = 5; }`);
  for (const run of [f, df.fn(f)])
    assert.match(
      attempt(() => run(df.tensor([1]))),
      /cannot be changed/,
    );
});

it("says how to turn the transform on", () => {
  const f = unconverted(`(x) => { 'use autograph'; return x * 2; }`);
  for (const wrapped of [df.fn(f), df.grad(f)]) {
    assert.throws(
      () => wrapped(df.tensor(1)),
      /not transformed.*--import defun\/autograph\/register.*defun\/autograph\/plugin/,
    );
  }
});

it("says what recursion on tensors needs", () => {
  const f = load(
    `function fact(n) { "use autograph"; return n > 1 ? n * fact(n - 1) : 1; } return fact;`,
  );
  assert.equal(f(df.tensor(5)).item(), 120);
  assert.throws(() => df.fn(f)(df.tensor(5)), /outputSignature/);
  const traced =
    load(`const fact = df.fn((n) => { "use autograph"; return n > 1 ? n * fact(n - 1) : 1; },
    { inputSignature: [df.spec([])], outputSignature: df.spec([]) }); return fact;`);
  assert.equal(traced(5).item(), 120);
});

it("gives nodes and run-time errors the lines that the user wrote", () => {
  const f = df.fn(
    convert(`(xs, n) => {
    "use autograph";
    let sum = 0;
    for (let i = 0;
         i < n; i++) {
      sum += xs[i];
      if (sum < 0)
        throw new RangeError(\`sum is \${sum}\`);
    }
    return Math.sqrt(sum);
  }`),
  );
  assert.throws(() => f(df.tensor([1, 2]), df.tensor(3)), /user\.js:6:/);
  assert.throws(
    () => f(df.tensor([1, -2.5]), df.tensor(2)),
    /RangeError: sum is -1\.5.*user\.js:8:/s,
  );
  const { graph } = f.traces[0];
  const lineOf = (op) =>
    [graph, ...graph.functions]
      .flatMap(({ nodes }) => nodes)
      .find((node) => node.op === op)
      .source.split(":")[1];
  assert.deepEqual(["While", "Less", "GatherV2", "Sqrt"].map(lineOf), ["4", "5", "6", "10"]);
});

it("leaks no graph when a trace is refused", () => {
  const f = convert(
    `(x) => { "use autograph"; const out = []; while (x < 9) if (x++ > 2) out.push(x); }`,
  );
  const attempt = () => {
    const traced = df.fn(f);
    assert.throws(() => traced(df.tensor(1)));
    traced.dispose();
    return df.memory().graphs;
  };
  assert.equal(attempt(), attempt());
});
