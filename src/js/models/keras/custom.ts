// Layers whose code is the user's: how they are told from Keras's, and the functions that stand for them.
import { Tensor } from "../../index.js";
import { invalid } from "../../internal.js";
import * as nn from "../../nn/index.js";
import type { CustomLayer } from "../options.js";
import { type Config, isKerasOwn } from "./config.js";
import { leavesOf } from "./graph.js";
import { isOperator } from "./operators.js";
import { formula, type Made } from "./part.js";

/** An option that each release of Keras writes, for the classes whose names users often take. */
const ALWAYS_WRITTEN = new Map(
  Object.entries({
    AdditiveAttention: "use_scale",
    Attention: "use_scale",
    BatchNormalization: "moving_mean_initializer",
    CenterCrop: "height",
    Dense: "kernel_initializer",
    Dot: "normalize",
    Embedding: "embeddings_initializer",
    GroupNormalization: "groups gamma_initializer",
    LayerNormalization: "axis gamma_initializer",
    LayerScale: "init_values",
    Masking: "mask_value",
    MultiHeadAttention: "attention_axes",
    Normalization: "axis",
    RandomBrightness: "value_range",
    RandomContrast: "factor",
    RandomCrop: "height",
    RandomFlip: "mode",
    RandomRotation: "fill_mode",
    RandomTranslation: "fill_mode",
    RandomZoom: "fill_mode",
    Rescaling: "scale",
    Resizing: "interpolation",
    RMSNormalization: "axis epsilon",
    Softmax: "axis",
    StochasticDepth: "drop_path_rate",
    UnitNormalization: "axis",
  }),
);

/** An `.h5` file does not say where a class is from, so there only its options can tell. */
export function isUsersClass({ entry, className, json }: Config): boolean {
  if (entry.module !== undefined) return !isKerasOwn(entry);
  return (
    ALWAYS_WRITTEN.get(className)
      ?.split(" ")
      .some((key) => !(key in json)) ?? false
  );
}

/** No file says whether a class passes on a mask, so the function must, for an output with the same steps. */
function checkMasks(inputs: unknown, outputs: unknown): void {
  const masks = leavesOf(inputs).flatMap((x) => nn.maskOf(x as Tensor) ?? []);
  for (const y of leavesOf(outputs)) {
    if (!(y instanceof Tensor) || nn.Masking.isStatedFor(y)) continue;
    if (!masks.some((mask) => y.rank > mask.rank && y.dims![1] === mask.dims![1])) continue;
    throw invalid(
      "its input has a mask, so its function in customLayers must return nn.withMask(y, nn.maskOf(x)) " +
        "if the class supports masking, and otherwise nn.withMask(y, undefined)",
    );
  }
}

export function custom(config: Config, f: CustomLayer): Made {
  const endsMask = isOperator(config) || (config.className === "Lambda" && !config.json.mask);
  const module = formula(config, (x) => {
    try {
      const y = f(x, config.json);
      if (!endsMask) checkMasks(x, y);
      return y;
    } catch (error) {
      config.context.userErrors.add(Object(error));
      throw error;
    }
  });
  return { module };
}
