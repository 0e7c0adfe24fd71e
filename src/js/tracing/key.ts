// Writing the key of a call into the core's memory, in the format of trace/key.h. It holds `this`, the
// ambient state, and then each argument. No user code runs here, and a key lasts until the next.
import { className, describe } from "../base/errors.js";
import { tokenKinds } from "../generated/schema.js";
import { numberOf } from "../base/identity.js";
import type { Structure } from "../values/nest.js";
import type { Shaped } from "../base/spec.js";
import { Variable } from "../dispatch/variable.js";
import type { Pointer } from "../wasm/exports.js";
import { checked, core, i32 } from "../wasm/runtime.js";
import { writeSpec } from "../values/marshal.js";
import { training } from "./ambient.js";

const {
  TENSOR,
  VARIABLE,
  NUMBER,
  STRING,
  LITERAL,
  ABSENT,
  IDENTITY,
  ARRAY,
  OBJECT,
  MAP,
  COMPOSITE,
} = tokenKinds;

/** What the values before the arguments are called. */
export const AMBIENT_NAMES = ["this", "training"];

const USUAL_WORDS = 1024;

// In words.
let first = 0;
let next = 0;
let end = 0;

let identities: object[] | undefined;
let variables: Map<number, number> | undefined;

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

/** Starts a token, and gives the place of its payload. */
function token(kind: number, length: number): number {
  if (next + 2 + length > end) reserve(2 * (next - first + 2 + length));
  const at = next;
  i32[at] = kind;
  i32[at + 1] = length;
  next = at + 2 + length;
  return at + 2;
}

function writeText(kind: number, text: string, number?: number): void {
  let at = token(kind, text.length + (number === undefined ? 0 : 1));
  if (number !== undefined) i32[at++] = number;
  for (let i = 0; i < text.length; i++) i32[at + i] = text.charCodeAt(i);
}

function writeCount(kind: number, count: number): void {
  const at = token(kind, 1);
  i32[at] = count;
}

const float = new Float64Array(1);
const halves = new Int32Array(float.buffer);

function writeConstant(value: unknown): void {
  if (value === undefined) {
    token(ABSENT, 0);
  } else if (typeof value === "number") {
    // Every NaN is the same key.
    float[0] = Number.isNaN(value) ? Number.NaN : value;
    const at = token(NUMBER, 2);
    i32[at] = halves[0];
    i32[at + 1] = halves[1];
  } else if (typeof value === "string") {
    writeText(STRING, value);
  } else if (typeof value === "function" || (typeof value === "object" && value !== null)) {
    (identities ??= []).push(value);
    writeText(
      IDENTITY,
      typeof value === "function" ? "function" : className(value),
      numberOf(value),
    );
  } else {
    writeText(LITERAL, describe(value));
  }
}

function writeLeaf(leaf: Shaped, ragged: boolean): void {
  const rank = leaf.dims ? leaf.dims.length : 0;
  if (leaf instanceof Variable) {
    variables ??= new Map();
    const earlier = variables.get(leaf.serial);
    if (!earlier) variables.set(leaf.serial, variables.size + 1);
    const at = token(VARIABLE, 5 + rank);
    i32[at] = leaf.serial;
    i32[at + 1] = earlier ?? 0;
    writeSpec(at + 2, leaf.resource);
  } else {
    const at = token(TENSOR, 3 + rank);
    writeSpec(at, leaf);
    if (ragged && rank > 0) i32[at + 3] = -1;
  }
}

// How many of the next leaves have their length left out.
let raggedLeaves = 0;

function write(part: Structure, leaves: readonly Shaped[]): void {
  if (part.kind === "leaf") {
    writeLeaf(leaves[part.index], raggedLeaves-- > 0);
  } else if (part.kind === "constant") {
    writeConstant(part.value);
  } else if (part.kind === "composite") {
    writeText(COMPOSITE, part.type.name, numberOf(part.type));
    write(part.meta, leaves);
    raggedLeaves = part.type.ragged ?? 0;
    write(part.children, leaves);
  } else {
    const { kind, items } = part;
    writeCount(kind === "array" ? ARRAY : kind === "object" ? OBJECT : MAP, items.length);
    for (let i = 0; i < items.length; i++) {
      if (part.kind !== "array") writeConstant(part.keys[i]);
      write(items[i], leaves);
    }
  }
}

/**
 * Writes a key, and gives the objects that it names by identity. `structure` is that of the list of
 * arguments; without one, each leaf is an argument.
 */
export function writeKey(
  receiver: unknown,
  leaves: readonly Shaped[],
  structure?: Structure,
): readonly object[] | undefined {
  resetKey();
  identities = variables = undefined;
  raggedLeaves = 0;
  writeConstant(receiver);
  writeConstant(training || undefined);
  if (structure?.kind === "array") for (const item of structure.items) write(item, leaves);
  else for (let i = 0; i < leaves.length; i++) writeLeaf(leaves[i], false);
  const found = identities;
  identities = undefined;
  return found;
}
