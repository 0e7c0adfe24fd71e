// The source transform: what it keeps, and the syntax that it takes.
import assert from "node:assert/strict";
import fs from "node:fs";
import { SourceMap } from "node:module";
import path from "node:path";
import { it } from "node:test";
import * as df from "defun";
import { transform } from "defun/autograph";
import * as esbuild from "esbuild";
import { ROOT, run, scratch } from "../support/scratch.js";
import { helpers, program } from "./grammar.js";
import { assertLaw, convert, load, plainOf, unconverted } from "./support.js";

const lineCount = (text) => text.split("\n").length;

it("leaves a file without the directive as it is, even one that it could not parse", () => {
  for (const code of [
    "@#! nonsense",
    'const words = ["a",\n"use autograph"];',
    "// use autograph\nlet x;",
  ]) {
    assert.deepEqual(transform(code, { filename: "a.js" }), { code, map: null });
  }
});

it("keeps the number of each line, and maps each name to its column", () => {
  for (let seed = 0; seed < 20; seed++) {
    const source = `export default ${program(seed * 7919, 3)
      .replaceAll(", ", ",\n  ")
      .replaceAll(" && ", " &&\r\n")}`;
    const { code, map } = transform(source, { filename: "a.js" });
    assert.equal(lineCount(code), lineCount(source));
    const [before, after] = [source, code].map((text) => text.split("\n"));
    const lookUp = new SourceMap(map);
    before.forEach((text, line) => {
      if (!text.includes("bump(")) return;
      const { originalLine, originalColumn } = lookUp.findEntry(
        line,
        after[line].indexOf("bump)("),
      );
      assert.deepEqual([originalLine, originalColumn], [line, text.indexOf("bump(")]);
    });
  }
});

it("takes TypeScript and JSX, and leaves them for the next tool", () => {
  const source = `interface Pair<T> { first: T }
    enum Sign { Minus = -1, Plus = 1 }
    const h = (_: string, props: { n: unknown }, ...children: unknown[]) => [props.n, ...children];
    class Box<T extends number> { constructor(private readonly k: T) {}
      scaled(this: Box<T>, xs: number[], p?: Pair<number>): unknown {
        "use autograph";
        var { first }: Pair<number> = p ?? { first: 1 };
        let sum!: number; sum = 0;
        for (const x of xs as number[]) (sum as number) += x! * (this.k satisfies number);
        if (sum < 0) return <b n={Sign.Minus}>{sum > -9 && first > 0}</b>;
        type Local = number;
        const half = <U,>(y: Local): Local => y / 2;
        return <b n={half<string>(xs[0]!)}>{false}</b>;
      } }
    result.f = (xs: number[]) => new Box(2).scaled(xs); module;`;
  const { code } = transform(source, { filename: "box.tsx" });
  const result = {};
  load(esbuild.transformSync(code, { loader: "tsx", jsxFactory: "h" }).code, {
    result,
    module: {},
  });
  const f = df.fn(result.f);
  assert.deepEqual(
    plainOf(
      [
        [3, 1],
        [-3, 1],
      ].map((xs) => f(df.tensor(xs))),
    ),
    [
      [1.5, false],
      [-1, true],
    ],
  );
});

it("takes code with no semicolons, or no spaces", () => {
  const sources = [
    `return function (x) {\n'use autograph'\nlet y = x\n++y\nif (y > 2) y--\nelse [y] = [9]\ndo y++\nwhile (y < 3)\nvar z = y\nreturn z\n}`,
    `return x=>{"use autograph";let y=x;++y;if(y>2)y--;else[y]=[9];do{y++}while(y<3);for(var z of[y]);return(z)}`,
  ];
  for (const source of sources)
    assert.deepEqual(
      [1, 5].map((x) => df.fn(load(source))(df.tensor(x)).item()),
      [10, 6],
    );
});

it("converts a whole file, where async functions, generators and exports stay as they are", () => {
  const cwd = scratch({
    "node_modules/.keep": "",
    "main.mjs": `#!/usr/bin/env node
      "use autograph";
      import * as df from "defun";
      export const relu = (x) => (x > 0 ? x : 0);
      export let total = df.tensor(0);
      function* upTo(n) { for (let i = 0; i < n; i++) yield i; }
      async function half(x) { if (x > 0) return (await x) / 2; return 0; }
      for (const i of upTo(df.tensor(4))) if (total < 2) total += await half(df.fn(relu)(df.tensor(i)));
      console.log(\`total \${total}\`);`,
  });
  fs.symlinkSync(ROOT, path.join(cwd, "node_modules/defun"));
  assert.equal(
    run(cwd, [process.execPath, "--import", "defun/autograph/register", "main.mjs"]),
    "total 3\n",
  );
});

it("gives the user's column under the hook", () => {
  const line = 'df.fn((x) => { "use autograph"; return x + 1 + df.matmul(x, x); })(df.tensor(1));';
  const cwd = scratch({
    "node_modules/.keep": "",
    "main.mjs": `import * as df from "defun"; try {\n${line}\n} catch (e) { console.log(e.message); }`,
  });
  fs.symlinkSync(ROOT, path.join(cwd, "node_modules/defun"));
  const output = run(cwd, [process.execPath, "--import", "defun/autograph/register", "main.mjs"]);
  assert.match(output, new RegExp(`main\\.mjs:2:${line.indexOf("matmul") + 1}\\b`));
});

it("changes nothing that a real library does on plain values", () => {
  const source = fs.readFileSync(path.join(ROOT, "node_modules/fflate/lib/browser.cjs"), "utf8");
  const [original, converted] = ["", '"use autograph";'].map((directive) => {
    const exports = {};
    load(directive + source, { exports });
    return exports;
  });
  const bytes = new TextEncoder().encode(source.slice(0, 6000));
  const packed = converted.gzipSync(bytes, { mtime: 0 });
  assert.deepEqual(packed, original.gzipSync(bytes, { mtime: 0 }));
  assert.deepEqual(converted.gunzipSync(packed), bytes);
});

it("gives the place of a syntax error, and refuses bad arguments", () => {
  assert.throws(() => transform('"use autograph";\nlet x = ;', { filename: "a.ts" }), {
    name: "SyntaxError",
    message: /a\.ts:2:9/,
  });
  assert.throws(() => transform(new Uint8Array(1)), /must be a string/);
  assert.throws(() => transform("", { fileName: "a.js" }), /unknown option "fileName"/);
});

it("takes minified code", () => {
  const names = helpers("float64");
  for (let seed = 0; seed < 40; seed++) {
    const { code } = esbuild.transformSync(`f = ${program(seed * 7919, 2)}`, {
      minifyWhitespace: true,
      minifyIdentifiers: true,
    });
    const source = code.slice("f=".length);
    assertLaw(source, [[3, -2, [1, 4]]], { names });
  }
});

it("keeps a keyword apart from what replaces its operand", () => {
  for (const body of [
    "return-a",
    "return!a",
    `return\`\${a}\``,
    "return[a][0]",
    "return(a)+1",
    "return typeof-a",
    "return void-a",
    "switch(-2){case-a:return 1}",
    "if(a>5);else++a;return a",
    "do++a;while(a<5);return a",
    "try{throw-a}catch(e){return e}",
    "for(const b of[[a]][0])return b",
    "const b=[];for(b[0]of[a]);return b",
    "return[...function*(){yield-a;for(a of[[3]][0])if(a>5);else++a;yield+a}()]",
    'return"0"in[[a]][0]',
    "return new[Array][0](a).length",
  ]) {
    const source = `a=>{"use autograph";${body}}`;
    assert.deepEqual(convert(source)(2), unconverted(source)(2), body);
  }
});

it("turns each hole of a template to text before it evaluates the next", () => {
  assert.equal(convert(`(a) => { "use autograph"; return \`\${a}|\${a.push(2)}\`; }`)([1]), "1|2");
});

it("gives a function in the first clause of a for loop the first variables", () => {
  assertLaw(
    `(n) => { "use autograph"; let sum = 0;
      for (let i = 1, first = () => i; i < n; i++) sum += first() + i;
      return sum; }`,
    [[0], [4]],
  );
});

it("refuses code that was converted for another version of the runtime", () => {
  const { code } = transform('"use autograph";', { filename: "a.cjs" });
  assert.throws(
    () => load(code.replace(/link\(\d+/, "link(0")),
    /converted for version 0 of the runtime.*convert its source again/,
  );
});
