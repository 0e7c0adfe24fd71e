// The bitwise operators. They work on 32 bits as JavaScript's do on numbers, and where an operand is
// an int64, on 64 as they do on bigints.
import { actsAsPlain } from "./arithmetic.js";
import { df, Tensor } from "./defun.js";
import {
  castTo,
  needsOps,
  convert,
  isInteger,
  markExact,
  numbersOf,
  type Plain,
} from "./operands.js";

const SPAN = 2 ** 32;

/** The specification's ToInt32: the whole part, modulo 2³². */
export function toInt32(value: unknown): Tensor {
  if (!(value instanceof Tensor)) return convert(Number(value) | 0, "int32");
  if (value.dtype === "int32") return value;
  let whole = value;
  if (!isInteger(value.dtype)) {
    const x = castTo(value, "float64");
    whole = df.where(x.isFinite(), df.where(x.less(0), x.ceil(), x.floor()), 0);
  }
  const low = whole.mod(SPAN);
  return df.where(low.less(SPAN / 2), low, low.sub(SPAN)).cast("int32");
}

/** The same bits as a number from 0, which no int32 could hold. */
export const toUnsigned = (x: Tensor): Tensor => markExact(convert(x, "real").mod(SPAN));

/** `compute` on int32s. Operands that act as plain numbers give a result that does. */
export function onInt32(
  operator: string,
  given: readonly unknown[],
  compute: (...operands: Tensor[]) => Tensor,
): Tensor {
  const result = compute(...numbersOf(operator, given)[0].map(toInt32));
  return given.every(actsAsPlain) && result.dtype === "int32"
    ? markExact(convert(result, "whole"))
    : result;
}

type Binary<T> = (a: T, b: T) => T;

const bitwise =
  (operator: string, plain: Binary<Plain>, op: Binary<Tensor>, narrow = op): Binary<unknown> =>
  (a, b) => {
    if (!needsOps(a, b)) return plain(a as Plain, b as Plain);
    const isLong = [a, b].some((x) => x instanceof Tensor && x.dtype === "int64");
    if (!isLong) return onInt32(operator, [a, b], narrow);
    const [x, y] = numbersOf(operator, [a, b])[0].map((value) => convert(value, "int64"));
    return op(x, y);
  };

// JavaScript takes the low five bits of a count, and the ops take the nearest count that is valid.
const masked =
  (shift: Binary<Tensor>): Binary<Tensor> =>
  (x, count) =>
    shift(x, count.bitwiseAnd(31));

export const bitAnd = bitwise("&", (a, b) => a & b, df.bitwiseAnd);
export const bitOr = bitwise("|", (a, b) => a | b, df.bitwiseOr);
export const bitXor = bitwise("^", (a, b) => a ^ b, df.bitwiseXor);
export const leftShift = bitwise("<<", (a, b) => a << b, df.leftShift, masked(df.leftShift));
export const rightShift = bitwise(">>", (a, b) => a >> b, df.rightShift, masked(df.rightShift));

export const bitNot = (a: unknown): unknown => (needsOps(a) ? bitXor(a, -1) : ~(a as Plain));

export function unsignedShift(a: unknown, b: unknown): unknown {
  if (!needsOps(a, b)) return (a as Plain) >>> (b as Plain);
  return onInt32(">>>", [a, b], (x, given) => {
    if (Object(b) !== b) {
      const count = Number(b) & 31;
      return count === 0 ? toUnsigned(x) : x.rightShift(count).bitwiseAnd(-1 >>> count);
    }
    const count = given.bitwiseAnd(31);
    const signBits = df.rightShift(1 << 31, count).leftShift(1);
    return toUnsigned(x.rightShift(count).bitwiseAnd(signBits.bitwiseXor(-1)));
  });
}
