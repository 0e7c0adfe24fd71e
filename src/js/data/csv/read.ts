// Reads a CSV file into a tensor for each column. Papa Parse splits it into cells, and finds its delimiter.
import type { Config, Row } from "papaparse";
import type { Tensor } from "../../index.js";
import { describe, invalid } from "../../internal.js";
import { listed, loosely } from "../names.js";
import { Column } from "./columns.js";
import { givenColumns, inferredColumns } from "./header.js";
import { type Mark, Marks } from "./numbers.js";
import { checkCsvOptions, type CsvOptions } from "./options.js";
import { type CsvSource, readText } from "./source.js";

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

/** How many rows decide which columns are numbers, and are searched for a header. */
const SAMPLE_ROWS = 1000;

const CURE_OF_TITLE = "If a title is above the header, give skipLines";

/** To Papa Parse, such a quote is part of the cell. */
const hasSpaceBeforeQuote = (cell: string) => /^\s+"/.test(cell);

interface CsvFile {
  /** What starts the message of an error. */
  readonly label: string;
  /** From the header on. */
  readonly text: string;
  /** How many lines come before `text`. */
  readonly skipped: number;
  parse(config: Config): string[][];
}

/** One pass over a file. */
class Reader {
  readonly #missing: ReadonlySet<string>;
  #columns: Column<Row>[] | undefined;
  // How many cells the header has, and the first row, which may end in a further delimiter.
  #width = 0;
  #firstWidth: number | undefined;
  #row!: Row;
  #rowStart = 0;

  /** `decimals` has, by name, the decimal marks that an earlier pass has found. */
  constructor(
    readonly file: CsvFile,
    readonly options: CsvOptions,
    readonly decimals: ReadonlyMap<string, Mark> = new Map(),
  ) {
    this.#missing = new Set(["", ...(options.missing ?? [])]);
    if (options.header === false) this.#columns = this.#columnsOf([]);
  }

  read(): Record<string, Tensor> {
    this.file.parse({ skipEmptyLines: false, step: (row) => this.#step(row) });
    if (!this.#columns || !this.file.text.trim())
      throw invalid(`${this.file.label}: it has no lines to read`);
    const decimals = this.#settleDoubts(this.#columns);
    if (decimals) return new Reader(this.file, this.options, decimals).read();
    return Object.fromEntries(this.#columns.map((column) => [column.spec.name, column.toTensor()]));
  }

  #step(row: Row): void {
    this.#rowStart = this.#row?.meta.cursor ?? 0;
    this.#row = row;
    const isEmpty = row.data.every((cell) => !cell.trim());
    if (isEmpty && !this.#standsForDefaults(row)) return;
    this.#checkQuotes(row);
    if (!this.#columns) {
      this.#columns = this.#columnsOf(row.data);
      return;
    }
    if (!isEmpty) this.#checkWidth(row);
    for (const column of this.#columns) {
      const fault = this.#add(column, row.data[column.spec.index]);
      if (fault) this.#refuseCell(row, column, fault);
    }
  }

  /** Spreadsheets pad a table with rows of empty cells, so one counts only if each column has a default. */
  #standsForDefaults({ data: cells }: Row): boolean {
    const isBlankLine = cells.length === 1 && this.file.text[this.#rowStart] !== '"';
    if (isBlankLine || cells.length < this.#width) return false;
    return !!this.#columns?.every(({ spec }) => spec.fallback !== undefined);
  }

  #columnsOf(header: readonly string[]): Column<Row>[] {
    const { file, options } = this;
    const refuse = (fault: string) => this.#refuse(fault);
    const specs = options.columns
      ? givenColumns(header, options, refuse, (names) => this.#cureOfHeader(names))
      : inferredColumns(header, options, refuse, file.parse({ preview: SAMPLE_ROWS }).slice(1));
    this.#width = options.header === false ? specs.length : header.length;
    const capacity = Math.min(countLines(file.text), Math.ceil(file.text.length / this.#width));
    return specs.map((spec) => {
      const decimal = options.decimal ?? this.decimals.get(spec.name);
      return new Column(spec, capacity, decimal ?? new Marks(() => this.#row));
    });
  }

  /** Adds a cell to its column, or tells what is wrong with it. */
  #add(column: Column<Row>, given: string): string | undefined {
    const cell = given.trim();
    if (this.#missing.has(cell)) return column.addMissing(cell);
    if (given === cell) return column.add(cell);
    // Spaces count only inside quotes, of which Papa Parse leaves no sign but in the text.
    const line = this.file.text.slice(this.#rowStart, this.#row.meta.cursor);
    if (line.includes(`"${given.replaceAll('"', '""')}"`))
      return column.add(column.spec.dtype === "string" ? given : cell);
    return hasSpaceBeforeQuote(given) ? `has ${this.#cureOfSpace()}` : column.add(cell);
  }

  /** Cells such as 1,234 were read as fractions. If that was wrong, gives the marks to read the file again with. */
  #settleDoubts(columns: readonly Column<Row>[]): Map<string, Mark> | undefined {
    const all = columns.map(({ marks }) => marks).filter((marks) => marks instanceof Marks);
    const decimals = new Map<string, Mark>();
    let isMisread = false;
    for (const column of columns) {
      const { marks, spec, hasGap } = column;
      if (!(marks instanceof Marks)) continue;
      for (const [mark, row] of marks.doubts) {
        const decimal = marks.settle(mark, all, row.meta.delimiter);
        if (!decimal) {
          const cure = 'give the decimal mark, as decimal: "." or ","';
          this.#refuseCell(row, column, `may be a fraction or thousands; ${cure}`);
        }
        decimals.set(spec.name, decimal);
        isMisread ||= decimal !== mark || hasGap;
      }
    }
    return isMisread ? decimals : undefined;
  }

  #checkQuotes({ errors }: Row): void {
    const error = errors.find(({ type }) => type === "Quotes");
    if (!error) return;
    this.#refuse(
      'a cell in quotes does not end with one; close it, and write a quote inside it as ""',
      this.file.skipped + countLines(this.file.text.slice(0, error.index)),
    );
  }

  /** A stray delimiter would shift the columns without a word. */
  #checkWidth({ data: cells, meta }: Row): void {
    const isFirst = this.#firstWidth === undefined;
    this.#firstWidth ??= cells.length;
    if (cells.length === this.#width) return;
    const isPadded = cells.length > this.#width && cells.slice(this.#width).join("").trim() === "";
    if (isPadded && cells.length === this.#firstWidth) return;
    this.#refuse(
      `expected ${this.#width} cells with the delimiter ${describe(meta.delimiter)}, got ` +
        `${cells.length}: ${listed(cells)}. ${this.#cureOfWidth(cells, isFirst)}`,
    );
  }

  #cureOfWidth(cells: readonly string[], isFirst: boolean): string {
    if (cells.some(hasSpaceBeforeQuote)) return `A cell has ${this.#cureOfSpace()}`;
    if (this.options.header === false && isFirst)
      return "With header: false, columns lists them all";
    if (cells.length < this.#width)
      return "Each row needs all of its cells; remove a line that is a note or a total";
    if (this.#width === 1)
      return `${CURE_OF_TITLE}; for one column with decimal commas, delimiter: ";"`;
    const quotes = "A cell that holds the delimiter needs double quotes";
    return isFirst ? `${quotes}. ${CURE_OF_TITLE}` : quotes;
  }

  #cureOfSpace(): string {
    const delimiter = JSON.stringify(`${this.#row.meta.delimiter} `);
    return `a space before its quote; remove that, or give delimiter: ${delimiter}`;
  }

  /** What to do about a header that lacks some of `names`. */
  #cureOfHeader(names: readonly string[]): string {
    const hasAll = (line: string) => names.every((name) => loosely(line).includes(loosely(name)));
    const above = this.file.skipped + this.file.text.split("\n", SAMPLE_ROWS).findIndex(hasAll);
    if (above >= this.#lineOf(this.#row))
      return `The header seems to be line ${above + 1}: give skipLines: ${above}`;
    return "Check the name and the delimiter; if there is no header, give header: false";
  }

  /** A row's cursor is at its end, and its quoted cells may have several lines. */
  #lineOf({ meta, data }: Row): number {
    const { text, skipped } = this.file;
    return skipped + countLines(text.slice(0, meta.cursor)) - countLines(`${data.join()}.`) + 1;
  }

  #refuse(fault: string, line = this.#row ? this.#lineOf(this.#row) : 1): never {
    throw invalid(`${this.file.label}: line ${line}: ${fault}`);
  }

  #refuseCell(row: Row, { spec }: Column<Row>, fault: string): never {
    const cell = row.data[spec.index].trim();
    const place = `line ${this.#lineOf(row)}, column ${describe(spec.name)}`;
    const mayBeTitle = this.#width === 1 && !this.options.columns;
    throw invalid(
      `${this.file.label}: ${place}: ${cell ? describe(cell) : "the cell"} ${fault}${mayBeTitle ? `. ${CURE_OF_TITLE}` : ""}`,
    );
  }
}

export async function readCsv(
  source: CsvSource,
  options: CsvOptions,
): Promise<Record<string, Tensor>> {
  checkCsvOptions(options);
  const { default: Papa } = await import("papaparse");
  const { label, text: whole } = await readText(source, options.encoding ?? "utf-8");
  // A first line such as "sep=;" names the delimiter, for Excel.
  const declared = /^sep=(.)\n/i.exec(whole)?.[1];
  const skipped = Math.max(options.skipLines ?? 0, declared ? 1 : 0);
  const text = whole.slice(afterLines(whole, skipped));
  // The fast mode would hold all the lines at once.
  const usual = { newline: "\n", skipEmptyLines: "greedy", fastMode: false } as const;
  // Guessed once, since blank lines would mislead a pass that keeps them.
  const { delimiter } = Papa.parse(text, {
    ...usual,
    delimiter: options.delimiter ?? declared,
    delimitersToGuess: [",", ";", "\t", "|"],
    preview: 1,
  }).meta;
  const parse = (config: Config) => Papa.parse(text, { ...usual, delimiter, ...config }).data;
  return new Reader({ label, text, skipped, parse }, options).read();
}
