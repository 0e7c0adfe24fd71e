// Sparse tensors: composites of the coordinates of their entries, the values there, and the shape.
import { defineComposite } from "../../base/composite.js";
import type { DType } from "../../base/dtype.js";
import { describe, invalid } from "../../base/errors.js";
import { markSelf, seeThroughProxies } from "../../base/proxies.js";
import { type Dims, type Shape, shapesAgree, Spec } from "../../base/spec.js";
import { DESCRIBE, INSPECT } from "../../base/symbols.js";
import { type TensorLike, toTensor } from "../../dispatch/convert.js";
import { SymbolicTensor } from "../../graph/node.js";
import { EagerTensor, type Tensor } from "../../values/tensor.js";
import { gather } from "../indexing.js";
import { stack } from "../joining.js";

/** A tensor that is zero but for some entries. Made by `sparse.tensor`. */
export class SparseTensor {
  /** @internal The dense shape, as far as it is known. */
  readonly dims: Dims;

  /** @internal */
  constructor(
    /** An int64 matrix, with the coordinates of an entry in each row. */
    readonly indices: Tensor,
    /** A vector, with the value of each entry. */
    readonly values: Tensor,
    /** An int64 vector. */
    readonly denseShape: Tensor,
    dims?: Dims,
  ) {
    markSelf(this);
    const rank = denseShape.dims?.[0] ?? -1;
    const known = denseShape instanceof EagerTensor && denseShape.view<BigInt64Array>();
    this.dims = known
      ? Array.from(known, Number)
      : (dims ?? (rank < 0 ? null : Array(rank).fill(-1)));
  }

  get dtype(): DType {
    return this.values.dtype;
  }

  get #spec(): Spec {
    return new Spec(this.values.code, this.dims);
  }

  /** The dense shape. While tracing, its sizes are known only from a `sparse.spec`. */
  get shape(): Shape {
    return this.#spec.shape;
  }

  /** The same entries with other values, such as `s.withValues(s.values.relu())`. */
  withValues(values: TensorLike): SparseTensor {
    const next = toTensor(values, "withValues");
    if (!shapesAgree(next.dims, this.values.dims ?? [-1])) {
      throw invalid(
        `withValues: expected a value for each of ${describe(this.values)}, got ${describe(next)}`,
      );
    }
    return new SparseTensor(this.indices, next, this.denseShape, this.dims);
  }

  toString(): string {
    return `sparse ${this.#spec}`;
  }

  /** @internal */
  [DESCRIBE](): string {
    return this.toString();
  }

  /** @internal */
  [INSPECT](): string {
    return `${this} {indices: ${this.indices}, values: ${this.values}}`;
  }
}

seeThroughProxies(SparseTensor);

/** Puts the sizes that a spec gave into a symbolic shape, where shape inference finds them. */
function withSizes(denseShape: Tensor, dims: Dims | undefined): Tensor {
  if (!(denseShape instanceof SymbolicTensor) || !dims?.some((size) => size >= 0))
    return denseShape;
  return stack(dims.map((size, axis) => (size < 0 ? gather(denseShape, axis) : BigInt(size))));
}

defineComposite({
  name: "SparseTensor",
  prototype: SparseTensor.prototype,
  ragged: 2,
  flatten: ({ indices, values, denseShape, dims }: SparseTensor) => ({
    children: [indices, values, denseShape],
    hint: values instanceof Spec ? dims : undefined,
  }),
  unflatten(children, _, hint) {
    const [indices, values, denseShape] = children as Tensor[];
    return new SparseTensor(indices, values, withSizes(denseShape, hint as Dims), hint as Dims);
  },
  check(sparse: SparseTensor, hint, label) {
    if (shapesAgree(sparse.dims, hint as Dims)) return;
    throw invalid(
      `${label} must be sparse ${new Spec(sparse.values.code, hint as Dims)}, got ${sparse}`,
    );
  },
});
