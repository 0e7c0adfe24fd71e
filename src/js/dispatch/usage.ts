// Which variables a stretch of code uses, and which models it calls. That tells when a model computes
// with weights that are not among its `variables`.
import { className } from "../base/errors.js";
import { userLine } from "../base/source.js";
import { specText } from "../base/spec.js";
import { warnOnce } from "../base/warnings.js";
import type { Variable } from "./variable.js";

export const OWNS = Symbol("owns");
export const HIDDEN = Symbol("hidden");

/** What a module can say of its variables. */
export interface Inspectable {
  /** Whether its properties lead to any of `variables`. */
  [OWNS](variables: ReadonlySet<unknown>): boolean;
  /** Those of `candidates` that seem to be its own, though no property leads to them. */
  [HIDDEN](candidates: readonly Variable[]): Variable[];
}

export class Usage {
  readonly variables = new Set<Variable>();
  readonly models = new Set<Inspectable>();
}

const open: Usage[] = [];

export const isRecordingUsage = (): boolean => open.length > 0;

export function noteVariable(variable: Variable): void {
  for (let i = 0; i < open.length; i++) open[i].variables.add(variable);
}

export function noteModel(model: Inspectable): void {
  for (let i = 0; i < open.length; i++) open[i].models.add(model);
}

/** Calls `callback`, and adds what it uses to `usage`. */
export function recordUsage<T>(usage: Usage, callback: () => T): T {
  open.push(usage);
  try {
    return callback();
  } finally {
    open.pop();
  }
}

/** Warns that `model` uses `variables` that are not `fate`, such as "trained". */
export function warnOfHidden(model: object, variables: readonly Variable[], fate: string): void {
  if (variables.length === 0) return;
  const names = variables.slice(0, 4).map((v) => `${v.name} (${specText(v)}, made at ${v.source})`);
  const more =
    variables.length > names.length ? ` and ${variables.length - names.length} more` : "";
  warnOnce(
    `${className(model)} uses variables that are not ${fate}: ${names.join(", ")}${more}. A module ` +
      "finds variables in its public fields, through modules, arrays, Maps and plain objects; not in " +
      "#private fields, closures or instances of other classes. Keep the layer in such a field too.",
    userLine(),
  );
}
