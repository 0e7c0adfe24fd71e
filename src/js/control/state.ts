// The state of a `whileLoop` or a `scan`, in which a plain number needs no dtype.
//
// Such a number starts as a weak float32, as cheap as any other. If one meets another dtype or is an
// index, they all become weak float64s, which count exactly. One that the body gives back as an
// ordinary tensor has that tensor's dtype from the start.
import { conform, type Signature, toValue } from "../dispatch/signature.js";
import { narrowMeetings, strengthen, weakNumber, widenWeak } from "../dispatch/weak.js";
import { scope } from "../graph/scope.js";
import { flatten } from "../values/nest.js";
import type { Root, Structure } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";
import { commonWeakness, markWeak } from "../values/weak.js";

// Thrown to give up a trace that began with the wrong dtypes.
const RETRACE = Symbol("retrace");

const widened = (leaf: Tensor) => (leaf.weak ? widenWeak(leaf) : leaf);

export class LoopState implements Signature<Tensor> {
  readonly structure: Structure;
  /** At the start of the loop. */
  leaves: Tensor[];
  #latest: readonly Tensor[];
  readonly #meetings = narrowMeetings;

  constructor(
    state: unknown,
    readonly label: string,
    root: Root,
  ) {
    const { structure, leaves } = flatten(state, "leaves", label, root);
    this.structure = structure;
    this.#latest = this.leaves = leaves.map((leaf) =>
      typeof leaf === "number" ? weakNumber(leaf, "float32") : toValue(leaf, label),
    );
  }

  /** The leaves as a callback should get them: a graph's parameters, or an eager loop's values. */
  enter(leaves: readonly Tensor[]): readonly Tensor[] {
    if (!scope) return narrowMeetings === this.#meetings ? leaves : leaves.map(widened);
    return leaves.map((leaf, i) =>
      this.leaves[i]?.weak ? markWeak(leaf, this.leaves[i].weak) : leaf,
    );
  }

  /** The leaves of what the body gave. */
  next(value: unknown, root: string): readonly Tensor[] {
    const next = conform(value, this, { label: this.label, root, shapes: "any", adaptsWeak: true });
    if (!scope) return next;
    this.revise(next);
    return (this.#latest = next.map((leaf, i) =>
      leaf.code === this.leaves[i].code ? leaf : widened(leaf),
    ));
  }

  /** Starts the trace again if it has shown that a number needs another dtype. */
  revise(next: readonly Tensor[] = this.leaves): void {
    const isNarrow = (leaf: Tensor) => leaf.weak && leaf.dtype === "float32";
    const mustWiden = this.leaves.some(
      (leaf, i) =>
        isNarrow(leaf) &&
        (narrowMeetings !== this.#meetings || (next[i].weak && !isNarrow(next[i]))),
    );
    const revised = this.leaves.map((leaf, i) => {
      const { weak, dtype } = next[i];
      if (!leaf.weak || mustWiden) return widened(leaf);
      if (isNarrow(leaf) && dtype === "float32") return leaf;
      if (!weak) return strengthen(leaf, dtype, this.label);
      return commonWeakness([leaf, next[i]]) === leaf.weak
        ? leaf
        : markWeak(strengthen(leaf, leaf.dtype, this.label), "real");
    });
    if (revised.every((leaf, i) => leaf === this.leaves[i])) return;
    this.leaves = revised;
    throw RETRACE;
  }

  /** Calls `build`, which adds the loop's node, until the dtypes hold. */
  trace<T>(build: () => T): T {
    for (;;) {
      try {
        return build();
      } catch (error) {
        if (error !== RETRACE) throw error;
      }
    }
  }

  /** The last state, in which a number that has met no tensor is still weak. */
  leave(leaves: readonly Tensor[]): readonly Tensor[] {
    if (!scope) return this.enter(leaves);
    return this.leaves.map((start, i) => {
      const weakness = commonWeakness([start, this.#latest[i]]);
      return weakness ? markWeak(leaves[i], weakness) : leaves[i];
    });
  }
}
