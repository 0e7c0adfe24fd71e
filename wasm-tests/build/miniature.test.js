// The build scripts, run on a core of a few lines: what they redo, and what they refuse.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { attempt, ROOT, run, scratch, writeFiles } from "../support/scratch.js";

const TOOLING = [
  "build.sh",
  "scripts",
  "package.json",
  "package-lock.json",
  ".clang-format",
  ".clang-tidy",
];
const BUILD = ["bash", "build.sh", "--dev"];

const op = (name) => `#include "graph/op.h"\nconst df_op df_op_${name} = {"${name}"};\n`;

const SOURCES = {
  "src/core/base/answer.h": "enum { ANSWER = 1 };\n",
  "src/core/graph/op.h": `#include "base/answer.h"
    typedef struct { const char *name; } df_op;
    extern const df_op *const df_ops[];
    extern const int df_op_count;\n`,
  "src/core/ops/first.c": op("sub"),
  "src/core/ops/second.c": op("add"),
  "src/core/abi/describe.c": `#include <stdio.h>
    #include "graph/op.h"
    __attribute__((export_name("describe"))) const char *describe(void) {
      static char json[100];
      snprintf(json, sizeof json, "{\\"facts\\": [%d, %d, \\"%s\\"]}", ANSWER, df_op_count,
               df_ops[0]->name);
      return json;
    }\n`,
  "src/core/gpu/wgsl/formulas.h": "typedef struct { const char *text; } df_wgsl_formula;\n",
  "src/core/gpu/abi/exports.c": `#include "graph/op.h"
    __attribute__((export_name("count"))) int count(void) { return df_op_count; }
    __attribute__((export_name("label"))) const char *label(void) { return "gpu"; }\n`,
  "src/js/state.ts": "export const state = {};\n",
  "src/js/core.ts": `export * from "./state.js";
    export * from "./generated/schema.js";
    export * from "./generated/wasm.js";
    export function ownLines() {}\n`,
  "src/js/index.ts": 'export * from "./core.js";\n',
};

function miniature(files) {
  const project = scratch({ ...SOURCES, ...files });
  for (const name of TOOLING) {
    fs.cpSync(path.join(ROOT, name), path.join(project, name), { recursive: true });
  }
  fs.symlinkSync(path.join(ROOT, "node_modules"), path.join(project, "node_modules"));
  return project;
}

/** Builds, then gives the value of `expression`, in which `df` is the package. */
function buildAndEvaluate(project, expression) {
  assert.equal(run(project, BUILD), "");
  const program = `import("defun").then((df) => console.log(JSON.stringify(${expression})))`;
  return JSON.parse(run(project, [process.execPath, "--eval", program]));
}

function failureOf(project, command) {
  const { status, stderr } = attempt(project, command);
  assert.equal(status, 1);
  return stderr;
}

test("a build follows a changed header, a deleted source and a changed flag", () => {
  const project = miniature();
  assert.deepEqual(buildAndEvaluate(project, "df.facts"), [1, 2, "add"]);

  writeFiles(project, { "src/core/base/answer.h": "enum { ANSWER = __STDC_VERSION__ };\n" });
  assert.deepEqual(buildAndEvaluate(project, "df.facts"), [201112, 2, "add"]);

  fs.rmSync(`${project}/src/core/ops/second.c`);
  assert.deepEqual(buildAndEvaluate(project, "df.facts"), [201112, 1, "sub"]);

  const script = fs.readFileSync(`${project}/scripts/lib/c.js`, "utf8");
  writeFiles(project, { "scripts/lib/c.js": script.replace("-std=c11", "-std=c17") });
  assert.deepEqual(buildAndEvaluate(project, "df.facts"), [201710, 1, "sub"]);
});

test("a build with nothing to do leaves dist alone, but for what does not belong there", () => {
  const project = miniature();
  run(project, BUILD);
  const written = fs.statSync(`${project}/dist/core.js`).mtimeMs;
  writeFiles(project, { "dist/stale.js": "" });
  run(project, BUILD);
  assert.equal(fs.statSync(`${project}/dist/core.js`).mtimeMs, written);
  assert.deepEqual(fs.readdirSync(`${project}/dist`).sort(), ["core.js", "generated", "index.js"]);
});

test("the embedded module decodes to the bytes that were linked, whatever their values", () => {
  const project = miniature({
    "src/core/abi/bytes.c": `static const unsigned char all[] = {${[...Array(256).keys()]}};
      __attribute__((export_name("bytes"))) const void *bytes(void) { return all; }\n`,
  });
  const bytes = buildAndEvaluate(project, "[...df.wasmBytes()]");
  assert.equal(new Set(bytes).size, 256);
  assert.deepEqual(bytes, [...fs.readFileSync(`${project}/build/core.wasm`)]);
});

test("a core that needs a system call is refused", () => {
  const project = miniature({
    "src/core/abi/greet.c": `#include <stdio.h>
      __attribute__((export_name("greet"))) void greet(void) { puts("hello"); }\n`,
  });
  assert.match(failureOf(project, BUILD), /must not import .*fd_write/);
});

test("a GPU module that takes the address of a function of the core is refused", () => {
  const project = miniature({
    "src/core/gpu/abi/pointer.c": `const char *describe(void);
      __attribute__((export_name("pointer"))) void *pointer(void) { return (void *)describe; }\n`,
  });
  assert.match(failureOf(project, BUILD), /cannot take the address of the core's describe/);
});

test("a warning fails the build and names its line", () => {
  const project = miniature({ "src/core/base/unused.c": "void f(int unused) {}\n" });
  assert.match(failureOf(project, BUILD), /base\/unused\.c:1:.*unused parameter/);
});

test("an entry that would hold a second copy of the core's state is refused", () => {
  const project = miniature({ "src/js/index.ts": 'export * from "./state.js";\n' });
  assert.match(failureOf(project, BUILD), /state\.ts is part of core\.js: index\.js must import/);
});

test("lint refuses an include of a later layer", () => {
  const project = miniature({ "src/core/base/upward.h": '#include "graph/op.h"\n' });
  run(project, ["git", "init"]);
  assert.match(
    failureOf(project, [process.execPath, "scripts/lint.js", "src/core/base/upward.h"]),
    /base\/upward\.h must not include src\/core\/graph\/op\.h/,
  );
});

test("lint keeps the compiler's plan from knowing a target", () => {
  const file = "src/core/compile/plan/upward.h";
  const project = miniature({
    [file]: '#include "compile/wasm/target.h"\n',
    "src/core/compile/wasm/target.h": "",
  });
  run(project, ["git", "init"]);
  assert.match(
    failureOf(project, [process.execPath, "scripts/lint.js", file]),
    /plan\/upward\.h must not include src\/core\/compile\/wasm\/target\.h/,
  );
});

test("lint refuses TypeScript that imports upwards, in a long circle, or past the interfaces", () => {
  const circle = Array.from({ length: 5 }, (_, i) => [
    `src/js/ops/f${i}.ts`,
    `import "./f${(i + 1) % 5}.js";\n`,
  ]);
  const project = miniature({
    ...Object.fromEntries(circle),
    "src/js/base/upward.ts": 'import type {} from "../ops/f0.js";\n',
    "src/js/nn/inside.ts": 'import "../base/upward.js";\n',
    "src/js/run/peek.ts": "export const peek = (i32: Int32Array) => i32[0];\n",
  });
  fs.rmSync(`${project}/src/js/state.ts`);
  const check = 'import("./scripts/lib/layers.js").then((layers) => layers.checkImports())';
  const faults = failureOf(project, [process.execPath, "--eval", check]);
  assert.match(faults, /base\/upward\.ts must not import src\/js\/ops\/f0\.ts/);
  assert.match(faults, /nn\/inside\.ts must not import src\/js\/base\/upward\.ts/);
  assert.match(faults, /More than 4 files import each other: src\/js\/ops\/f0/);
  assert.match(faults, /peek\.ts reads the core's memory/);
});
