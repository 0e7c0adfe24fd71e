// Walking the fields of a module, to find its variables and the modules inside it.
import { Tensor, Variable } from "../index.js";
import {
  Identified,
  isForeign,
  isMap,
  isPlainObject,
  isSet,
  isTrainable,
  unproxied,
} from "../internal.js";

export type Path = readonly unknown[];
type Entry = readonly [key: unknown, value: unknown];

/** Reads descriptors, so that a trace does not come to depend on every field that is passed. */
const ownEntries = (object: object): Entry[] =>
  Object.keys(object).map((key) => {
    const field = Object.getOwnPropertyDescriptor(object, key)!;
    return [key, "value" in field ? field.value : Reflect.get(object, key)];
  });

/** The items of an array, a Map, a Set or a plain object; undefined for anything else. */
export function itemsOf(value: unknown): Iterable<Entry> | undefined {
  if (Array.isArray(value) || isMap(value)) return value.entries();
  if (isSet(value)) return [...value].entries();
  return isPlainObject(value) ? ownEntries(value) : undefined;
}

/** The values in `object` that may hold a module's variables, each with its key. */
export function partsOf(object: object): Iterable<Entry> {
  if (object instanceof Identified || typeof object === "function") return ownEntries(object);
  if (isTrainable(object) && !isForeign(object)) {
    return [...ownEntries(object), ["trainableVariables", object.trainableVariables]];
  }
  return itemsOf(object) ?? [];
}

/** The same, and the fields of an instance of any other class. */
export function partsOfAnything(object: object): Iterable<Entry> {
  if (object instanceof Tensor || ArrayBuffer.isView(object)) return [];
  const isContainer = Array.isArray(object) || isMap(object) || isSet(object);
  if (isContainer) return itemsOf(object)!;
  return Object.keys(object).map((key) => [
    key,
    Object.getOwnPropertyDescriptor(object, key)!.value,
  ]);
}

/** Each object that `root` leads to, itself first, once, with the first path to it. Depth comes first. */
export function reachable(root: unknown, parts = partsOf): Map<object, Path> {
  const found = new Map<object, Path>();
  const pending: [unknown, Path][] = [[root, []]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [value, path] = next;
    if (Object(value) !== value) continue;
    const object = unproxied(value as object);
    if (found.has(object)) continue;
    found.set(object, path);
    const inner = [...parts(object)].filter(([, part]) => Object(part) === part);
    for (const [key, part] of inner.reverse()) pending.push([part, [...path, key]]);
  }
  return found;
}

export const variablesIn = (root: unknown, parts = partsOf): Variable[] =>
  [...reachable(root, parts).keys()].filter((object) => object instanceof Variable);
