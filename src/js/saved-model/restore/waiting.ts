// Restored values whose variables have not been made yet. A save holds them too, so that saving
// straight after a restore loses nothing.
import { type Variable, variable } from "../../index.js";
import { setOwn } from "../../internal.js";
import type { Optimizer } from "../../nn/index.js";
import type { Property } from "../properties.js";
import type { Saved } from "./snapshot.js";

/** For an object, the properties that it is still to be given. */
export const waitingProperties = new WeakMap<object, Map<string, Saved>>();

/** What each of the user's variables and optimizers was last restored from. */
export const origins = new WeakMap<object, Saved>();

/** For an optimizer, by saved variable and by name, each slot; undefined once it has been taken. */
export type SavedSlots = Map<Saved, Map<string, Saved | undefined>>;
export const waitingSlots = new WeakMap<Optimizer, SavedSlots>();

const standIns = new WeakMap<Saved, object>();

/** Objects and variables that are saved as `saved` was. */
function standIn(saved: Saved): object {
  let made = standIns.get(saved) ?? saved.constant;
  if (made) return made;
  made = saved.value ? variable(saved.value) : {};
  standIns.set(saved, made);
  if (saved.value) origins.set(made, saved);
  for (const [name, child] of saved.children) {
    if (child.hasState) setOwn(made, name, standIn(child));
  }
  return made;
}

export const waitingIn = (object: object): Property[] =>
  Array.from(waitingProperties.get(object) ?? [], ([name, saved]) => [name, standIn(saved)]);

/** The slots that an optimizer has for a variable, and those that it will take. */
export function allSlots(optimizer: Optimizer, of: Variable): Map<string, object> {
  const slots = new Map<string, object>(optimizer.slotsOf(of));
  for (const [name, saved] of waitingSlots.get(optimizer)?.get(origins.get(of)!) ?? []) {
    if (saved && !slots.has(name)) slots.set(name, standIn(saved));
  }
  return slots;
}
