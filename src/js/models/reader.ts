// What the reader of a format is given.
import type { Keep, ModelFiles } from "../saved-model/internal.js";
import type { Ends, LoadOptions } from "./options.js";

export interface Reading {
  files: ModelFiles;
  options: LoadOptions;
  ends: Ends;
  keep: Keep;
}

/** Gives the loaded model. */
export type Reader = (reading: Reading) => Promise<object>;
