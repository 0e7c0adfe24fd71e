// Arguments that a trace is keyed by as they are, and never looks into.
import { describe, invalid } from "./errors.js";
import { markSelf } from "./proxies.js";
import { PACKAGE, THIS_COPY } from "./symbols.js";

/** The base of defun's own objects that go by identity: modules, optimizers, tables. */
export abstract class Identified {
  constructor() {
    markSelf(this);
  }

  /** @internal */
  get [PACKAGE](): symbol {
    return THIS_COPY;
  }
}

export class ByIdentity {
  constructor(readonly object: object) {}
}

/**
 * Lets any object be an argument of a traced function. The callback gets the object itself, and is
 * traced once for it: later changes to the object are not seen.
 */
export function byIdentity<T extends object>(object: T): T {
  if (Object(object) === object)
    return object instanceof ByIdentity ? object : (new ByIdentity(object) as T);
  throw invalid(`byIdentity: expected an object, got ${describe(object)}`);
}

const numbers = new WeakMap<object, number>();
let lastNumber = 0;

/** A number that no other object has had. */
export function numberOf(object: object): number {
  let number = numbers.get(object);
  if (number === undefined) numbers.set(object, (number = ++lastNumber));
  return number;
}
