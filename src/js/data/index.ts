// Input pipelines.
export type { CsvOptions } from "./csv/options.js";
export type { CsvSource } from "./csv/source.js";
export {
  type BatchOptions,
  Dataset,
  type MapOptions,
  type ShuffleOptions,
} from "./dataset.js";
export type { ExamplesOptions, TableExamples } from "./examples.js";
export type { SourceFunctions } from "./generators.js";
export { DatasetIterator } from "./iterator.js";
