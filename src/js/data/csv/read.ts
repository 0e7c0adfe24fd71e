// Reads a CSV file into a tensor for each column. Papa Parse splits it into cells, and finds its delimiter.
import type { Config, Row } from "papaparse";
import type { Scalar, Tensor } from "../../index.js";
import {
  checkOptions,
  checkType,
  choice,
  describe,
  invalid,
  isPlainObject,
} from "../../internal.js";
import { checkCount } from "../recipe.js";
import { checkColumnDType, Column, type ColumnDType } from "./columns.js";
import { findColumns, inferLayout, type Layout, listed, loosely } from "./header.js";
import { type Mark, NumberReader } from "./numbers.js";
import { type CsvSource, LABEL, readText } from "./source.js";

export interface CsvOptions<Name extends string = string> {
  /** The columns to read, with their dtypes. By default all: as float32 where most cells are numbers, or else as strings. */
  columns?: Readonly<Record<Name, ColumnDType>>;
  /** For each column that may have empty cells, what they stand for. */
  defaults?: Readonly<Partial<Record<NoInfer<Name>, Scalar>>>;
  /** Cells that count as empty, such as "NA". */
  missing?: readonly string[];
  /** By default the comma, semicolon, tab or bar that fits the first rows. */
  delimiter?: string;
  /** The decimal mark. It is needed only where a file does not show what a number such as 1,234 means. */
  decimal?: Mark;
  /** How many lines come before the header. */
  skipLines?: number;
  /** False if no line names the columns. `columns` are then all of them, in their order. */
  header?: boolean;
  /** That of bytes, by its name for `TextDecoder`; "utf-8" by default. */
  encoding?: string;
}

function checkCsvOptions(options: CsvOptions): void {
  checkOptions(LABEL, options, [
    "columns",
    "defaults",
    "missing",
    "delimiter",
    "decimal",
    "skipLines",
    "header",
    "encoding",
  ]);
  const { columns, defaults, missing = [], delimiter, decimal, skipLines = 0, header } = options;
  for (const [name, value] of Object.entries({ columns, defaults })) {
    if (
      value === undefined ||
      (isPlainObject(value) && (name === "defaults" || Object.keys(value).length > 0))
    )
      continue;
    const example = name === "columns" ? '{age: "float32"}' : "{age: 0}";
    throw invalid(`${LABEL}: ${name} must be such as ${example}, got ${describe(value)}`);
  }
  for (const [name, dtype] of Object.entries(columns ?? {})) checkColumnDType(name, dtype);
  if (!Array.isArray(missing) || missing.some((cell) => typeof cell !== "string")) {
    throw invalid(`${LABEL}: missing must be an array of strings, got ${describe(missing)}`);
  }
  if (
    delimiter !== undefined &&
    !(typeof delimiter === "string" && /^[^\r\n"\ufeff]+$/.test(delimiter))
  ) {
    throw invalid(`${LABEL}: ${describe(delimiter)} cannot be a delimiter`);
  }
  choice(LABEL, "decimal", decimal, [".", ","]);
  checkCount(LABEL, "skipLines", skipLines, 0);
  checkType(LABEL, "header", header, "boolean");
  checkType(LABEL, "encoding", options.encoding, "string");
  if (header === false && !columns) throw invalid(`${LABEL}: with header: false, give the columns`);
}

/** Where the line after the first `count` starts. */
function afterLines(text: string, count: number): number {
  let at = 0;
  for (let i = 0; i < count && at < text.length; i++)
    at = text.indexOf("\n", at) + 1 || text.length;
  return at;
}

function countLines(text: string): number {
  let count = 0;
  for (let at = 0; at < text.length; count++) at = text.indexOf("\n", at) + 1 || text.length;
  return count;
}

/** How many rows decide the dtypes of columns that are not given. */
const SAMPLE_ROWS = 1000;

interface Cell {
  readonly row: Row;
  readonly column: Column;
}

class Reader {
  readonly #numbers: NumberReader<Cell>;
  readonly #missing: ReadonlySet<string>;
  #columns: Column[] | undefined;
  // How many cells the header has, and the first row, which may end in a further delimiter.
  #width = 0;
  #firstWidth: number | undefined;
  #row!: Row;
  #rowStart = 0;
  #column!: Column;

  /** `text` starts after the skipped lines. `sample` gives its first rows. */
  constructor(
    readonly label: string,
    readonly text: string,
    readonly options: CsvOptions,
    readonly sample: () => string[][],
  ) {
    this.#numbers = new NumberReader(options.decimal, () => ({
      row: this.#row,
      column: this.#column,
    }));
    this.#missing = new Set(["", ...(options.missing ?? [])]);
  }

  /** A row's cursor is at its end, and its quoted cells may have several lines. */
  #lineOf({ meta, data }: Row): number {
    const before = countLines(this.text.slice(0, meta.cursor)) - countLines(`${data.join()}.`);
    return (this.options.skipLines ?? 0) + before + 1;
  }

  #refuse(fault: string): never {
    throw invalid(`${this.label}: line ${this.#lineOf(this.#row)}: ${fault}`);
  }

  #refuseCell({ row, column }: Cell, fault: string): never {
    const cell = row.data[column.index].trim();
    const place = `line ${this.#lineOf(row)}, column ${describe(column.name)}`;
    throw invalid(`${this.label}: ${place}: ${cell ? describe(cell) : "the cell"} ${fault}`);
  }

  /** What to do about a header that lacks some of `names`. */
  #cureOfHeader(names: readonly string[]): string {
    const hasAll = (line: string) => names.every((name) => loosely(line).includes(loosely(name)));
    const found = this.text.split("\n", 100).findIndex(hasAll) + (this.options.skipLines ?? 0);
    if (found >= this.#lineOf(this.#row))
      return `The header seems to be line ${found + 1}: give skipLines: ${found}`;
    return "Check the name and the delimiter; if there is no header, give header: false";
  }

  #layoutOf(header: readonly string[]): Layout {
    const refuse = (fault: string) => this.#refuse(fault);
    const { columns } = this.options;
    if (!columns)
      return inferLayout(header, this.sample().slice(1), (cell) => this.#missing.has(cell), refuse);
    const names = Object.keys(columns);
    const indices =
      this.options.header === false ? [...names.keys()] : findColumns(header, names, refuse);
    return names.map((name, i) => ({
      name,
      dtype: columns[name],
      index:
        indices[i] ??
        refuse(
          `there is no column ${describe(name)} among ${listed(header)}. ${this.#cureOfHeader(names)}`,
        ),
    }));
  }

  #start(header: readonly string[]): Column[] {
    const layout = this.#layoutOf(header);
    const defaults = new Map(Object.entries(this.options.defaults ?? {}));
    const names = layout.map(({ name }) => name);
    const stray = [...defaults.keys()].find((name) => !names.includes(name));
    if (stray !== undefined) {
      throw invalid(
        `${LABEL}: there is a default for ${describe(stray)}, but the columns are ${listed(names)}`,
      );
    }
    this.#width = this.options.header === false ? names.length : header.length;
    const capacity = Math.min(countLines(this.text), Math.ceil(this.text.length / this.#width));
    return layout.map(
      ({ name, dtype, index }) => new Column(name, dtype, index, capacity, defaults.get(name)),
    );
  }

  /** A stray delimiter would shift the columns without a word. */
  #checkWidth({ data: cells, meta }: Row): void {
    const isFirst = this.#firstWidth === undefined;
    this.#firstWidth ??= cells.length;
    if (cells.length === this.#width) return;
    const isPadded = cells.length > this.#width && cells.slice(this.#width).join("").trim() === "";
    if (isPadded && cells.length === this.#firstWidth) return;
    const cure =
      isFirst || this.#width === 1
        ? "If a title is above the header, give skipLines; if the delimiter is another, give delimiter"
        : "Each row needs all of its cells, and a cell that holds the delimiter needs double quotes";
    this.#refuse(
      `expected ${this.#width} cells with the delimiter ${describe(meta.delimiter)}, got ${cells.length}: ${listed(cells)}. ${cure}`,
    );
  }

  /** Spaces around a string count only inside quotes, of which Papa Parse leaves no sign but in the text. */
  #addString(column: Column, given: string, trimmed: string): string | undefined {
    const { cursor, delimiter } = this.#row.meta;
    const isQuoted = () =>
      this.text.slice(this.#rowStart, cursor).includes(`"${given.replaceAll('"', '""')}"`);
    const isKept = given === trimmed || isQuoted();
    if (!isKept && /^\s+"/.test(given))
      return `has a space before its quote; remove that, or give delimiter: "${delimiter} "`;
    column.addString(isKept ? given : trimmed);
    return undefined;
  }

  /** Adds a cell to its column, or tells what is wrong with it. */
  #add(column: Column, given: string): string | undefined {
    const cell = given.trim();
    const { name, dtype } = column;
    if (this.#missing.has(cell)) {
      if (column.addDefault()) return undefined;
      return `is ${cell ? "missing" : "empty"}; fill it in, or give defaults: {${JSON.stringify(name)}: ...}`;
    }
    if (dtype === "string") return this.#addString(column, given, cell);
    if (dtype === "bool")
      return column.addBool(cell)
        ? undefined
        : "is not true or false; correct it, or read the column as strings";
    const number = this.#numbers.read(cell);
    if (number !== undefined)
      return column.addNumber(number)
        ? undefined
        : `does not fit ${dtype}; correct it, give the column another dtype, or if a mark in it is between thousands, give decimal`;
    return 'is not a number; correct it, list it in missing and give defaults, or give the column the dtype "string"';
  }

  step(row: Row): void {
    this.#rowStart = this.#row?.meta.cursor ?? 0;
    this.#row = row;
    const error = row.errors.find(({ type }) => type === "Quotes");
    if (error) {
      const line = (this.options.skipLines ?? 0) + countLines(this.text.slice(0, error.index));
      throw invalid(
        `${this.label}: line ${line}: a cell in quotes does not end with one; close it, and write a quote inside it as ""`,
      );
    }
    if (!this.#columns) {
      this.#columns = this.#start(row.data);
      if (this.options.header !== false) return;
    }
    this.#checkWidth(row);
    for (const column of this.#columns) {
      this.#column = column;
      const fault = this.#add(column, row.data[column.index]);
      if (fault) this.#refuseCell({ row, column }, fault);
    }
  }

  finish(): Record<string, Tensor> {
    if (!this.#columns) throw invalid(`${this.label}: it has no lines to read`);
    const doubt = this.#numbers.doubt(this.#row.meta.delimiter);
    if (doubt)
      this.#refuseCell(
        doubt,
        'may be a fraction or thousands; give the decimal mark, as decimal: "." or ","',
      );
    return Object.fromEntries(this.#columns.map((column) => [column.name, column.toTensor()]));
  }
}

export async function readCsv(
  source: CsvSource,
  options: CsvOptions,
): Promise<Record<string, Tensor>> {
  checkCsvOptions(options);
  const { default: Papa } = await import("papaparse");
  const { label, text: whole } = await readText(source, options.encoding ?? "utf-8");
  const text = whole.slice(afterLines(whole, options.skipLines ?? 0));
  const parse = (more: Config) =>
    Papa.parse(text, {
      delimiter: options.delimiter,
      delimitersToGuess: [",", ";", "\t", "|"],
      newline: "\n",
      skipEmptyLines: "greedy",
      // That mode would hold all the lines at once.
      fastMode: false,
      ...more,
    });
  const reader = new Reader(label, text, options, () => parse({ preview: SAMPLE_ROWS }).data);
  parse({ step: (row) => reader.step(row) });
  return reader.finish();
}
