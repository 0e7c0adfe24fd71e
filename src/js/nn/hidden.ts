// Finding the variables that a module computes with, and that its fields do not lead to.
import type { Variable } from "../index.js";
import { variablesIn } from "./fields.js";

/** What one module's last call used from outside its fields and its arguments. */
export class Strays {
  #used: ReadonlySet<Variable> = new Set();
  variables: readonly Variable[] = [];

  /** Calls are nearly always alike, so the fields are walked only when one has used other variables. */
  update(used: ReadonlySet<Variable>, module: object, args: readonly unknown[]): void {
    const before = this.#used;
    if (used.size === before.size && [...used].every((variable) => before.has(variable))) return;
    const known = new Set(variablesIn([module, args]).map(({ resource }) => resource.owner));
    this.#used = used;
    this.variables = [...used].filter((variable) => variable.isWeight && !known.has(variable));
  }
}

// `#name = new Layer(...)` or `#name = variable(...)`, perhaps in an array.
const PRIVATE_STATE =
  /#[\w$]+\s*(?:\?\?)?=\s*\[?\s*(?:new\s+(?!Map|Set|Weak|\w*Array)|[\w$.]*variable\()/;

/** Whether the text of its classes shows a private field that may hold weights. */
export function hasPrivateState(module: object, Base: object): boolean {
  let Class = module.constructor;
  for (; Class !== Base && typeof Class === "function"; Class = Object.getPrototypeOf(Class)) {
    if (PRIVATE_STATE.test(Function.prototype.toString.call(Class))) return true;
  }
  return false;
}
