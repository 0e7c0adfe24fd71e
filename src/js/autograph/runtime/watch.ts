// Finding what a branch or a loop body changes. Before it is traced, everything that its variables
// reach is noted; afterwards the differences are its state, and are undone. So it does not matter
// how a change was made, or whether the code that made it was converted. Objects are copied
// only once something is about to run that could change one: most bodies just assign variables.
import { enclosingScope, Identified, isTypedArray, openScope, Tensor, userLine } from "./defun.js";
import {
  ABSENT,
  type Contents,
  entriesOf,
  type Holder,
  holderOf,
  sameContents,
  variablesOf,
} from "./holders.js";
import { refuse } from "./refusal.js";

/** The variables of one run of a block or a function. */
export interface Variables {
  readonly parent: Variables | undefined;
  /** The `clock` when it began. */
  readonly born: number;
  /** Whether it began before the trace. */
  readonly outlives: boolean;
  holder(): Holder | undefined;
}

interface Watched {
  readonly subject: object;
  readonly holder: Holder;
  readonly name: () => string;
  /** Whether it is still there after the trace, when a tensor of the graph would be of no use in it. */
  readonly outlives: boolean;
  /** Undefined for a large one that converted code has not touched: then only its size is noted. */
  before: Contents | undefined;
  readonly size: number | undefined;
  readonly places: Map<unknown, Place>;
  privates?: Set<string>;
  /** The user's line that last changed it, where that is known. */
  line?: string;
  /** The line that first assigned each key. */
  lines?: Map<unknown, string>;
}

/** One variable, field or element. */
export class Place {
  constructor(
    readonly owner: Watched,
    readonly key: unknown,
    /** Its value before the branch or the loop. */
    readonly before: unknown,
  ) {}

  get name(): string {
    return this.owner.name() + this.owner.holder.step(this.key);
  }
}

export interface Changes {
  readonly values: ReadonlyMap<Place, unknown>;
  /** What each object that was changed held at the end. */
  readonly contents: ReadonlyMap<object, Contents>;
}

// Limits on what is copied for the sake of code that is not converted.
const MOST_ENTRIES = 16_384;
const MOST_VALUES = 200_000;

// Each level takes some thirty frames of JavaScript's stack.
const MAX_DEPTH = 150;

/** Counts the watches that have begun. What is born after one began is no state of its code. */
export let clock = 0;

// Those of branches and loops, and those together with the ones of whole traces.
const active: Watch[] = [];
const watching: Watch[] = [];

export class Watch {
  readonly #began = ++clock;
  readonly #watched = new Map<object, Watched>();

  /** The holders whose objects are not yet copied; undefined once those are. */
  #shallow: Watched[] | undefined = [];
  /** The objects to copy then, however large. */
  readonly #used = new Set<unknown>();

  /** Whether an object was there before the code that is watched. */
  has(object: unknown): boolean {
    if (this.#shallow && holderOf(object)) this.deepen();
    return this.#watched.has(object as object);
  }

  /** Copies all that the variables reached at the start. No object may have changed since. */
  deepen(): void {
    const shallow = this.#shallow;
    if (!shallow) return;
    this.#shallow = undefined;
    for (const watched of shallow) this.#read(watched);
    for (const object of this.#used) this.lookInside(object);
  }

  addVariables(variables: Variables | undefined): void {
    if (!variables || this.#watched.has(variables)) return;
    this.addVariables(variables.parent);
    const holder = variables.born < this.#began && variables.holder();
    if (holder) this.add(variables, holder, () => "", variables.outlives);
  }

  add(subject: object, holder: Holder, name: () => string, outlives: boolean): void {
    if (this.#watched.has(subject)) return;
    const watched = this.#note(subject, holder, name, outlives);
    watched.before = holder.read();
    if (this.#shallow) this.#shallow.push(watched);
    else this.#read(watched);
  }

  #note(subject: object, holder: Holder, name: () => string, isOld: boolean): Watched {
    const outlives =
      isOld || subject instanceof Identified || subject === enclosingScope()?.receiver;
    const size = holder.size?.();
    const watched = { subject, holder, name, outlives, size, before: undefined, places: new Map() };
    this.#watched.set(subject, watched);
    return watched;
  }

  /** Copies the contents of `first`, and of what it reaches, the nearest first. */
  #read(first: Watched): void {
    const queue = [first];
    let count = 0;
    for (const watched of queue) {
      const { holder, name, outlives, size = 0 } = watched;
      if (watched !== first && (size > MOST_ENTRIES || (count > MOST_VALUES && size > 0))) continue;
      const { keys, values } = (watched.before ??= holder.read());
      if (watched !== first) count += values.length;
      if (isTypedArray(values) || count > MOST_VALUES) continue;
      for (let i = 0; i < values.length; i++) {
        const inner = !this.#watched.has(values[i] as object) && holderOf(values[i]);
        const path = () => name() + holder.step(keys ? keys[i] : i);
        if (inner) queue.push(this.#note(values[i] as object, inner, path, outlives));
      }
    }
  }

  lookInside(object: unknown): void {
    if (this.#shallow) this.#used.add(object);
    const watched = this.#watched.get(object as object);
    if (watched && !watched.before) this.#read(watched);
  }

  /** An object that a variable holds itself can be copied without all the others. */
  willChange(object: unknown): void {
    for (const { holder, before, name, outlives } of this.#shallow ?? []) {
      const i = Array.prototype.indexOf.call(before!.values, object);
      const inner = i >= 0 && holderOf(object);
      if (!inner) continue;
      const path = () => name() + holder.step(before!.keys ? before!.keys[i] : i);
      this.add(object as object, inner, path, outlives);
      return;
    }
    this.deepen();
    this.lookInside(object);
  }

  noteLine(object: unknown, key: unknown, line: () => string): void {
    const watched = this.#watched.get(object as object);
    if (!watched || watched.lines?.has(key)) return;
    watched.line = line();
    if (typeof key === "string") (watched.lines ??= new Map()).set(key, watched.line);
  }

  addPrivate(
    object: object,
    key: string,
    field: { get(): unknown; set(value: unknown): void },
  ): void {
    this.deepen();
    const watched = this.#watched.get(object);
    if (!watched || watched.privates?.has(key)) return;
    (watched.privates ??= new Set()).add(key);
    const holder = variablesOf({ [key]: [field.get, field.set] }, "fields", ".");
    this.add(field, holder, watched.name, watched.outlives);
  }

  /** Has it told of what converted code does, until the function that this gives is called. */
  start(): () => void {
    watching.push(this);
    return () => void watching.splice(watching.indexOf(this), 1);
  }

  /** Each place that has another value now, with that value. */
  *differences(): Generator<[Place, unknown]> {
    for (const watched of this.#watched.values()) {
      const after = watched.before && watched.holder.read();
      if (!after) continue;
      for (const [key, was, is] of differences(watched.before!, after)) {
        yield [new Place(watched, key, was), is];
      }
    }
  }

  /** Calls `callback`, and gives what it changed. All of that is undone, even if it throws. */
  run(callback: () => void): Changes {
    const changes = { values: new Map<Place, unknown>(), contents: new Map<object, Contents>() };
    if (active.length === MAX_DEPTH) {
      refuse(
        `branches and loops on tensors are nested more than ${MAX_DEPTH} deep; a function that ` +
          "calls itself on tensors must be a df.fn with an inputSignature and an outputSignature",
      );
    }
    active.push(this);
    const stop = this.start();
    try {
      callback();
    } finally {
      active.pop();
      stop();
      for (const watched of this.#watched.values()) this.#undo(watched, changes);
    }
    for (const { holder, size, before, name } of this.#watched.values()) {
      if (!before && holder.size?.() !== size) refuseResize(name());
    }
    for (const [subject, after] of changes.contents) {
      const { before, name, line } = this.#watched.get(subject)!;
      if (!isReordered(before!, after)) continue;
      refuse(
        `the order of the keys of ${name()} changes in a branch or a loop that a tensor decides; ` +
          "assign to the key without deleting it",
        line,
      );
    }
    return changes;
  }

  #undo(
    watched: Watched,
    changes: { values: Map<Place, unknown>; contents: Map<object, Contents> },
  ) {
    const { holder, before, places } = watched;
    const after = before && holder.read();
    if (!after || sameContents(before, after)) return;
    let keeps = false;
    for (const [key, was, is] of differences(before, after)) {
      if (isSetUp(watched, was, is)) {
        keeps = true;
        continue;
      }
      if (!places.has(key)) places.set(key, new Place(watched, key, was));
      changes.values.set(places.get(key)!, is);
      holder.set(key, was);
    }
    changes.contents.set(watched.subject, after);
    if (keeps) watched.before = holder.read();
  }
}

function* differences(
  before: Contents,
  after: Contents,
): Generator<[key: unknown, was: unknown, is: unknown]> {
  if (sameContents(before, after)) return;
  const [old, now] = [entriesOf(before), entriesOf(after)];
  for (const key of new Set([...old.keys(), ...now.keys()])) {
    const [was, is] = [old, now].map((entries) => (entries.has(key) ? entries.get(key) : ABSENT));
    if (!Object.is(was, is)) yield [key, was, is];
  }
}

/** Whether the keys that were there, and still are, are in another order. */
function isReordered({ keys: old }: Contents, { keys: now }: Contents): boolean {
  if (!old || !now) return false;
  const [had, has] = [new Set(old), new Set(now)];
  const kept = now.filter((key) => had.has(key));
  return old.filter((key) => has.has(key)).some((key, i) => !Object.is(key, kept[i]));
}

/**
 * Whether a change is a layer building itself at its first call, which is meant to happen once. A
 * function that makes variables is traced again, and any other change shows then.
 */
export function isSetUp({ subject, outlives }: Watched, was: unknown, is: unknown): boolean {
  if (!outlives || (is instanceof Tensor && is.node)) return false;
  if (enclosingScope()?.madeVariableAt !== undefined) return true;
  return subject instanceof Identified && (was === ABSENT || was === undefined);
}

export function refuseResize(name: string, line?: string): never {
  refuse(
    `the length of ${name} changes in a branch or a loop that a tensor decides; collect the ` +
      "items in a df.tensorArray, as in list = list.push(x)",
    line,
  );
}

/** Whether the code that is running is traced once, for a tensor to decide when it runs. */
export const isInGraphBody = (): boolean => active.length > 0 && openScope !== undefined;

export const isWatching = (): boolean => watching.length > 0;

/** A function has been called that can reach these variables. */
export function watchVariables(variables: Variables | undefined): void {
  for (const watch of watching) watch.addVariables(variables);
}

export function watchPrivate(...args: Parameters<Watch["addPrivate"]>): void {
  for (const watch of watching) watch.addPrivate(...args);
}

/** Converted code is about to use what is in an object, however large that is. */
export function lookInside(object: unknown): void {
  for (const watch of watching) {
    // Going over any other collection may run code.
    const isList = Array.isArray(object) || isTypedArray(object);
    if (!isList && Symbol.iterator in Object(object)) watch.deepen();
    watch.lookInside(object);
  }
}

/** Code is about to run that may change any object, and is given these. */
export function willReach(self?: unknown, args: readonly unknown[] = []): void {
  for (const watch of watching) {
    watch.deepen();
    watch.lookInside(self);
    for (const argument of args) watch.lookInside(argument);
  }
}

export function willChange(object: unknown, key?: unknown): void {
  if (watching.length === 0) return;
  let line: string | undefined;
  for (const watch of watching) {
    watch.willChange(object);
    // A stack costs time, so the watch of a whole trace keeps only the first line that is not a field's.
    const isWhole = !active.includes(watch) && typeof key !== "string";
    watch.noteLine(object, isWhole ? "" : key, () => (line ??= userLine()));
  }
}

/** Whether an iterator runs code of its own, or is a view of a collection. */
export function iteratorTag(value: unknown): string | undefined {
  const tag = Object.prototype.toString.call(value);
  return ["Generator", "Iterator"].find((word) => tag.includes(word));
}

/** An iterator's position can be neither seen nor undone. */
export function checkIterator(value: unknown): void {
  if (!iteratorTag(value) || !active.at(-1)?.has(value)) return;
  refuse(
    "an iterator from outside advances in a branch or a loop that a tensor decides; " +
      "put its items in a tensor, and index that",
  );
}
