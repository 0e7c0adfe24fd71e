// `restore`: from a model's files into the user's own objects.
import {
  checkOptions,
  checkType,
  describe,
  invalid,
  randomState,
  unproxied,
} from "../../internal.js";
import type { ReadOptions } from "../files/files.js";
import { reading, type Source } from "../files/source.js";
import { isContainer, isObject } from "../properties.js";
import { withVariables } from "../with-variables.js";
import { Matching } from "./matching.js";
import { readSnapshot } from "./snapshot.js";

export interface RestoreOptions extends ReadOptions {
  /** Restores the paths that both sides have, and allows others. Shapes must still agree. */
  partial?: boolean;
}

/**
 * Gives the variables below `root` the values that were saved at the same paths, with the state of
 * optimizers and of random ops. A layer or a slot that is not made yet takes its value when it is.
 * If it throws, nothing has changed.
 */
export async function restore(
  root: object,
  source: Source,
  options: RestoreOptions = {},
): Promise<void> {
  checkOptions("restore", options, ["partial", "fetch", "signal", "onProgress"]);
  checkType("restore", "partial", options.partial, "boolean");
  if (!isObject(root) || !isContainer(root)) {
    throw invalid(`restore: the root must be an object, such as {model}, got ${describe(root)}`);
  }
  const snapshot = await reading("restore", source, options, readSnapshot);
  // A step that is under way on the GPU would assign over what is restored.
  await withVariables(() => {
    new Matching(options.partial ?? false).run({
      object: unproxied(root),
      saved: snapshot.root,
      path: [],
    });
    if (snapshot.randomState) randomState().assign(snapshot.randomState);
  });
}
