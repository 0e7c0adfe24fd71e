// The storage of a large tensor. Its elements may be in JavaScript, in the core's cache of copies, or
// in both. The result of an elementwise op may be in neither: then it is computed again.
import { partsOf, type TypedArray } from "../base/dtype.js";
import type { Shaped } from "../base/spec.js";
import { mostCopies } from "../generated/schema.js";
import { copyIn, copyOut } from "./copy.js";
import type { Pointer } from "./exports.js";
import { marshalledCount, marshalledTensor, marshalSpec } from "./marshal.js";
import { check, core } from "./runtime.js";

/** Below this many bytes, a copy costs less than keeping track of it. */
export const LARGE_BYTES = 65536;

// As `df_copy_kind`.
const SPENT = 0;
const PENDING = 1;
const INPUT = 2;

// A synchronous loop runs no finalizers, so each place in the cache has one entry here at most.
const finalizer = new FinalizationRegistry<number>((ticket) => core.dropCopy(ticket));
const places: object[] = [];

/** Unlike `slice`, this does not first fill the copy with zeros. */
const duplicate = (array: TypedArray) =>
  new (array.constructor as new (from: TypedArray) => TypedArray)(array);

/** How a result was computed. */
interface Recipe {
  readonly op: number;
  readonly spec: Shaped;
  readonly inputs: readonly (readonly [Shaped, Content])[];
  /** The arrays that it keeps alive, and how many ops lead from those to it. */
  readonly roots: ReadonlySet<ArrayBufferLike>;
  readonly steps: number;
}

const MOST_STEPS = 32;
/** The arrays that a result keeps alive are smaller than this many times its own. */
const MOST_PINNED = 3;
const NO_LIMIT = 2 ** 32 - 1;

// A program that comes back to its old results is better served by copying them out at once. So for
// each that had to be computed again, a few of the next ones are.
const OWED_FOR_A_MISS = 4;
const MOST_OWED = 256;
let owed = 0;

// Likewise, after a result that was overwritten has been needed again, this many are not.
const SPARED_FOR_A_MISS = 256;
let spared = 0;

/** Elements that never change, since no user has their array. */
class Content {
  /** Whether more than one storage leads to it, or to its array. */
  isShared = false;
  #ticket = 0;
  #misses = 0;
  #uses = 0;
  #wasGivenUp = false;

  /** It has either of these. */
  constructor(
    public array: TypedArray | undefined,
    public recipe?: Recipe,
  ) {}

  keep(tensor: Pointer, kind: number): boolean {
    const ticket = (this.#ticket = core.keepCopy(tensor, kind));
    if (!ticket) return false;
    const place = (places[ticket % mostCopies] ??= {});
    finalizer.unregister(place);
    finalizer.register(this, ticket, place);
    return true;
  }

  drop(): void {
    if (this.#ticket) core.dropCopy(this.#ticket);
  }

  /** At the first use of a result with no array, which is mostly its last, lets go of the copy. */
  giveUp(): void {
    if (this.array || this.isShared || this.#uses > 1) return;
    if (spared > 0) {
      spared--;
    } else {
      this.#wasGivenUp = true;
      this.drop();
    }
  }

  /** An `ingredient` is only needed to compute another result again. */
  marshal(spec: Shaped, ingredient = false): Pointer {
    this.#uses++;
    marshalSpec(spec);
    const found = this.#ticket && core.marshalCopy(this.#ticket);
    if (found) return found;
    this.drop();
    // Most tensors are used once, and are not worth a place.
    const isRepeated = this.#misses++ > 0;
    if (this.array) {
      const tensor = copyIn(spec, this.array);
      if (isRepeated) this.keep(tensor, INPUT);
      return tensor;
    }
    this.#compute(!ingredient || isRepeated);
    // Should it have been dropped again, a second miss gives it an array.
    return this.marshal(spec);
  }

  /** Puts it back in the cache. Once it has an array too, it is never computed again. */
  #compute(getsArray: boolean): void {
    const { op, spec, inputs } = this.recipe!;
    if (this.#wasGivenUp) spared = SPARED_FOR_A_MISS;
    else owed = Math.min(owed + OWED_FOR_A_MISS, MOST_OWED);
    const first = marshalledCount();
    // It was within the limit when it was made, and reading a tensor must not fail.
    const limit = core.setMemoryLimit(NO_LIMIT);
    try {
      for (const [inputSpec, input] of inputs) input.marshal(inputSpec, true);
      check(core.evaluate(op, first));
      const tensor = marshalledTensor(first);
      if (!this.keep(tensor, PENDING) || getsArray) this.settle(copyOut(tensor, spec.code));
    } finally {
      core.unmarshal(first);
      core.setMemoryLimit(limit);
    }
  }

  settle(array: TypedArray): TypedArray {
    this.recipe = undefined;
    return (this.array = array);
  }

  /** A new array of the elements. The marshal area may be in use, and is left as it was. */
  copy(): TypedArray {
    const spec = this.recipe?.spec;
    if (!spec) return duplicate(this.array!);
    const first = marshalledCount();
    try {
      marshalSpec(spec);
      const found = core.marshalCopy(this.#ticket);
      if (found) return copyOut(found, spec.code);
    } finally {
      core.unmarshal(first);
    }
    this.#compute(true);
    return this.copy();
  }

  get elements(): TypedArray {
    if (this.array) return this.array;
    const array = this.copy();
    return this.array ?? this.settle(array);
  }
}

/** An input of an op: its spec, and its storage unless it has none that is plain. */
export type Operand = Shaped & { readonly storage?: unknown };

const isPlain = (storage: unknown): storage is TypedArray => ArrayBuffer.isView(storage);
const bare = ({ code, dims, held }: Shaped) => ({ code, dims, held }) as Shaped;

export class LargeStorage {
  /** Only for reading, and not to be kept. It is an own property, for those who compare tensors. */
  declare readonly elements: TypedArray;
  /** An array is one that a user has, and may change: so it is copied at each use, and never shared. */
  #state: Content | TypedArray;

  static readonly #ELEMENTS = {
    enumerable: true,
    get(this: LargeStorage) {
      return this.#state instanceof Content ? this.#state.elements : this.#state;
    },
  };

  private constructor(
    state: Content | TypedArray,
    /** Of its array. */
    readonly length: number,
  ) {
    this.#state = state;
    // A library that makes objects reactive leaves a frozen one alone.
    Object.freeze(Object.defineProperty(this, "elements", LargeStorage.#ELEMENTS));
  }

  /** The storage for an array, which is the array itself if it is small. */
  static of(array: TypedArray, isAdopted = false): TypedArray | LargeStorage {
    if (8 * array.length < LARGE_BYTES || array.byteLength < LARGE_BYTES) return array;
    return new LargeStorage(isAdopted ? array : new Content(array), array.length);
  }

  /** The storage for a large tensor of the core's. */
  static download(tensor: Pointer, code: number): LargeStorage {
    const array = copyOut(tensor, code);
    const content = new Content(array);
    content.keep(tensor, SPENT);
    return new LargeStorage(content, array.length);
  }

  /**
   * The same with no copy, for the result of an op that is pure and has no attributes. Undefined if
   * an input may change, or if computing it again would take too long or keep too much alive.
   */
  static deferred(
    tensor: Pointer,
    spec: Shaped,
    bytes: number,
    op: number,
    operands: readonly Operand[],
  ): LargeStorage | undefined {
    if (owed > 0) return void owed--;
    const inputs: [Shaped, Content][] = [];
    const roots = new Set<ArrayBufferLike>();
    let steps = 1;
    for (const operand of operands) {
      const { storage } = operand;
      const isSmall = isPlain(storage) && storage.byteLength < LARGE_BYTES;
      const input = isSmall
        ? new Content(storage.slice())
        : storage instanceof LargeStorage && storage.#state;
      if (!(input instanceof Content)) return undefined;
      inputs.push([bare(operand), input]);
      for (const root of input.recipe?.roots ?? [input.array!.buffer]) roots.add(root);
      steps += input.recipe?.steps ?? 0;
    }
    let pinned = 0;
    for (const root of roots) pinned += root.byteLength;
    if (steps > MOST_STEPS || pinned >= MOST_PINNED * bytes) return undefined;
    const content = new Content(undefined, { op, spec, inputs, roots, steps });
    if (!content.keep(tensor, PENDING)) return undefined;
    for (const [, input] of inputs) input.isShared = true;
    return new LargeStorage(content, spec.size! * partsOf(spec.code));
  }

  /** Whether reading `elements` is free. */
  get hasArray(): boolean {
    const state = this.#state;
    return state instanceof Content ? state.array !== undefined : !this.isDetached;
  }

  /** Whether a user has taken the array away, or resized it. */
  get isDetached(): boolean {
    return !(this.#state instanceof Content) && this.#state.length !== this.length;
  }

  marshal(spec: Shaped): Pointer {
    const state = this.#state;
    return state instanceof Content ? state.marshal(spec) : copyIn(spec, state);
  }

  /** Call once it is marshalled, for an op that could write its result over it. */
  offer(): void {
    if (this.#state instanceof Content) this.#state.giveUp();
  }

  /** A new array of the elements. */
  slice(): TypedArray {
    const state = this.#state;
    return state instanceof Content ? state.copy() : duplicate(state);
  }

  /** The array, for a user. From now on no other tensor depends on it, and the core keeps no copy. */
  expose(): TypedArray {
    const state = this.#state;
    if (!(state instanceof Content)) return state;
    if (state.isShared) return (this.#state = state.copy());
    this.#state = state.elements;
    state.drop();
    return this.#state;
  }

  /** The storage for a range of the array. One that is less than half of it does not keep it alive. */
  range(begin: number, end: number): TypedArray | LargeStorage {
    const state = this.#state;
    if (!(state instanceof Content)) return LargeStorage.of(duplicate(state.subarray(begin, end)));
    let content = state;
    if (end - begin < this.length) {
      const part = state.elements.subarray(begin, end);
      const isWorthSharing = part.byteLength >= Math.max(part.buffer.byteLength / 2, LARGE_BYTES);
      if (!isWorthSharing) return LargeStorage.of(duplicate(part));
      content = new Content(part);
    }
    state.isShared = content.isShared = true;
    return new LargeStorage(content, end - begin);
  }
}
