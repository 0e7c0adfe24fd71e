// The elements of one column, as its cells are read.
import { type DType, type Scalar, type Tensor, tensor } from "../../index.js";
import { describe, invalid } from "../../internal.js";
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

const BOOLS = new Map([
  ...["false", "no", "0"].map((word) => [word, 0] as const),
  ...["true", "yes", "1"].map((word) => [word, 1] as const),
]);

function toInt64(text: string): bigint | undefined {
  // A double would round a long one.
  if (/^[+-]?\d{1,30}$/.test(text)) return BigInt(text);
  return Number.isSafeInteger(Number(text)) ? BigInt(Number(text)) : undefined;
}

export class Column {
  readonly #elements: Scalar[];
  #count = 0;
  readonly #default: Scalar | undefined;

  /** `index` is its place in a row, and `capacity` the most rows that there can be. */
  constructor(
    readonly name: string,
    readonly dtype: ColumnDType,
    readonly index: number,
    capacity: number,
    fallback: Scalar | undefined,
  ) {
    this.#elements = (dtype === "string" ? [] : new ARRAYS[dtype](capacity)) as Scalar[];
    if (fallback === undefined) return;
    try {
      this.#default = tensor(fallback, { dtype }).item<Scalar>();
    } catch {
      throw invalid(
        `${LABEL}: the default of ${describe(name)} must be one ${dtype}, got ${describe(fallback)}`,
      );
    }
  }

  #add(element: Scalar | undefined): boolean {
    if (element !== undefined) this.#elements[this.#count++] = element;
    return element !== undefined;
  }

  addString(cell: string): void {
    this.#add(cell);
  }

  // Each of these tells whether it could add an element.

  addDefault(): boolean {
    return this.#add(this.#default);
  }

  addBool(cell: string): boolean {
    return this.#add(BOOLS.get(cell.toLowerCase()));
  }

  /** `text` is a number as JavaScript writes it. */
  addNumber(text: string): boolean {
    const value = this.dtype === "int64" ? toInt64(text) : Number(text);
    if (!this.#add(value)) return false;
    const stored = this.#elements[this.#count - 1];
    return this.dtype === "float32" || this.dtype === "float64"
      ? Number.isFinite(stored)
      : stored === value;
  }

  toTensor(): Tensor {
    return tensor(this.#elements.slice(0, this.#count), { dtype: this.dtype, copy: false });
  }
}
