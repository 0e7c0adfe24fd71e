// Random ops. They draw anew at each run, and repeat after `setSeed`.
import type { DType } from "../../base/dtype.js";
import { describe, invalid } from "../../base/errors.js";
import { apply } from "../../dispatch/apply.js";
import { type TensorLike, toDType, toIndices, toTensor } from "../../dispatch/convert.js";
import { Tensor } from "../../values/tensor.js";
import { type Op, ops } from "../../wasm/op.js";
import { type Index, type Indices, settings, sizeAlong, toInt32, toVector } from "../arguments.js";
import { add, mul, sub } from "../arithmetic.js";
import { gather } from "../indexing.js";
import { argSort } from "../sorting.js";
import { cast } from "../values.js";
import { seedFor, type SeedOptions } from "./seeds.js";

export { bernoulli, beta, gamma, poisson } from "./distributions.js";
export { foldIn, setSeed, split } from "./seeds.js";

const dtypeAmong = (values: readonly unknown[], dtype: DType | undefined): DType =>
  dtype ?? values.find((value) => value instanceof Tensor)?.dtype ?? "float32";

interface UniformOptions extends SeedOptions {
  /** 0 by default. */
  min?: TensorLike;
  /** Never reached. For floats it is 1 by default. */
  max?: TensorLike;
  dtype?: DType;
}

/** Numbers from `min` up to `max`, each as likely as any other. They are float32 by default. */
export function uniform(
  shape: Indices,
  ...rest: [options?: UniformOptions] | [min: TensorLike, max: TensorLike, options?: UniformOptions]
): Tensor {
  const label = "random.uniform";
  const given = settings<UniformOptions>(label, rest, ["min", "max", "dtype", "seed"]);
  const dtype = dtypeAmong([given.min, given.max], given.dtype);
  const sizes = toVector(shape, label);
  const [min, max] = [given.min ?? 0, given.max ?? 1].map((end) => toDType(end, dtype, label));
  if (dtype === "int32" || dtype === "int64") {
    if (given.max === undefined) throw invalid(`${label}: integers need a max`);
    // The int32 form of the op favours small numbers.
    const ends = [min, max].map((end) => cast(toIndices(end, label), "int64"));
    return cast(
      apply(ops.StatelessRandomUniformInt, [sizes, seedFor(label, given), ...ends]),
      dtype,
    );
  }
  const unit = apply(ops.StatelessRandomUniform, [sizes, seedFor(label, given)], { dtype });
  return given.min === undefined && given.max === undefined
    ? unit
    : add(mul(unit, sub(max, min)), min);
}

interface NormalOptions extends SeedOptions {
  /** 0 by default. */
  mean?: TensorLike;
  /** 1 by default. */
  stddev?: TensorLike;
  dtype?: DType;
}

type NormalSettings =
  [options?: NormalOptions] | [mean: TensorLike, stddev: TensorLike, options?: NormalOptions];

function bell(op: Op, shape: Indices, rest: NormalSettings): Tensor {
  const { label } = op;
  const given = settings<NormalOptions>(label, rest, ["mean", "stddev", "dtype", "seed"]);
  const { mean, stddev } = given;
  const dtype = dtypeAmong([mean, stddev], given.dtype);
  const standard = apply(op, [toVector(shape, label), seedFor(label, given)], { dtype });
  const scaled = stddev === undefined ? standard : mul(standard, stddev);
  return mean === undefined ? scaled : add(scaled, mean);
}

/** Numbers of a normal distribution. They are float32 by default. */
export const normal = (shape: Indices, ...rest: NormalSettings): Tensor =>
  bell(ops.StatelessRandomNormal, shape, rest);

/** The same, but none is more than two standard deviations from the mean. */
export const truncatedNormal = (shape: Indices, ...rest: NormalSettings): Tensor =>
  bell(ops.StatelessTruncatedNormal, shape, rest);

/** The slices of `x` along its first axis, in a random order. */
export function shuffle(x: TensorLike, ...rest: [options?: SeedOptions]): Tensor {
  const label = "random.shuffle";
  const input = toTensor(x, label);
  if (input.dims?.length === 0)
    throw invalid(`${label}: needs a first axis, got ${describe(input)}`);
  const { seed } = settings<SeedOptions>(label, rest, ["seed"]);
  // With 52 bits in each, ties are too rare to bias the order.
  return gather(input, argSort(uniform([sizeAlong(input, 0)], { dtype: "float64", seed })));
}

interface CategoricalOptions extends SeedOptions {
  /** int32 by default, or int64. */
  dtype?: DType;
}

/** For each row of `logits`, `count` classes, by default 1, drawn from its softmax. */
export function categorical(
  logits: TensorLike,
  count: Index = 1,
  ...rest: [options?: CategoricalOptions]
): Tensor {
  const label = "random.categorical";
  const given = settings<CategoricalOptions>(label, rest, ["dtype", "seed"]);
  const inputs = [toTensor(logits, label), toInt32(toIndices(count, label)), seedFor(label, given)];
  return apply(ops.StatelessMultinomial, inputs, { output_dtype: given.dtype ?? "int32" });
}
