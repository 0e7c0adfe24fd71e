// The recipes of the merging layers. Those of `defun/nn` treat masks as Keras 2 does.
import * as df from "../../index.js";
import type { Tensor } from "../../index.js";
import * as nn from "../../nn/index.js";
import type { Config } from "./config.js";
import type { AnyModule, Made, Recipe } from "./part.js";

type Masks = (Tensor | undefined)[];

/** `x`, but `other` at the steps that `mask` hides. */
const unless = (mask: Tensor | undefined, x: Tensor, other: Tensor | number) =>
  mask ? df.where(mask.expandDims(-1), x, other) : x;

/** In Keras 3 a step is kept if any input keeps it. */
const union = (masks: Masks) =>
  masks.includes(undefined) ? undefined : masks.reduce((a, b) => a!.logicalOr(b!));

/** In Keras 3, `masked` gives the result where an input has a mask. */
function merge(
  config: Config,
  module: AnyModule,
  masked = (xs: Tensor[], _: Masks): Tensor => module.call(xs),
): Made {
  if (config.context.major === 2) return { module };
  function call({ inputs }: { inputs?: Tensor[] }): Tensor {
    const masks = [inputs!].flat().map(nn.maskOf);
    return masks.some(Boolean)
      ? nn.withMask(masked(inputs!, masks), union(masks))
      : module.call(inputs);
  }
  return { module, call };
}

/** A masked step does not compete. */
function extreme(config: Config, module: AnyModule): Made {
  return merge(config, module, (xs, masks) =>
    xs.reduce((y, given, i) => {
      const x = unless(masks[i], given, y);
      return module.call([unless(union(masks.slice(0, i)), y, x), x]);
    }),
  );
}

export const MERGES: Record<string, Recipe> = {
  Add: (config) => merge(config, new nn.Add()),
  Average: (config) => merge(config, new nn.Average()),
  Subtract: (config) => merge(config, new nn.Subtract()),
  Maximum: (config) => extreme(config, new nn.Maximum()),
  Minimum: (config) => extreme(config, new nn.Minimum()),
  Multiply(config) {
    const module = new nn.Multiply();
    return merge(config, module, (xs, masks) =>
      unless(union(masks), module.call(xs.map((x, i) => unless(masks[i], x, 1))), 0),
    );
  },
  Concatenate(config) {
    const module = new nn.Concatenate(config.get("axis"));
    const alongFeatures = merge(config, module);
    const isAlongFeatures = (x: Tensor) => module.axis === -1 || module.axis === x.rank - 1;
    const call: Made["call"] = (args) =>
      alongFeatures.call && isAlongFeatures(args.inputs[0])
        ? alongFeatures.call(args)
        : module.call(args.inputs);
    return { module, call };
  },
  Dot: (config) => ({ module: new nn.Dot(config.get("axes"), config.options("normalize")) }),
};
