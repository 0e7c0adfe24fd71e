// Objects whose fields a trace depends on. Each is a proxy of itself, which tells an open trace what it
// reads and all traces what changes. So a function is traced again when a field that it read is replaced.
import { SymbolicTensor, Variable } from "../index.js";
import {
  addGuard,
  announceChange,
  className,
  Identified,
  isGuarding,
  isMap,
  isSet,
  markSelf,
  pathStep,
  unproxied,
  userLine,
  warnOnce,
} from "../internal.js";
import { itemsOf, partsOf, reachable } from "./fields.js";

const isState = (value: unknown) => value instanceof Variable || value instanceof Identified;

// Containers tell nobody when they change, so each call compares them. Past this many items in one
// field, only variables and modules count.
const MOST_COMPARED = 256;

function sizeOf(container: object): number {
  if (Array.isArray(container)) return container.length;
  return isMap(container) || isSet(container) ? container.size : Object.keys(container).length;
}

function itemAt(container: object, key: unknown): unknown {
  if (isMap(container)) return container.get(key);
  return isSet(container) ? [...container][key as number] : Reflect.get(container, key as string);
}

/** A check for each item of `root` that `counts`, and for the size of each container on the way. */
function checksOf(root: object, counts: (value: unknown) => boolean): (() => boolean)[] {
  const checks: (() => boolean)[] = [];
  const seen = new Set<unknown>();
  const visit = (container: object): boolean => {
    seen.add(container);
    const before = checks.length;
    for (const [key, item] of itemsOf(container)!) {
      const matters = (itemsOf(item) && !seen.has(item) && visit(item as object)) || counts(item);
      if (matters) checks.push(() => Object.is(itemAt(container, key), item));
    }
    const size = sizeOf(container);
    const hasAny = checks.length > before;
    if (size <= MOST_COMPARED && (hasAny || counts(container)))
      checks.push(() => sizeOf(container) === size);
    return hasAny;
  };
  visit(root);
  return checks;
}

function guardItems(container: object, name: string, onlyState: boolean): void {
  if (Object.isFrozen(container) && Array.isArray(container) && container.every(isState)) return;
  addGuard(container, onlyState, () => {
    const all = onlyState ? [] : checksOf(container, () => true);
    const checks = onlyState || all.length > MOST_COMPARED ? checksOf(container, isState) : all;
    const read = () => (checks.every((check) => check()) ? "as traced" : "changed");
    return { name, read, isPolled: true };
  });
}

function guardField(target: object, key: string, onlyState = false): void {
  const name = () => className(target) + pathStep(key);
  const read = () => Object.getOwnPropertyDescriptor(target, key)?.value;
  const onOwnWrite = (before: unknown, after: unknown) => {
    // Counting traces is harmless.
    const isUpdate =
      typeof before === "number" ? after !== before + 1 : after instanceof SymbolicTensor;
    if (!isUpdate) return;
    warnOnce(
      `${name()} is read and then set while tracing, which later calls will not do again; keep it ` +
        "in a variable, and assign to that.",
      userLine(),
    );
  };
  addGuard(unproxied(target), key, () => ({ name: name(), read, onOwnWrite }));
  if (itemsOf(read())) guardItems(read(), name(), onlyState);
}

/** Makes the open traces depend on which variables and modules are in the fields of `object`. */
export function guardState(object: Guarded): void {
  for (const [key, value] of partsOf(object)) {
    const inside = reachable(value, (container) => itemsOf(container) ?? []);
    if ([...inside.keys()].some(isState)) guardField(object, key as string, true);
  }
}

export const FIELD_SET = Symbol("fieldSet");

function guardedGet(target: Guarded, key: string | symbol, receiver: unknown): unknown {
  if (typeof key === "string") guardField(target, key);
  return Reflect.get(target, key, receiver);
}

const handler: ProxyHandler<Guarded> = {
  // A proxy with no trap reads faster, so there is one only while a trace is open.
  get get() {
    return isGuarding() ? guardedGet : undefined;
  },

  // An assignment comes here too.
  defineProperty(target, key, field) {
    const before = Object.getOwnPropertyDescriptor(target, key)?.value;
    if (!Reflect.defineProperty(target, key, field)) return false;
    if (typeof key === "symbol" || !("value" in field)) return true;
    const self = unproxied(target);
    announceChange(self, key);
    self[FIELD_SET](key, field.value, before);
    return true;
  },

  deleteProperty(target, key) {
    announceChange(unproxied(target), key);
    return Reflect.deleteProperty(target, key);
  },
};

export abstract class Guarded extends Identified {
  constructor() {
    super();
    const proxy = new Proxy<this>(this, handler);
    markSelf(proxy);
    // biome-ignore lint/correctness/noConstructorReturn: a subclass's fields, #private too, go on the proxy
    return proxy;
  }

  /** @internal Called after a field has been set. */
  abstract [FIELD_SET](key: string, value: unknown, before: unknown): void;
}
