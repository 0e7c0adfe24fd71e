// Objects whose fields a trace depends on. Each is a proxy of itself, which tells an open trace what it
// reads and all traces what changes. So a function is traced again when a field that it read is replaced.
import { Variable } from "../index.js";
import {
  announceChange,
  className,
  Identified,
  isGuarding,
  markSelf,
  pathStep,
  relyOn,
  unproxied,
} from "../internal.js";
import { itemsOf, partsOf, reachable } from "./fields.js";

const isState = (value: unknown) => value instanceof Variable || value instanceof Identified;

/** The variables and modules in a container and in those inside it. */
const stateIn = (container: unknown): object[] =>
  [...reachable(container, (object) => itemsOf(object) ?? []).keys()].filter(isState);

const sameItems = (a: readonly object[], b: readonly object[]) =>
  a.length === b.length && a.every((item, i) => item === b[i]);

/** An array or an object tells nobody when it changes. Only the variables and modules in it count. */
function relyOnItems(container: object, name: string): void {
  const isEmpty = itemsOf(container)![Symbol.iterator]().next().done;
  if (Object.isFrozen(container) && Array.isArray(container) && container.every(isState)) return;
  if (!isEmpty && stateIn(container).length === 0) return;
  const read = () => stateIn(container);
  relyOn(container, "items", () => ({ name, read, equals: sameItems, isPolled: true }));
}

function relyOnField(target: object, key: string): void {
  const name = className(target) + pathStep(key);
  const read = () => Object.getOwnPropertyDescriptor(target, key)?.value;
  relyOn(target, key, () => ({ name, read }));
  if (itemsOf(read())) relyOnItems(read(), name);
}

/** Makes the open traces depend on the fields of `object` that hold variables or modules. */
export function relyOnState(object: Guarded): void {
  for (const [key, value] of partsOf(object)) {
    if (stateIn(value).length > 0) Reflect.get(object, key as string);
  }
}

export const FIELD_SET = Symbol("fieldSet");

const handler: ProxyHandler<Guarded> = {
  get(target, key, receiver) {
    if (isGuarding() && typeof key === "string") relyOnField(target, key);
    return Reflect.get(target, key, receiver);
  },

  // An assignment comes here too.
  defineProperty(target, key, field) {
    if (!Reflect.defineProperty(target, key, field)) return false;
    if (typeof key === "symbol") return true;
    announceChange(target, key);
    unproxied(target)[FIELD_SET](key, field.value);
    return true;
  },

  deleteProperty(target, key) {
    announceChange(target, key);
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
  abstract [FIELD_SET](key: string, value: unknown): void;
}
