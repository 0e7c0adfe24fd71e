// Lookup tables: maps from strings or integers that are filled once, and that traces capture.
import { checkDType, type DType } from "../../base/dtype.js";
import { checkOptions, checkType, describe, invalid } from "../../base/errors.js";
import { Identified } from "../../base/identity.js";
import { seeThroughProxies } from "../../base/proxies.js";
import { isArrayBuffer, isUint8Array, isUrl } from "../../base/realms.js";
import { MAX_SIZE } from "../../base/spec.js";
import { DISPOSE, INSPECT } from "../../base/symbols.js";
import { apply, applyAll } from "../../dispatch/apply.js";
import { type TensorLike, toDType, toTensor } from "../../dispatch/convert.js";
import { initScope } from "../../dispatch/graph-builder.js";
import { eagerValue } from "../../dispatch/lift.js";
import { toValue } from "../../dispatch/signature.js";
import type { Attrs } from "../../graph/attrs.js";
import type { Handle } from "../../values/handles.js";
import { isPlainObject } from "../../values/structure.js";
import { EagerTensor, type Tensor } from "../../values/tensor.js";
import { type Op, ops } from "../../wasm/op.js";
import { SparseTensor } from "../sparse/sparse-tensor.js";
import { cast } from "../values.js";
import { LINE_NUMBER, readFile, readVocabulary, WHOLE_LINE } from "./vocabulary.js";

/** A map, made by `lookupTable`. It never changes, unless it is a mutable table of a loaded model. */
export class LookupTable extends Identified {
  /** The table as a tensor, of the dtype "resource". */
  readonly handle: Tensor;
  readonly keyDType: DType;
  readonly valueDType: DType;
  /** What a key that is not there gives. */
  readonly defaultValue: Tensor;

  /** @internal A table that is still to be filled. A subclass gives the op that makes it. */
  constructor(keyDType: DType, defaultValue: Tensor, name = "table", creator?: [Op, Attrs]) {
    super();
    this.keyDType = keyDType;
    this.valueDType = defaultValue.dtype;
    // A copy that traces take for a constant, so that the table is all that they capture.
    const { code, dims, storage } = defaultValue.concrete("a default value");
    this.defaultValue = Object.assign(new EagerTensor(code, dims, storage), { literal: true });
    const dtypes = { key_dtype: keyDType, value_dtype: this.valueDType };
    const [op, attrs] = creator ?? [ops.HashTableV2, dtypes];
    const handle = initScope(() => apply(op, [], attrs)) as Handle;
    this.handle = Object.assign(handle, { owner: this, name });
  }

  /** The value of each key, in the shape of `keys`. */
  lookup(keys: TensorLike): Tensor;
  lookup(keys: SparseTensor): SparseTensor;
  lookup(keys: TensorLike | SparseTensor): Tensor | SparseTensor {
    if (keys instanceof SparseTensor) return keys.withValues(this.lookup(keys.values));
    const given = toDType(keys, this.keyDType, "lookup");
    const queries =
      given.dtype === "int32" && this.keyDType === "int64" ? cast(given, "int64") : given;
    if (queries.dtype !== this.keyDType) {
      throw invalid(`lookup: the keys of the table are ${this.keyDType}, got ${describe(queries)}`);
    }
    return apply(ops.LookupTableFindV2, [this.handle, queries, this.defaultValue]);
  }

  /** The number of keys, as an int64 scalar. */
  size(): Tensor {
    return apply(ops.LookupTableSizeV2, [this.handle]);
  }

  /** All the entries, in the order that they were given. */
  export(): { keys: Tensor; values: Tensor } {
    const attrs = { Tkeys: this.keyDType, Tvalues: this.valueDType };
    const [keys, values] = applyAll(ops.LookupTableExportV2, [this.handle], attrs);
    return { keys, values };
  }

  /** Frees it now, without waiting for the garbage collector, unless a function has captured it. */
  dispose(): void {
    (this.handle as Handle).dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  /** @internal */
  [INSPECT](): string {
    return `LookupTable from ${this.keyDType} to ${this.valueDType}`;
  }
}

seeThroughProxies(LookupTable);

/** Entries, or a vocabulary with an entry on each line: its text or bytes, or in Node its path. */
export type TableSource =
  | { keys: TensorLike; values: TensorLike }
  | { text: string | Uint8Array | ArrayBuffer }
  | { file: string | URL };

/** Where a key or a value is in a line: a column, counted from 0, all of it, or its number from 0. */
export type Column = number | "line" | "lineNumber";

export interface TableOptions {
  /** What a miss gives: by default -1, "" or false. */
  defaultValue?: TensorLike;
  name?: string;
  /** For plain values and for columns. By default, numbers as keys are int64. */
  keyDType?: DType;
  /** For plain values and for columns. A column is int64, or strings if `defaultValue` is one. */
  valueDType?: DType;
  /** By default, "line". */
  keyColumn?: Column;
  /** By default, "lineNumber". */
  valueColumn?: Column;
  /** Between columns, a tab by default. With a comma or a semicolon, a field may be in quotes. */
  delimiter?: string;
  /** The lines of a header, which are not counted. */
  skipLines?: number;
  /** Takes the text as any bytes, where otherwise it must be UTF-8, or UTF-16 with a mark. */
  raw?: boolean;
}

const LABEL = "lookupTable";
const ENTRY_OPTIONS = ["defaultValue", "name", "keyDType", "valueDType"];
const TEXT_OPTIONS = [
  ...ENTRY_OPTIONS,
  "keyColumn",
  "valueColumn",
  "delimiter",
  "skipLines",
  "raw",
];

/** What a miss gives, unless the table's maker says otherwise. */
export const usualDefault = (dtype: DType): TensorLike =>
  dtype === "string" ? "" : dtype === "bool" ? false : dtype === "uint8" ? 0 : -1;

/** A table that `fill` has filled. */
function filledTable(
  keyDType: DType,
  valueDType: DType,
  options: TableOptions,
  fill: (handle: Handle) => void,
): LookupTable {
  const label = `${LABEL}: defaultValue`;
  const defaultValue = eagerValue(() =>
    toValue(toDType(options.defaultValue ?? usualDefault(valueDType), valueDType, label), label),
  );
  if (defaultValue.dtype !== valueDType || defaultValue.rank !== 0) {
    throw invalid(`${label} must be ${valueDType}[], got ${describe(defaultValue)}`);
  }
  const table = new LookupTable(keyDType, defaultValue, options.name);
  try {
    initScope(() => fill(table.handle as Handle));
    return table;
  } catch (error) {
    table.dispose();
    throw error;
  }
}

function fromEntries(source: Record<string, unknown>, options: TableOptions): LookupTable {
  const read = (name: string, dtype: DType | undefined) => {
    const label = `${LABEL}: ${name}`;
    return eagerValue(() =>
      dtype ? toDType(source[name], dtype, label) : toTensor(source[name], label),
    );
  };
  const first = Array.isArray(source.keys) ? (source.keys[0] ?? "") : undefined;
  const keyDType =
    typeof first === "number" ? "int64" : typeof first === "string" ? "string" : undefined;
  const keys = read("keys", options.keyDType ?? keyDType);
  const values = read("values", options.valueDType);
  return filledTable(keys.dtype, values.dtype, options, (handle) =>
    applyAll(ops.LookupTableImportV2, [handle, keys, values]),
  );
}

function wholeNumber(name: string, value: unknown, others = ""): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= MAX_SIZE)
    return value;
  throw invalid(`${LABEL}: ${name} must be a whole number from 0${others}, got ${describe(value)}`);
}

const columnOf = (name: string, column: Column) =>
  column === "line"
    ? WHOLE_LINE
    : column === "lineNumber"
      ? LINE_NUMBER
      : wholeNumber(name, column, ', "line" or "lineNumber"');

function fromText(text: unknown, options: TableOptions, label: string): LookupTable {
  const content = isArrayBuffer(text) ? new Uint8Array(text) : text;
  if (typeof content !== "string" && !isUint8Array(content)) {
    throw invalid(`${label}: text must be a string or bytes, got ${describe(text)}`);
  }
  const { delimiter = "\t", raw } = options;
  checkType(LABEL, "delimiter", delimiter, "string");
  checkType(LABEL, "raw", raw, "boolean");
  const keyColumn = columnOf("keyColumn", options.keyColumn ?? "line");
  const valueColumn = columnOf("valueColumn", options.valueColumn ?? "lineNumber");
  const format = {
    keyColumn,
    valueColumn,
    delimiter,
    raw,
    skipLines: wholeNumber("skipLines", options.skipLines ?? 0),
  };
  const isText =
    valueColumn === WHOLE_LINE || (valueColumn >= 0 && typeof options.defaultValue === "string");
  const {
    keyDType = keyColumn === LINE_NUMBER ? "int64" : "string",
    valueDType = isText ? "string" : "int64",
  } = options;
  return filledTable(keyDType, valueDType, options, (handle) =>
    readVocabulary(handle, content, format, label),
  );
}

/**
 * A table from keys and values, or from a vocabulary. By default each line of that maps to its
 * number, as int64, and a miss to -1.
 */
export function lookupTable(source: TableSource, options: TableOptions = {}): LookupTable {
  const given: Record<string, unknown> = isPlainObject(source) ? source : {};
  const kind = Object.keys(given).sort().join(", ");
  checkOptions(LABEL, options, kind === "keys, values" ? ENTRY_OPTIONS : TEXT_OPTIONS);
  checkType(LABEL, "name", options.name, "string");
  for (const dtype of [options.keyDType, options.valueDType])
    if (dtype !== undefined) checkDType(LABEL, dtype);
  if (kind === "keys, values") return fromEntries(given, options);
  if (kind === "text") return fromText(given.text, options, LABEL);
  const { file } = given;
  if (kind === "file" && (typeof file === "string" || isUrl(file))) {
    return fromText(readFile(file, LABEL), options, `${LABEL}: ${file}`);
  }
  throw invalid(
    `${LABEL}: the source must be {keys, values}, {text} or {file: path}, got ` +
      `${kind ? `{${kind}}` : describe(source)}; options go in the second argument`,
  );
}
