// What a recipe makes of a layer's configuration, and the pieces that recipes share.
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import { toValue } from "../../internal.js";
import * as nn from "../../nn/index.js";
import { type Config, isKerasOwn, type Json } from "./config.js";

/** One weight of a layer. */
export interface Slot {
  /** The last part of its name in a file, which depends on the version. */
  readonly names: readonly string[];
  readonly isTrained: boolean;
  readonly regularizer?: nn.Regularizer;
  /** Its variable, once the layer is built. */
  readonly variable?: () => Variable | undefined;
  /** The shape that it must have in the file, if that is not the variable's. */
  readonly shape?: (variable: Variable, stored: readonly number[]) => readonly number[];
  /** For a weight whose shape only the file has: gets its variable before the layer is built. */
  readonly adopt?: (variable: Variable) => void;
}

/** The weights of a layer, or of what Keras keeps as a layer inside it. */
export interface Weights {
  /** In the order in which Keras makes them. */
  readonly slots?: readonly Slot[];
  readonly inner?: readonly Inner[];
}

export interface Inner {
  /** The attribute that has it, which names its group in a `.keras` file. */
  readonly attribute: string;
  /** What sets the names of its weights apart from those of its siblings. */
  readonly marker?: RegExp;
  readonly of: Weights | Part;
}

/** The arguments of a call, by name. */
export type Arguments = Record<string, never>;

// biome-ignore lint/suspicious/noExplicitAny: layers take and give tensors, arrays or objects
export type AnyModule = nn.Module<any, any, any>;

export interface Made extends Weights {
  readonly module: AnyModule;
  /** Those of Keras's `call`, each with its other names after a "|". By default, only the input. */
  readonly parameters?: readonly string[];
  readonly call?: (args: Arguments) => unknown;
  /** The arguments whose masks later layers no longer see. */
  readonly takesMasksOf?: readonly string[];
  /** For a model. */
  readonly layers?: readonly Part[];
  /** Runs once it is built. */
  readonly afterBuild?: () => void;
}

export interface Part extends Made {
  readonly config: Config;
  readonly kind: "input" | "layer" | "operator" | "model" | "custom" | "refused";
  /** The floats that it computes in. */
  readonly dtype: df.DType;
  /** How many layers one call runs. */
  readonly size: number;
}

/** `partOf` makes a layer that is inside this one. */
export type Recipe = (config: Config, partOf: (entry: Json) => Part) => Made;

export const isPart = (weights: Weights): weights is Part => "config" in weights;

export const childrenOf = (weights: Weights | Part): (Weights | Part)[] => [
  ...(weights.inner ?? []).map(({ of }) => of),
  ...((isPart(weights) && weights.layers) || []),
];

/** `weights` if it is a layer, and all the layers inside it. */
export const partsIn = (weights: Weights): Part[] => [
  ...(isPart(weights) ? [weights] : []),
  ...childrenOf(weights).flatMap(partsIn),
];

function regularizerOf(config: Config, key: string): nn.Regularizer | undefined {
  const entry: Json = Object(config.json[key]);
  const { l1 = 0, l2 = 0, ...rest } = Object(entry.config);
  const isUsual = /^(L1|L2|L1L2)$/.test(String(entry.class_name)) && Object.keys(rest).length === 0;
  if (!isUsual || !isKerasOwn(entry)) return undefined;
  config.skip(key);
  return l1 && l2 ? nn.l1l2(l1, l2) : l1 ? nn.l1(l1) : nn.l2(l2 ?? 0);
}

/** A trained weight, whose penalty is in the option `${option}_regularizer`. */
export function slot(
  config: Config,
  name: string,
  variable: Slot["variable"],
  option = name,
): Slot {
  const regularizer = regularizerOf(config, `${option}_regularizer`);
  return { names: name.split("|"), isTrained: true, variable, regularizer };
}

type Compute = (x: never, options: { training: boolean }) => unknown;

/** A layer of Keras that has no class in `defun/nn`. */
class Formula extends nn.Module<unknown, unknown> {
  readonly #compute: Compute;

  constructor(compute: Compute) {
    super();
    this.#compute = compute;
  }

  protected override forward(x: unknown, options: { training: boolean }): unknown {
    return this.#compute(x as never, options);
  }
}

/** A module that computes `f`, of a class with the name that it has in Keras. */
export function formula(config: Config, f: Compute): AnyModule {
  const named = Object.defineProperty(class extends Formula {}, "name", {
    value: config.className,
  });
  return new named(f);
}

export const withMaskOf = (x: TensorLike, y: Tensor): Tensor => {
  const mask = nn.maskOf(x);
  return mask && x !== y ? nn.withMask(y, mask) : y;
};

/** A layer with no weights that leaves each step of a sequence where it is. */
export const stepwise = (config: Config, f: (x: Tensor, training: boolean) => Tensor): Made => ({
  module: formula(config, (x: TensorLike, { training }) =>
    withMaskOf(x, f(toValue(x, config.className), training)),
  ),
});

/** For a layer that passes on no mask in Keras of the version `major`. */
export function endingMask(config: Config, major: 2 | 3, made: Made): Made {
  if (config.context.major !== major) return made;
  const call = ({ inputs }: Arguments) =>
    made.module.call(nn.maskOf(inputs) ? nn.withMask(inputs, undefined) : inputs);
  return { ...made, call };
}

/** A weight of a formula, in the field `name` of its module. */
export const adopted = (config: Config, module: AnyModule, name: string): Slot => ({
  ...slot(config, name, undefined),
  adopt: (variable) => Reflect.set(module, name, variable),
});

export const fieldOf = (module: AnyModule, name: string): Tensor | undefined =>
  Reflect.get(module, name);

export const isChannelsFirst = (config: Config): boolean =>
  config.oneOf("data_format", "channels_last", "channels_first") === "channels_first";

/**
 * `made` for the layout that the layer has. Keras applies an activation in that layout, so for channels
 * that come first it is `after`.
 */
export function inLayout(config: Config, made: Made, after = (y: Tensor) => y): Made {
  if (!isChannelsFirst(config)) return made;
  const module = formula(config, (given: TensorLike) => {
    const x = toValue(given, config.className);
    const space = [...x.shape.keys()].slice(2);
    const moved = x.rank > 2 ? x.transpose([0, ...space, 1]) : x;
    const y: Tensor = made.module.call(x.rank === 3 ? withMaskOf(given, moved) : moved);
    const isSpatial = y.rank === x.rank && x.rank > 2;
    return after(isSpatial ? y.transpose([0, x.rank - 1, ...space.map((axis) => axis - 1)]) : y);
  });
  return { ...made, module: Object.assign(module, { layer: made.module }) };
}

/** Keras computes in floats, whatever its input is. */
export const floats = (x: Tensor): Tensor => (/^float/.test(x.dtype) ? x : df.cast(x, "float32"));
