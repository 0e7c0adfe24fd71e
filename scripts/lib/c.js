// What the WebAssembly build, the native build and the linter share: the core's sources, its
// language flags, its includes, and cached compilation.
import fs from "node:fs";
import path from "node:path";
import { cached } from "./cache.js";
import { listFiles, readText, writeIfChanged } from "./files.js";
import { Failure, run } from "./run.js";

export const CORE = "src/core";

// Without contraction, a formula rounds alike in a kernel, in emitted code and in a native test.
export const C_FLAGS = [
  `-I${CORE}`,
  "-std=c11",
  "-Wall",
  "-Wextra",
  "-Werror",
  "-ffp-contract=off",
];

const GPU = `${CORE}/gpu`;

/** Every C file of the core's module, with the table of ops, which this brings up to date. */
export function coreSources() {
  return [...listFiles(CORE, /\.c$/).filter((file) => !file.startsWith(GPU)), writeOpTable()];
}

/** The same for the GPU's module, with the table of formulas. */
export const gpuSources = () => [...listFiles(GPU, /\.c$/), writeFormulaTable()];

function writeFormulaTable() {
  const entries = listFiles(`${CORE}/ops`, /\.c$/).flatMap(
    (file) => readText(file).match(/^DF_WGSL\w*\(.*?\)(?=;$)/gms) ?? [],
  );
  const file = "build/formula_table.c";
  writeIfChanged(
    file,
    `// Generated from the formulas in ${CORE}/ops.
#include "gpu/wgsl/formulas.h"

const df_wgsl_formula df_wgsl_formulas[] = {
${entries.map((entry) => `${entry},\n`).join("")}{0}};
`,
  );
  return file;
}

function writeOpTable() {
  const ops = listFiles(`${CORE}/ops`, /\.c$/)
    .flatMap((file) => readText(file).match(/(?<=^const df_op )df_op_\w+/gm) ?? [])
    .sort();
  const file = "build/op_table.c";
  writeIfChanged(
    file,
    `// Generated from the definitions in ${CORE}/ops.
#include "graph/op.h"

${ops.map((op) => `extern const df_op ${op};\n`).join("")}
const df_op *const df_ops[] = {
${ops.map((op) => `    &${op},\n`).join("") || "0"}};
const int df_op_count = ${ops.length};
`,
  );
  return file;
}

/** @type {Map<string, string[]>} */
const includesByFile = new Map();

/**
 * The project's files that `file` includes directly, under any `#if`.
 * @param {string} file
 */
export function includesOf(file) {
  let includes = includesByFile.get(file);
  if (!includes) {
    const text = readText(file);
    if (/^\s*#\s*include\s+\w/m.test(text)) {
      throw new Failure(`${file}: the build cannot follow an #include of a macro; name the file.`);
    }
    includes = [...text.matchAll(/^\s*#\s*include\s*["<](.+?)[">]/gm)].flatMap(
      ([, name]) =>
        [path.posix.dirname(file), CORE]
          .map((directory) => path.posix.join(directory, name))
          .find((candidate) => fs.existsSync(candidate)) ?? [],
    );
    includesByFile.set(file, includes);
  }
  return includes;
}

/**
 * `source`, and all of the project that it includes.
 * @param {string} source
 */
export function withHeaders(source) {
  const files = new Set([source]);
  for (const file of files) for (const header of includesOf(file)) files.add(header);
  return [...files];
}

/**
 * Gives the path of the object file.
 * @param {{command: string, version: string}} compiler
 * @param {string[]} flags
 * @param {string} source
 */
export function compile(compiler, flags, source) {
  const args = [...C_FLAGS, ...flags, "-c", source];
  const inputs = { settings: [compiler, args], files: withHeaders(source) };
  // Checkouts share objects, so the path of this one stays out of the debugging information.
  return cached(`${path.basename(source, ".c")}.o`, inputs, (object) =>
    run(compiler.command, [...args, `-ffile-prefix-map=${process.cwd()}=.`, "-o", object]),
  );
}
