// `load`: finds a source's main file, and has the reader of its format open it.
import type { LoadedModel, Source } from "../saved-model/index.js";
import { loadWith } from "../saved-model/internal.js";
import { OTHER_FORMATS, readerOf } from "./formats.js";
import { endsOf, type LoadOptions } from "./options.js";

/**
 * Opens a SavedModel, a TensorFlow.js graph model or a frozen graph. In TypeScript, `load<T>` types
 * the properties of a SavedModel.
 */
export function load<T = Record<string, unknown>>(
  source: Source,
  options: LoadOptions = {},
): Promise<T & LoadedModel> {
  return loadWith<T>(source, options, {
    options: ["inputs", "outputs"],
    others: OTHER_FORMATS,
    async read(files, keep) {
      const ends = endsOf(options);
      return (await readerOf(files))({ files, options, ends, keep });
    },
  });
}
