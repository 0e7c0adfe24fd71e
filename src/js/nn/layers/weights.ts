// What layers with weights share: their options, their inputs, and making and applying a kernel.
import * as df from "../../index.js";
import type { DType, Tensor, TensorLike, Variable } from "../../index.js";
import {
  checkFunction,
  checkOptions,
  checkType,
  describe,
  fits,
  invalid,
  isFloat,
  toDType,
  toValue,
} from "../../internal.js";
import * as initializers from "../initializers.js";
import type { Initializer } from "../settings.js";
import { type Regularizer, regularize } from "../regularizers.js";

const ACTIVATIONS = {
  linear: (x: Tensor) => x,
  relu: df.relu,
  relu6: df.relu6,
  leakyRelu: df.leakyRelu,
  elu: df.elu,
  selu: df.selu,
  gelu: df.gelu,
  silu: df.silu,
  sigmoid: df.sigmoid,
  tanh: df.tanh,
  softplus: df.softplus,
  softmax: df.softmax,
};

export type Activation = keyof typeof ACTIVATIONS | ((x: Tensor) => Tensor);

export function activationOf(label: string, name: string, value: Activation) {
  if (typeof value === "function") return value;
  if (Object.hasOwn(ACTIVATIONS, value)) return ACTIVATIONS[value] as (x: Tensor) => Tensor;
  const names = Object.keys(ACTIVATIONS).join(", ");
  throw invalid(`${label}: ${name} must be a function or one of ${names}; got ${describe(value)}`);
}

/** An initializer, or the name of one of `initializers`, such as "heNormal". */
export type InitializerLike = Initializer | keyof typeof initializers;

export function initializerOf(label: string, name: string, value: InitializerLike): Initializer {
  if (typeof value === "function") return value;
  if (Object.hasOwn(initializers, value)) return initializers[value]();
  const names = Object.keys(initializers).join(", ");
  throw invalid(`${label}: ${name} must be a function or one of ${names}; got ${describe(value)}`);
}

export function regularizerOf(label: string, name: string, value: Regularizer | undefined) {
  if (value !== undefined) checkFunction(label, name, value);
  return value;
}

export interface KernelOptions {
  /** The name of an op, such as "relu", or a function. By default there is none. */
  activation?: Activation;
  /** True by default. */
  useBias?: boolean;
  /** For the kernel. By default, Glorot's uniform one. */
  initializer?: InitializerLike;
  /** Zeros by default. */
  biasInitializer?: InitializerLike;
  /** A penalty on the kernel, such as `l2(0.01)`. */
  regularizer?: Regularizer;
  /** The same for the bias. */
  biasRegularizer?: Regularizer;
}

export interface KernelSettings {
  readonly activation: (x: Tensor) => Tensor;
  readonly useBias: boolean;
  readonly initializer: Initializer;
  readonly biasInitializer: Initializer;
  readonly regularizer: Regularizer | undefined;
  readonly biasRegularizer: Regularizer | undefined;
}

/** Checks the options of a layer, which may have those in `others` too. */
export function kernelSettings(
  label: string,
  options: KernelOptions,
  others: readonly string[] = [],
): KernelSettings {
  const ofWeights = ["initializer", "biasInitializer", "regularizer", "biasRegularizer"];
  checkOptions(label, options, [...others, "activation", "useBias", ...ofWeights]);
  const { activation = "linear", useBias = true } = options;
  const { initializer = "glorotUniform", biasInitializer = df.zeros } = options;
  checkType(label, "useBias", useBias, "boolean");
  return {
    activation: activationOf(label, "activation", activation),
    useBias,
    initializer: initializerOf(label, "initializer", initializer),
    biasInitializer: initializerOf(label, "biasInitializer", biasInitializer),
    regularizer: regularizerOf(label, "regularizer", options.regularizer),
    biasRegularizer: regularizerOf(label, "biasRegularizer", options.biasRegularizer),
  };
}

export function weight(
  name: string,
  shape: number[],
  dtype: DType,
  initializer: Initializer,
  { trainable = true, regularizer }: { trainable?: boolean; regularizer?: Regularizer } = {},
): Variable {
  const initial = () => {
    const value = toDType(initializer([...shape], { dtype }), dtype, name);
    if (fits(value, df.spec(shape, dtype))) return value;
    throw invalid(
      `the initializer of ${name} must give ${df.spec(shape, dtype)}, got ${describe(value)}`,
    );
  };
  const made = df.variable(initial, { name, trainable });
  return regularizer ? regularize(made, regularizer) : made;
}

/** A tensor of `rank` axes, or if that is not given, of any known rank but 0. */
export function rankedInput(label: string, x: TensorLike, rank?: number): Tensor {
  const input = toValue(x, label);
  if (!input.dims && rank) return df.ensureShape(input, Array(rank).fill(null));
  if (input.dims && (rank ? input.dims.length === rank : input.dims.length > 0)) return input;
  const wanted = rank ? `rank ${rank}` : "a known rank of at least 1";
  throw invalid(`${label}: the input must have ${wanted}, got ${describe(input)}`);
}

/** The same, of floats. */
export function floatInput(label: string, x: TensorLike, rank?: number): Tensor {
  const input = toValue(x, label);
  if (isFloat(input)) return rankedInput(label, input, rank);
  throw invalid(`${label}: the input must be floats, got ${describe(input)}; cast it`);
}

/** `axis` of `x`, counted from the start. */
export function axisOf(label: string, x: Tensor, axis: number): number {
  if (axis >= -x.rank && axis < x.rank) return axis < 0 ? axis + x.rank : axis;
  throw invalid(`${label}: ${describe(x)} has no axis ${axis}`);
}

/** The axes of `x` that are not among `axes`. */
export const otherAxes = (x: Tensor, axes: readonly number[]): number[] =>
  [...x.dims!.keys()].filter((axis) => !axes.includes(axis));

/** The size of an axis, by default the last, which a layer's weights are made for. */
export function featureCount(label: string, x: Tensor, axis = x.rank - 1): number {
  const size = x.dims![axis];
  if (size >= 0) return size;
  const which = axis === x.rank - 1 ? "the last size" : `the size of axis ${axis}`;
  throw invalid(`${label}: ${which} of ${describe(x)} must be known; use a spec or ensureShape`);
}

/** `x`, which must have as many features as the layer was built for. */
export function withFeatures(label: string, x: Tensor, size: number, axis = x.rank - 1): Tensor {
  const known = x.dims![axis];
  if (known < 0)
    return df.ensureShape(
      x,
      x.shape.map((other, i) => (i === axis ? size : other)),
    );
  if (known === size) return x;
  throw invalid(`${label}: it was built for ${size} features, got ${describe(x)}`);
}

/** The sizes of the first `count` axes: numbers where they are known. */
export const leadingSizes = (x: Tensor, count: number): (number | Tensor)[] =>
  x.dims!.slice(0, count).map((size, axis) => (size < 0 ? x.dim(axis) : size));

/** The product along the last axis of `x`, as one product of matrices. */
export function project(label: string, x: Tensor, kernel: Tensor): Tensor {
  // It may have been quantized.
  const [features, units] = kernel.shape;
  const input = withFeatures(label, x, features);
  if (input.rank === 2) return df.matmul(input, kernel);
  return df
    .matmul(input.reshape([-1, features]), kernel)
    .reshape([...leadingSizes(input, -1), units]);
}

export const plusBias = (x: Tensor, bias: Tensor | undefined): Tensor => (bias ? x.add(bias) : x);
