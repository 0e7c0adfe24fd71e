// The `defun/models` entry: one `load` for every format that defun reads.
export type { LoadedModel, LoadedSignature, Progress, Source } from "../saved-model/index.js";
export { load } from "./load.js";
export type { LoadOptions } from "./options.js";
