// Which cell of a row each column is, with its dtype and its default.
import type { Scalar } from "../../index.js";
import { describe, invalid } from "../../internal.js";
import { columnFinder, listed, type Refuse } from "../names.js";
import type { ColumnSpec } from "./columns.js";
import { hasLeadingZero, hasUnit, isNumber } from "./numbers.js";
import type { CsvOptions } from "./options.js";
import { LABEL } from "./source.js";

/** Such cells say nothing about their column. They are missing only if the user says so. */
const NO_VALUE =
  /^(?:#?n\/?a|n\.a\.|nan|-?inf|null|[-–?.#]+|#\S+[!?]|#\p{L}\/\p{L}|#nv|err:\d+)$/iu;

/** Spreadsheets name their errors in the user's language. A colour or a hashtag may look alike. */
const MAY_BE_ERROR = /^#\p{Lu}\P{Ll}*$/u;

/** A column whose numbers have units counts, so that it is refused and does not pass for categories. */
function isNumeric(cells: readonly string[], fallback: Scalar | undefined): boolean {
  const values = cells.filter((cell) => !NO_VALUE.test(cell));
  if (values.length === 0) return typeof fallback !== "string";
  const numbers = values.filter((cell) => isNumber(cell) || hasUnit(cell));
  const words = values.filter((cell) => !MAY_BE_ERROR.test(cell)).length - numbers.length;
  return numbers.length >= Math.max(words, 1) && !numbers.some(hasLeadingZero);
}

/** The values of an option by the places of their columns in `names`. */
function byColumn<T>(
  option: string,
  values: Readonly<Record<string, T>> | undefined,
  names: readonly string[],
  allowsOthers = false,
): (T | undefined)[] {
  const refuse = (fault: string): never => {
    throw invalid(`${LABEL}: ${option}: ${fault}`);
  };
  const find = columnFinder(names, refuse);
  const found: T[] = [];
  for (const [name, value] of Object.entries(values ?? {})) {
    const place = find(name);
    if (place !== undefined) found[place] = value;
    else if (!allowsOthers)
      refuse(`${describe(name)} is not among the columns, ${listed(names)}; correct or remove it`);
  }
  return found;
}

/** The columns that `options.columns` names. `cure` tells what to do if one is not there. */
export function givenColumns(
  header: readonly string[],
  options: CsvOptions,
  refuse: Refuse,
  cure: (names: readonly string[]) => string,
): ColumnSpec[] {
  const names = Object.keys(options.columns!);
  const find = columnFinder(options.header === false ? names : header, refuse);
  const defaults = byColumn("defaults", options.defaults, names);
  return names.map((name, i) => ({
    name,
    index:
      find(name) ??
      refuse(`there is no column ${describe(name)} among ${listed(header)}. ${cure(names)}`),
    dtype: options.columns![name],
    fallback: defaults[i],
    option: "columns",
  }));
}

/** Each column that has a name: numbers if most of its cells in `sample` are, and otherwise strings. */
export function inferredColumns(
  header: readonly string[],
  options: CsvOptions,
  refuse: Refuse,
  sample: readonly string[][],
): ColumnSpec[] {
  const cellsOf = (index: number) =>
    sample
      .map((row) => row[index]?.trim())
      .filter((cell) => cell && !options.missing?.includes(cell));
  // The first may be the numbers of the rows, as pandas and R write them.
  const unnamed = header.findIndex((name, i) => !name.trim() && i > 0 && cellsOf(i).length > 0);
  if (unnamed >= 0) {
    refuse(
      `column ${unnamed + 1} has no name; name it, or if this line is a title, give skipLines`,
    );
  }
  const names = header.map((name) => name.trim()).filter(Boolean);
  if (!options.header && 2 * names.filter(isNumber).length >= names.length) {
    refuse(
      `${listed(names)} seem to be values. If they are names, give header: true; if there is no ` +
        "header, give columns and header: false",
    );
  }
  if (sample.length === 0) {
    refuse(`no row follows ${listed(names)}; check the file and its encoding, or give columns`);
  }
  const find = columnFinder(header, refuse);
  // A second file may lack the label. A misspelt name still shows, at the first empty cell.
  const defaults = byColumn("defaults", options.defaults, names, true);
  const dtypes = byColumn("dtypes", options.dtypes, names);
  return names.map((name, i) => {
    const [index, fallback] = [find(name)!, defaults[i]];
    return {
      name,
      index,
      dtype: dtypes[i] ?? (isNumeric(cellsOf(index), fallback) ? undefined : "string"),
      fallback,
      option: "dtypes",
    };
  });
}
