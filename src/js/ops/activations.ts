// The nonlinear functions of neural networks.
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { alongLastAxis } from "./along.js";
import {
  type AxisOptions,
  flag,
  floats,
  type Index,
  refuseExtra,
  type Settings,
  settings,
  unary,
} from "./arguments.js";
import { add, div, mul } from "./arithmetic.js";
import { equal, isFinite as finite, logicalAnd, logicalNot, where } from "./logic.js";
import { abs, erfc, log, neg, square, tanh } from "./math.js";

/** max(x, 0). NaN stays NaN. */
export const relu = (x: TensorLike): Tensor => unary(ops.Relu, x);

/** `x` held between 0 and 6. */
export const relu6 = (x: TensorLike): Tensor => unary(ops.Relu6, x);

interface LeakyReluOptions {
  /** The slope below zero, 0.2 by default. */
  alpha?: number;
}

/** `x` above zero, and alpha * x below. */
export function leakyRelu(x: TensorLike, ...rest: Settings<number, LeakyReluOptions>): Tensor {
  const { alpha = 0.2 } = settings<LeakyReluOptions>("leakyRelu", rest, ["alpha"]);
  return apply(ops.LeakyRelu, [toTensor(x, "leakyRelu")], { alpha });
}

/** `x` above zero, and exp(x) - 1 below. */
export const elu = (x: TensorLike): Tensor => unary(ops.Elu, x);

/** The scaled `elu` of self-normalizing networks. */
export const selu = (x: TensorLike): Tensor => unary(ops.Selu, x);

/** 1 / (1 + exp(-x)). */
export const sigmoid = (x: TensorLike): Tensor => unary(ops.Sigmoid, x);

/** log(1 + exp(x)), without overflow. */
export const softplus = (x: TensorLike): Tensor => unary(ops.Softplus, x);

/** log(sigmoid(x)), without underflow. */
export const logSigmoid = (x: TensorLike): Tensor =>
  neg(softplus(neg(floats([x], "logSigmoid")[0])));

/** x / (1 + |x|). */
export function softsign(x: TensorLike): Tensor {
  const [input] = floats([x], "softsign");
  return div(input, add(abs(input), 1));
}

/** x * sigmoid(x), also called swish. */
export function silu(x: TensorLike): Tensor {
  const [input] = floats([x], "silu");
  return mul(input, sigmoid(input));
}

interface GeluOptions {
  /** Uses the formula with tanh, as GPT-2 and BERT do. */
  approximate?: boolean;
}

/** `x` times the probability that a standard normal number is below it. */
export function gelu(x: TensorLike, ...rest: [options?: GeluOptions]): Tensor {
  const [input] = floats([x], "gelu");
  const { approximate } = settings<GeluOptions>("gelu", rest, ["approximate"]);
  const half = mul(input, 0.5);
  // With 1 + erf in the place of erfc, the negative tail would cancel to zero.
  if (!flag("gelu", "approximate", approximate)) return mul(half, erfc(mul(input, -Math.SQRT1_2)));
  const cubic = mul(input, add(mul(square(input), 0.044715), 1));
  return mul(half, add(tanh(mul(cubic, Math.sqrt(2 / Math.PI))), 1));
}

/** x * log(y), but 0 wherever `x` is, as an entropy needs. */
export function xlogy(x: TensorLike, y: TensorLike, ...rest: []): Tensor {
  refuseExtra("xlogy", rest);
  const [factor, argument] = floats([x, y], "xlogy");
  const isMasked = logicalAnd(equal(factor, 0), logicalNot(finite(log(argument))));
  return mul(factor, log(where(isMasked, 1, argument)));
}

/** exp(x), scaled to sum to 1 along an axis, the last by default. */
export function softmax(x: TensorLike, ...rest: Settings<Index, AxisOptions>): Tensor {
  const { axis } = settings<AxisOptions>("softmax", rest, ["axis"]);
  return alongLastAxis("softmax", x, axis, (rows) => apply(ops.Softmax, [rows]));
}

/** The logarithm of `softmax`, without its underflow. */
export function logSoftmax(x: TensorLike, ...rest: Settings<Index, AxisOptions>): Tensor {
  const { axis } = settings<AxisOptions>("logSoftmax", rest, ["axis"]);
  return alongLastAxis("logSoftmax", x, axis, (rows) => apply(ops.LogSoftmax, [rows]));
}
