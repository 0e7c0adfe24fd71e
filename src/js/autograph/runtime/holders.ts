// Whatever has contents that code can change: a scope's variables, an object, an array, a Map.
import {
  describe,
  df,
  Identified,
  isArrayBuffer,
  isMap,
  isSet,
  isTypedArray,
  Spec,
  Tensor,
} from "./defun.js";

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

/** For a function that converted code has bound: the function, its `this` and its first arguments. */
export const boundTo = new WeakMap<object, readonly unknown[]>();

function keysOf(object: object): (string | symbol)[] {
  const keys: (string | symbol)[] = Object.keys(object);
  if (object instanceof RegExp) keys.push("lastIndex");
  // Those of defun's objects are its own business.
  if (!(object instanceof Identified)) keys.push(...Object.getOwnPropertySymbols(object));
  return keys;
}

const fieldsOf = (object: Record<string, unknown>): Holder => ({
  kind: "fields",
  // A getter is not called: what it reads is seen where that is kept.
  read() {
    const [keys, values]: unknown[][] = [[], []];
    for (const key of keysOf(object)) {
      const descriptor = Object.getOwnPropertyDescriptor(object, key)!;
      if (!("value" in descriptor)) continue;
      keys.push(key);
      values.push(descriptor.value);
    }
    return { keys, values };
  },
  get: (key) => object[key as string],
  set(key, value) {
    if (value === ABSENT) delete object[key as string];
    else object[key as string] = value;
  },
  step: (key) => (typeof key === "symbol" ? `[${String(key)}]` : `.${key}`),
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

function bytesOf(source: ArrayBufferView | ArrayBuffer): Holder | undefined {
  const { buffer, byteOffset } = ArrayBuffer.isView(source)
    ? source
    : { buffer: source, byteOffset: 0 };
  // One that has been transferred can have no view.
  if (buffer.byteLength === 0) return undefined;
  return itemsOf(new Uint8Array(buffer, byteOffset, source.byteLength) as unknown as unknown[]);
}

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

const NOT_STATE = [Tensor, Spec, df.Graph, df.Node];

/** Undefined for a value that cannot change, or is not the user's to change. */
export function holderOf(value: unknown): Holder | undefined {
  if (Object(value) !== value || value === df.unknown || value === globalThis) return undefined;
  if (NOT_STATE.some((Class) => value instanceof Class)) return undefined;
  if (Array.isArray(value) || isTypedArray(value)) return itemsOf(value as unknown[]);
  if (isMap(value) || isSet(value)) return keyedOf(value);
  if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return bytesOf(value);
  if (value instanceof Date) {
    const time = [() => value.getTime(), (ms: unknown) => value.setTime(ms as number)] as const;
    return variablesOf({ time }, "numbers", ".");
  }
  const bound = boundTo.get(value as object);
  if (bound) return variablesOf({ bound: [() => bound] }, "fields", ".");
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
