// The `defun/saved-model` entry: TensorFlow's SavedModel format, read and written.
export type { ReadOptions } from "./files/files.js";
export type { Progress } from "./files/progress.js";
export type { Source } from "./files/source.js";
export type { LoadedFunction } from "./load/function.js";
export { load } from "./load/load.js";
export type { LoadedModel, LoadedSignature, LoadOptions } from "./load/load.js";
export { save, toFiles, toZip } from "./save/save.js";
export type { SaveOptions } from "./save/save.js";
export type { Signatures } from "./save/signatures.js";
export { restore } from "./restore/restore.js";
export type { RestoreOptions } from "./restore/restore.js";
