// Deferred restoration: values whose variables have not been made yet. A save includes them, so that
// saving straight after a restore loses nothing.
import { type Variable, variable } from "../../index.js";
import { setOwn } from "../../internal.js";
import type { Optimizer } from "../../nn/index.js";
import type { Property } from "../properties.js";
import type { SavedNode } from "./snapshot.js";

/** For each object, the saved properties that it does not have yet. */
export const deferredProperties = new WeakMap<object, Map<string, SavedNode>>();

/** What each of the user's variables and optimizers was last restored from. */
export const origins = new WeakMap<object, SavedNode>();

/** An optimizer's saved slots, by variable and then by name. One is undefined once it is restored. */
export type SavedSlots = Map<SavedNode, Map<string, SavedNode | undefined>>;
export const deferredSlots = new WeakMap<Optimizer, SavedSlots>();

const surrogates = new WeakMap<SavedNode, object>();

/**
 * Objects and variables with the content of `saved`, for a save to write in place of the real ones.
 */
function surrogate(saved: SavedNode): object {
  let made = surrogates.get(saved) ?? saved.constant;
  if (made) return made;
  made = saved.value ? variable(saved.value) : {};
  surrogates.set(saved, made);
  if (saved.value) origins.set(made, saved);
  for (const [name, child] of saved.children) {
    if (child.hasState) setOwn(made, name, surrogate(child));
  }
  return made;
}

export const deferredIn = (object: object): Property[] =>
  Array.from(deferredProperties.get(object) ?? [], ([name, saved]) => [name, surrogate(saved)]);

/** The slots that an optimizer has for a variable, and those whose restoration is deferred. */
export function allSlots(optimizer: Optimizer, of: Variable): Map<string, object> {
  const slots = new Map<string, object>(optimizer.slotsOf(of));
  for (const [name, saved] of deferredSlots.get(optimizer)?.get(origins.get(of)!) ?? []) {
    if (saved && !slots.has(name)) slots.set(name, surrogate(saved));
  }
  return slots;
}
