// Making complex numbers, and taking them apart. A real tensor is one with no imaginary part.
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toDType, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { inexact, refuseExtra } from "./arguments.js";
import { atan2 } from "./arithmetic.js";
import { zerosLike } from "./like.js";

/** The complex64 numbers re + i im, of float32 parts that broadcast. */
export function complex(re: TensorLike, im: TensorLike, ...rest: []): Tensor {
  refuseExtra("complex", rest);
  return apply(ops.Complex, [toDType(re, "float32", "complex"), toDType(im, "float32", "complex")]);
}

/** The real part. */
export function real(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("real", rest);
  const input = toTensor(x, "real");
  return input.dtype === "complex64" ? apply(ops.Real, [input]) : input.operand();
}

/** The imaginary part. */
export function imag(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("imag", rest);
  const input = toTensor(x, "imag");
  return input.dtype === "complex64" ? apply(ops.Imag, [input]) : zerosLike(input);
}

/** The complex conjugate. */
export function conj(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("conj", rest);
  const input = toTensor(x, "conj");
  return input.dtype === "complex64" ? apply(ops.Conj, [input]) : input.operand();
}

/** The angle from the positive real axis, from -π to π. */
export function angle(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("angle", rest);
  const [input] = inexact([x], "angle");
  return input.dtype === "complex64" ? apply(ops.Angle, [input]) : atan2(0, input);
}
