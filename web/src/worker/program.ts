// Runs the user's code as a module. A worker has no import map, so each specifier is replaced with
// the URL of a small module that re-exports what this bundle holds.
import { type Literal, parse, type Token, tokTypes } from "acorn";
import * as df from "defun";
import * as display from "../../examples/lib/display.js";
import * as given from "../../examples/lib/given.js";
import * as quick from "../../examples/lib/quick.js";
import { type Failure, PROGRAM_NAME } from "../protocol.ts";

const IMPORTABLE = new Map<string, () => object | Promise<object>>([
  ["defun", () => df],
  ["defun/nn", () => import("defun/nn")],
  ["defun/saved-model", () => import("defun/saved-model")],
  ["defun/data", () => import("defun/data")],
  ["defun/workers", () => import("defun/workers")],
  ["./lib/display.js", () => display],
  ["./lib/given.js", () => given],
  ["./lib/mnist.js", () => import("../../examples/lib/mnist.js")],
  ["./lib/quick.js", () => quick],
]);

const REGISTRY = "defunPlaygroundModules";
const loaded: Record<string, object> = {};
Object.defineProperty(globalThis, REGISTRY, { value: loaded });

/** A fault that is found before the code runs, and so has no stack to give its line. */
class SourceError extends SyntaxError {
  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

interface Import {
  specifier: string;
  start: number;
  end: number;
  line: number;
  /** The exports that it asks for by name. */
  names: string[];
}

function findImports(code: string): Import[] {
  const tokens: Token[] = [];
  const options = { ecmaVersion: "latest", sourceType: "module", locations: true } as const;
  let body: ReturnType<typeof parse>["body"];
  try {
    ({ body } = parse(code, { ...options, onToken: tokens }));
  } catch (error) {
    const { message, loc } = error as SyntaxError & { loc?: { line: number } };
    throw new SourceError(message.replace(/ \(\d+:\d+\)$/, ""), loc?.line ?? 0);
  }

  const at = ({ start, end, loc }: Token | Literal, names: string[] = []): Import => {
    return { specifier: code.slice(start + 1, end - 1), start, end, line: loc!.start.line, names };
  };
  const declared = body.flatMap((statement) => {
    if (!("source" in statement) || !statement.source) return [];
    const names = (statement.type === "ImportDeclaration" ? statement.specifiers : []).flatMap(
      (binding) => {
        if (binding.type === "ImportDefaultSpecifier") return ["default"];
        return "imported" in binding && "name" in binding.imported ? [binding.imported.name] : [];
      },
    );
    return [at(statement.source, names)];
  });
  const dynamic = tokens.filter(
    ({ type }, i) =>
      type === tokTypes.string &&
      tokens[i - 1]?.type === tokTypes.parenL &&
      tokens[i - 2]?.type === tokTypes._import,
  );
  return [...declared, ...dynamic.map((token) => at(token))].sort((a, b) => a.start - b.start);
}

const moduleUrl = (text: string) =>
  URL.createObjectURL(new Blob([text], { type: "text/javascript" }));

async function link({ specifier, names, line }: Import): Promise<string> {
  const load = IMPORTABLE.get(specifier);
  if (!load) {
    const known = [...IMPORTABLE.keys()].join(", ");
    throw new SourceError(`Cannot import "${specifier}". The playground has: ${known}`, line);
  }
  const module = (loaded[specifier] = await load());
  const missing = names.find((name) => !Object.hasOwn(module, name));
  if (missing) throw new SourceError(`"${specifier}" has no export named ${missing}`, line);
  const exports = Object.keys(module).map(
    (name, i) => `const _${i} = module.${name}; export { _${i} as ${name} };`,
  );
  return moduleUrl(`const module = ${REGISTRY}["${specifier}"];${exports.join("")}`);
}

/** Loads what `code` imports, and gives a function that runs it. */
export async function prepare(code: string): Promise<() => Promise<unknown>> {
  const imports = findImports(code);
  const urls = await Promise.all(imports.map(link));
  const linked = imports.reduceRight(
    (text, { start, end }, i) => `${text.slice(0, start)}"${urls[i]}"${text.slice(end)}`,
    code,
  );
  const url = moduleUrl(`${linked}\n//# sourceURL=${PROGRAM_NAME}`);
  return () => import(/* @vite-ignore */ url);
}

// Not every browser honours sourceURL.
const PLACE = new RegExp(`(?:(?:^|[\\s(@])${PROGRAM_NAME}|blob:\\S+?):(\\d+):\\d+`);

/** The first line of the user's code that a message, a stack or a node's source names, or 0. */
export const lineIn = (text: string): number => Number(PLACE.exec(text)?.[1] ?? 0);

export function toFailure(error: unknown, describe: (value: unknown) => string): Failure {
  if (!(error instanceof Error)) return { message: `Uncaught ${describe(error)}`, line: 0 };
  const message = `${error.name}: ${error.message}`;
  if (error instanceof SourceError) return { message, line: error.line };
  // An error of a run names the line that made the op, which says more than that of the call.
  return { message, line: lineIn(message) || lineIn(error.stack ?? "") };
}
