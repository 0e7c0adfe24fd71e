// Seeing through proxies, such as those of Vue's `ref`. A proxy has none of its target's private
// fields, and another identity, so each of defun's objects carries a reference to itself.

export const SELF = Symbol("self");

/** Makes `object` the one that `unproxied` gives, for itself and for any proxy of it. */
export function markSelf(object: object): void {
  Object.defineProperty(object, SELF, { value: object, configurable: true });
}

/** The object behind any proxies. A descriptor does not pass their `get`, which would wrap it again. */
export const unproxied = <T extends object>(object: T): T =>
  Object.getOwnPropertyDescriptor(object, SELF)?.value ?? object;

type Member = (this: object, ...args: unknown[]) => unknown;

interface Options {
  /** The members to wrap; all by default. */
  keys?: readonly PropertyKey[];
  /** A quick way to tell that an object is no proxy, for a class on the path of every op. */
  isOriginal?: (object: object) => boolean;
}

/** Makes the methods and accessors of a class run on the object behind a proxy. */
export function seeThroughProxies(
  { prototype }: { prototype: object },
  { keys = Reflect.ownKeys(prototype), isOriginal }: Options = {},
): void {
  const onOriginal = (member: Member): Member =>
    function (...args) {
      return member.apply(isOriginal?.(this) ? this : unproxied(this), args);
    };
  for (const key of keys.filter((key) => key !== "constructor")) {
    const descriptor = Object.getOwnPropertyDescriptor(prototype, key)!;
    for (const part of ["value", "get", "set"] as const) {
      if (typeof descriptor[part] === "function") descriptor[part] = onOriginal(descriptor[part]);
    }
    Object.defineProperty(prototype, key, descriptor);
  }
}
