// The arithmetic operators, with JavaScript's meaning.
import { df, Tensor } from "./defun.js";
import {
  needsOps,
  convert,
  fractional,
  isInteger,
  isScalar,
  isWeak,
  type Kind,
  kindOf,
  numbersOf,
  operands,
  type Plain,
} from "./operands.js";
import { concatenate } from "./text.js";

// An int32 product soon wraps. So each, and each sum with one, can be done again as JavaScript does
// it, for the sake of `(a * b + c) % m`.
const products = new WeakMap<Tensor, () => Tensor>();
const sums = new WeakMap<Tensor, () => Tensor>();

/** Holds a copy, so that a running product does not keep every earlier step alive. */
function widened(x: Tensor): () => Tensor {
  const held = !x.node && (products.has(x) || sums.has(x)) ? x.add(0) : x;
  return () => convert(held, "whole");
}

function product(x: Tensor, y: Tensor): Tensor {
  const result = x.mul(y);
  if (x.dtype !== "int32") return result;
  const [first, second] = [x, y].map(widened);
  products.set(result, combined(first, second, "mul"));
  return result;
}

const combined = (x: () => Tensor, y: () => Tensor, op: "add" | "sub" | "mul") => () =>
  x()[op](y());

function sum(x: Tensor, y: Tensor, op: "add" | "sub"): Tensor {
  const result = x[op](y);
  if (!products.has(x) && !products.has(y)) return result;
  const [first, second] = [x, y].map((term) => products.get(term) ?? widened(term));
  sums.set(result, combined(first, second, op));
  return result;
}

export function add(a: unknown, b: unknown): unknown {
  if (!needsOps(a, b)) return (a as Plain) + (b as Plain);
  if (kindOf(a) === "string" || kindOf(b) === "string") return concatenate([a, b]);
  const [x, y] = operands("+", [a, b]);
  return sum(x, y, "add");
}

export function sub(a: unknown, b: unknown): unknown {
  if (!needsOps(a, b)) return (a as Plain) - (b as Plain);
  const [x, y] = operands("-", [a, b]);
  return sum(x, y, "sub");
}

export function mul(a: unknown, b: unknown): unknown {
  if (!needsOps(a, b)) return (a as Plain) * (b as Plain);
  const [x, y] = operands("*", [a, b]);
  return product(x, y);
}

/** Of integers. The op's remainder has the sign of the divisor, and this one that of `x`. */
function truncatedRemainder(x: Tensor, y: Tensor): Tensor {
  const floored = x.mod(y);
  const differs = x.less(0).notEqual(y.less(0)).logicalAnd(floored.notEqual(0));
  return df.where(differs, floored.sub(y), floored);
}

/** True division, unless an operand is a bigint. */
export function div(a: unknown, b: unknown): unknown {
  if (!needsOps(a, b)) return (a as Plain) / (b as Plain);
  const hasBigint = typeof a === "bigint" || typeof b === "bigint";
  // Pixels that are scaled are float32, as a model wants them.
  const isImage = kindOf(a) === "uint8" && !isScalar(a as Tensor);
  const widen = (kind: Kind) =>
    isImage && kind !== "float64" && kind !== "complex64" ? "float32" : fractional(kind);
  const [x, y] = operands("/", [a, b], hasBigint ? undefined : widen);
  return isInteger(x.dtype) ? x.sub(truncatedRemainder(x, y)).floorDiv(y) : x.div(y);
}

export function rem(a: unknown, b: unknown): unknown {
  if (!needsOps(a, b)) return (a as Plain) % (b as Plain);
  const exact = (products.get(a as Tensor) ?? sums.get(a as Tensor))?.();
  const [values, kind] = numbersOf("%", [a, b]);
  // A weak number may be beyond an int32, and `x % 0` is NaN.
  const isWide = kind === "int32" && (b === 0 || values.some((v) => v instanceof Tensor && v.weak));
  if (exact && kind === "int32" && !isWide) {
    return truncatedRemainder(exact.cast("int64"), convert(values[1], "int64")).cast("int32");
  }
  const [x, y] = [exact ?? values[0], values[1]].map((value) =>
    convert(value, isWide ? "real" : kind),
  );
  if (isInteger(x.dtype)) return truncatedRemainder(x, y);
  const isNegative = x.less(0);
  const size = df.where(isNegative, x.neg(), x).mod(y.abs());
  return df.where(isNegative, size.neg(), size);
}

export function pow(a: unknown, b: unknown): unknown {
  if (!needsOps(a, b)) return (a as Plain) ** (b as Plain);
  const isCount = typeof b === "bigint" || (Number.isInteger(b) && (b as number) >= 0);
  const [x, y] = operands("**", [a, b], isCount ? undefined : fractional);
  if (b === 2) return x.dtype === "int32" ? product(x, x) : x.square();
  if (isInteger(x.dtype) || x.dtype === "complex64" || Number.isFinite(b)) return x.pow(y);
  // C has 1 for these, and JavaScript NaN.
  return df.where(x.abs().equal(1).logicalAnd(y.isFinite().logicalNot()), Number.NaN, x.pow(y));
}

export const neg = (a: unknown): unknown =>
  needsOps(a) ? operands("-", [a])[0].neg() : -(a as Plain);

export const plus = (a: unknown): unknown => (needsOps(a) ? operands("+", [a])[0] : +(a as Plain));

export function increment(a: unknown): unknown {
  let plain = a as Plain;
  return a instanceof Tensor ? add(plus(a), 1) : ++plain;
}

export function decrement(a: unknown): unknown {
  let plain = a as Plain;
  return a instanceof Tensor ? sub(a, 1) : --plain;
}

/** The value of `x++`, given that of `x` and the assignment. */
export const before = (old: unknown, _assigned?: unknown): unknown =>
  typeof old === "bigint" ? old : plus(old);

/** Whether a value is a plain number, or a tensor that acts as one. */
export const actsAsPlain = (value: unknown): boolean =>
  !(value instanceof Tensor) || value.dtype === "bool" || isWeak(kindOf(value)!);
