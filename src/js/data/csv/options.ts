// The options of `Dataset.fromCsv`.
import type { Scalar } from "../../index.js";
import {
  checkOptions,
  checkType,
  choice,
  describe,
  invalid,
  isPlainObject,
} from "../../internal.js";
import { checkCount } from "../recipe.js";
import { checkColumnDType, type ColumnDType } from "./columns.js";
import type { Mark } from "./numbers.js";
import { LABEL } from "./source.js";

export interface CsvOptions<Name extends string = string> {
  /** The columns to read, with their dtypes. By default all: as floats where most cells are numbers, or else as strings. */
  columns?: Readonly<Record<Name, ColumnDType>>;
  /** Without `columns`, the dtypes of some columns. The others are read as usual. */
  dtypes?: Readonly<Record<string, ColumnDType>>;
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
  /** False if no line names the columns: `columns` are then all of them, in order. True allows names that are numbers. */
  header?: boolean;
  /** That of bytes, by its name for `TextDecoder`; "utf-8" by default. */
  encoding?: string;
}

export function checkCsvOptions(options: CsvOptions): void {
  checkOptions(LABEL, options, [
    "columns",
    "dtypes",
    "defaults",
    "missing",
    "delimiter",
    "decimal",
    "skipLines",
    "header",
    "encoding",
  ]);
  const { columns, defaults, missing = [], delimiter, decimal, skipLines = 0, header } = options;
  if (columns !== undefined && !(isPlainObject(columns) && Object.keys(columns).length > 0)) {
    throw invalid(`${LABEL}: columns must be such as {age: "float32"}, got ${describe(columns)}`);
  }
  if (defaults !== undefined && !isPlainObject(defaults)) {
    throw invalid(`${LABEL}: defaults must be such as {age: 0}, got ${describe(defaults)}`);
  }
  const { dtypes } = options;
  if (dtypes !== undefined && !isPlainObject(dtypes)) {
    throw invalid(`${LABEL}: dtypes must be such as {id: "string"}, got ${describe(dtypes)}`);
  }
  if (columns && dtypes) throw invalid(`${LABEL}: columns has the dtypes; leave out dtypes`);
  for (const [name, dtype] of Object.entries(columns ?? dtypes ?? {}))
    checkColumnDType(name, dtype);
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
