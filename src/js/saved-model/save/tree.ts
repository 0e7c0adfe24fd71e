// The object graph that a save writes: all that the root's properties lead to.
import { LookupTable, Variable } from "../../index.js";
import {
  EagerTensor,
  Identified,
  invalid,
  isPlainObject,
  type Trace,
  traceOf,
  tracerOf,
} from "../../internal.js";
import { Optimizer } from "../../nn/index.js";
import { CALL, SLOT_OWNER, SLOTS } from "../format/names.js";
import { dispatcherOf } from "../load/function.js";
import { Asset } from "../load/model.js";
import { isContainer, ownProperties, pathName, tracedMethods } from "../properties.js";
import { allSlots, deferredIn } from "../restore/deferred.js";

export interface Entry {
  readonly value: object;
  /** The first path that leads to it. */
  readonly path: readonly string[];
  readonly children: Map<string, Entry>;
  /**
   * Set for a function. A function with properties is an object, with the traces in its child
   * `__call__`.
   */
  readonly traces?: readonly Trace[];
}

export const isFunction = (value: unknown): boolean =>
  Boolean(tracerOf(value) ?? dispatcherOf(value) ?? traceOf(value));

const isLeaf = (value: object) =>
  [Variable, EagerTensor, LookupTable, Asset].some((kind) => value instanceof kind);

/**
 * The traces of `f` as a method of `owner`. With none, it is traced now if it has an input
 * signature.
 */
export function tracesOf(f: object, owner?: object): readonly Trace[] {
  const tracer = tracerOf(f);
  if (!tracer) return dispatcherOf(f)?.traces ?? [traceOf(f)!];
  const all = tracer.traces.map((trace) => tracer.refreshed(trace));
  const own = all.filter(({ receiver }) => receiver === undefined || receiver === owner);
  if (own.length > 0) return own;
  // As in {predict: model.predict}, a method may have been taken from its object.
  const isBorrowed = owner === undefined || isPlainObject(owner);
  if (isBorrowed && new Set(all.map(({ receiver }) => receiver)).size === 1) return all;
  return tracer.options.inputSignature ? [tracer.resolve(owner, [], true).trace] : [];
}

export class Tree {
  readonly root: Entry;
  readonly #entries = new Map<object, Entry>();
  readonly #parents = new Map<Entry, Entry[]>();

  constructor(root: object) {
    this.root = this.#container(root, [], undefined);
    for (const entry of this.#parents.keys()) this.#explore(entry);
    this.#prune();
  }

  #add(value: object, path: readonly string[], traces?: readonly Trace[]): Entry {
    const entry = { value, path, children: new Map(), traces };
    this.#parents.set(entry, []);
    return entry;
  }

  #container(value: object, path: readonly string[], owner: object | undefined): Entry {
    const entry = this.#add(value, path);
    this.#entries.set(value, entry);
    if (isFunction(value)) {
      this.#link(entry, CALL, this.#add(value, [...path, CALL], tracesOf(value, owner)));
    }
    return entry;
  }

  #link(parent: Entry, name: string, child: Entry): void {
    if (parent.children.has(name)) {
      throw invalid(`save: two things would be saved as ${pathName([...parent.path, name])}`);
    }
    parent.children.set(name, child);
    this.#parents.get(child)!.push(parent);
  }

  #entryFor(value: object, path: readonly string[], owner: object): Entry {
    const known = this.#entries.get(value);
    if (known) return known;
    if (!isFunction(value) || Object.keys(value).length > 0) {
      return this.#container(value, path, owner);
    }
    const entry = this.#add(value, path, tracesOf(value, owner));
    // A method has other traces for each object.
    if (!tracerOf(value)?.parameters.takesThis) this.#entries.set(value, entry);
    return entry;
  }

  #explore(entry: Entry): void {
    const { value, path, traces } = entry;
    if (traces || isLeaf(value) || !isContainer(value)) return;
    const add = (name: string, child: object) =>
      this.#link(entry, name, this.#entryFor(child, [...path, name], value));
    for (const [name, child] of [...ownProperties(value), ...tracedMethods(value)])
      add(name, child);
    for (const [name, child] of deferredIn(value)) if (!entry.children.has(name)) add(name, child);
  }

  /** Drops the containers that lead to no tensor, variable, table, function or module. */
  #prune(): void {
    const kept = new Set([this.root]);
    for (const entry of this.#parents.keys()) {
      const { value, traces } = entry;
      if (traces || isLeaf(value) || value instanceof Identified) kept.add(entry);
    }
    for (const entry of kept) for (const parent of this.#parents.get(entry)!) kept.add(parent);
    for (const entry of this.#parents.keys()) {
      if (!kept.has(entry)) {
        this.#parents.delete(entry);
        this.#entries.delete(entry.value);
      }
      for (const [name, child] of entry.children) if (!kept.has(child)) entry.children.delete(name);
    }
  }

  /** The root first. */
  get entries(): Entry[] {
    return [...this.#parents.keys()];
  }

  find(value: unknown): Entry | undefined {
    return this.#entries.get(value as object);
  }

  /** Gives each optimizer a list with an object for each variable: that variable, and its slots. */
  attachSlots(): void {
    const { entries } = this;
    for (const entry of entries) {
      if (!(entry.value instanceof Optimizer)) continue;
      const list = this.attach(entry, SLOTS, []);
      for (const { value } of entries) {
        const slots = value instanceof Variable ? allSlots(entry.value, value) : new Map();
        if (slots.size === 0) continue;
        const record = this.attach(list, String(list.children.size), {});
        for (const [name, part] of [[SLOT_OWNER, value], ...slots]) this.attach(record, name, part);
      }
    }
  }

  /** Adds a child that is not one of the user's properties. */
  attach(parent: Entry, name: string, value: object, traces?: readonly Trace[]): Entry {
    const entry = (!traces && this.find(value)) || this.#add(value, [...parent.path, name], traces);
    if (!traces) this.#entries.set(value, entry);
    this.#link(parent, name, entry);
    return entry;
  }
}
