// What `save` and `restore` see of the user's objects.
import { LookupTable } from "../index.js";
import { isMap, isSet, pathStep, Shaped, tracerOf, unproxied } from "../internal.js";

export type Property = readonly [name: string, value: object];

export const isObject = (value: unknown): value is object => Object(value) === value;

/** Whether an object is saved as the properties that it has. */
export const isContainer = (value: object): boolean =>
  !(value instanceof Shaped || value instanceof LookupTable || ArrayBuffer.isView(value));

/** Those that are objects. Getters are left alone: they are the user's code. */
export function ownProperties(object: object): Property[] {
  const entries: [unknown, unknown][] =
    isMap(object) || isSet(object)
      ? [...(isMap(object) ? object : [...object]).entries()]
      : Object.keys(object).map((key) => [
          key,
          Object.getOwnPropertyDescriptor(object, key)!.value,
        ]);
  return entries.flatMap(([key, value]) =>
    isObject(value) && !isObject(key) ? [[String(key), unproxied(value)] as const] : [],
  );
}

/** The traced methods of an object's class and base classes. */
export function tracedMethods(object: object): Property[] {
  const seen = new Set<string>();
  const methods: Property[] = [];
  for (let base = object; (base = Object.getPrototypeOf(base)) && base !== Object.prototype; ) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(base))) {
      if (tracerOf(value) && !seen.has(name) && !Object.hasOwn(object, name))
        methods.push([name, value]);
      seen.add(name);
    }
  }
  return methods;
}

/** Such as "model.layers[0].kernel". */
export const pathName = (names: readonly string[]): string =>
  names
    .map((name) => (/^\d+$/.test(name) ? `[${name}]` : pathStep(name)))
    .join("")
    .replace(/^\./, "") || "the root";
