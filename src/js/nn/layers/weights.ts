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
  sizeOf,
  toDType,
  toValue,
} from "../../internal.js";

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

/** Gives the first value of a weight. */
export type Initializer = (shape: number[], options: { dtype: DType }) => TensorLike;

export interface KernelOptions {
  /** The name of an op, such as "relu", or a function. By default there is none. */
  activation?: Activation;
  /** True by default. */
  useBias?: boolean;
  /** For the kernel. By default, Glorot's uniform one. */
  initializer?: Initializer;
}

export interface KernelSettings {
  readonly activation: (x: Tensor) => Tensor;
  readonly useBias: boolean;
  readonly initializer: Initializer;
}

export const glorotUniform: Initializer = (shape, { dtype }) => {
  const window = sizeOf(shape.slice(0, -2));
  const limit = Math.sqrt(6 / (window * (shape.at(-2)! + shape.at(-1)!)));
  return df.random.uniform(shape, { min: -limit, max: limit, dtype });
};

/** Checks the options of a layer, which may have those in `others` too. */
export function kernelSettings(
  label: string,
  options: KernelOptions,
  others: readonly string[] = [],
): KernelSettings {
  checkOptions(label, options, [...others, "activation", "useBias", "initializer"]);
  const { activation = "linear", useBias = true, initializer = glorotUniform } = options;
  checkType(label, "useBias", useBias, "boolean");
  checkFunction(label, "initializer", initializer);
  if (typeof activation === "function") return { activation, useBias, initializer };
  if (Object.hasOwn(ACTIVATIONS, activation)) {
    return { activation: ACTIVATIONS[activation], useBias, initializer };
  }
  const names = Object.keys(ACTIVATIONS).join(", ");
  throw invalid(
    `${label}: activation must be a function or one of ${names}; got ${describe(activation)}`,
  );
}

export function weight(
  name: string,
  shape: number[],
  dtype: DType,
  initializer: Initializer,
  trainable = true,
): Variable {
  const initial = () => {
    const value = toDType(initializer([...shape], { dtype }), dtype, name);
    if (fits(value, df.spec(shape, dtype))) return value;
    throw invalid(
      `the initializer of ${name} must give ${df.spec(shape, dtype)}, got ${describe(value)}`,
    );
  };
  return df.variable(initial, { name, trainable });
}

/** A float tensor of `rank` axes, or if that is not given, of any known rank but 0. */
export function floatInput(label: string, x: TensorLike, rank?: number): Tensor {
  const input = toValue(x, label);
  if (!isFloat(input))
    throw invalid(`${label}: the input must be floats, got ${describe(input)}; cast it`);
  if (!input.dims && rank) return df.ensureShape(input, Array(rank).fill(null));
  if (input.dims && (rank ? input.dims.length === rank : input.dims.length > 0)) return input;
  const wanted = rank ? `rank ${rank}` : "a known rank of at least 1";
  throw invalid(`${label}: the input must have ${wanted}, got ${describe(input)}`);
}

/** The size of the last axis, which a layer's weights are made for. */
export function featureCount(label: string, x: Tensor): number {
  const size = x.dims!.at(-1)!;
  if (size >= 0) return size;
  throw invalid(
    `${label}: the last size of ${describe(x)} must be known; use a spec or ensureShape`,
  );
}

/** `x`, which must have as many features as the layer was built for. */
export function withFeatures(label: string, x: Tensor, size: number): Tensor {
  const known = x.dims!.at(-1)!;
  if (known < 0) return df.ensureShape(x, [...x.shape.slice(0, -1), size]);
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
