// The options of `load`.
import type { NodeNames } from "../index.js";
import { describe, invalid, isPlainObject } from "../internal.js";
import type { LoadOptions as SavedModelOptions } from "../saved-model/index.js";

export interface LoadOptions extends SavedModelOptions {
  /**
   * The nodes that `serving_default` takes, in the place of the model's own inputs. It takes them by
   * these names, or given an object of names, by its keys.
   */
  inputs?: NodeNames;
  /** The nodes that it gives, in the same way. Only what they need has to be supported. */
  outputs?: NodeNames;
}

/** The name of a node or of one of its outputs, by the key that a signature has for it. */
export type Named = ReadonlyMap<string, string>;

/** What a signature runs between. Undefined leaves the choice to the model. */
export interface Ends {
  inputs?: Named;
  outputs?: Named;
}

function named(option: string, names: unknown): Named | undefined {
  if (names === undefined) return undefined;
  const entries = isPlainObject(names)
    ? Object.entries(names)
    : [names].flat().map((name) => [name, name]);
  if (entries.every(([, name]) => typeof name === "string"))
    return new Map(entries as [string, string][]);
  throw invalid(
    `load: ${option} must be the name of a node, or an array or an object of them, got ${describe(names)}`,
  );
}

export function endsOf({ inputs, outputs }: LoadOptions): Ends {
  const ends = { inputs: named("inputs", inputs), outputs: named("outputs", outputs) };
  if (ends.outputs?.size === 0) throw invalid("load: outputs must name at least one node");
  return ends;
}
