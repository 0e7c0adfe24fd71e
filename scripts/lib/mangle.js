// Shortens the local names of a bundle. Those of its functions and classes stay, for stack traces.
import fs from "node:fs";
import { minify } from "terser";
import { cached } from "./cache.js";
import { readJson, readText } from "./files.js";

// Node prints the line that throws.
const LINE_LENGTH = 160;

const OP_DECLARATIONS = /^(ops|linalg)\//;
const DECLARED_PARAMETER = /(?<=\(|, |\.\.\.)\w+(?=\??: )/g;
const REST_PARAMETER = /(?<=\.\.\.)\w+(?=\)(=>|\{))/g;

/**
 * A trace names its inputs after its callback's parameters, so those stay that a user can trace: an
 * op's, as in `fn(relu)`, and a wrapper's.
 * @param {string} text
 * @param {Record<string, string>} declarations by path
 */
function tracedParameters(text, declarations) {
  const ofOps = Object.entries(declarations).flatMap(([name, declared]) =>
    OP_DECLARATIONS.test(name) ? (declared.match(DECLARED_PARAMETER) ?? []) : [],
  );
  const names = new Set([...ofOps, ...(text.match(REST_PARAMETER) ?? [])]);
  // Bundling has numbered those that hide another name.
  return [...new Set(text.match(/\w+/g))].filter(
    (name) => names.has(name) || names.has(name.replace(/\d+$/, "")),
  );
}

/**
 * @param {string} text
 * @param {Record<string, string>} declarations by path
 */
export async function mangle(text, declarations) {
  const options = {
    compress: false,
    mangle: { reserved: tracedParameters(text, declarations) },
    format: { max_line_len: LINE_LENGTH },
  };
  const { version } = readJson("node_modules/terser/package.json");
  const product = await cached("mangled.js", { settings: [version, options, text] }, async (file) =>
    fs.writeFileSync(file, (await minify(text, options)).code ?? ""),
  );
  return readText(product);
}
