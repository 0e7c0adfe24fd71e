// Input pipelines.
export {
  type BatchOptions,
  Dataset,
  type MapOptions,
  type ShuffleOptions,
} from "./dataset.js";
export type { SourceFunctions } from "./generators.js";
export { DatasetIterator } from "./iterator.js";
