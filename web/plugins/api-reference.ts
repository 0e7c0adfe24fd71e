// The module "virtual:api-reference", for the editor's completion. Names come from the built package
// itself, and signatures and summaries from its declarations.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import type { Plugin } from "vite";
import type { ApiEntry, ApiReference } from "../src/editor/api.ts";

const ID = "virtual:api-reference";
const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const DECLARATION =
  /(?:\/\*\*((?:(?!\*\/)[\s\S])*)\*\/\s*)?^(?:export declare (?:abstract )?(?:function|class|const)|( {4})(?:readonly |get )?) ?(\w+)(.*)/gm;

type Notes = Map<string, Pick<ApiEntry, "signature" | "summary">>;

/** What the declarations say of top-level names, and of the members of classes and interfaces. */
function readNotes(): { exports: Notes; members: Notes } {
  const notes = { exports: new Map(), members: new Map() };
  const dist = path.join(ROOT, "dist");
  for (const file of fs.readdirSync(dist, { recursive: true, encoding: "utf8" })) {
    if (!file.endsWith(".d.ts")) continue;
    const text = fs.readFileSync(path.join(dist, file), "utf8");
    for (const [, comment, indent, name, rest] of text.matchAll(DECLARATION)) {
      const known = indent ? notes.members : notes.exports;
      if (!comment || known.has(name)) continue;
      known.set(name, {
        signature: name + rest.replace(/\s*[;{]$/, ""),
        summary: comment.replace(/\s*\n\s*\*?\s*/g, " ").trim(),
      });
    }
  }
  return notes;
}

function kindOf(name: string, value: unknown): ApiEntry["kind"] {
  if (typeof value === "function") return /^[A-Z]/.test(name) ? "class" : "function";
  return typeof value === "object" ? "namespace" : "constant";
}

function propertiesOf(object: object | null): [string, PropertyDescriptor][] {
  if (object === null || object === Object.prototype || object === Function.prototype) return [];
  return [
    ...Object.entries(Object.getOwnPropertyDescriptors(object)),
    ...propertiesOf(Object.getPrototypeOf(object)),
  ];
}

async function buildReference(): Promise<ApiReference> {
  const notes = readNotes();
  const list = (module: object): ApiEntry[] =>
    Object.entries(module).map(([name, value]) => {
      const kind = kindOf(name, value);
      const members = kind === "namespace" ? list(value) : undefined;
      return { name, kind, members, ...notes.exports.get(name) };
    });

  const { exports } = JSON.parse(fs.readFileSync(path.join(ROOT, "package.json"), "utf8"));
  const modules: ApiReference["modules"] = {};
  for (const entry of Object.keys(exports).filter((key) => exports[key].default)) {
    const specifier = path.posix.join("defun", entry);
    modules[specifier] = list(await import(specifier));
  }

  const df = await import("defun");
  const methods = new Map<string, ApiEntry>();
  for (const sample of [df.tensor(0), df.variable(0), df.fn(() => 0)]) {
    for (const [name, { value }] of propertiesOf(sample)) {
      // What is internal is not declared.
      const note = notes.members.get(name) ?? notes.exports.get(name);
      const kind = typeof value === "function" ? "method" : "property";
      if (note) methods.set(name, { name, kind, ...note });
    }
  }
  return { modules, methods: [...methods.values()] };
}

export function apiReference(): Plugin {
  return {
    name: "api-reference",
    resolveId: (id) => (id === ID ? `\0${ID}` : undefined),
    async load(id) {
      if (id === `\0${ID}`) return `export default ${JSON.stringify(await buildReference())};`;
    },
  };
}
