// Minifies a bundle. The names of its functions and classes stay, for stack traces.
import fs from "node:fs";
import { minify } from "terser";
import { cached } from "./cache.js";
import { readJson, readText } from "./files.js";

// Node prints the line that throws.
const LINE_LENGTH = 160;

// The same in every module, which gzips better than terser's choice for each.
const LETTERS = "etnrsaiolcudphfmgybwvxkETNRSAIOLCUDPHFMGYBWVXK";
const SHORT_NAMES = {
  /** @type {(n: number) => string} */
  get: (n) => LETTERS[n % LETTERS.length] + (Math.floor(n / LETTERS.length) || ""),
};

// esbuild opens the code of each module with its path.
const MODULE_START = /^(?=\/\/ src\/js\/)/m;
const OP_MODULE = /^\/\/ src\/js\/((?:ops|linalg)\/.+)\.ts$/m;
const DECLARED_PARAMETER = /(?<=\(|, |\.\.\.)\w+(?=\??: )/g;
const REST_PARAMETER = /(?<=\.\.\.)\w+(?=\) (=>|\{))/g;

/**
 * A trace names its inputs after its callback's parameters, so those stay that a user can trace: an
 * op's, as in `fn(relu)`, and a wrapper's.
 * @param {string} code of one module
 * @param {Record<string, string>} declarations by path
 */
function tracedParameters(code, declarations) {
  const declared = declarations[`${code.match(OP_MODULE)?.[1]}.d.ts`] ?? "";
  const names = new Set([
    ...(declared.match(DECLARED_PARAMETER) ?? []),
    ...(code.match(REST_PARAMETER) ?? []),
  ]);
  // Bundling has numbered those that hide another name.
  return [...new Set(code.match(/\w+/g))].filter(
    (name) => names.has(name) || names.has(name.replace(/\d+$/, "")),
  );
}

/**
 * @param {string} bundle
 * @param {Record<string, string>} declarations by path
 */
export async function mangle(bundle, declarations) {
  const modules = bundle.split(MODULE_START).map((code) => ({
    code,
    options: {
      compress: false,
      mangle: { reserved: tracedParameters(code, declarations), nth_identifier: SHORT_NAMES },
      format: { max_line_len: LINE_LENGTH },
    },
  }));
  const { version } = readJson("node_modules/terser/package.json");
  const product = await cached("mangled.js", { settings: [version, modules] }, async (file) => {
    const parts = await Promise.all(modules.map(({ code, options }) => minify(code, options)));
    fs.writeFileSync(file, parts.map(({ code }) => code).join("\n"));
  });
  return readText(product);
}
