// Finding the columns of a table by their names, as people vary them.
import { describe } from "../internal.js";

/** Throws, for a fault that it is told. */
export type Refuse = (fault: string) => never;

/** A name without what people vary: case, spaces, and the marks that stand for spaces. */
export const loosely = (name: string): string =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]/g, "");

export const listed = (cells: readonly string[]): string =>
  cells.slice(0, 12).map(describe).join(", ") + (cells.length > 12 ? ", ..." : "");

function indicesBy(
  keyOf: (name: string) => string,
  names: readonly string[],
): Map<string, number[]> {
  const found = new Map<string, number[]>();
  for (const [i, name] of names.entries()) {
    const key = keyOf(name);
    if (!found.get(key)?.push(i)) found.set(key, [i]);
  }
  return found;
}

/** A function that gives the place in `header` of a name: exactly, or else loosely. */
export function columnFinder(
  header: readonly string[],
  refuse: Refuse,
): (name: string) => number | undefined {
  const exact = indicesBy((name) => name.trim(), header);
  const loose = indicesBy(loosely, header);
  const taken = new Map<number, string>();
  return (name) => {
    const [index, again] = exact.get(name.trim()) ?? loose.get(loosely(name)) ?? [];
    if (again !== undefined) {
      refuse(`columns ${index + 1} and ${again + 1} are both called ${describe(name)}; rename one`);
    }
    if ((taken.get(index) ?? name) !== name) {
      refuse(`${describe(header[index])} may be ${listed([taken.get(index)!, name])}; rename it`);
    }
    if (index !== undefined) taken.set(index, name);
    return index;
  };
}
