// The state of a branch or a loop: each place that some path through it changes.
import { settleCopies } from "./copies.js";
import type { Shaped, Tensor } from "./defun.js";
import type { Flow } from "./flow.js";
import {
  type Candidate,
  type Form,
  formOf,
  formText,
  Mismatch,
  NOTHING,
  type Owners,
  pack,
  specsOf,
  unpack,
} from "./forms.js";
import { holderOf } from "./holders.js";
import { assign, checkChange, unsetBy } from "./places.js";
import { ByExit } from "./unset.js";
import type { Changes, Place, Watch } from "./watch.js";

/** The end of one path. A path that throws has no exits. */
export interface Path extends Changes {
  readonly exits: readonly number[];
  /** Whether it is the way into a loop. */
  readonly isEntry?: boolean;
}

/** A form for a place: on every exit, or else on one. */
type Part = readonly [exit: number | undefined, form: Form];

function candidateOf(path: Path, place: Place, exit: number | undefined): Candidate {
  const { values, contents, exits } = path;
  if (exit === undefined ? exits.length === 0 : !exits.includes(exit))
    return { value: NOTHING, contents };
  const value = values.has(place) ? values.get(place) : place.before;
  return {
    value: value instanceof ByExit && exit !== undefined ? value.values.get(exit) : value,
    contents,
  };
}

function ownersIn(paths: readonly Path[], watch: Watch): Owners {
  const [met, repeated] = [new Set<unknown>(), new Set<unknown>()];
  const queue = paths.flatMap(({ values }) => [...values.values()]);
  for (const value of queue) {
    const holder = !watch.has(value) && holderOf(value);
    if (!holder || holder.kind === "numbers") continue;
    if (met.has(value)) repeated.add(value);
    else for (const item of Array.from(holder.read().values)) queue.push(item);
    met.add(value);
  }
  return {
    isLoop: paths[0].isEntry === true,
    isOld: (object) => watch.has(object),
    isShared: (object) => watch.has(object) || repeated.has(object),
  };
}

export class Merge {
  readonly exits: readonly number[];
  /** Whether some place is left without a value. */
  hasMismatch = false;
  readonly #parts = new Map<Place, readonly Part[]>();

  constructor(paths: readonly Path[], watch: Watch, source: string) {
    this.exits = [...new Set(paths.flatMap(({ exits }) => exits))].sort((a, b) => a - b);
    const changed = paths.flatMap(({ exits, values }) =>
      exits.length > 0 ? [...values.keys()] : [],
    );
    // A change of length is the better thing to report, so it goes before those of the items.
    const places = [...new Set([...changed.filter(({ key }) => key === "length"), ...changed])];
    const owners = ownersIn(paths, watch);
    for (const place of places) {
      checkChange(place);
      const isOwn = place.owner.holder.isSoleOwner?.(place.key);
      const formAt = (exit?: number) => {
        const form = formOf(
          paths.map((path) => candidateOf(path, place, exit)),
          owners,
        );
        return isOwn && "shared" in form ? { ...form, shared: [] } : form;
      };
      const orUnset = (form: Form | Mismatch): Form => {
        if (!(form instanceof Mismatch)) return form;
        this.hasMismatch = true;
        return { type: "constant", value: unsetBy(place, form, source) };
      };
      const isDivided = paths.some(
        (path) => candidateOf(path, place, undefined).value instanceof ByExit,
      );
      const whole = isDivided ? undefined : formAt();
      const mayDivide = this.exits.length > 1 && place.owner.holder.kind !== "exit";
      // A value that only a `break` brings out, say, need not fit those of the other exits.
      const parts: Part[] =
        whole && !(whole instanceof Mismatch && mayDivide)
          ? [[undefined, orUnset(whole)]]
          : this.exits.map((exit) => [exit, orUnset(formAt(exit))]);
      this.#parts.set(place, parts);
    }
  }

  get specs(): Shaped[] {
    return [...this.#parts.values()].flat().flatMap(([, form]) => specsOf(form));
  }

  /** For each tensor, the place that it is part of. */
  get names(): string[] {
    return [...this.#parts].flatMap(([{ name }, parts]) =>
      parts.flatMap(([, form]) => specsOf(form).map(() => name.replace(/^the /, ""))),
    );
  }

  /** Whether code that was traced for the other's state is right for this one's. */
  isLike(other: Merge): boolean {
    const textOf = (parts?: readonly Part[]) =>
      parts?.map(([exit, form]) => `${exit} ${formText(form)}`).join();
    return (
      `${this.exits}` === `${other.exits}` &&
      this.#parts.size === other.#parts.size &&
      [...this.#parts].every(([place, parts]) => textOf(parts) === textOf(other.#parts.get(place)))
    );
  }

  /** Takes the order of another's places, and so of its tensors. */
  orderAs(other: Merge): void {
    for (const place of other.#parts.keys()) {
      const parts = this.#parts.get(place)!;
      this.#parts.delete(place);
      this.#parts.set(place, parts);
    }
  }

  /** The tensors that carry the state at the end of a path. */
  pack(path: Path): Tensor[] {
    return [...this.#parts].flatMap(([place, parts]) =>
      parts.flatMap(([exit, form]) => pack(form, candidateOf(path, place, exit))),
    );
  }

  /** Gives each place the value that `tensors` carry. */
  assign(tensors: readonly Tensor[], flow: Flow): void {
    const next = tensors.values();
    flow.exits = this.exits;
    for (const [place, parts] of this.#parts) {
      const values = parts.map(([exit, form]) => [exit!, unpack(form, next, place.name)] as const);
      if (values.length > 1) (flow.divided ??= new Set()).add(place);
      assign(place, values.length > 1 ? new ByExit(place.name, new Map(values)) : values[0][1]);
    }
    settleCopies();
  }

  /** Which of the tensors says if the code is still running; -1 if no path changes that. */
  get runningAt(): number {
    let index = 0;
    for (const [{ owner, key }, parts] of this.#parts) {
      const count = parts.flatMap(([, form]) => specsOf(form)).length;
      if (owner.holder.kind === "exit" && key === "running" && count > 0) return index;
      index += count;
    }
    return -1;
  }
}
