// `load`: finds a source's main file, and has the reader of its format open it.
import type { LoadedModel, Source } from "../saved-model/index.js";
import { loadWith } from "../saved-model/internal.js";
import { OTHER_FORMATS, readerOf } from "./formats.js";
import { checkCustomLayers, endsOf, type LoadOptions } from "./options.js";

/**
 * Opens a SavedModel, a Keras model, a TensorFlow.js model or a frozen graph. In TypeScript, `load<T>`
 * types the properties of a SavedModel, and `load<KerasModel>` a model of layers.
 */
export function load<T = Record<string, unknown>>(
  source: Source,
  options: LoadOptions = {},
): Promise<T & LoadedModel> {
  return loadWith<T>(source, options, {
    options: ["inputs", "outputs", "customLayers"],
    others: OTHER_FORMATS,
    async read(files, keep) {
      checkCustomLayers(options);
      const ends = endsOf(options);
      return (await readerOf(files))({ files, options, ends, keep });
    },
  });
}
