// Making sparse tensors, and the ops on them.
import { checkDType, CODES, type DType } from "../../base/dtype.js";
import { checkOptions, describe, invalid } from "../../base/errors.js";
import { type PartialShape, shapesAgree, Spec, toDims } from "../../base/spec.js";
import { apply, applyAll } from "../../dispatch/apply.js";
import { alike, type TensorLike, toDType, toIndices, toTensor } from "../../dispatch/convert.js";
import { EagerTensor, type Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import { flag, type Indices, settings, toVector } from "../arguments.js";
import { constantOf } from "../constants.js";
import { gatherNd, scatterAdd } from "../indexing.js";
import { reshape } from "../layout.js";
import { notEqual } from "../logic.js";
import { cast } from "../values.js";
import { SparseTensor } from "./sparse-tensor.js";

interface Parts {
  /** A row of coordinates for each entry, in any order. */
  indices: TensorLike;
  values: TensorLike;
  shape: Indices;
}

/** A sparse tensor with `values` at `indices`. */
export function tensor(parts: Parts, ...rest: [options?: { dtype?: DType }]): SparseTensor {
  const label = "sparse.tensor";
  checkOptions(label, parts ?? null, ["indices", "values", "shape"]);
  const { dtype } = settings<{ dtype?: DType }>(label, rest, ["dtype"]);
  const values = dtype
    ? toDType(parts.values, dtype, `${label}: values`)
    : toTensor(parts.values, `${label}: values`);
  const sizes = toVector(parts.shape, `${label}: shape`);
  const known =
    sizes instanceof EagerTensor ? Array.from(sizes.view<Int32Array>(), Number) : undefined;
  if (known?.some((size) => size < 0))
    throw invalid(`${label}: a size cannot be negative, got [${known}]`);
  const rank = sizes.dims?.[0] ?? -1;
  const given = toIndices(parts.indices, `${label}: indices`);
  // An empty array does not tell its width.
  const indices = String(given.dims) === "0" && rank >= 0 ? reshape(given, [0, rank]) : given;
  const count = values.dims?.[0] ?? -1;
  if (
    !shapesAgree(values.dims, [-1]) ||
    !shapesAgree(sizes.dims, [-1]) ||
    !shapesAgree(indices.dims, [count, rank])
  ) {
    throw invalid(
      `${label}: expected indices [entries, rank], values [entries] and a shape [rank], got ` +
        `${describe(indices)}, ${describe(values)} and ${describe(sizes)}`,
    );
  }
  return new SparseTensor(cast(indices, "int64"), values, cast(sizes, "int64"), known);
}

/** Stands for sparse tensors of a dense shape, with any number of entries. */
export function spec(shape: PartialShape, dtype: DType = "float32"): SparseTensor {
  checkDType("sparse.spec", dtype);
  const dims = toDims("sparse.spec", shape);
  const rank = dims?.length ?? -1;
  const parts = [
    new Spec(CODES.int64, [-1, rank]),
    new Spec(CODES[dtype], [-1]),
    new Spec(CODES.int64, [rank]),
  ];
  const [indices, values, denseShape] = parts as unknown as Tensor[];
  return new SparseTensor(indices, values, denseShape, dims);
}

function partsOf(x: SparseTensor, label: string): [Tensor, Tensor, Tensor] {
  if (x instanceof SparseTensor) return [x.indices, x.values, x.denseShape];
  throw invalid(`${label}: expected a sparse tensor, got ${describe(x)}`);
}

/** The elements of a dense tensor that are not zero, false or empty. */
export function fromDense(x: TensorLike): SparseTensor {
  const label = "sparse.fromDense";
  const dense = toTensor(x, label);
  const indices = apply(ops.Where, [notEqual(dense, constantOf(0, dense.dtype, label))]);
  const denseShape = apply(ops.Shape, [dense], { out_type: "int64" });
  return new SparseTensor(indices, gatherNd(dense, indices), denseShape, dense.dims);
}

/** A dense tensor with `defaultValue`, by default zero or "", where there is no entry. */
export function toDense(
  x: SparseTensor,
  ...rest: [options?: { defaultValue?: TensorLike }]
): Tensor {
  const label = "sparse.toDense";
  const [indices, values, denseShape] = partsOf(x, label);
  const { defaultValue } = settings<{ defaultValue?: TensorLike }>(label, rest, ["defaultValue"]);
  const [, blank] = alike([values, defaultValue ?? constantOf(0, values.dtype, label)], label);
  return apply(ops.SparseToDense, [indices, denseShape, values, blank], {
    validate_indices: false,
  });
}

/** The sum of tensors of one shape. It is sparse if both are. */
export function add(a: SparseTensor, b: SparseTensor): SparseTensor;
export function add(a: SparseTensor | TensorLike, b: SparseTensor | TensorLike): Tensor;
export function add(
  a: SparseTensor | TensorLike,
  b: SparseTensor | TensorLike,
): SparseTensor | Tensor {
  const label = "sparse.add";
  if (a instanceof SparseTensor && b instanceof SparseTensor) {
    const threshold = constantOf(0, alike([a.values, b.values], label)[0].dtype, label);
    const [indices, values, denseShape] = applyAll(ops.SparseAdd, [
      ...partsOf(a, label),
      ...partsOf(b, label),
      threshold,
    ]);
    return new SparseTensor(indices, values, denseShape, a.dims);
  }
  const [sparse, other] = (a instanceof SparseTensor ? [a, b] : [b, a]) as [
    SparseTensor,
    TensorLike,
  ];
  const [values, dense] = alike([partsOf(sparse, label)[1], other], label);
  if (!shapesAgree(sparse.dims, dense.dims))
    throw invalid(`${label}: shapes differ, ${sparse} and ${describe(dense)}`);
  return scatterAdd(dense, sparse.indices, values);
}

interface MatmulOptions {
  /** Transposes `a` first. */
  transposeA?: boolean;
  /** Transposes `b` first. */
  transposeB?: boolean;
}

/** A sparse matrix times a dense one. */
export function matmul(a: SparseTensor, b: TensorLike, ...rest: [options?: MatmulOptions]): Tensor {
  const label = "sparse.matmul";
  const parts = partsOf(a, label);
  const { transposeA, transposeB } = settings<MatmulOptions>(label, rest, [
    "transposeA",
    "transposeB",
  ]);
  return apply(ops.SparseTensorDenseMatMul, [...parts, alike([a.values, b], label)[1]], {
    adjoint_a: flag(label, "transposeA", transposeA),
    adjoint_b: flag(label, "transposeB", transposeB),
  });
}
