// Narrow dtypes are those that defun lacks. A tensor of one is held in a wider dtype, its carrier,
// with only such values as the narrow one has. A uint64 is held as the int64 of the same bits.
import { type DType, type Tensor, where } from "../../../index.js";
import { apply, ops } from "../../../internal.js";
import { WIDER } from "../../format/dtypes.js";

export const isHalf = (type: string): boolean => type.endsWith("float16");
export const isFloatType = (type: string): boolean => type.includes("float");
export const isSigned = (type: string): boolean => !type.includes("uint");
export const bitsOf = (type: string): number => Number(/\d+$/.exec(type)?.[0] ?? 8);
export const carrierOf = (type: string): DType => WIDER.get(type) ?? (type as DType);

/** The least and the greatest finite value of a type that has at most 32 bits. */
export function rangeOf(type: string): [number, number] {
  if (isHalf(type)) {
    const most = type === "float16" ? 65504 : 2 ** 128 - 2 ** 120;
    return [-most, most];
  }
  const count = 2 ** bitsOf(type);
  return isSigned(type) ? [-count / 2, count / 2 - 1] : [0, count - 1];
}

/** Rounds or wraps a carrier's values to those of `type`. Any other dtype is left as it is. */
export function narrowed(x: Tensor, type: string): Tensor {
  if (WIDER.get(type) !== x.dtype) return x;
  if (isHalf(type)) {
    return apply(type === "float16" ? ops._RoundToFloat16 : ops._RoundToBfloat16, [x]);
  }
  const spare = bitsOf(x.dtype) - bitsOf(type);
  if (spare === 0) return x;
  return isSigned(type) ? x.leftShift(spare).rightShift(spare) : x.bitwiseAnd(rangeOf(type)[1]);
}

/** TensorFlow's cast, which wraps where the public one saturates. */
export const wrappingCast = (x: Tensor, dtype: DType): Tensor =>
  x.dtype === dtype ? x : apply(ops.Cast, [x], { DstT: dtype, _wrap: true });

/** The top bit of an int64, which is worth 2^63 in a uint64. */
export const TOP_BIT = -(2n ** 63n);

export const halved = (x: Tensor): Tensor => x.rightShift(1).bitwiseAnd(~TOP_BIT);

/** The lowest bit is kept through the halving, since it may break a tie in rounding. */
const floatOfUint64 = (x: Tensor, dtype: DType) =>
  where(x.less(0), halved(x).bitwiseOr(x.bitwiseAnd(1)).cast(dtype).mul(2), x.cast(dtype));

/** Out of range it gives what x86 does, and by no cast that is itself out of range once saved. */
function uint64OfFloat(x: Tensor): Tensor {
  const isHigh = x.greaterEqual(2 ** 63);
  const signed = wrappingCast(where(isHigh, x.sub(2 ** 64), x), "int64");
  return where(x.greaterEqual(2 ** 64), 0n, where(x.greater(-(2 ** 63)), signed, TOP_BIT));
}

/** TensorFlow's `Cast`, between any two of its types that defun can hold. */
export function convert(x: Tensor, from: string, to: string): Tensor {
  if (from === to) return x;
  const carrier = carrierOf(to);
  if (to === "uint64" && isFloatType(from)) return uint64OfFloat(x);
  const isTooLarge = from === "uint64" && isFloatType(to);
  return narrowed(isTooLarge ? floatOfUint64(x, carrier) : wrappingCast(x, carrier), to);
}
