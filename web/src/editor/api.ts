// Completion of defun's API, from the reference that plugins/api-reference.ts builds.
import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { completionPath } from "@codemirror/lang-javascript";

export interface ApiEntry {
  name: string;
  kind: "function" | "class" | "namespace" | "constant" | "method" | "property";
  signature?: string;
  summary?: string;
  members?: ApiEntry[];
}

export interface ApiReference {
  /** By specifier. */
  modules: Record<string, ApiEntry[]>;
  /** Of tensors, variables and traced functions. */
  methods: ApiEntry[];
}

const IMPORT = /import\s*(?:\*\s*as\s+([\w$]+)|\{([^}]*)\})\s*from\s*["']([^"']*)["']/dg;

function describe({ signature, summary }: ApiEntry): HTMLElement {
  const element = document.createElement("div");
  element.appendChild(document.createElement("code")).textContent = signature ?? "";
  const paragraph = element.appendChild(document.createElement("p"));
  for (const [i, text] of (summary ?? "").split("`").entries()) {
    paragraph.appendChild(document.createElement(i % 2 ? "code" : "span")).textContent = text;
  }
  return element;
}

const toOption = (entry: ApiEntry): Completion => ({
  label: entry.name,
  type: entry.kind,
  info: entry.signature ? () => describe(entry) : undefined,
});

/** What may follow `path` and a dot. */
function entriesAt(
  path: readonly string[],
  { state, pos }: CompletionContext,
  { modules, methods }: ApiReference,
): ApiEntry[] | undefined {
  const imported: ApiEntry[] = [];
  for (const match of state.doc.toString().matchAll(IMPORT)) {
    const [, alias, names, specifier] = match;
    const members = Object.hasOwn(modules, specifier) ? modules[specifier] : [];
    const braces = match.indices![2];
    if (braces && braces[0] <= pos && pos <= braces[1]) return members;
    if (alias) imported.push({ name: alias, kind: "namespace", members });
    else imported.push(...members.filter(({ name }) => names.split(/[\s,]+/).includes(name)));
  }
  if (path.length === 0) return imported;
  if (path[0] in globalThis && !imported.some(({ name }) => name === path[0])) return undefined;
  const inside = (entries: ApiEntry[] | undefined, step: string) =>
    entries?.find(({ name }) => name === step)?.members;
  return path.reduce(inside, imported) ?? methods;
}

export async function completeApi(context: CompletionContext): Promise<CompletionResult | null> {
  // The language's own reading gives no path after a call, as in `x.add(1).`.
  const chained = context.matchBefore(/[)\]]\s*\.\w*/);
  const place = chained
    ? { path: [""], name: chained.text.split(".")[1] }
    : completionPath(context);
  if (!place || (place.path.length === 0 && !place.name && !context.explicit)) return null;
  const { default: reference } = await import("virtual:api-reference");
  const options = entriesAt(place.path, context, reference)?.map(toOption);
  return options ? { from: context.pos - place.name.length, options, validFor: /^\w*$/ } : null;
}
