// Random ops whose distributions have parameters. Those broadcast with each other and with `shape`,
// and each element of the result is a draw of its own.
import type { DType } from "../../base/dtype.js";
import { invalid } from "../../base/errors.js";
import { apply } from "../../dispatch/apply.js";
import { beforeCast, type TensorLike } from "../../dispatch/convert.js";
import { EagerTensor, Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import { sigmoid } from "../activations.js";
import { applyAs, choice, type Indices, settings, toInt32, toVector } from "../arguments.js";
import { add, div, maximum, minimum, mul, sub } from "../arithmetic.js";
import { broadcastTo } from "../layout.js";
import { greater, less, where } from "../logic.js";
import { log, log1p, neg } from "../math.js";
import { shape as shapeOf } from "../sizes.js";
import { cast, stopGradient } from "../values.js";
import { foldIn, seedFor, type SeedOptions } from "./seeds.js";

/** What a parameter must be, in words and as a test. */
type Domain = [words: string, holds: (value: number) => boolean];

const PROBABILITY: Domain = ["from 0 to 1", (p) => p >= 0 && p <= 1];
const POSITIVE: Domain = ["above 0", (x) => x > 0];
const NOT_NEGATIVE: Domain = ["at least 0", (x) => x >= 0];

/** A parameter in float64, which keeps the digits of a plain number. It is checked if it is known. */
function parameter(label: string, name: string, value: TensorLike, [words, holds]: Domain): Tensor {
  const given = beforeCast(value, "float64", `${label}: ${name}`);
  if (given instanceof EagerTensor && given.dtype !== "string") {
    const values = given.view<Float64Array>();
    const bad = values.findIndex((x) => !holds(x));
    if (bad >= 0) throw invalid(`${label}: ${name} must be ${words}, got ${values[bad]}`);
  }
  return cast(given, "float64");
}

const resultShape = (label: string, shape: Indices, ...parameters: Tensor[]) =>
  parameters.reduce(
    (sizes, each) =>
      applyAs(label, (text) => text.replaceAll("int32[", "["), ops.BroadcastArgs, [
        sizes,
        shapeOf(each),
      ]),
    toInt32(toVector(shape, label)),
  );

/** The op takes a scalar as it is, and anything else for each element. */
const forEachElement = (x: Tensor, sizes: Tensor) =>
  x.dims?.length === 0 ? x : broadcastTo(x, sizes);

// In float64, whose 52 bits tell a probability of 1e-9 from 0.
const fractions = (sizes: Tensor, seed: Tensor) =>
  apply(ops.StatelessRandomUniform, [sizes, seed], { dtype: "float64" });

const standardGamma = (sizes: Tensor, seed: Tensor, alpha: Tensor) =>
  apply(ops.StatelessRandomGammaV2, [sizes, seed, forEachElement(alpha, sizes)]);

interface DrawOptions extends SeedOptions {
  /** The dtype of the result. */
  dtype?: DType;
}

/** The dtype that was asked for, or else that of the parameters. */
function floatDType(label: string, dtype: DType | undefined, ...parameters: unknown[]) {
  const isWide = (x: unknown) => x instanceof Tensor && x.dtype === "float64" && !x.weak;
  const usual = parameters.some(isWide) ? "float64" : "float32";
  return choice(label, "dtype", dtype ?? usual, ["float32", "float64"]);
}

/** True with probability `p`, by default a half. It is bool by default. */
export function bernoulli(
  shape: Indices,
  ...rest: [options?: DrawOptions] | [p: TensorLike, options?: DrawOptions]
): Tensor {
  const label = "random.bernoulli";
  const given = settings<DrawOptions & { p?: TensorLike }>(label, rest, ["p", "dtype", "seed"]);
  const p = parameter(label, "p", given.p ?? 0.5, PROBABILITY);
  const isTrue = less(fractions(resultShape(label, shape, p), seedFor(label, given)), p);
  return cast(isTrue, given.dtype ?? "bool");
}

interface GammaOptions extends DrawOptions {
  /** The inverse of the scale, 1 by default. The mean is `alpha / rate`. */
  rate?: TensorLike;
}

/** The least samples. The gradient of a logarithm divides by them, so they leave it room of 2^26. */
const LEAST = { float32: 2 ** -100, float64: 2 ** -996 };

/** Rounds float64 samples. One that is raised to the least float32 keeps the gradient of its logarithm. */
function toPositive(samples: Tensor, dtype: keyof typeof LEAST): Tensor {
  const held = maximum(samples, LEAST.float64);
  if (dtype === "float64") return held;
  return cast(mul(held, stopGradient(maximum(div(LEAST.float32, held), 1))), dtype);
}

/**
 * Numbers of a gamma distribution of shape `alpha`, with gradients by `alpha` and `rate`. None is
 * 0, so its logarithm is finite.
 */
export function gamma(
  shape: Indices,
  alpha: TensorLike,
  ...rest: [options?: GammaOptions] | [rate: TensorLike, options?: GammaOptions]
): Tensor {
  const label = "random.gamma";
  const given = settings<GammaOptions>(label, rest, ["rate", "dtype", "seed"]);
  const dtype = floatDType(label, given.dtype, alpha, given.rate);
  const a = parameter(label, "alpha", alpha, POSITIVE);
  const rate = parameter(label, "rate", given.rate ?? 1, POSITIVE);
  const standard = standardGamma(resultShape(label, shape, a, rate), seedFor(label, given), a);
  // An unknown rate that is not positive must not hide behind the least float.
  const samples = div(standard, where(greater(rate, 0), rate, Number.NaN));
  return toPositive(samples, dtype);
}

const BELOW_ONE = { float32: 1 - 2 ** -24, float64: 1 - 2 ** -53 };

/** Numbers of a beta distribution, whose mean is `a / (a + b)`, with gradients by both. None is 0 or 1. */
export function beta(
  shape: Indices,
  a: TensorLike,
  b: TensorLike,
  ...rest: [options?: DrawOptions]
): Tensor {
  const label = "random.beta";
  const given = settings<DrawOptions>(label, rest, ["dtype", "seed"]);
  const dtype = floatDType(label, given.dtype, a, b);
  const shapes = [parameter(label, "a", a, POSITIVE), parameter(label, "b", b, POSITIVE)];
  const sizes = resultShape(label, shape, ...shapes);
  const own = given.seed === undefined ? undefined : seedFor(label, given);
  const seed = (i: number) => (own ? foldIn(own, i) : seedFor(label, {}));
  // It is x / (x + y) for two gamma samples. With tiny shapes both would underflow, so this takes
  // their logarithms: Gamma(a) is Gamma(a + 1) U^(1/a). A negative shape is left for the op to refuse.
  const [x, y] = shapes.map((alpha, i) => {
    const raised = standardGamma(sizes, seed(i), where(less(alpha, 0), alpha, add(alpha, 1)));
    return add(log(raised), div(log1p(neg(fractions(sizes, seed(i + 2)))), alpha));
  });
  return toPositive(minimum(sigmoid(sub(x, y)), BELOW_ONE[dtype]), dtype);
}

/** Counts of a Poisson distribution, whose mean is `rate`. They are int32 by default. */
export function poisson(
  shape: Indices,
  rate: TensorLike,
  ...rest: [options?: DrawOptions]
): Tensor {
  const label = "random.poisson";
  const given = settings<DrawOptions>(label, rest, ["dtype", "seed"]);
  const mean = parameter(label, "rate", rate, NOT_NEGATIVE);
  const sizes = resultShape(label, shape, mean);
  const inputs = [sizes, seedFor(label, given), forEachElement(mean, sizes)];
  return apply(ops.StatelessRandomPoisson, inputs, { dtype: given.dtype ?? "int32" });
}
