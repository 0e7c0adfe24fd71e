// The list of the core's exports in TypeScript is written by hand, and must agree with the C.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { listFiles } from "../../scripts/lib/files.js";
import { ROOT } from "../support/scratch.js";

const read = (file) => fs.readFileSync(file, "utf8");

/** How JavaScript sees a parameter or a result of C. */
function kindInC(type) {
  if (type.includes("*")) return "Pointer";
  if (/\bu?int64_t\b/.test(type)) return "bigint";
  return /\bvoid\b/.test(type) ? "void" : /\bdf_status\b/.test(type) ? "Status" : "number";
}

const kindInTypeScript = (type) => type.replace(/.*:/, "").trim().replace("boolean", "number");

const kindsOf = (list, kindOf) =>
  list
    .split(",")
    .filter((item) => item.trim() && item.trim() !== "void")
    .map(kindOf);

/** The names of the exports that C defines in `folder` and `text` does not declare so, and the reverse. */
function differences(folder, text) {
  const c = listFiles(`${ROOT}${folder}`, /\.c$/).map(read).join("\n");
  const defined = [...c.matchAll(/^(\w[\w *]*?)\s*DF_EXPORT\((\w+)\)\(([^)]*)\)/gm)].map(
    ([, result, name, parameters]) =>
      `${name}(${kindsOf(parameters, kindInC)}): ${kindInC(result)}`,
  );
  const declared = [...text.matchAll(/^ {2}([a-z]\w*)\(([^)]*)\): (\w+);/gm)].map(
    ([, name, parameters, result]) =>
      `${name}(${kindsOf(parameters, kindInTypeScript)}): ${kindInTypeScript(result)}`,
  );
  assert.ok(defined.length > 10);
  const namesOnlyIn = (a, b) =>
    a.filter((item) => !b.includes(item)).map((item) => item.split("(")[0]);
  return [namesOnlyIn(defined, declared).sort(), namesOnlyIn(declared, defined)];
}

test("wasm/exports.ts declares each export of the core, with its types", () => {
  // The build calls the first, and a worker's script the second.
  assert.deepEqual(differences("src/core/abi", read(`${ROOT}src/js/wasm/exports.ts`)), [
    ["describe", "serve"],
    ["emscripten_stack_get_current"],
  ]);
});

test("webgpu/module.ts does so for the GPU's module", () => {
  const [text] = read(`${ROOT}src/js/webgpu/module.ts`).match(/^interface Compiler .*?^}/ms);
  assert.deepEqual(differences("src/core/gpu/abi", text), [[], []]);
});
