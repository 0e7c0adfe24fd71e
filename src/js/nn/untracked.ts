// Untracked variables: those that a module computes with, and that its fields do not lead to.
import type { Variable } from "../index.js";
import { variablesIn } from "./fields.js";

/** What one module's last call used from outside its fields and its arguments. */
export class UntrackedVariables {
  #used: ReadonlySet<Variable> = new Set();
  variables: readonly Variable[] = [];

  /** Calls are nearly always alike, so the fields are walked only when one has used other variables. */
  update(used: ReadonlySet<Variable>, module: object, x: unknown, options: unknown): void {
    let isSame = used.size === this.#used.size;
    for (const variable of used) isSame &&= this.#used.has(variable);
    if (isSame) return;
    const known = new Set(variablesIn([module, x, options]).map(({ resource }) => resource.owner));
    this.#used = used;
    this.variables = [...used].filter((v) => v.isInitiallyTrainable && !known.has(v));
  }
}

// `#name = new Layer(...)` or `#name = variable(...)`, perhaps in an array.
const PRIVATE_FIELD = /#[\w$]+\s*(?:\?\?)?=\s*\[?\s*(?:new\s+)?(?:[\w$]+\.)*([\w$]+)\(/g;

/** Whether the source text of a module's classes puts a variable, or one of `classes`, in a private field. */
export function hasPrivateWeights(module: object, classes: ReadonlySet<string>): boolean {
  for (let next = module; (next = Object.getPrototypeOf(next)); ) {
    const made = Function.prototype.toString.call(next.constructor).matchAll(PRIVATE_FIELD);
    for (const [, name] of made) if (name === "variable" || classes.has(name)) return true;
  }
  return false;
}
