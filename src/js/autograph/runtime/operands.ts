// The types of operands. A number is never cut down to fit its neighbour: an integer tensor that
// meets a fraction becomes a weak float64, which acts as a plain number does.
import {
  describe,
  df,
  isNumericDType,
  isTypedArray,
  markWeak,
  Tensor,
  toDType,
  type Weakness,
  weakNumber,
  weaknessOf,
  widenWeak,
} from "./defun.js";
import { refuse } from "./refusal.js";
import { read } from "./unset.js";

/**
 * A dtype, or what is known of a number that has none yet. A "count" is a whole number for each
 * element of a mask that compared float32s. It is weak too, and no wider than they are.
 */
export type Kind = df.DType | Weakness | "count";

export const isWeak = (kind: Kind): kind is Weakness | "count" =>
  kind === "whole" || kind === "real" || kind === "count";

export const dtypeOf = (kind: Kind): df.DType =>
  kind === "count" ? "float32" : isWeak(kind) ? "float64" : kind;

/** Gives a new tensor of the kind's dtype the mark that the kind needs. */
export const marked = (x: Tensor, kind: Kind): Tensor =>
  isWeak(kind) ? markWeak(x, kind === "real" ? kind : "whole") : x;

const narrowMasks = new WeakSet<Tensor>();

/** Notes that the numbers which `mask` chooses may be counts. */
export function markNarrow(mask: Tensor): Tensor {
  narrowMasks.add(mask);
  return mask;
}

export const isNarrowMask = (mask: Tensor): boolean => narrowMasks.has(mask);

const mayBeCount = (value: unknown) =>
  value instanceof Tensor
    ? isScalar(value) || kindOf(value) === "count"
    : Math.abs(value as number) < 2 ** 16;

/** The kind for a choice by a narrow mask, or for a sum with counts, if a float32 will do. */
export const asCounts = (kind: Kind, values: readonly unknown[]): Kind =>
  kind !== "whole" && kind !== "count" ? kind : values.every(mayBeCount) ? "count" : "whole";

export const isInteger = (kind: Kind): boolean => kind === "int32" || kind === "int64";

export const isScalar = (x: Tensor): boolean => x.dims?.length === 0;

/** Undefined for a value that no tensor can stand for. */
export function kindOf(value: unknown): Kind | undefined {
  if (value instanceof Tensor) {
    const isCount = value.weak === "whole" && value.dtype === "float32" && !isScalar(value);
    return isCount ? "count" : (value.weak ?? value.dtype);
  }
  if (typeof value === "number") return weaknessOf(value);
  if (typeof value === "boolean") return "bool";
  return typeof value === "bigint" ? "int64" : typeof value === "string" ? "string" : undefined;
}

// Each takes in those before it.
const NUMERIC: readonly Kind[] = [
  "whole",
  "count",
  "uint8",
  "int32",
  "int64",
  "real",
  "float32",
  "float64",
  "complex64",
];

export const isNumeric = (kind: Kind | undefined): boolean =>
  kind !== undefined && (isWeak(kind) || isNumericDType(kind));

/** The kind that can hold a value of each of `kinds`, if there is one. */
export function commonKind(kinds: readonly (Kind | undefined)[]): Kind | undefined {
  if (kinds.every((kind) => kind === kinds[0])) return kinds[0];
  if (!kinds.every(isNumeric)) return undefined;
  const widest = NUMERIC[Math.max(...kinds.map((kind) => NUMERIC.indexOf(kind!)))];
  return widest === "uint8" ? "int32" : widest;
}

const isWeakScalar = (value: unknown) => value instanceof Tensor && value.weak && isScalar(value);

/** Among scalars, a weak number that may be beyond an int32 keeps them all in float64. */
export const beyondInt32 = (kind: Kind, values: readonly unknown[]): Kind =>
  kind === "int32" &&
  values.some(isWeakScalar) &&
  values.every((value) => !(value instanceof Tensor) || isScalar(value))
    ? "whole"
    : kind;

const exactNumbers = new WeakSet<Tensor>();

/** Notes that every bit of a weak number matters, so that no branch may round it to float32. */
export function markExact(x: Tensor): Tensor {
  exactNumbers.add(x);
  return x;
}

/** Whether a value is an integer that a float32 may not hold. */
export const needsAllBits = (value: unknown): boolean =>
  value instanceof Tensor
    ? isInteger(value.dtype) || exactNumbers.has(value)
    : Number.isSafeInteger(value) && Math.fround(value as number) !== value;

/** A cast that the user did not write, and that so must not drop an imaginary part. */
export function castTo(x: Tensor, dtype: df.DType): Tensor {
  if (x.dtype !== "complex64" || dtype === "complex64") return x.cast(dtype);
  refuse(`a real number is needed here, got ${describe(x)}; take its real, imag or abs`);
}

/** A value as a tensor of a kind that takes in its own. */
export function convert(value: unknown, kind: Kind): Tensor {
  if (kind === "count") {
    if (kindOf(value) === kind) return value as Tensor;
    return marked(
      value instanceof Tensor ? value.cast("float32") : weakNumber(Number(value), "float32"),
      kind,
    );
  }
  if (!(value instanceof Tensor)) {
    return isWeak(kind) ? weakNumber(Number(value)) : toDType(value, kind, "autograph");
  }
  if (value.weak) {
    if (isWeak(kind)) return widenWeak(value);
    return toDType(kind === "float64" ? widenWeak(value) : value, kind, "autograph");
  }
  if (!isWeak(kind)) return castTo(value, kind);
  const isSmall = !/64|float/.test(value.dtype);
  return markWeak(castTo(value, "float64"), isSmall ? "whole" : "real");
}

/** Nested arrays of plain values or tensors as one tensor, or undefined if they hold anything else. */
export function stacked(items: ArrayLike<unknown>): Tensor | undefined {
  const isList = (item: unknown) => Array.isArray(item) || isTypedArray(item);
  const leavesOf = (item: unknown): unknown[] =>
    isList(item) ? Array.from(item as unknown[]).flatMap(leavesOf) : [item];
  const leaves = leavesOf(items);
  const kind = leaves.length > 0 ? commonKind([...new Set(leaves.map(kindOf))]) : "whole";
  if (!kind) return undefined;
  const pack = (item: unknown): Tensor =>
    isList(item) ? df.stack(Array.from(item as unknown[], pack)) : convert(item, kind);
  if (leaves.some((leaf) => leaf instanceof Tensor)) return pack(items);
  if (!isWeak(kind)) return df.tensor(items as df.TensorLike, { dtype: kind });
  return marked(df.tensor(items as df.TensorLike, { dtype: "float64" }), kind);
}

/** An operand of arithmetic, with JavaScript's conversions to a number done. */
function numeric(operator: string, given: unknown): unknown {
  const value = Array.isArray(given) || isTypedArray(given) ? stacked(given) : read(given);
  if (value instanceof Tensor) {
    if (value.dtype === "bool") return convert(value, isNarrowMask(value) ? "count" : "whole");
    if (value.dtype === "uint8") return value.cast("int32");
    if (isNumeric(value.dtype)) return value;
  } else if (typeof value === "bigint") return value;
  else if (Object(given) !== given) return Number(value);
  refuse(`${operator} cannot take ${describe(given)}; give it a number or a tensor of numbers`);
}

/** The operands as numbers, and the kind in which to compute on them. Only sums stay counts. */
export function numbersOf(operator: string, given: readonly unknown[]): [unknown[], Kind] {
  const values = given.map((value) => numeric(operator, value));
  const kinds = values.map(kindOf);
  // Beside an int64, a whole number need not fit an int32.
  const fitted = kinds.includes("int64")
    ? kinds.map((kind, i) => (Number.isSafeInteger(values[i]) ? "whole" : kind))
    : kinds;
  const kind = beyondInt32(commonKind(fitted)!, values);
  if (kind !== "count") return [values, kind];
  return [values, operator === "+" || operator === "-" ? asCounts(kind, values) : "whole"];
}

/** The operands as tensors of one dtype. `choose` may ask for a wider kind than they share. */
export function operands(
  operator: string,
  given: readonly unknown[],
  choose: (kind: Kind) => Kind = (kind) => kind,
): Tensor[] {
  const [values, kind] = numbersOf(operator, given);
  return values.map((value) => convert(value, choose(kind)));
}

/** For results that are fractions. */
export const fractional = (kind: Kind): Kind => (isInteger(kind) ? "real" : kind);

export const anyTensor = (a: unknown, b: unknown): boolean =>
  a instanceof Tensor || b instanceof Tensor;

export const isArrayWithTensor = (value: unknown): boolean =>
  Array.isArray(value) && value.some((item) => item instanceof Tensor);

/** For arithmetic, where JavaScript would make text of an array of tensors, and a number of that. */
export const needsOps = (a: unknown, b?: unknown): boolean =>
  anyTensor(a, b) || isArrayWithTensor(a) || isArrayWithTensor(b);

/** The type of a plain operand: JavaScript's operators take anything, and TypeScript's do not. */
export type Plain = number;
