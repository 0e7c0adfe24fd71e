// The rules on which TypeScript file may import which. Imports of types count too.
import path from "node:path";
import { listFiles, readText } from "./files.js";
import { Failure } from "./run.js";

const SOURCE = "src/js";

// A folder may import itself and those before it.
const LAYERS = [
  "generated",
  "base",
  "wasm",
  "values",
  "graph",
  "run",
  "dispatch",
  "ops",
  "tracing",
  "control",
  "linalg",
  "transforms",
  "host",
  "graph-mode",
];

// Each other folder is an entry of the package. It may import these, and the entries before it.
const INTERFACES = ["index.ts", "internal.ts"];
const ENTRIES = ["nn", "data", "workers", "saved-model", "models", "webgpu", "autograph"];

const TOP = [...INTERFACES, "core.ts"];
const LARGEST_CYCLE = 4;

// What knows how the core lays out its memory.
const ABI = /\blayout\.[a-z]+_|\b(?:u8|i32|i64|f32|f64)\[|\breadInt\(/;

/** The folder below src/js that a file is in, or its name if it is at the top. */
const folderOf = (/** @type {string} */ file) => path.posix.relative(SOURCE, file).split("/")[0];

/** @param {string} file */
const importsOf = (file) =>
  [
    ...readText(file).matchAll(/^(?:(?:import|export|\}) [^"]*|declare module )"(\.[^"]*)\.js"/gm),
  ].map(([, name]) => `${path.posix.join(path.posix.dirname(file), name)}.ts`);

/** @param {string} folder */
function allowedFrom(folder) {
  const upTo = (/** @type {string[]} */ list) => list.slice(0, list.indexOf(folder) + 1);
  if (LAYERS.includes(folder)) return upTo(LAYERS);
  if (ENTRIES.includes(folder)) return ["generated", ...INTERFACES, ...upTo(ENTRIES)];
  if (TOP.includes(folder)) return folder === "core.ts" ? [...LAYERS, ...INTERFACES] : LAYERS;
  throw new Failure(`${SOURCE}/${folder} is in no layer or entry; see scripts/lib/layers.js.`);
}

/**
 * The sets of files that all reach each other.
 * @param {Map<string, string[]>} imports
 */
function cyclesIn(imports) {
  const reaches = new Map(
    [...imports].map(([file, direct]) => {
      const reached = new Set(direct);
      for (const next of reached) for (const other of imports.get(next) ?? []) reached.add(other);
      return [file, reached];
    }),
  );
  const cycles = [...reaches].map(([file, reached]) =>
    [...reached].filter((other) => reaches.get(other)?.has(file)).sort(),
  );
  return [...new Map(cycles.map((cycle) => [String(cycle), cycle])).values()];
}

export async function checkImports() {
  const imports = new Map(listFiles(SOURCE, /\.ts$/).map((file) => [file, importsOf(file)]));
  const faults = [];
  for (const [file, targets] of imports) {
    const allowed = allowedFrom(folderOf(file));
    for (const target of targets.filter((other) => !allowed.includes(folderOf(other)))) {
      faults.push(`${file} must not import ${target}. It may import: ${allowed.join(", ")}.`);
    }
    if (!["wasm", "generated"].includes(folderOf(file)) && ABI.test(readText(file))) {
      faults.push(`${file} reads the core's memory, which only ${SOURCE}/wasm may do.`);
    }
  }
  for (const cycle of cyclesIn(imports).filter(({ length }) => length > LARGEST_CYCLE)) {
    faults.push(`More than ${LARGEST_CYCLE} files import each other: ${cycle.join(", ")}.`);
  }
  if (faults.length > 0) throw new Failure(faults.join("\n"));
}
