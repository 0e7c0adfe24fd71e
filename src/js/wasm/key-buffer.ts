// The tokens of a cache key, written straight into the core's memory in the format of trace/key.h.
import type { Shaped } from "../base/spec.js";
import { tokenKinds } from "../generated/schema.js";
import type { Pointer } from "./exports.js";
import { writeSpec } from "./marshal.js";
import { checked, core, i32 } from "./runtime.js";

const { TENSOR, VARIABLE, NUMBER, ABSENT } = tokenKinds;

const USUAL_WORDS = 1024;

// Indices into `i32`.
let first = 0;
let next = 0;
let end = 0;

export const keyBegin = (): Pointer => first * 4;
export const keyEnd = (): Pointer => next * 4;

function reserve(words: number): void {
  const used = next - first;
  first = checked(core.words(words)) >>> 2;
  next = first + used;
  end = first + words;
}

/** Empties the key, and gives back the room that a long one took. */
export function resetKey(): void {
  next = first;
  if (end - first !== USUAL_WORDS) reserve(USUAL_WORDS);
}

/** Starts a token, and gives the index of its payload. This may replace `i32`. */
function token(kind: number, length: number): number {
  if (next + 2 + length > end) reserve(2 * (next - first + 2 + length));
  const at = next;
  i32[at] = kind;
  i32[at + 1] = length;
  next = at + 2 + length;
  return at + 2;
}

export function writeAbsent(): void {
  token(ABSENT, 0);
}

export function writeText(kind: number, text: string, number?: number): void {
  let at = token(kind, text.length + (number === undefined ? 0 : 1));
  if (number !== undefined) i32[at++] = number;
  for (let i = 0; i < text.length; i++) i32[at + i] = text.charCodeAt(i);
}

export function writeCount(kind: number, count: number): void {
  const at = token(kind, 1);
  i32[at] = count;
}

const float = new Float64Array(1);
const halves = new Int32Array(float.buffer);

export function writeNumber(value: number): void {
  // Every NaN is the same key.
  float[0] = Number.isNaN(value) ? Number.NaN : value;
  const at = token(NUMBER, 2);
  i32[at] = halves[0];
  i32[at + 1] = halves[1];
}

/** The first size of a `ragged` tensor is left unknown. */
export function writeTensor(spec: Shaped, ragged: boolean): void {
  const rank = spec.dims ? spec.dims.length : 0;
  const at = token(TENSOR, 3 + rank);
  writeSpec(at, spec);
  if (ragged && rank > 0) i32[at + 3] = -1;
}

/** `earlier` counts from 1 among the key's variables, and is 0 unless this one came before. */
export function writeVariable(handle: Shaped, serial: number, earlier: number): void {
  const at = token(VARIABLE, 5 + (handle.dims ? handle.dims.length : 0));
  i32[at] = serial;
  i32[at + 1] = earlier;
  writeSpec(at + 2, handle);
}
