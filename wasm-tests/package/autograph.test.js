// AutoGraph from the packed package: each bundler, Node's hook, and strict TypeScript.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import { ROOT, run, writeFiles } from "../support/scratch.js";
import { ENV, install, pack, tool } from "./installed.js";

const collatz = (type) => `export function collatz(n${type}) {
  "use autograph";
  let steps${type} = 0;
  while (n !== 1) {
    if (n < 1) throw new RangeError("not positive");
    n = n % 2 === 0 ? Math.floor(n / 2) : 3 * n + 1;
    steps++;
  }
  return steps;
}`;
const main = (file) => `import * as df from "defun";
  import { collatz } from "./${file}";
  const f = df.fn(collatz);
  console.log(collatz(6), ...[27, 7].map((n) => f(df.tensor(n, { dtype: "int32" })).item()), f.traceCount);`;

const project = install(pack().tarball, {
  "collatz.js": collatz(""),
  "main.js": main("collatz.js"),
  "typed.tsx": `${collatz(": number")}
    const h = (_: string, props: { n: number }) => props.n;
    export const view = (n: number) => { "use autograph"; return <p n={n > 0 ? n : -n} />; };`,
  "typed-main.js": main("typed.tsx"),
  "plugin.js": 'export { default } from "defun/autograph/plugin";',
});
const at = (name) => path.join(project, name);
const node = (...args) => run(project, [process.execPath, ...args], ENV).trim();
const load = (file) => import(pathToFileURL(file));
const { default: autograph } = await load(at("plugin.js"));

// Each writes `name`/out.mjs. Those that compile TypeScript and JSX themselves are given that.
const BUNDLERS = {
  async vite(outDir) {
    const { build } = await load(tool("vite/dist/node/index.js"));
    const lib = { entry: at("typed-main.js"), formats: ["es"], fileName: () => "out.mjs" };
    const oxc = { jsx: { runtime: "classic", pragma: "h" } };
    await build({
      root: project,
      logLevel: "error",
      oxc,
      plugins: [autograph.vite()],
      build: { outDir, lib },
    });
  },
  async rollup(outDir) {
    const { rollup } = await load(tool("rollup/dist/es/rollup.js"));
    const onwarn = ({ message }) => assert.fail(message);
    const bundle = await rollup({
      input: at("main.js"),
      external: /^defun/,
      plugins: [autograph.rollup()],
      onwarn,
    });
    await bundle.write({ file: path.join(outDir, "out.mjs") });
  },
  async webpack(outDir) {
    const { default: webpack } = await load(tool("webpack/lib/index.js"));
    const output = { path: outDir, filename: "out.mjs" };
    const settings = {
      context: project,
      entry: "./main.js",
      mode: "production",
      output,
      optimization: { minimize: false },
    };
    const stats = await new Promise((resolve, reject) =>
      webpack({ ...settings, plugins: [autograph.webpack()] }, (error, result) =>
        error ? reject(error) : resolve(result),
      ),
    );
    assert.deepEqual(stats.toJson().errors, []);
  },
  async esbuild(outDir) {
    const outfile = path.join(outDir, "out.mjs");
    const settings = {
      entryPoints: [at("typed-main.js")],
      bundle: true,
      minify: true,
      format: "esm",
      outfile,
    };
    assert.deepEqual(
      (await esbuild.build({ ...settings, plugins: [autograph.esbuild()] })).warnings,
      [],
    );
  },
};

for (const [name, bundle] of Object.entries(BUNDLERS)) {
  it(`converts in ${name}, and bundles no parser`, async () => {
    await bundle(at(name));
    assert.equal(node(`${name}/out.mjs`), "8 111 16 1");
    assert.doesNotMatch(fs.readFileSync(at(`${name}/out.mjs`), "utf8"), /ArrowFunctionExpression/);
  });
}

it("converts in Node, with the hook, and without it says what to do", () => {
  assert.equal(node("--import", "defun/autograph/register", "main.js"), "8 111 16 1");
  assert.throws(() => node("main.js"), /--import defun\/autograph\/register/);
});

it("passes strict TypeScript, which still checks the function and its calls", () => {
  const compilerOptions = {
    module: "nodenext",
    target: "es2022",
    strict: true,
    noEmit: true,
    types: [],
  };
  writeFiles(project, {
    "tsconfig.json": JSON.stringify({ compilerOptions, files: ["usage.ts"] }),
    "usage.ts": `import * as df from "defun";
      import { asPlain, onTensors } from "defun/autograph/types";
      import autograph from "defun/autograph/plugin";
      ${collatz(": number")}
      const steps: df.Tensor = df.fn(onTensors(collatz))(df.tensor(27));
      const dot = onTensors((a: number[], b: { xs: number[] }) => {
        "use autograph";
        let sum = 0;
        for (let i = 0; i < a.length; i++) sum += a[i] * b.xs[i];
        return { sum, isPositive: sum > 0 };
      });
      const flag: df.Tensor = df.fn(dot)(steps, { xs: steps }).isPositive;
      const slope: df.Tensor = df.grad(onTensors((x: number) => { "use autograph"; return x * x; }))(3);
      const mixed = df.fn((x: df.Tensor) => { "use autograph"; return asPlain(x.sum()) > 0 ? x : df.tensor(-asPlain(x)); });
      mixed(flag).add(slope);
      // @ts-expect-error: an argument is missing
      dot(steps);
      // @ts-expect-error: a result is a tensor
      steps.toFixed();
      export const plugins = [autograph.vite({ exclude: /node_modules/ })];`,
  });
  node(path.join(ROOT, "node_modules/.bin/tsc"));
});
