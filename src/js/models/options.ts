// The options of `load`.
import type { NodeNames, Tensor } from "../index.js";
import { checkFunction, describe, invalid, isPlainObject } from "../internal.js";
import type { LoadOptions as SavedModelOptions } from "../saved-model/index.js";

// biome-ignore lint/suspicious/noExplicitAny: a layer takes a tensor or an array of them, and any settings
export type CustomLayer = (x: any, config: Record<string, any>) => Tensor | Tensor[];

export interface LoadOptions extends SavedModelOptions {
  /**
   * The nodes that `serving_default` takes, in the place of the model's own inputs. It takes them by
   * these names, or given an object of names, by its keys.
   */
  inputs?: NodeNames;
  /** The nodes that it gives, in the same way. Only what they need has to be supported. */
  outputs?: NodeNames;
  /**
   * For a Keras model, the functions that stand for layers with no weights, such as a `Lambda`: each by
   * the name of a layer or of a class. One gets the layer's input and its configuration. If the input
   * has a mask, that of a class says with `nn.withMask` whether it goes on.
   */
  customLayers?: Readonly<Record<string, CustomLayer>>;
}

/** The name of a node or of one of its outputs, by the key that a signature has for it. */
export type Named = ReadonlyMap<string, string>;

/** What a signature runs between. Undefined leaves the choice to the model. */
export interface Ends {
  inputs?: Named;
  outputs?: Named;
}

function named(label: string, option: string, names: unknown): Named | undefined {
  if (names === undefined) return undefined;
  const entries = isPlainObject(names)
    ? Object.entries(names)
    : [names].flat().map((name) => [name, name]);
  if (entries.every(([, name]) => typeof name === "string"))
    return new Map(entries as [string, string][]);
  throw invalid(
    `${label}: ${option} must be the name of a node, or an array or an object of them, got ${describe(names)}`,
  );
}

export function endsOf({ inputs, outputs }: LoadOptions, label = "load"): Ends {
  const ends = {
    inputs: named(label, "inputs", inputs),
    outputs: named(label, "outputs", outputs),
  };
  if (ends.outputs?.size === 0) throw invalid(`${label}: outputs must name at least one node`);
  return ends;
}

export function checkCustomLayers({ customLayers = {} }: LoadOptions): void {
  if (!isPlainObject(customLayers)) {
    throw invalid(
      `load: customLayers must be an object of functions, got ${describe(customLayers)}`,
    );
  }
  for (const [name, f] of Object.entries(customLayers))
    checkFunction("load", `customLayers.${name}`, f);
}
