// Structures: how the leaves of a value are nested. JAX calls one a treedef.
import type { CompositeType } from "../base/composite.js";
import { describe } from "../base/errors.js";
import { isMap } from "../base/realms.js";

export type Structure =
  | { readonly kind: "leaf"; readonly index: number }
  /** A primitive, or an object that goes by identity. */
  | { readonly kind: "constant"; readonly value: unknown }
  | { readonly kind: "array"; readonly items: readonly Structure[] }
  /** `keys` are sorted, and go with `items`; `order` has them as they were. */
  | {
      readonly kind: "object";
      readonly keys: readonly string[];
      readonly items: readonly Structure[];
      readonly order: readonly string[];
    }
  | {
      readonly kind: "map";
      readonly keys: readonly unknown[];
      readonly items: readonly Structure[];
    }
  | {
      readonly kind: "composite";
      readonly type: CompositeType;
      readonly children: Structure;
      readonly meta: Structure;
      readonly hint: unknown;
    };

export type Container = Extract<Structure, { items: unknown }>;

/** Names the whole, or each item of a list of arguments. */
export type Root = string | ((index: number) => string);

export function pathStep(key: unknown): string {
  if (typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key)) return `.${key}`;
  return `[${describe(key)}]`;
}

export function pathText(root: Root, keys: readonly unknown[]): string {
  if (typeof root === "string") return root + keys.map(pathStep).join("");
  return keys.length > 0 ? pathText(root(keys[0] as number), keys.slice(1)) : "the arguments";
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  // The test is of shape, so that objects from another realm count.
  return !prototype || (Object.getPrototypeOf(prototype) === null && "isPrototypeOf" in prototype);
}

/** The items of a container, each with its key. */
export const entriesOf = (structure: Container): [unknown, Structure][] =>
  structure.items.map((item, i) => [structure.kind === "array" ? i : structure.keys[i], item]);

export const hasTensors = (part: Structure): boolean =>
  "items" in part ? part.items.some(hasTensors) : part.kind !== "constant";

/** The path of each leaf, such as "x.weights[0]". */
export function leafPaths(structure: Structure, root: Root): string[] {
  const paths: string[] = [];
  const visit = (part: Structure, path: unknown[]): void => {
    if (part.kind === "leaf") paths[part.index] = pathText(root, path);
    else if (part.kind === "composite") visit(part.children, path);
    else if (part.kind !== "constant") {
      for (const [key, item] of entriesOf(part)) visit(item, [...path, key]);
    }
  };
  visit(structure, []);
  return paths;
}

/** A structure as text, with `leaf` for each leaf. */
export function structureText(structure: Structure, leaf: (index: number) => string): string {
  const text = (part: Structure): string => {
    if (part.kind === "leaf") return leaf(part.index);
    if (part.kind === "constant") return describe(part.value);
    if (part.kind === "composite") return `${part.type.name}(${text(part.children)})`;
    if (part.kind === "array") return `[${part.items.map(text).join(", ")}]`;
    const items = new Map(entriesOf(part));
    const keys = part.kind === "map" ? part.keys : part.order;
    const fields = keys.map(
      (key) => `${pathStep(key).replace(/^\./, "")}: ${text(items.get(key)!)}`,
    );
    return `${part.kind === "map" ? "Map " : ""}{${fields.join(", ")}}`;
  };
  return text(structure);
}

const sameKeys = (a: readonly unknown[], b: readonly unknown[]) =>
  a.length === b.length && a.every((key, i) => Object.is(key, b[i]));

/** The first place where two structures differ, and what each has there. */
export function structureDifference(
  a: Structure,
  b: Structure,
  path: string,
): [path: string, a: string, b: string] | undefined {
  if (a.kind === "leaf" && b.kind === "leaf") return undefined;
  if (a.kind === "constant" && b.kind === "constant" && Object.is(a.value, b.value))
    return undefined;
  if (a.kind === "composite" && b.kind === "composite" && a.type === b.type) {
    return (
      structureDifference(a.meta, b.meta, `${path}.meta`) ??
      structureDifference(a.children, b.children, path)
    );
  }
  if (a.kind === b.kind && "items" in a && "items" in b) {
    const [first, second] = [entriesOf(a), entriesOf(b)];
    if (
      sameKeys(
        first.map(([key]) => key),
        second.map(([key]) => key),
      )
    ) {
      for (const [i, [key, item]] of first.entries()) {
        const difference = structureDifference(item, second[i][1], path + pathStep(key));
        if (difference) return difference;
      }
      return undefined;
    }
  }
  const [first, second] = [a, b].map((part) => structureText(part, () => "tensor"));
  return [path, first, second];
}

/** Meets a part of a structure, and gives false to leave out what is inside it. */
export type Visitor = (
  part: Structure,
  value: unknown,
  path: readonly unknown[],
  /** If `part` is a composite and `value` an instance of its class: that value, taken apart. */
  instance: ReturnType<CompositeType["flatten"]> | undefined,
) => boolean;

function childOf(container: unknown, key: unknown): unknown {
  if (isMap(container)) return container.get(key);
  const isInherited = isPlainObject(container) && !Object.hasOwn(container, key as string);
  return isInherited ? undefined : Reflect.get(container as object, key as string);
}

/** Walks `value` along `part`, from the outside in. `visit` must refuse or skip what is no container. */
export function walkAlong(
  part: Structure,
  value: unknown,
  visit: Visitor,
  path: readonly unknown[] = [],
): void {
  const isInstance =
    part.kind === "composite" && Object.getPrototypeOf(value ?? 0) === part.type.prototype;
  const instance = isInstance ? part.type.flatten(value as object) : undefined;
  if (!visit(part, value, path, instance)) return;
  if (part.kind === "composite") {
    walkAlong(part.children, instance ? instance.children : value, visit, path);
  } else if ("items" in part) {
    for (const [key, item] of entriesOf(part)) {
      walkAlong(item, childOf(value, key), visit, [...path, key]);
    }
  }
}
