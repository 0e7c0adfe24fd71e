// Tables of ops by name.
import { type Op, ops } from "../../internal.js";

/** The core's op of this name, if it has one. */
export const coreOp = (name: string): Op | undefined =>
  (ops as Record<string, Op | undefined>)[name];

/** Joins families of ops. No name may be in two of them, or also among those that are `taken`. */
export function opTable<T>(
  families: readonly Record<string, T>[],
  taken: readonly string[] = [],
): Map<string, T> {
  const table = new Map<string, T>();
  for (const [name, op] of families.flatMap((family) => Object.entries(family))) {
    if (table.has(name) || taken.includes(name)) throw new Error(`${name} is implemented twice`);
    table.set(name, op);
  }
  return table;
}
