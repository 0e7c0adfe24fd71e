// The elements of one column, as its cells are read.
import { type DType, type Scalar, type Tensor, tensor } from "../../index.js";
import { describe, invalid } from "../../internal.js";
import { hasLeadingZero, hasUnit, type Mark, type Marks, numberText, WHOLE } from "./numbers.js";
import { LABEL } from "./source.js";

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  string: Array,
};

export type ColumnDType = keyof typeof ARRAYS & DType;

export function checkColumnDType(name: string, dtype: unknown): void {
  if (typeof dtype === "string" && Object.hasOwn(ARRAYS, dtype)) return;
  const all = Object.keys(ARRAYS).join(", ");
  throw invalid(
    `${LABEL}: the dtype of ${describe(name)} must be one of ${all}; got ${describe(dtype)}`,
  );
}

export interface ColumnSpec {
  readonly name: string;
  /** Its place in a row. */
  readonly index: number;
  /** Undefined for numbers whose dtype follows from their size. */
  readonly dtype: ColumnDType | undefined;
  /** What an empty cell stands for. */
  readonly fallback: Scalar | undefined;
  /** The option that would give it another dtype. */
  readonly option: "columns" | "dtypes";
}

const BOOLS = new Map([
  ...["false", "no", "0"].map((word) => [word, 0] as const),
  ...["true", "yes", "1"].map((word) => [word, 1] as const),
]);

const SYMBOL = /[\p{Sc}%‰]/u;

/** Up to here, float32 has every whole number. */
const FLOAT32_WHOLE = 2 ** 24;

function toInt64(text: string): bigint | undefined {
  // A double would round a long one.
  if (text.length < 32 && WHOLE.test(text)) return BigInt(text);
  return Number.isSafeInteger(Number(text)) ? BigInt(Number(text)) : undefined;
}

/** Each method that adds a cell gives what is wrong with it, if anything. */
export class Column<Place> {
  readonly #dtype: ColumnDType;
  readonly #elements: Scalar[];
  #count = 0;
  readonly #default: Scalar | undefined;
  /** Whether a cell that is in doubt did not fit as a fraction, and so has not been read. */
  hasGap = false;

  /** `capacity` is the most rows that there can be. `marks` is the decimal mark, or finds it. */
  constructor(
    readonly spec: ColumnSpec,
    capacity: number,
    readonly marks: Mark | Marks<Place>,
  ) {
    const { name, dtype = "float64", fallback } = spec;
    this.#dtype = dtype;
    this.#elements = (dtype === "string" ? [] : new ARRAYS[dtype](capacity)) as Scalar[];
    if (fallback === undefined) return;
    try {
      this.#default = tensor(fallback, { dtype }).item<Scalar>();
    } catch {
      throw invalid(
        `${LABEL}: the default of ${describe(name)} must be one ${spec.dtype ?? "number"}, got ${describe(fallback)}`,
      );
    }
  }

  #push(element: Scalar): undefined {
    this.#elements[this.#count++] = element;
  }

  #orAs(dtypes: string): string {
    const { name, option } = this.spec;
    if (option === "columns") return `or in columns, give ${describe(name)} the dtype ${dtypes}`;
    return `or give dtypes: {${JSON.stringify(name)}: ${dtypes}}`;
  }

  #defaults(): string {
    const example = this.#dtype === "string" ? '""' : this.#dtype === "bool" ? false : 0;
    return `defaults: {${JSON.stringify(this.spec.name)}: ${example}}`;
  }

  addMissing(cell: string): string | undefined {
    if (this.#default !== undefined) return this.#push(this.#default);
    return `is ${cell ? "missing" : "empty"}; fill it in, or say what it stands for, as in ${this.#defaults()}`;
  }

  add(cell: string): string | undefined {
    if (this.#dtype === "string") return this.#push(cell);
    if (this.#dtype !== "bool") return this.#addNumber(cell);
    const value = BOOLS.get(cell.toLowerCase());
    if (value !== undefined) return this.#push(value);
    return `is not true or false; correct it, ${this.#orAs('"string"')}`;
  }

  #addNumber(cell: string): string | undefined {
    const { marks } = this;
    const isSettled = typeof marks === "string";
    const text = WHOLE.test(cell) ? cell : isSettled ? numberText(cell, marks) : marks.read(cell);
    if (text === undefined) return this.#whyNoNumber(cell);
    const value = this.#dtype === "int64" ? toInt64(text) : Number(text);
    if (!this.spec.dtype) {
      if (hasLeadingZero(cell))
        return `would lose its first 0; remove that, ${this.#orAs('"string"')}`;
      if (!Number.isSafeInteger(value) && WHOLE.test(text))
        return `has too many digits for a float; correct it, ${this.#orAs('"string"')}; "int64" holds 18 digits`;
    }
    this.#push(value ?? 0n);
    const stored = this.#elements[this.#count - 1];
    if (this.#dtype.startsWith("float") ? Number.isFinite(stored) : stored === value) return;
    if (isSettled || !numberText(cell, ".") || !numberText(cell, ",") || marks.doubts.size === 0)
      return `does not fit ${this.#dtype}; correct it, or give the column another dtype`;
    this.hasGap = true;
  }

  #whyNoNumber(cell: string): string {
    const orString = this.#orAs('"string"');
    if (hasUnit(cell)) {
      // Letters would also go from other columns, and brackets are a sign.
      const symbol = SYMBOL.exec(cell)?.[0];
      const remove = symbol ? `give {text: text.replaceAll("${symbol}", "")}, ` : "";
      return `is not a plain number; ${remove}save the column as plain numbers, ${orString}`;
    }
    if (numberText(cell, ".") ?? numberText(cell, ","))
      return `is not a number with the decimal mark "${this.marks}"; correct it, or give the other as decimal`;
    const asMissing = `missing: [${JSON.stringify(cell.slice(0, 40))}] and ${this.#defaults()}`;
    return `is not a number; correct it, give ${asMissing}, ${orString}`;
  }

  toTensor(): Tensor {
    const elements = this.#elements.slice(0, this.#count);
    if (this.spec.dtype) return tensor(elements, { dtype: this.spec.dtype, copy: false });
    // An id or a date such as 20240101 would be rounded.
    const isLarge = elements.some((value) => Math.abs(value as number) > FLOAT32_WHOLE);
    return tensor(isLarge ? elements : new Float32Array(elements as number[]), { copy: false });
  }
}
