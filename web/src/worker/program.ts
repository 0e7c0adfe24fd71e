// Runs the user's code as a module. A worker has no import map, so each specifier is replaced with
// the URL of a small module that re-exports what this bundle holds.
import type { Transformed } from "defun/autograph";
import * as device from "../../examples/lib/device.js";
import * as display from "../../examples/lib/display.js";
import * as given from "../../examples/lib/given.js";
import * as quick from "../../examples/lib/quick.js";
import { PROGRAM_NAME } from "../protocol.ts";
import { notingThrow } from "./failure.ts";
import { reportingGpu } from "./gpu.ts";
import { withNames } from "./naming.ts";
import { applyEdits, type Edit } from "./places.ts";
import { type Import, type Survey, SourceError, survey } from "./source.ts";

const IMPORTABLE = new Map<string, (code: Survey) => object | Promise<object>>([
  ["defun", ({ calls }) => withNames(calls)],
  ["defun/nn", () => import("defun/nn")],
  ["defun/saved-model", () => import("defun/saved-model")],
  ["defun/models", () => import("defun/models")],
  ["defun/data", () => import("defun/data")],
  ["defun/workers", () => import("defun/workers")],
  ["defun/webgpu", reportingGpu],
  ["defun/autograph", () => import("defun/autograph")],
  ["defun/autograph/runtime", () => import("defun/autograph/runtime")],
  ["defun/autograph/types", () => import("defun/autograph/types")],
  ["./lib/base-model.js", () => import("../../examples/lib/base-model.js")],
  ["./lib/device.js", () => device],
  ["./lib/display.js", () => display],
  ["./lib/fruit.js", () => import("../../examples/lib/fruit.js")],
  ["./lib/given.js", () => given],
  ["./lib/mnist.js", () => import("../../examples/lib/mnist.js")],
  ["./lib/movenet.js", () => import("../../examples/lib/movenet.js")],
  ["./lib/quick.js", () => quick],
]);

const REGISTRY = "defunPlaygroundModules";
const loaded: Record<string, object> = {};
Object.defineProperty(globalThis, REGISTRY, { value: loaded });

const moduleUrl = (text: string) =>
  URL.createObjectURL(new Blob([text], { type: "text/javascript" }));

/** Loads a module, and gives the edit that imports it. */
async function link({ specifier: literal, names }: Import, code: Survey): Promise<Edit> {
  const { start, end, loc } = literal;
  const [specifier, line] = [String(literal.value), loc!.start.line];
  const load = IMPORTABLE.get(specifier);
  if (!load) {
    const known = [...IMPORTABLE.keys()].join(", ");
    throw new SourceError(`Cannot import "${specifier}". The playground has: ${known}`, line);
  }
  const module = (loaded[specifier] = await load(code));
  const missing = names.find((name) => !Object.hasOwn(module, name));
  if (missing) throw new SourceError(`"${specifier}" has no export named ${missing}`, line);
  const exports = Object.keys(module).map(
    (name, i) => `const _${i} = module.${name}; export { _${i} as ${name} };`,
  );
  const url = moduleUrl(`const module = ${REGISTRY}["${specifier}"];${exports.join("")}`);
  return { start, end, at: loc!.start, text: `"${url}"` };
}

async function convert(code: string): Promise<Transformed> {
  if (!code.includes("use autograph")) return { code, map: null };
  const { transform } = await import("defun/autograph");
  try {
    return transform(code, { filename: PROGRAM_NAME.replace(/(\.js)?$/, ".mjs") });
  } catch (error) {
    const { message, loc } = error as SyntaxError & { loc?: { line: number } };
    throw new SourceError(message.replace(/ \(\S+\)$/, ""), loc?.line ?? 0);
  }
}

/** Loads what `code` imports, and gives a function that runs it. */
export async function prepare(code: string): Promise<() => Promise<unknown>> {
  const written = survey(code);
  const { code: converted, map } = await convert(code);
  const found = map ? survey(converted) : written;
  const links = await Promise.all(found.imports.map((one) => link(one, written)));
  const edited = applyEdits(converted, [...links, ...found.thrown.flatMap(notingThrow)], map);
  const url = moduleUrl(`${edited}\n//# sourceURL=${PROGRAM_NAME}`);
  return () => import(/* @vite-ignore */ url);
}
