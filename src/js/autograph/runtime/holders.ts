// Whatever has contents that code can change: a scope's variables, an object, an array, a Map.
import { describe, df, isMap, isSet, isTypedArray, Spec, Tensor } from "./defun.js";

/** The value at a key that is not there. */
export const ABSENT = Symbol("absent");

/** A list has no keys: they are its indices. */
export interface Contents {
  readonly keys?: readonly unknown[];
  readonly values: ArrayLike<unknown>;
}

export interface Holder {
  /**
   * "locals" are read only by converted code, which can be told at a read that they have no value.
   * "numbers" can hold no tensor.
   */
  readonly kind: "locals" | "variables" | "fields" | "list" | "numbers" | "exit";
  /** How many entries it has, where that can be large and is quick to tell. */
  size?(): number;
  read(): Contents;
  get(key: unknown): unknown;
  set(key: unknown, value: unknown): void;
  /** What follows the holder's own name, such as ".x" or "[0]". */
  step(key: unknown): string;
  /** Whether no other code can have an object that is here. */
  isSoleOwner?(key: unknown): boolean;
  /** The user's line that last changed it, if it keeps that itself. */
  line?(): string | undefined;
}

export const entriesOf = ({ keys, values }: Contents): Map<unknown, unknown> =>
  keys
    ? new Map(keys.map((key, i) => [key, values[i]]))
    : new Map<unknown, unknown>([...Array.from(values).entries(), ["length", values.length]]);

export function sameContents(a: Contents, b: Contents): boolean {
  if (a.values.length !== b.values.length) return false;
  for (let i = 0; i < a.values.length; i++) {
    if (!Object.is(a.values[i], b.values[i]) || (a.keys && !Object.is(a.keys[i], b.keys![i]))) {
      return false;
    }
  }
  return true;
}

const fieldsOf = (object: Record<string, unknown>): Holder => ({
  kind: "fields",
  // A getter is not called: what it reads is seen where that is kept.
  read() {
    const fields = Object.keys(object)
      .map((key) => [key, Object.getOwnPropertyDescriptor(object, key)!] as const)
      .filter(([, descriptor]) => "value" in descriptor);
    return { keys: fields.map(([key]) => key), values: fields.map(([, { value }]) => value) };
  },
  get: (key) => object[key as string],
  set(key, value) {
    if (value === ABSENT) delete object[key as string];
    else object[key as string] = value;
  },
  step: (key) => `.${key}`,
});

const itemsOf = (list: unknown[]): Holder => ({
  kind: Array.isArray(list) ? "list" : "numbers",
  size: () => list.length,
  // A Buffer's own `slice` does not copy.
  read: () => ({ values: Array.isArray(list) ? [...list] : Uint8Array.prototype.slice.call(list) }),
  get: (key) => list[key as number],
  set(key, value) {
    // The length says which are absent.
    if (value !== ABSENT) list[key as number] = value;
  },
  step: (key) => (key === "length" ? ".length" : `[${key}]`),
});

const keyedOf = (collection: Map<unknown, unknown> | Set<unknown>): Holder => ({
  kind: "fields",
  size: () => collection.size,
  read: () => ({ keys: [...collection.keys()], values: [...collection.values()] }),
  get: (key) => (isMap(collection) ? collection.get(key) : key),
  set(key, value) {
    if (value === ABSENT) collection.delete(key);
    else if (isMap(collection)) collection.set(key, value);
    else collection.add(key);
  },
  step: (key) => `.${isMap(collection) ? "get" : "has"}(${describe(key)})`,
});

/** Undefined for a value that cannot change, or is not the user's to change. */
export function holderOf(value: unknown): Holder | undefined {
  if (Object(value) !== value || value === df.unknown || value === globalThis) return undefined;
  if ([Tensor, Spec, df.Graph, df.Node].some((Class) => value instanceof Class)) return undefined;
  if (Array.isArray(value) || isTypedArray(value)) return itemsOf(value as unknown[]);
  if (isMap(value) || isSet(value)) return keyedOf(value);
  const isNamespace = Reflect.get(value as object, Symbol.toStringTag) === "Module";
  return isNamespace ? undefined : fieldsOf(value as Record<string, unknown>);
}

/** For each variable, a getter, and a setter if it is ever assigned. */
export type Accessors = Record<
  string,
  readonly [get: () => unknown, set?: (value: unknown) => void, isSoleOwner?: boolean]
>;

export function variablesOf(accessors: Accessors, kind: Holder["kind"], prefix = ""): Holder {
  const keys = Object.keys(accessors);
  const get = (key: unknown) => {
    try {
      return accessors[key as string][0]();
    } catch {
      // Its declaration has not run yet.
      return ABSENT;
    }
  };
  return {
    kind,
    read: () => ({ keys, values: keys.map(get) }),
    get,
    set: (key, value) => accessors[key as string][1]?.(value),
    step: (key) => `${prefix}${key}`,
    isSoleOwner: (key) => accessors[key as string][2] === true,
  };
}
