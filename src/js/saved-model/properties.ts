// What `save` and `restore` see of the user's objects.
import { LookupTable, pathStep, Shaped, tracerOf } from "../core.js";

export type Property = readonly [name: string, value: object];

export const isObject = (value: unknown): value is object => Object(value) === value;

/** Whether an object is saved as the properties that it has. */
export const isContainer = (value: object): boolean =>
  !(value instanceof Shaped || value instanceof LookupTable || ArrayBuffer.isView(value));

/** Getters are left alone: they are the user's code. */
function ownProperties(object: object): Property[] {
  return Object.keys(object).flatMap((name) => {
    const { value } = Object.getOwnPropertyDescriptor(object, name)!;
    return isObject(value) ? [[name, value] as const] : [];
  });
}

/** The traced methods of an object's class and base classes. */
function tracedMethods(object: object): Property[] {
  const seen = new Set(Object.getOwnPropertyNames(object));
  const methods: Property[] = [];
  for (let base = object; (base = Object.getPrototypeOf(base)) && base !== Object.prototype; ) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(base))) {
      if (!seen.has(name) && tracerOf(value)) methods.push([name, value]);
      seen.add(name);
    }
  }
  return methods;
}

export function propertiesIn(object: object): Property[] {
  if (object instanceof Map || object instanceof Set) {
    const entries = object instanceof Map ? [...object] : [...[...object].entries()];
    return entries.flatMap(([key, value]) =>
      isObject(value) && !isObject(key) ? [[String(key), value] as const] : [],
    );
  }
  const own = ownProperties(object);
  return Array.isArray(object) ? own : [...own, ...tracedMethods(object)];
}

/** Such as "model.layers[0].kernel". */
export const pathName = (names: readonly string[]): string =>
  names
    .map((name) => (/^\d+$/.test(name) ? `[${name}]` : pathStep(name)))
    .join("")
    .replace(/^\./, "") || "the root";
