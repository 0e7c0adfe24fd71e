// Giving a place the value that it has after a branch or a loop, or saying why it can have none.
import { describe, Tensor } from "./defun.js";
import type { Mismatch } from "./forms.js";
import { ABSENT } from "./holders.js";
import { refuse } from "./refusal.js";
import { ByExit, Unset } from "./unset.js";
import { type Place, refuseResize } from "./watch.js";

const WHERE = "a branch or a loop that a tensor decides";

/** What a place holds when the values of its paths have nothing in common. */
export function unsetBy(place: Place, { values, path, cure }: Mismatch, source: string): Unset {
  const earlier = values.find((value) => value instanceof Unset);
  const name = place.name + path;
  const isMissing = (value: unknown) => value === undefined || value === ABSENT;
  const [first, second] = values.map((value) => (value === ABSENT ? "missing" : describe(value)));
  let message = `${name} is ${first} on one path and ${second} on another through ${WHERE}; `;
  if (cure) message += cure;
  else if (place.owner.holder.kind === "exit") {
    message += values.some(isMissing)
      ? "return a value on every path"
      : "give it one structure and type";
  } else if (earlier || values.some(isMissing)) {
    message = `${name} is set on only some paths through ${WHERE}; give it a value before that`;
  } else if (values.every(Array.isArray)) {
    message += "collect items in a df.tensorArray, as in list = list.push(x)";
  } else message += "give it numbers, booleans or tensors in one structure on all of them";
  return new Unset(() => refuse(message, place.owner.line ?? place.owner.holder.line?.(), source));
}

/** Refuses a change that would be made once, while tracing, and not at each run. */
export function checkChange({ owner, key, name }: Place): void {
  if (!owner.outlives) return;
  if (owner.holder.kind === "list" && key === "length") refuseResize(owner.name(), owner.line);
  refuse(
    `${name} is changed in ${WHERE}, and it outlasts the trace; keep it in a df.variable, ` +
      "or make it inside the function",
    owner.line,
  );
}

export function assign(place: Place, value: unknown): void {
  const { owner, key } = place;
  const { holder } = owner;
  const isSymbolic = value instanceof Tensor || value instanceof Unset;
  if (isSymbolic && holder.kind === "list" && key === "length")
    refuseResize(owner.name(), owner.line);
  if (isSymbolic && holder.kind === "numbers") {
    refuse(
      `${place.name} is changed in ${WHERE}, and a typed array cannot hold a tensor, nor can a buffer or a Date; ` +
        "use an array or a df.variable",
      owner.line,
    );
  }
  if (value instanceof Unset && !(value instanceof ByExit) && holder.kind !== "locals")
    value.fail();
  holder.set(key, value);
}
