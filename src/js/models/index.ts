// The `defun/models` entry: one `load` for every format that defun reads.
export { load } from "./load.js";
export type { CustomLayer, LoadOptions } from "./options.js";
export { readSafetensors, readSafetensorsMetadata, toSafetensors } from "./safetensors.js";

// Keras models.
export { type CutOptions, type KerasInput, type KerasLayer, KerasModel } from "./keras/model.js";

// What it takes and gives, as in `defun/saved-model`.
export type {
  LoadedModel,
  LoadedSignature,
  Progress,
  Source,
} from "../saved-model/index.js";
