// Which cell of a row each column is, and its dtype.
import { describe } from "../../internal.js";
import type { ColumnDType } from "./columns.js";
import { looksLikeNumber } from "./numbers.js";

export type Layout = readonly { name: string; dtype: ColumnDType; index: number }[];

/** Throws, for a fault in the header. */
type Refuse = (fault: string) => never;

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

/** The cell that has each name: exactly, or else loosely. Undefined where there is none. */
export function findColumns(
  header: readonly string[],
  names: readonly string[],
  refuse: Refuse,
): (number | undefined)[] {
  const [exact, loose] = [(name: string) => name.trim(), loosely].map((key) =>
    indicesBy(key, header),
  );
  const taken = new Map<number, string>();
  return names.map((name) => {
    const [index, again] = exact.get(name.trim()) ?? loose.get(loosely(name)) ?? [];
    if (again !== undefined) {
      refuse(`columns ${index + 1} and ${again + 1} are both called ${describe(name)}; rename one`);
    }
    if (taken.has(index)) {
      refuse(`${describe(header[index])} may be ${listed([taken.get(index)!, name])}; rename it`);
    }
    if (index !== undefined) taken.set(index, name);
    return index;
  });
}

/** Each column that has a name: float32 if most of its cells in `sample` are numbers, and otherwise strings. */
export function inferLayout(
  header: readonly string[],
  sample: readonly string[][],
  isMissing: (cell: string) => boolean,
  refuse: Refuse,
): Layout {
  const cellsOf = (index: number) =>
    sample.map((row) => row[index]?.trim() ?? "").filter((cell) => !isMissing(cell));
  const isNumeric = (cells: string[]) => 2 * cells.filter(looksLikeNumber).length >= cells.length;
  const names = header.map((name) => name.trim());
  // The first may be the numbers of the rows, as pandas and R write them.
  const unnamed = names.findIndex((name, i) => !name && i > 0 && cellsOf(i).length > 0);
  if (unnamed >= 0)
    refuse(
      `column ${unnamed + 1} has no name; name it, or if this line is a title, give skipLines`,
    );
  const named = names.filter(Boolean);
  if (isNumeric(named)) {
    refuse(
      `${listed(named)} seem to be values, not names; give columns, and header: false if there is no header`,
    );
  }
  return findColumns(header, named, refuse).map((index, i) => ({
    name: named[i],
    index: index!,
    dtype: isNumeric(cellsOf(index!)) ? "float32" : "string",
  }));
}
