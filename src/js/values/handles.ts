// Eager tensors that stand for something other than an array: shared state, and lists.
import { CODES } from "../base/dtype.js";
import { describe, invalid, precondition } from "../base/errors.js";
import type { Shaped } from "../base/spec.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalSpec } from "../wasm/marshal.js";
import { Owned } from "../wasm/owned.js";
import { check, checked, core } from "../wasm/runtime.js";
import { Tensor } from "./tensor.js";

abstract class Opaque extends Tensor {
  concrete(use: string): never {
    throw invalid(`${use} needs elements, and ${describe(this)} is a handle`);
  }
}

/** A handle to something that lives in the core: a variable, a table. */
export class Handle extends Opaque {
  /** The object that users know it as. */
  owner: object = this;
  /** What messages and captures call it. */
  name = "resource";
  readonly #reference: Owned;

  /** Takes the caller's reference. */
  constructor(pointer: Pointer, spec: Shaped) {
    super(spec.code, spec.dims, spec.held);
    this.#reference = new Owned(pointer);
  }

  get isDisposed(): boolean {
    return this.#reference.pointer === 0;
  }

  get pointer(): Pointer {
    if (this.isDisposed) throw precondition(`${this.name} was used after it was disposed`);
    return this.#reference.pointer;
  }

  override marshal(): Pointer {
    return checked(core.marshalExisting(this.pointer));
  }

  dispose(): void {
    this.#reference.release();
  }
}

type Items = (Tensor | undefined)[];

/** How to get an older list back from the newer one that took its array. */
interface Undo {
  newer: List;
  index: number;
  item: Tensor | undefined;
  length: number;
}

/**
 * A list of tensors, of which some may not be set. It is a value, and yet n changes take O(n): a new
 * list takes over the array, and leaves the old one a note of how to get it back.
 */
export class List extends Opaque {
  #state: Items | Undo;

  /** `spec` is that of the handle. `limit` is the most items that may be pushed, or -1. */
  constructor(
    spec: Shaped,
    items: Items,
    readonly limit = -1,
  ) {
    super(CODES.variant, spec.dims, spec.held);
    this.#state = items;
  }

  /** Valid until the next call of `with`. */
  get items(): readonly (Tensor | undefined)[] {
    let state = this.#state;
    if (Array.isArray(state)) return state;
    const undos = [];
    for (; !Array.isArray(state); state = state.newer.#state) undos.push(state);
    const items = state.slice();
    for (const { index, item, length } of undos.reverse()) {
      items[index] = item;
      items.length = length;
    }
    return (this.#state = items);
  }

  override marshal(): Pointer {
    const { items, limit } = this;
    marshalSpec(this);
    const list = checked(core.marshalList(items.length, limit));
    items.forEach((item, i) => {
      if (!item) return;
      item.marshal();
      check(core.setItem(list, i));
    });
    return list;
  }

  /** A list with `item` at `index`, which may be past the end. */
  with(index: number, item: Tensor): List {
    const items = this.items as Items;
    const newer = new List(this, items, this.limit);
    this.#state = { newer, index, item: items[index], length: items.length };
    items[index] = item;
    return newer;
  }
}
