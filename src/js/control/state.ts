// The state of a `whileLoop` or a `scan`, in which a plain number needs no dtype.
//
// Such a number is a weak float32, and keeps that dtype whatever it meets, since an eager loop cannot
// look ahead. Only where the body gives back another dtype for it does it take that one.
import { conform, type Signature, toValue } from "../dispatch/signature.js";
import { strengthen, weakNumber, widenWeak } from "../dispatch/weak.js";
import { scope } from "../graph/scope.js";
import { flatten } from "../values/nest.js";
import type { Root, Structure } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";
import { commonWeakness, isNarrow, markWeak } from "../values/weak.js";

// Thrown to give up a trace that began with the wrong dtypes.
const RETRACE = Symbol("retrace");

/** Nothing is assumed of a float32, so a body that makes it a fraction is still traced only once. */
const toNumber = (value: number) => markWeak(weakNumber(value, "float32"), "real");

export class LoopState implements Signature<Tensor> {
  readonly structure: Structure;
  /** At the start of a traced loop, and at the latest step of an eager one. */
  leaves: Tensor[];
  #latest: readonly Tensor[];

  constructor(
    state: unknown,
    readonly label: string,
    root: Root,
  ) {
    const { structure, leaves } = flatten(state, "leaves", label, root);
    this.structure = structure;
    this.#latest = this.leaves = leaves.map((leaf) =>
      typeof leaf === "number" ? toNumber(leaf) : toValue(leaf, label),
    );
  }

  /** The leaves as a callback should get them: a graph's parameters, or an eager loop's values. */
  enter(leaves: readonly Tensor[]): readonly Tensor[] {
    if (!scope) return leaves;
    return leaves.map((leaf, i) =>
      this.leaves[i]?.weak ? markWeak(leaf, this.leaves[i].weak) : leaf,
    );
  }

  /** The leaves of what the body gave. */
  next(value: unknown, root: string): readonly Tensor[] {
    const rules = { label: this.label, root, shapes: "any", adaptsWeak: true } as const;
    const next = conform(value, this, rules).map((leaf, i) =>
      isNarrow(leaf) && !isNarrow(this.leaves[i]) && this.leaves[i].weak ? widenWeak(leaf) : leaf,
    );
    if (!scope) return (this.leaves = next);
    const revised = this.leaves.map((start, i) => this.#revised(start, next[i]));
    if (revised.every((leaf, i) => leaf === this.leaves[i])) return (this.#latest = next);
    this.leaves = revised;
    throw RETRACE;
  }

  /** What a leaf must start as, for the body to give `next`. */
  #revised(start: Tensor, next: Tensor): Tensor {
    if (!start.weak || (isNarrow(start) && next.dtype === "float32")) return start;
    if (!next.weak) return strengthen(start, next.dtype, this.label);
    if (isNarrow(start)) return widenWeak(start);
    return commonWeakness([start, next]) === start.weak
      ? start
      : markWeak(strengthen(start, start.dtype, this.label), "real");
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
    if (!scope) return leaves;
    return this.leaves.map((start, i) => {
      const weakness = commonWeakness([start, this.#latest[i]]);
      return weakness ? markWeak(leaves[i], weakness) : leaves[i];
    });
  }
}
