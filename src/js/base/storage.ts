// Where an eager tensor keeps its elements: in JavaScript's heap, so that nobody has to free them.
import type { TypedArray } from "./dtype.js";
import type { PackedStrings } from "./packed-strings.js";

/** Flat, in row-major order. It never changes, so tensors may share one. */
export type Storage = TypedArray | PackedStrings;
