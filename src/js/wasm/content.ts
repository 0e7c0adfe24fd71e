// The elements of a large tensor. They may be in JavaScript, in the core's cache of copies, or in
// both. Those of an elementwise op's result may be in neither: then its recipe computes them again.
import { copyOf, type TypedArray } from "../base/dtype.js";
import type { Shaped } from "../base/spec.js";
import { mostCopies } from "../generated/schema.js";
import { copyIn, copyOut } from "./copy.js";
import type { Pointer } from "./exports.js";
import { marshalledCount, marshalledTensor, marshalSpec } from "./marshal.js";
import { check, core } from "./runtime.js";

// As `df_copy_kind`.
const SPENT = 0;
const PENDING = 1;
const INPUT = 2;

// A synchronous loop runs no finalizers, so each place in the cache has one entry here at most.
const finalizer = new FinalizationRegistry<number>((ticket) => core.dropCopy(ticket));
const places: object[] = [];

export type RecipeInput = readonly [Shaped, Content];

/** How a result was computed: by a pure op that has no attributes. */
interface Recipe {
  readonly op: number;
  readonly spec: Shaped;
  readonly inputs: readonly RecipeInput[];
  /** The arrays that it keeps alive, and how many ops lead from those to it. */
  readonly roots: ReadonlySet<ArrayBufferLike>;
  readonly steps: number;
}

const MOST_STEPS = 32;
/** The arrays that a result keeps alive are smaller than this many times its own. */
const MOST_PINNED = 3;

// Deferring a result and donating an input are bets that neither is needed again. A program that
// loses one is likely to lose more, so some of the next ones are not made.
const DEFERRAL_BACKOFF = 4;
const MOST_BACKOFF = 256;
let deferralsToSkip = 0;
let donationsToSkip = 0;

/** Elements that never change, since no user has their array. */
export class Content {
  /** Whether more than one storage or recipe leads to it, or to its array. */
  isShared = false;
  // It has exactly one of these.
  #array: TypedArray | undefined;
  #recipe: Recipe | undefined;
  #ticket = 0;
  #uses = 0;
  #misses = 0;
  #wasDonated = false;

  constructor(array?: TypedArray) {
    this.#array = array;
  }

  /** A copy of one of the core's tensors, which the core may keep too. */
  static download(tensor: Pointer, code: number): Content {
    const content = new Content(copyOut(tensor, code));
    content.#keep(tensor, SPENT);
    return content;
  }

  /**
   * The same with no copy, for the result of `op`, which takes `bytes`. Undefined if computing it
   * again would take too long, or keep too much alive.
   */
  static defer(
    tensor: Pointer,
    spec: Shaped,
    bytes: number,
    op: number,
    inputs: readonly RecipeInput[],
  ): Content | undefined {
    if (deferralsToSkip > 0) return void deferralsToSkip--;
    const roots = new Set<ArrayBufferLike>();
    let steps = 1;
    for (const [, input] of inputs) {
      for (const root of input.#recipe?.roots ?? [input.#array!.buffer]) roots.add(root);
      steps += input.#recipe?.steps ?? 0;
    }
    let pinned = 0;
    for (const root of roots) pinned += root.byteLength;
    if (steps > MOST_STEPS || pinned >= MOST_PINNED * bytes) return undefined;
    const content = new Content();
    if (!content.#keep(tensor, PENDING)) return undefined;
    content.#recipe = { op, spec, inputs, roots, steps };
    for (const [, input] of inputs) input.isShared = true;
    return content;
  }

  get hasArray(): boolean {
    return !this.#recipe;
  }

  /** Its array, which from now on it has. */
  get array(): TypedArray {
    if (this.#recipe) this.#materialize(this.#copyFromCore() ?? this.#recompute(true)!);
    return this.#array!;
  }

  /** A new array of the elements. */
  copy(): TypedArray {
    return (this.#recipe && this.#copyFromCore()) ?? copyOf(this.array);
  }

  /** Adds it to the marshalled tensors. `isForRecipe` if that is only to compute another again. */
  marshal(spec: Shaped, isForRecipe = false): Pointer {
    this.#uses++;
    const found = this.#marshalCopy(spec);
    if (found) return found;
    // Most tensors are used once, and are worth neither a place in the cache nor an array.
    const isRepeated = this.#misses++ > 0;
    if (this.#array) {
      const tensor = copyIn(spec, this.#array);
      if (isRepeated) this.#keep(tensor, INPUT);
      return tensor;
    }
    const array = this.#recompute(isRepeated || !isForRecipe);
    if (array) this.#materialize(array);
    // Should the copy have been dropped again, this is a repeated miss.
    return this.marshal(spec);
  }

  /**
   * Lets the op that it is marshalled for write over the core's copy, if this is the first use of a
   * deferred result, which is mostly its last.
   */
  donate(): void {
    if (this.#array || this.isShared || this.#uses > 1) return;
    if (donationsToSkip > 0) {
      donationsToSkip--;
    } else {
      this.#wasDonated = true;
      this.dropCopy();
    }
  }

  dropCopy(): void {
    if (this.#ticket) core.dropCopy(this.#ticket);
    this.#ticket = 0;
  }

  #keep(tensor: Pointer, kind: number): boolean {
    this.dropCopy();
    const ticket = (this.#ticket = core.keepCopy(tensor, kind));
    if (!ticket) return false;
    const place = (places[ticket % mostCopies] ??= {});
    finalizer.unregister(place);
    finalizer.register(this, ticket, place);
    return true;
  }

  /** 0 if the core has none. */
  #marshalCopy(spec: Shaped): Pointer {
    marshalSpec(spec);
    return this.#ticket && core.marshalCopy(this.#ticket);
  }

  #materialize(array: TypedArray): void {
    this.#array = array;
    this.#recipe = undefined;
  }

  // The marshal area may be in use during these two, so they leave it as it was.

  #copyFromCore(): TypedArray | undefined {
    const { spec } = this.#recipe!;
    const first = marshalledCount();
    try {
      const found = this.#marshalCopy(spec);
      return found ? copyOut(found, spec.code) : undefined;
    } finally {
      core.unmarshal(first);
    }
  }

  /** Puts it back in the cache. Gives a new array if that is wanted, or the cache had no place. */
  #recompute(wantsArray: boolean): TypedArray | undefined {
    const { op, spec, inputs } = this.#recipe!;
    if (this.#wasDonated) donationsToSkip = MOST_BACKOFF;
    else deferralsToSkip = Math.min(deferralsToSkip + DEFERRAL_BACKOFF, MOST_BACKOFF);
    const first = marshalledCount();
    // It was within the limit when it was made, and reading a tensor must not fail.
    const wasWaived = core.waiveMemoryLimit(true) !== 0;
    try {
      for (const [inputSpec, input] of inputs) input.marshal(inputSpec, true);
      check(core.evaluate(op, first));
      const tensor = marshalledTensor(first);
      return !this.#keep(tensor, PENDING) || wantsArray ? copyOut(tensor, spec.code) : undefined;
    } finally {
      core.unmarshal(first);
      core.waiveMemoryLimit(wasWaived);
    }
  }
}
