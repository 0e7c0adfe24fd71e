// The storage of a large tensor. While no user has its array, the elements are a `Content`, which
// tensors share and the core caches.
import { copyOf, partsOf, type TypedArray } from "../base/dtype.js";
import type { Shaped } from "../base/spec.js";
import { Content, type RecipeInput } from "./content.js";
import { copyIn, type Operand } from "./copy.js";
import type { Pointer } from "./exports.js";

/** Below this many bytes, a copy costs less than keeping track of it. */
export const LARGE_BYTES = 65536;

export class LargeStorage {
  /** Only for reading, and not to be kept. It is an own property, for those who compare tensors. */
  declare readonly elements: TypedArray;
  /** An array is one that a user has, and may change: so it is copied at each use, and never shared. */
  #state: Content | TypedArray;

  static readonly #ELEMENTS = {
    enumerable: true,
    get(this: LargeStorage) {
      return this.#state instanceof Content ? this.#state.array : this.#state;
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
    // `length` is the faster to read, and settles it for most.
    if (8 * array.length < LARGE_BYTES || array.byteLength < LARGE_BYTES) return array;
    return new LargeStorage(isAdopted ? array : new Content(array), array.length);
  }

  /** The storage for a large tensor of the core's. */
  static download(tensor: Pointer, code: number): LargeStorage {
    const content = Content.download(tensor, code);
    return new LargeStorage(content, content.array.length);
  }

  /** As `Content.defer`. It is also undefined if an operand may change. */
  static defer(
    tensor: Pointer,
    spec: Shaped,
    bytes: number,
    op: number,
    operands: readonly Operand[],
  ): LargeStorage | undefined {
    const inputs: RecipeInput[] = [];
    for (const { code, dims, held, storage } of operands) {
      const isSmall = ArrayBuffer.isView(storage) && storage.byteLength < LARGE_BYTES;
      const input = isSmall
        ? new Content((storage as TypedArray).slice())
        : storage instanceof LargeStorage && storage.#state;
      if (!(input instanceof Content)) return undefined;
      // Not the operand itself, whose storage may come to be a user's array.
      inputs.push([{ code, dims, held } as Shaped, input]);
    }
    const content = Content.defer(tensor, spec, bytes, op, inputs);
    return content && new LargeStorage(content, spec.size! * partsOf(spec.code));
  }

  /** Whether reading `elements` is free. */
  get hasArray(): boolean {
    const state = this.#state;
    return state instanceof Content ? state.hasArray : !this.isDetached;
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
  donate(): void {
    if (this.#state instanceof Content) this.#state.donate();
  }

  /** A new array of the elements. */
  slice(): TypedArray {
    const state = this.#state;
    return state instanceof Content ? state.copy() : copyOf(state);
  }

  /** The array, for a user. From now on no other tensor depends on it, and the core keeps no copy. */
  expose(): TypedArray {
    const state = this.#state;
    if (!(state instanceof Content)) return state;
    if (state.isShared) return (this.#state = state.copy());
    this.#state = state.array;
    state.dropCopy();
    return this.#state;
  }

  /** The storage for a range of the array. One that is less than half of it does not keep it alive. */
  range(begin: number, end: number): TypedArray | LargeStorage {
    const state = this.#state;
    if (!(state instanceof Content)) return LargeStorage.of(copyOf(state.subarray(begin, end)));
    let content = state;
    if (end - begin < this.length) {
      const part = state.array.subarray(begin, end);
      const isWorthSharing = part.byteLength >= Math.max(part.buffer.byteLength / 2, LARGE_BYTES);
      if (!isWorthSharing) return LargeStorage.of(copyOf(part));
      content = new Content(part);
    }
    state.isShared = content.isShared = true;
    return new LargeStorage(content, end - begin);
  }
}
