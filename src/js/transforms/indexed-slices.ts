// The gradient of a variable of which only some rows were read. It is a tensor like any other, but
// an optimizer can ask for the rows, and then the whole is never made.
import { apply, ops } from "../dispatch/apply.js";
import { toIndices } from "../dispatch/convert.js";
import { initScope } from "../graph/scope.js";
import type { Shaped } from "../base/spec.js";
import { type EagerTensor, Tensor } from "../values/tensor.js";

/** A row of `values` for each of `indices`, an int32 vector. Where an index repeats, rows add up. */
export interface Rows {
  readonly indices: Tensor;
  readonly values: Tensor;
}

const known = new WeakMap<Tensor, Rows>();

/** Undefined unless `gradient` is zero but for some rows. */
export const rowsOf = (gradient: Tensor): Rows | undefined => known.get(gradient);

/** Notes that `whole` is made of `rows`, and gives it. */
export function withRows(whole: Tensor, rows: Rows): Tensor {
  known.set(whole, rows);
  return whole;
}

/** The eager form, whose elements are worked out when they are needed. */
export class RowsTensor extends Tensor {
  /** The inputs of the segment sum that gives the whole. */
  readonly parts: readonly Tensor[];
  #whole: EagerTensor | undefined;

  constructor(whole: Shaped, rows: Rows) {
    const { dims } = whole;
    super(rows.values.code, dims);
    this.parts = [rows.values, rows.indices, toIndices(dims![0], "grad")];
    withRows(this, rows);
  }

  concrete(use: string): EagerTensor {
    return (this.#whole ??= initScope(() => apply(ops.Identity, [this])).concrete(use));
  }

  override toString(): string {
    return this.concrete("toString()").toString();
  }
}
