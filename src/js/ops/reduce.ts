// Reductions: ops that combine the elements along some axes.
import { checkType } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import {
  type AxisOptions,
  everyAxis,
  flag,
  floats,
  type Index,
  type Indices,
  inexact,
  numbers,
  type Settings,
  settings,
} from "./arguments.js";
import { add, div, maximum, mul, squaredDifference, sub } from "./arithmetic.js";
import { expandDims, reshape } from "./layout.js";
import { equal, isFinite as finite, where } from "./logic.js";
import { abs, exp, log, sqrt, square } from "./math.js";
import { size } from "./sizes.js";
import { cast, stopGradient } from "./values.js";

interface ReduceOptions {
  /** One axis or several, each counted from the end if it is negative. All by default. */
  axis?: Indices;
  /** Keeps the reduced axes, with size 1. */
  keepDims?: boolean;
}

type Reduction = Settings<Indices, ReduceOptions>;

function readReduction(label: string, rest: Reduction): { axis?: Tensor; keepDims: boolean } {
  const { axis, keepDims } = settings<ReduceOptions>(label, rest, ["axis", "keepDims"]);
  return {
    axis: axis === undefined ? axis : toIndices(axis, label),
    keepDims: flag(label, "keepDims", keepDims),
  };
}

function reduce(op: Op, x: TensorLike, rest: Reduction): Tensor {
  const { axis, keepDims } = readReduction(op.label, rest);
  let input = toTensor(x, op.label);
  // So that the result is known to be a scalar, whatever the rank.
  if (!input.dims && !axis && !keepDims) input = reshape(input, [-1]);
  return apply(op, [input, axis ?? everyAxis(input, op.label)], { keep_dims: keepDims });
}

/** The sum along the given axes, or else of all elements. */
export const sum = (x: TensorLike, ...rest: Reduction): Tensor =>
  reduce(ops.Sum, numbers([x], "sum")[0], rest);

/** The product along the given axes, or else of all elements. */
export const prod = (x: TensorLike, ...rest: Reduction): Tensor =>
  reduce(ops.Prod, numbers([x], "prod")[0], rest);

/** The mean of floats along the given axes, or else of all elements. */
export const mean = (x: TensorLike, ...rest: Reduction): Tensor =>
  reduce(ops.Mean, inexact([x], "mean")[0], rest);

/** The largest element along the given axes, or else of all; NaN if there is one. */
export const max = (x: TensorLike, ...rest: Reduction): Tensor => reduce(ops.Max, x, rest);

/** The smallest element along the given axes, or else of all; NaN if there is one. */
export const min = (x: TensorLike, ...rest: Reduction): Tensor => reduce(ops.Min, x, rest);

/** Whether every element along the given axes is true, or else every element. */
export const all = (x: TensorLike, ...rest: Reduction): Tensor => reduce(ops.All, x, rest);

/** Whether some element along the given axes is true, or else any element. */
export const any = (x: TensorLike, ...rest: Reduction): Tensor => reduce(ops.Any, x, rest);

/** The square root, with a gradient of 0 at 0. */
function root(squares: Tensor): Tensor {
  // The gradient of sqrt is infinite at 0, so the branch that is not taken must not see a 0 either.
  const isZero = equal(squares, 0);
  return where(isZero, 0, sqrt(where(isZero, 1, squares)));
}

/** The Euclidean length along the given axes, or else of all elements. At zero its gradient is 0. */
export function norm(x: TensorLike, ...rest: Reduction): Tensor {
  const [input] = inexact([x], "norm");
  const squares = square(input.dtype === "complex64" ? abs(input) : input);
  return root(sum(squares, readReduction("norm", rest)));
}

/** log(sum(exp(x))) along the given axes, or else of all elements, without overflow. */
export function logSumExp(x: TensorLike, ...rest: Reduction): Tensor {
  const [input] = floats([x], "logSumExp");
  const how = readReduction("logSumExp", rest);
  const largest = max(stopGradient(input), { ...how, keepDims: true });
  const shift = where(finite(largest), largest, 0);
  return add(log(sum(exp(sub(input, shift)), how)), how.keepDims ? shift : sum(shift, how));
}

/** The mean and the variance along the given axes, or else of all elements. */
export function moments(x: TensorLike, ...rest: Reduction): { mean: Tensor; variance: Tensor } {
  const [input] = floats([x], "moments");
  const how = readReduction("moments", rest);
  const centre = mean(input, { ...how, keepDims: true });
  const variance = mean(squaredDifference(input, centre), how);
  return { mean: how.keepDims ? centre : sum(centre, how), variance };
}

interface VarianceOptions extends ReduceOptions {
  /** Taken from the count that divides: 0 by default, and 1 for the unbiased estimate. */
  correction?: number;
}

type VarianceSettings = Settings<Indices, VarianceOptions>;

function varianceOf(label: string, x: TensorLike, rest: VarianceSettings): Tensor {
  const [input] = floats([x], label);
  const given = settings<VarianceOptions>(label, rest, ["axis", "keepDims", "correction"]);
  const { correction = 0, ...how } = given;
  checkType(label, "correction", correction, "number");
  const biased = moments(input, readReduction(label, [how])).variance;
  if (correction === 0) return biased;
  const count = div(cast(size(input), input.dtype), cast(size(biased), input.dtype));
  return mul(biased, div(count, maximum(sub(count, correction), 0)));
}

/** The mean squared distance from the mean, along the given axes or else of all elements. */
export const variance = (x: TensorLike, ...rest: VarianceSettings): Tensor =>
  varianceOf("variance", x, rest);

/** The standard deviation: the square root of `variance`. At zero its gradient is 0. */
export const std = (x: TensorLike, ...rest: VarianceSettings): Tensor =>
  root(varianceOf("std", x, rest));

interface ArgOptions extends AxisOptions {
  /** Keeps the axis, with size 1. */
  keepDims?: boolean;
  /** int32 by default. */
  dtype?: "int32" | "int64";
}

function position(op: Op, x: TensorLike, rest: readonly unknown[]): Tensor {
  const {
    axis = 0,
    keepDims,
    dtype = "int32",
  } = settings<ArgOptions>(op.label, rest, ["axis", "keepDims", "dtype"]);
  const found = apply(op, [toTensor(x, op.label), toIndices(axis, op.label)], {
    output_type: dtype,
  });
  return flag(op.label, "keepDims", keepDims) ? expandDims(found, axis) : found;
}

/** Where the largest element is along an axis, the first by default. The first tie wins. */
export const argMax = (x: TensorLike, ...rest: Settings<Index, ArgOptions>): Tensor =>
  position(ops.ArgMax, x, rest);

/** Where the smallest element is along an axis, the first by default. The first tie wins. */
export const argMin = (x: TensorLike, ...rest: Settings<Index, ArgOptions>): Tensor =>
  position(ops.ArgMin, x, rest);

interface RunningOptions extends AxisOptions {
  /** Leaves each element out of its own result. */
  exclusive?: boolean;
  /** Runs from the end of the axis. */
  reverse?: boolean;
}

function running(op: Op, x: TensorLike, rest: readonly unknown[]): Tensor {
  const { label } = op;
  const {
    axis = 0,
    exclusive,
    reverse,
  } = settings<RunningOptions>(label, rest, ["axis", "exclusive", "reverse"]);
  return apply(op, [...numbers([x], label), toIndices(axis, label)], {
    exclusive: flag(label, "exclusive", exclusive),
    reverse: flag(label, "reverse", reverse),
  });
}

/** Running sums along an axis, the first by default. */
export const cumsum = (x: TensorLike, ...rest: Settings<Index, RunningOptions>): Tensor =>
  running(ops.Cumsum, x, rest);

/** Running products along an axis, the first by default. */
export const cumprod = (x: TensorLike, ...rest: Settings<Index, RunningOptions>): Tensor =>
  running(ops.Cumprod, x, rest);
