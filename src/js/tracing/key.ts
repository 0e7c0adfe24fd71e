// The cache key of a call: `this`, the ambient state, and then each argument. No user code runs while
// it is written, and it lasts until the next.
import { className, describe } from "../base/errors.js";
import { numberOf } from "../base/identity.js";
import { Shaped } from "../base/spec.js";
import { Variable } from "../dispatch/variable.js";
import { tokenKinds } from "../generated/schema.js";
import type { Structure } from "../values/structure.js";
import { wideWeakness } from "../values/weak.js";
import {
  resetKey,
  writeAbsent,
  writeCount,
  writeNumber,
  writeTensor,
  writeText,
  writeVariable,
} from "../wasm/key-buffer.js";
import { training } from "./ambient.js";
import type { FlatArguments } from "./flat-call.js";

const { STRING, LITERAL, IDENTITY, ARRAY, OBJECT, MAP, COMPOSITE } = tokenKinds;

/** What the values before the arguments are called. */
export const AMBIENT_NAMES = ["this", "training"];

let identities: object[] | undefined;
let variables: Map<number, number> | undefined;

function writeConstant(value: unknown): void {
  if (value === undefined) {
    writeAbsent();
  } else if (typeof value === "number") {
    writeNumber(value);
  } else if (typeof value === "string") {
    writeText(STRING, value);
  } else if (typeof value === "function" || (typeof value === "object" && value !== null)) {
    (identities ??= []).push(value);
    const name = typeof value === "function" ? "function" : className(value);
    writeText(IDENTITY, name, numberOf(value));
  } else {
    writeText(LITERAL, describe(value));
  }
}

function writeLeaf(leaf: Shaped, ragged: boolean): void {
  if (leaf instanceof Variable) {
    variables ??= new Map();
    const earlier = variables.get(leaf.serial);
    if (!earlier) variables.set(leaf.serial, variables.size + 1);
    writeVariable(leaf.resource, leaf.serial, earlier ?? 0);
  } else {
    // A number that converted code passes on is traced for as one.
    const weakness = wideWeakness(leaf);
    if (weakness) {
      writeText(COMPOSITE, "number", 0);
      writeText(LITERAL, weakness);
    }
    writeTensor(leaf, ragged);
  }
}

// How many of the next leaves are keyed without their first size, as a sparse tensor's are.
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
 * arguments; without one, they are the arguments of a flat call.
 */
export function writeKey(
  receiver: unknown,
  leaves: readonly Shaped[] | FlatArguments,
  structure?: Structure,
): readonly object[] | undefined {
  resetKey();
  identities = variables = undefined;
  raggedLeaves = 0;
  writeConstant(receiver);
  writeConstant(training || undefined);
  if (structure?.kind === "array") {
    for (const item of structure.items) write(item, leaves as Shaped[]);
  } else {
    for (const leaf of leaves) {
      if (leaf instanceof Shaped) writeLeaf(leaf, false);
      else writeConstant(leaf.constant);
    }
  }
  const found = identities;
  identities = undefined;
  return found;
}
