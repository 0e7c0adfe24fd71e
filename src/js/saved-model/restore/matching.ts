// Pairing the user's objects with saved ones by their paths. Nothing changes until all match.
import { DefunError, initScope, Spec, Variable, zeros } from "../../index.js";
import {
  describe,
  EagerTensor,
  fits,
  invalid,
  isMap,
  isPlainObject,
  precondition,
  randomState,
  userLine,
  warnOfUntracked,
  warnOnce,
} from "../../internal.js";
import { Module, Optimizer } from "../../nn/index.js";
import { SLOT_OWNER, SLOTS } from "../format/names.js";
import { isContainer, isObject, ownProperties, pathName } from "../properties.js";
import { deferredProperties, deferredSlots, origins, type SavedSlots } from "./deferred.js";
import type { SavedNode } from "./snapshot.js";

type Path = readonly string[];

const MOST_LISTED = 8;
const NOTHING: SavedNode = { children: new Map(), hasState: false };

const listed = (paths: readonly string[]) =>
  paths.slice(0, MOST_LISTED).join(", ") +
  (paths.length > MOST_LISTED ? ` and ${paths.length - MOST_LISTED} more` : "");

/** A field that is declared, and is to be set later. */
function isEmptyField(object: object, name: string): boolean {
  const field = Object.getOwnPropertyDescriptor(object, name);
  if (!field?.configurable) return false;
  return "value" in field
    ? field.value == null
    : deferredProperties.get(object)?.has(name) === true;
}

const slotsIn = (optimizer: SavedNode): SavedSlots =>
  new Map(
    Array.from(optimizer.children.get(SLOTS)?.children.values() ?? [], ({ children }) => [
      children.get(SLOT_OWNER) ?? NOTHING,
      new Map([...children].filter(([name]) => name !== SLOT_OWNER)),
    ]),
  );

/** A tensor cannot be assigned, so where it is plain data, it is replaced. */
function replace(object: object, name: string, value: EagerTensor, path: Path): void {
  if (isMap(object))
    object.set(
      [...object.keys()].find((key) => String(key) === name),
      value,
    );
  else if (Array.isArray(object) || isPlainObject(object)) Reflect.set(object, name, value);
  else if (value.notEqual(Reflect.get(object, name)).any().item<boolean>()) {
    warnOnce(
      `restore leaves the tensor ${pathName([...path, name])} as it is, though another was saved; ` +
        "keep it in a variable with trainable: false.",
      userLine(),
    );
  }
}

function checkFits(variable: Variable, value: EagerTensor, path: Path): void {
  if (variable.resource.isDisposed) throw precondition(`restore: ${pathName(path)} was disposed`);
  if (fits(value, new Spec(variable.code, variable.resource.dims))) return;
  const both = `is ${describe(variable)}, and the saved one is ${describe(value)}`;
  throw invalid(`restore: ${pathName(path)} ${both}`);
}

/** A module shows what it computes with only by being called. */
function watchForUnrestored(module: Module): void {
  const check = () => {
    const missed = module.untrackedVariables.filter((variable) => !origins.has(variable));
    warnOfUntracked(module, missed, "restored");
  };
  module.afterCall(check);
}

/** One of the user's objects, and what was saved at its path. */
interface Pair {
  object: object;
  saved: SavedNode;
  path: Path;
  /** Whether it belongs to a module that has not been built, and so may still be added to. */
  isUnbuilt?: boolean;
}

export class Matching {
  readonly #queue: Pair[] = [];
  readonly #visited = new Map<object, Set<SavedNode>>();
  readonly #changes: (() => void)[] = [];
  readonly #variables: (Pair & { object: Variable })[] = [];
  readonly #optimizers: [Optimizer, SavedSlots][] = [];
  /** The paths that only the user's objects have, and those that only the saved ones have. */
  readonly #unsaved: string[] = [];
  readonly #unclaimed: string[] = [];

  constructor(
    readonly partial: boolean,
    /** A module whose `build` has run, though its `isBuilt` is still false. */
    readonly justBuilt?: Module,
  ) {}

  run(first: Pair): void {
    this.#enqueue(first);
    for (const pair of this.#queue) this.#match(pair);
    if (!this.partial) this.#checkComplete();
    else if (!this.justBuilt) this.#warnIfNothingMatches(first);
    for (const [optimizer, slots] of this.#optimizers) this.#matchSlots(optimizer, slots);
    initScope(() => {
      for (const change of this.#changes) change();
    });
  }

  #enqueue(pair: Pair): void {
    const visited = this.#visited.get(pair.object) ?? new Set();
    if (!visited.has(pair.saved)) this.#queue.push(pair);
    this.#visited.set(pair.object, visited.add(pair.saved));
  }

  #warnIfNothingMatches(first: Pair): void {
    const isMatched = (pair: Pair) => pair !== first && pair.saved.hasState;
    if (this.#unclaimed.length === 0 || this.#queue.some(isMatched)) return;
    const saved = listed(this.#unclaimed);
    warnOnce(`restore found no place for anything that was saved, such as ${saved}.`, userLine());
  }

  #checkComplete(): void {
    const problems = [
      this.#unsaved.length > 0 && `nothing was saved for ${listed(this.#unsaved)}`,
      this.#unclaimed.length > 0 && `there is no place for the saved ${listed(this.#unclaimed)}`,
    ].filter(Boolean);
    if (problems.length === 0) return;
    throw new DefunError(
      "NotFound",
      `restore: ${problems.join(", and ")}. Give objects like those that were saved, or pass ` +
        "{partial: true} to restore only what matches.",
    );
  }

  #match(pair: Pair): void {
    const { object, saved, path } = pair;
    if (object instanceof Variable && saved.value) {
      checkFits(object, saved.value, path);
      this.#variables.push({ ...pair, object });
      // A module is matched again once it is built. A variable restored before may have been
      // trained since.
      if (origins.get(object) === saved) return;
      this.#changes.push(() => origins.set(object.assign(saved.value!), saved));
    } else if (isContainer(object) && !saved.value) {
      this.#matchProperties(pair);
    } else {
      if (object instanceof Variable) this.#unsaved.push(pathName(path));
      if (saved.hasState) this.#unclaimed.push(pathName(path));
    }
  }

  #matchProperties(pair: Pair): void {
    const { object, saved, path } = pair;
    const isModule = object instanceof Module;
    const isDeferred = isModule ? !object.isBuilt && object !== this.justBuilt : pair.isUnbuilt;
    if (isModule && isDeferred) {
      if (saved === NOTHING) this.#unsaved.push(pathName(path));
      this.#changes.push(() => this.#awaitBuild(object, pair));
    }

    if (isModule && !this.justBuilt) this.#changes.push(() => watchForUnrestored(object));

    const rest = new Map([...saved.children].filter(([, child]) => child.hasState));
    for (const [name, value] of ownProperties(object)) {
      const child = saved.children.get(name) ?? NOTHING;
      if (value instanceof EagerTensor && child.constant && fits(child.constant, value)) {
        this.#changes.push(() => replace(object, name, child.constant!, path));
      }
      this.#enqueue({ object: value, saved: child, path: [...path, name], isUnbuilt: isDeferred });
      rest.delete(name);
    }
    if (object instanceof Optimizer) {
      const isNew = saved !== NOTHING && origins.get(object) !== saved;
      this.#changes.push(() => origins.set(object, saved));
      if (isNew) this.#optimizers.push([object, slotsIn(saved)]);
      rest.delete(SLOTS);
    }
    for (const [name, child] of isDeferred ? [] : rest) {
      const field = { object, saved: child, path: [...path, name] };
      if (isEmptyField(object, name)) this.#changes.push(() => this.#awaitField(name, field));
      else if (rest.delete(name)) this.#unclaimed.push(pathName(field.path));
    }
    this.#changes.push(() => deferredProperties.set(object, rest));
  }

  #awaitBuild(module: Module, pair: Pair): void {
    const { partial } = this;
    const restoring = (build: () => void) => {
      // The initial values are overwritten, so drawing them must not advance the random state.
      const state = initScope(() => randomState().read());
      build();
      initScope(() => randomState().assign(state));
      new Matching(partial, module).run(pair);
    };
    module.aroundBuild(pair.saved.hasState ? restoring : undefined);
  }

  #awaitField(name: string, { object, saved, path }: Pair): void {
    const { partial } = this;
    const empty = Reflect.get(object, name);
    const set = (value: unknown) => {
      if (!isObject(value)) return;
      new Matching(partial).run({ object: value, saved, path });
      deferredProperties.get(object)?.delete(name);
      Object.defineProperty(object, name, { value, writable: true });
    };
    Object.defineProperty(object, name, { get: () => empty, set });
  }

  #matchSlots(optimizer: Optimizer, slots: SavedSlots): void {
    const take = (variable: Variable, name: string, slot: Variable) => {
      const saved = slots.get(origins.get(variable)!);
      const value = saved?.get(name)?.value;
      saved?.set(name, undefined);
      if (value) checkFits(slot, value, [slot.name]);
      slot.assign(value ?? zeros(slot.shape, slot.dtype));
    };
    this.#changes.push(() => {
      deferredSlots.set(optimizer, slots);
      optimizer.onSlot((...made) => initScope(() => take(...made)));
      for (const { object } of this.#variables) {
        for (const [name, slot] of optimizer.slotsOf(object)) take(object, name, slot);
      }
    });
  }
}
