// Which cell of a row each column is, with its dtype and its default.
import type { Scalar } from "../../index.js";
import { describe, invalid } from "../../internal.js";
import { columnFinder, listed, type Refuse } from "../names.js";
import type { ColumnSpec } from "./columns.js";
import { hasLeadingZero, hasUnit, isNumber } from "./numbers.js";
import type { CsvOptions } from "./options.js";
import { LABEL } from "./source.js";

/** Such cells say nothing about their column. They are missing only if the user says so. */
const NO_VALUE = /^(?:#?n\/?a|n\.a\.|nan|-?inf|null|[-–?.]+|#[a-z/0]+[!?])$/i;

/** A column whose numbers have units counts, so that it is refused and does not pass for categories. */
function isNumeric(cells: readonly string[], fallback: Scalar | undefined): boolean {
  const values = cells.filter((cell) => !NO_VALUE.test(cell));
  if (values.length === 0) return typeof fallback !== "string";
  const numbers = values.filter((cell) => isNumber(cell) || hasUnit(cell));
  return 2 * numbers.length >= values.length && !numbers.some(hasLeadingZero);
}

function defaultsOf(names: readonly string[], { defaults }: CsvOptions): (Scalar | undefined)[] {
  const refuse = (fault: string): never => {
    throw invalid(`${LABEL}: defaults: ${fault}`);
  };
  const find = columnFinder(names, refuse);
  const found: (Scalar | undefined)[] = [];
  for (const [name, value] of Object.entries(defaults ?? {})) {
    const stray = `there is a default for ${describe(name)}, but the columns are ${listed(names)}`;
    found[find(name) ?? refuse(stray)] = value;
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
  const defaults = defaultsOf(names, options);
  return names.map((name, i) => ({
    name,
    index:
      find(name) ??
      refuse(`there is no column ${describe(name)} among ${listed(header)}. ${cure(names)}`),
    dtype: options.columns![name],
    fallback: defaults[i],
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
  const defaults = defaultsOf(names, options);
  return names.map((name, i) => {
    const [index, fallback] = [find(name)!, defaults[i]];
    return {
      name,
      index,
      dtype: isNumeric(cellsOf(index), fallback) ? undefined : "string",
      fallback,
    };
  });
}
