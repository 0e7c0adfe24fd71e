// Arithmetic on uint64, where it differs from that on the int64 of the same bits.
import { type Tensor, where } from "../../../index.js";
import { apply, ops } from "../../../internal.js";
import { halved, TOP_BIT } from "./carriers.js";

/** The int64s that are in the order of these uint64s. Doing it twice undoes it. */
export const reordered = (x: Tensor): Tensor => x.bitwiseXor(TOP_BIT);

const isAtLeast = (x: Tensor, y: Tensor) => reordered(x).greaterEqual(reordered(y)).cast("int64");

/** Twice the quotient of half of `x` is at most one short. A divisor from 2^63 on goes 0 times. */
export function quotient(x: Tensor, y: Tensor): Tensor {
  const rough = halved(x).floorDiv(y).maximum(0).leftShift(1);
  return rough.add(isAtLeast(x.sub(rough.mul(y)), y));
}

export const remainder = (x: Tensor, y: Tensor): Tensor => x.sub(quotient(x, y).mul(y));

/** `count` is from 0 to 63. */
export const shiftedRight = (x: Tensor, count: Tensor): Tensor =>
  where(count.equal(0), x, halved(x).rightShift(count.sub(1)));

export function decimalText(x: Tensor): Tensor {
  const text = (n: Tensor) => apply(ops.AsString, [n]);
  const tens = halved(x).floorDiv(5);
  return where(x.less(0), apply(ops.StringJoin, [text(tens), text(x.sub(tens.mul(10)))]), text(x));
}
