// Activations, by their names and as layers.
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { isPlainObject, toValue } from "../../internal.js";
import * as nn from "../../nn/index.js";
import { Config, type Context, isKerasOwn, type Json } from "./config.js";
import { formula, type Recipe, slot, stepwise, withMaskOf } from "./part.js";

type Activation = (x: Tensor) => Tensor;

const linear: Activation = (x) => x;
export const hardSigmoid: Activation = (x) => x.add(3).relu6().div(6);

/** Those that have no settings, and mean the same in every version. */
export const ACTIVATIONS: Record<string, Activation> = {
  elu: df.elu,
  exponential: df.exp,
  hard_silu: (x) => x.mul(hardSigmoid(x)),
  hard_tanh: (x) => x.clip(-1, 1),
  linear,
  log_sigmoid: df.logSigmoid,
  mish: (x) => x.mul(x.softplus().tanh()),
  relu: df.relu,
  relu6: df.relu6,
  selu: df.selu,
  sigmoid: df.sigmoid,
  silu: df.silu,
  softplus: df.softplus,
  softsign: df.softsign,
  swish: df.silu,
  tanh: df.tanh,
};

function named(name: unknown, { major }: Context): Activation | undefined {
  const all: Record<string, Activation | undefined> = {
    ...ACTIVATIONS,
    gelu: df.gelu,
    gelu_new: (x) => df.gelu(x, { approximate: true }),
    hard_sigmoid: major === 3 ? hardSigmoid : (x) => x.mul(0.2).add(0.5).clip(0, 1),
    // In Keras 2 a function of this name is the user's own, and may be built on either hard sigmoid.
    hard_silu: major === 3 ? ACTIVATIONS.hard_silu : undefined,
    hard_swish: major === 3 ? ACTIVATIONS.hard_silu : undefined,
    leaky_relu: (x) => df.leakyRelu(x, 0.2),
    log_softmax: df.logSoftmax,
    log_softmax_v2: df.logSoftmax,
    softmax: df.softmax,
    softmax_v2: df.softmax,
  };
  return typeof name === "string" && Object.hasOwn(all, name) ? all[name] : undefined;
}

export function relu(x: Tensor, slope: number, max: number | undefined, threshold: number): Tensor {
  if (threshold === 0 && max === undefined) return slope ? df.leakyRelu(x, slope) : x.relu();
  if (threshold === 0 && max === 6 && slope === 0) return x.relu6();
  const above = df.where(x.greater(threshold), x, 0);
  const clipped = max === undefined ? above : above.clip(0, max);
  return slope ? clipped.sub(df.sub(threshold, x).relu().mul(slope)) : clipped;
}

export const elu = (x: Tensor, alpha: number): Tensor =>
  alpha === 1 ? x.elu() : df.where(x.greater(0), x, x.elu().mul(alpha));

export const softmax = (x: Tensor, axis: number | number[]): Tensor =>
  Array.isArray(axis)
    ? x.sub(df.logSumExp(x, axis, { keepDims: true })).exp()
    : df.softmax(x, axis);

/** The layers that can stand where the name of an activation does. */
const AS_LAYERS: Record<string, (config: Config) => Activation> = {
  Activation: (config) => activationOf(config),
  ELU(config) {
    const alpha = config.number("alpha", 1);
    return (x) => elu(x, alpha);
  },
  LeakyReLU(config) {
    const slope = config.number("negative_slope", config.number("alpha", 0.3));
    return (x) => df.leakyRelu(x, slope);
  },
  ReLU(config) {
    const max = config.get("max_value") === undefined ? undefined : config.number("max_value");
    const [slope, threshold] = [config.number("negative_slope", 0), config.number("threshold", 0)];
    return (x) => relu(x, slope, max, threshold);
  },
  Softmax(config) {
    const axis = config.get<number | number[]>("axis", -1);
    if (config.json.axis === null) config.refuse("axis");
    return (x) => softmax(x, axis);
  },
  ThresholdedReLU(config) {
    const theta = config.number("theta", 1);
    return (x) => relu(x, 0, undefined, theta);
  },
};

function ofEntry(entry: Json, context: Context): Activation | undefined {
  const className = String(entry.class_name);
  // Keras 3 says of any function but its own that it is Python's. These names are TensorFlow's.
  if (!isKerasOwn(entry) && !/^(log_)?softmax_v2$/.test(String(entry.config))) return undefined;
  if (className === "function") return named(entry.config, context);
  if (!Object.hasOwn(AS_LAYERS, className)) return undefined;
  const config = new Config(entry, context);
  const activation = AS_LAYERS[className](config);
  config.skip("dtype");
  config.finish();
  return activation;
}

export function activationOf(config: Config, key = "activation", fallback = "linear"): Activation {
  // Unlike an absent one, an activation of null is none.
  const value: unknown = config.get(key, config.json[key] === null ? "linear" : fallback);
  const found = isPlainObject(value)
    ? ofEntry(value, config.context)
    : named(value, config.context);
  if (!found)
    config.refuse(key, Object(value).class_name === "function" ? Object(value).config : value);
  return found ?? linear;
}

/** Its mask is broadcast to the input as an operand is, from the last axis. */
const maskedSoftmax: Recipe = (config) => {
  const { major, minor } = config.context;
  const activation = AS_LAYERS.Softmax(config);
  function masked(x: Tensor, mask: TensorLike | undefined): Tensor {
    if (!mask || (major === 2 && minor < 4)) return activation(x);
    const weights = df.cast(mask, x.dtype);
    if (major === 2) return activation(x.add(weights.sub(1).mul(1e9)));
    const keeps = weights.greater(0.5);
    return df.where(keeps, activation(df.where(keeps, x, -1e9)), 0);
  }
  const module = formula(config, (x: TensorLike, options) =>
    withMaskOf(x, masked(toValue(x, "Softmax"), Reflect.get(options, "mask") ?? nn.maskOf(x))),
  );
  return {
    module,
    parameters: ["inputs", "mask"],
    call: ({ inputs, mask }) => module.call(inputs, { mask }),
  };
};

export const ACTIVATION_LAYERS: Record<string, Recipe> = {
  ...Object.fromEntries(
    Object.entries(AS_LAYERS).map(([name, make]) => [
      name,
      (config: Config) => {
        const activation = make(config);
        return stepwise(config, (x) => activation(x));
      },
    ]),
  ),
  Softmax: maskedSoftmax,
  PReLU(config) {
    const { initializer } = config.context;
    const module = new nn.PReLU({ ...config.options("shared_axes"), initializer });
    return { module, slots: [slot(config, "alpha", () => module.alpha)] };
  },
};
