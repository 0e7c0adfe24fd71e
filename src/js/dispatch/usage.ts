// Which variables a stretch of code uses, and which models it calls. That tells when a model computes
// with weights that are not among its `variables`.
import type { Variable } from "./variable.js";

export const UNTRAINED = Symbol("untrained");

/** What `grad` asks of a module. */
export interface Inspectable {
  /**
   * The variables of `usage` that seem to be its own, and yet are not among those `trained`. None
   * unless it is being trained itself: as an argument, or through some of its variables.
   */
  [UNTRAINED](usage: Usage, trained: ReadonlySet<unknown>, isArgument: boolean): Variable[];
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
