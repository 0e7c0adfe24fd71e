// The packed package, in Node and under TypeScript.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import { gzipSync } from "node:zlib";
import { ROOT, run, writeFiles } from "../support/scratch.js";
import { ENTRIES, ENV, FIFTEEN, install, pack, tool } from "./installed.js";

const { tarball, files } = pack();
const project = install(tarball);
const node = (...args) => run(project, [process.execPath, ...args], ENV).trim();

it("holds the build, the README and the licence, and nothing else", () => {
  const others = files.filter((file) => !/^dist\/.*\.(js|d\.ts)$/.test(file));
  assert.deepEqual(others.sort(), ["LICENSE", "README.md", "THIRD-PARTY.md", "package.json"]);
});

it("is imported, each entry with no warning", () => {
  const imports = ENTRIES.map((entry) => `import "${entry}";`).join("");
  const program = `process.on("warning", (w) => { throw w; }); ${imports} import * as df from "defun"; console.log(${FIFTEEN})`;
  assert.equal(
    node("--disallow-code-generation-from-strings", "--input-type=module", "--eval", program),
    "15",
  );
});

it("is required", {
  skip: !process.features.require_module && "this Node cannot require ES modules",
}, () => {
  const requires = ENTRIES.map((entry) => `require("${entry}");`).join("");
  assert.equal(
    node(
      "--input-type=commonjs",
      "--eval",
      `${requires} const df = require("defun"); console.log(${FIFTEEN})`,
    ),
    "15",
  );
});

it("has a main entry of at most 400 KB gzipped, which imports nothing else", () => {
  const texts = ["index.js", "core.js", "generated/wasm.js"].map((file) =>
    fs.readFileSync(path.join(project, "node_modules/defun/dist", file), "utf8"),
  );
  const imported = texts.flatMap((text) =>
    [...text.matchAll(/(?:\bfrom|^import|\bimport\() ?"([\w./:@-]+)"/gm)].map((match) => match[1]),
  );
  assert.deepEqual([...new Set(imported)], ["./core.js", "./generated/wasm.js"]);
  const length = texts.reduce((sum, text) => sum + gzipSync(text).length, 0);
  assert.ok(length <= 400_000, `it is ${length} bytes`);
});

it("keeps the names of ops and of their parameters through minifying", () => {
  const program = `import * as df from "defun";
    const { graph } = df.fn(df.clip).concrete(df.ones([2]), df.tensor(0), df.tensor(1));
    console.log(graph.name, graph.parameters.map((x) => x.node.name).join());`;
  assert.match(node("--input-type=module", "--eval", program), /^clip x,min\d*,max\d*$/);
});

it("passes publint and arethetypeswrong", () => {
  node(tool(".bin/publint"), "run", tarball, "--strict");
  node(tool(".bin/attw"), tarball, "--profile", "esm-only", "--no-definitely-typed");
});

for (const [module, moduleResolution] of [
  ["nodenext", "nodenext"],
  ["esnext", "bundler"],
]) {
  it(`has exact types under ${moduleResolution}`, () => {
    const compilerOptions = {
      module,
      moduleResolution,
      target: "es2022",
      strict: true,
      noEmit: true,
      types: [],
    };
    writeFiles(project, {
      "tsconfig.json": JSON.stringify({ compilerOptions, files: ["entries.ts", "usage.ts"] }),
      "entries.ts": ENTRIES.map((entry, i) => `export * as entry${i} from "${entry}";`).join("\n"),
      "usage.ts": fs.readFileSync(new URL("usage.ts", import.meta.url), "utf8"),
    });
    // The compiler that the package is built with, and the one before it.
    node(
      moduleResolution === "bundler" ? tool(".bin/tsc") : path.join(ROOT, "node_modules/.bin/tsc"),
    );
  });
}
