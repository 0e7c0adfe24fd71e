// Reading the bits of one of TensorFlow's types as another, where either may be narrow.
import { concat, type DType, shape, stack, type Tensor, where } from "../../../index.js";
import { apply, applyAll, invalid, ops, specText } from "../../../internal.js";
import { bitsOf, carrierOf, isFloatType, narrowed, wrappingCast } from "./carriers.js";

const reinterpret = (x: Tensor, type: DType) =>
  x.dtype === type ? x : apply(ops.Bitcast, [x], { type });

/** How much greater the exponent field of a float32 is than that of an equal float16, in place. */
const REBIAS = (127 - 15) << 10;

/** The bits of a 16-bit type, in the low half of an int32. */
function toWord(x: Tensor, type: string): Tensor {
  if (!isFloatType(type)) return x;
  const top = reinterpret(x, "int32").rightShift(16);
  if (type === "bfloat16") return top;
  const size = x.abs();
  const normal = reinterpret(size, "int32").rightShift(13).sub(REBIAS).minimum(0x7c00);
  const subnormal = wrappingCast(size.mul(2 ** 24), "int32");
  const magnitude = where(x.isNaN(), 0x7e00, where(size.less(2 ** -14), subnormal, normal));
  return magnitude.bitwiseOr(top.bitwiseAnd(0x8000));
}

function fromWord(word: Tensor, type: string): Tensor {
  if (!isFloatType(type)) return narrowed(word, type);
  if (type === "bfloat16") return reinterpret(word.leftShift(16), "float32");
  const magnitude = word.bitwiseAnd(0x7fff);
  const rebiased = magnitude.add(magnitude.greaterEqual(0x7c00).cast("int32").add(1).mul(REBIAS));
  const subnormal = reinterpret(magnitude.cast("float32").mul(2 ** -24), "int32");
  const bits = where(magnitude.less(0x400), subnormal, rebiased.leftShift(13));
  return reinterpret(bits.bitwiseOr(word.bitwiseAnd(0x8000).leftShift(16)), "float32");
}

/** `x` with its last `count` axes replaced by `sizes`. */
function regrouped(x: Tensor, count: number, sizes: number[]): Tensor {
  const all = shape(x);
  return x.reshape(concat([all.slice(0, [all.dim(0).sub(count)]), sizes], 0));
}

function checkLastAxis(x: Tensor, size: number, type: string): void {
  if (!x.dims || x.dims.at(-1) === size || x.dims.at(-1) === -1) return;
  throw invalid(`to be read as ${type}, the last axis of ${specText(x)} must have size ${size}`);
}

/** A dtype of defun's with the width of `type`, which must not be 16 bits. */
function sameWidth(type: string): DType {
  if (bitsOf(type) === 8) return "uint8";
  return type === "uint32" ? "int32" : carrierOf(type);
}

/** TensorFlow's `Bitcast`. defun has no dtype of 16 bits, so those go by way of their bytes. */
export function bitcast(x: Tensor, from: string, to: string): Tensor {
  const [given, wanted] = [bitsOf(from) / 8, bitsOf(to) / 8];
  if (given === 2 && wanted === 2) return fromWord(toWord(x, from), to);
  if (given < wanted) checkLastAxis(x, wanted / given, to);
  let native: Tensor;
  if (given === 2) {
    const word = toWord(x, from);
    const bytes = wrappingCast(stack([word, word.rightShift(8)], -1), "uint8");
    native = wanted === 1 ? bytes : regrouped(bytes, 2, [wanted]);
  } else native = wrappingCast(x, sameWidth(from));

  if (wanted === 2) {
    const bytes = reinterpret(native, "uint8");
    const pairs = given === 1 ? bytes : regrouped(bytes, 1, [given / 2, 2]);
    const [low, high] = applyAll(ops.Unpack, [pairs.cast("int32")], { num: 2, axis: -1 });
    return fromWord(low.bitwiseOr(high.leftShift(8)), to);
  }
  if (to === "bool") return reinterpret(native, "uint8").notEqual(0);
  return narrowed(wrappingCast(reinterpret(native, sameWidth(to)), carrierOf(to)), to);
}
