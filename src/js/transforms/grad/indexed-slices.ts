// The gradient of a variable of which only some rows were read. It is a tensor like any other, but
// an optimizer can ask for its IndexedSlices, and then the dense form is never made.
import { seeThroughProxies } from "../../base/proxies.js";
import type { Shaped } from "../../base/spec.js";
import { apply } from "../../dispatch/apply.js";
import { toIndices } from "../../dispatch/convert.js";
import { initScope } from "../../dispatch/graph-builder.js";
import { type EagerTensor, Tensor } from "../../values/tensor.js";
import type { Pointer } from "../../wasm/exports.js";
import { ops } from "../../wasm/op.js";
import { checked, core } from "../../wasm/runtime.js";

/** A row of `values` for each of `indices`, an int32 vector. Where an index repeats, rows add up. */
export interface IndexedSlices {
  readonly indices: Tensor;
  readonly values: Tensor;
}

const known = new WeakMap<Tensor, IndexedSlices>();

/** The rows of `gradient`, if it is zero but for some. */
export const rowsOf = (gradient: Tensor): IndexedSlices | undefined => known.get(gradient);

/** Notes that `dense` is made of `slices`, and gives it. */
export function withIndexedSlices(dense: Tensor, slices: IndexedSlices): Tensor {
  known.set(dense, slices);
  return dense;
}

/** The eager form, whose elements are worked out when they are needed. */
export class IndexedSlicesTensor extends Tensor {
  /** The inputs of the segment sum that gives the dense form. */
  readonly #operands: readonly Tensor[];
  #dense: EagerTensor | undefined;

  constructor(dense: Shaped, slices: IndexedSlices) {
    const { dims } = dense;
    super(slices.values.code, dims);
    this.#operands = [slices.values, slices.indices, toIndices(dims![0], "grad")];
    withIndexedSlices(this, slices);
  }

  override marshal(): Pointer {
    for (const operand of this.#operands) operand.marshal();
    return checked(core.marshalRows());
  }

  concrete(use: string): EagerTensor {
    return (this.#dense ??= initScope(() => apply(ops.Identity, [this])).concrete(use));
  }

  override toString(): string {
    return this.concrete("toString()").toString();
  }
}

seeThroughProxies(IndexedSlicesTensor);
