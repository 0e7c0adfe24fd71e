// The traces of one function. The core decides which serves a key, and knows each by a number.
import { CODES } from "../base/dtype.js";
import { PackedStrings } from "../base/packed-strings.js";
import type { Spec } from "../base/spec.js";
import { marshalAside, readTensor } from "../values/marshal.js";
import { EagerTensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { keyBegin, keyEnd } from "../wasm/key-buffer.js";
import { marshalling, readSpecs } from "../wasm/marshal.js";
import { Owned } from "../wasm/owned.js";
import { checked, core } from "../wasm/runtime.js";
import { entryStruct } from "../wasm/structs.js";
import { type FlatArguments, FlatKey } from "./flat-call.js";
import { writeKey } from "./key.js";
import type { Trace } from "./trace.js";
import type { Change } from "./types.js";

/**
 * Holds the traces whose keys name one sequence of objects. The table for a longer sequence hangs
 * weakly from its next object, so a trace goes when any of its objects does, though it refers to them.
 */
class TraceTable {
  readonly traces = new Map<number, Trace>();
  /** A flat call that found one of them, and the number of that search. */
  last: { key: FlatKey; id: number; search: number } | undefined;
  #next: WeakMap<object, TraceTable> | undefined;

  at(objects: readonly object[] | undefined): TraceTable {
    let table: TraceTable = this;
    for (const object of objects ?? []) {
      table.#next ??= new WeakMap();
      let next = table.#next.get(object);
      if (!next) table.#next.set(object, (next = new TraceTable()));
      table = next;
    }
    return table;
  }

  /** The table for one more value of a key, if there is one. */
  after(value: unknown): TraceTable | undefined {
    const isObject = typeof value === "object" ? value !== null : typeof value === "function";
    return isObject ? this.#next?.get(value as object) : this;
  }
}

const readTexts = (tensor: Pointer) => readTensor(checked(tensor)).view<string[]>();

/** The core's entry for a key. */
export class Entry extends Owned {
  readonly id = entryStruct.id(this.pointer);

  /** The specs of the key's tensors and variables, relaxed under `reduceRetracing`. */
  get specs(): Spec[] {
    return marshalling(() => readSpecs(checked(core.entrySpecs(this.pointer))));
  }

  /** A text for each top-level value of the key. */
  get texts(): string[] {
    return marshalling(() => readTexts(core.entryTexts(this.pointer)));
  }
}

/** Each method applies to the key that `writeKey` last wrote; `objects` are those keyed by identity. */
export class TraceCache {
  readonly #cache: Owned;
  readonly #table = new TraceTable();
  readonly #listed = new Map<number, { deref(): Trace | undefined }>();
  #searches = 0;
  #found = 0;

  constructor(bound: number) {
    this.#cache = new Owned(core.newCache(bound));
  }

  find(objects: readonly object[] | undefined): Trace | undefined {
    this.#searches++;
    const id = (this.#found = core.cacheFind(this.#cache.pointer, keyBegin(), keyEnd()));
    return id ? (objects ? this.#table.at(objects) : this.#table).traces.get(id) : undefined;
  }

  /** The same for a flat call. It writes the key, unless the last search was for the same one. */
  findFlat(receiver: unknown, args: FlatArguments): Trace | undefined {
    let table = this.#table.after(receiver);
    for (let i = 0; i < args.length; i++) {
      const arg = args[i];
      if (!(arg instanceof EagerTensor)) table = table?.after(arg.constant);
    }
    const last = table?.last;
    const isRepeat = last?.search === this.#searches && last.key.matches(receiver, args);
    if (isRepeat) return table!.traces.get(last.id);
    const before = this.#found;
    const trace = this.find(writeKey(receiver, args));
    // Only the second in a row is remembered, so that calls that take turns pay nothing.
    if (table && trace && this.#found === before) {
      table.last = { key: new FlatKey(receiver, args), id: before, search: this.#searches };
    }
    return trace;
  }

  /** How the key differs from the nearest one here. `names` are of its top-level values. */
  changes(names: readonly string[]): Change[] {
    const cells = marshalling(() => {
      const list = marshalAside(
        new EagerTensor(CODES.string, [names.length], PackedStrings.of(names)),
      );
      return readTexts(core.cacheChanges(this.#cache.pointer, keyBegin(), keyEnd(), list));
    });
    return Array.from({ length: cells.length / 3 }, (_, i) => ({
      path: cells[3 * i],
      from: cells[3 * i + 1],
      to: cells[3 * i + 2],
    }));
  }

  newEntry(relax: boolean): Entry {
    return new Entry(core.cacheAdd(this.#cache.pointer, keyBegin(), keyEnd(), relax));
  }

  /** The trace takes the entry. */
  add(entry: Entry, trace: Trace, objects: readonly object[] | undefined): void {
    const { traces } = this.#table.at(objects);
    traces.set(entry.id, trace);
    this.#listed.set(entry.id, objects ? new WeakRef(trace) : holding(trace));
    trace.unlist = () => {
      traces.delete(entry.id);
      this.#listed.delete(entry.id);
      entry.release();
    };
  }

  /** Evicts the least recently used traces, down to the bound. */
  trim(): void {
    for (let id = 0; this.#cache.pointer && (id = core.cacheEvict(this.#cache.pointer)); ) {
      this.#listed.get(id)?.deref()?.evict();
    }
    for (const [id, reference] of this.#listed) if (!reference.deref()) this.#listed.delete(id);
  }

  /** The oldest first. */
  get traces(): Trace[] {
    return [...this.#listed.values()].flatMap((reference) => reference.deref() ?? []);
  }

  release(): void {
    this.#cache.release();
  }
}

const holding = (trace: Trace) => ({ deref: () => trace });
