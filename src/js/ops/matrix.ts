// Ops on the matrices that the last two axes of a tensor hold.
import { describe, invalid } from "../base/errors.js";
import { MAX_SIZE } from "../base/spec.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toDType, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { flag, type Index, numbers, refuseExtra, settings, widened } from "./arguments.js";
import { mul, sub } from "./arithmetic.js";
import { conj } from "./complex.js";
import { fill } from "./creation.js";
import { einsum } from "./einsum.js";
import { concat } from "./joining.js";
import { expandDims, reshape, squeeze } from "./layout.js";
import { equal } from "./logic.js";
import { QuantizedWeights } from "./quantized.js";
import { rank, shape } from "./sizes.js";
import { stridedSlice } from "./slicing.js";
import { cast } from "./values.js";

interface MatmulOptions {
  /** Transposes the matrices of `a` first. */
  transposeA?: boolean;
  /** Transposes the matrices of `b` first. */
  transposeB?: boolean;
}

function matrixProduct(operands: Tensor[], transposes: boolean[]): Tensor {
  const [transposeA, transposeB] = transposes;
  if (operands.every(({ dims }) => dims && dims.length <= 2)) {
    return apply(ops.MatMul, operands, { transpose_a: transposeA, transpose_b: transposeB });
  }
  // This op also conjugates what it transposes.
  const conjugates = operands.map((x, i) => (transposes[i] ? conj(x) : x));
  return apply(ops.BatchMatMulV2, conjugates, { adj_x: transposeA, adj_y: transposeB });
}

/** An operand of unknown rank may turn out to be a vector, so its shape and the result's are computed. */
function productOfAnyRank(operands: Tensor[], transposes: boolean[]): Tensor {
  const lacking = operands.map((x) =>
    x.dims ? Number(x.dims.length === 1) : cast(equal(rank(x), 1), "int32"),
  );
  const matrices = operands.map((x, i) => {
    const isRow = (i === 0) !== transposes[i];
    if (x.dims) return lacking[i] ? expandDims(x, isRow ? 0 : 1) : x;
    const parts = [fill([lacking[i]], toIndices(1, "matmul")), shape(x)];
    return reshape(x, concat(isRow ? parts : parts.reverse()));
  });
  const product = matrixProduct(matrices, transposes);
  const sizes = shape(product);
  // The batch and the rows end at -1, or without the rows at -2.
  const leading = stridedSlice(sizes, [0], [sub(toIndices(-1, "matmul"), lacking[0])]);
  const columns = stridedSlice(stridedSlice(sizes, [-1], [MAX_SIZE]), [lacking[1]], [1]);
  return reshape(product, concat([leading, columns]));
}

/**
 * The matrix product. Any axes before the last two are batch axes, which broadcast. As in NumPy, a
 * vector is a row on the left and a column on the right, and the result lacks that axis.
 */
export function matmul(
  a: TensorLike,
  b: TensorLike | QuantizedWeights,
  ...rest: [options?: MatmulOptions]
): Tensor {
  const given = settings<MatmulOptions>("matmul", rest, ["transposeA", "transposeB"]);
  const transposeA = flag("matmul", "transposeA", given.transposeA);
  const transposeB = flag("matmul", "transposeB", given.transposeB);
  if (b instanceof QuantizedWeights) {
    const x = toDType(a, "float32", "matmul");
    return b.project(
      transposeA && x.dims?.length !== 1 ? einsum("...ij->...ji", x) : x,
      transposeB,
    );
  }
  const operands = alike([a, b], "matmul");
  const [left, right] = operands;
  if (!left.dims || !right.dims) return productOfAnyRank(operands, [transposeA, transposeB]);
  const [isRow, isColumn] = operands.map(({ dims }) => dims?.length === 1);
  if (isRow || isColumn) {
    const product = matmul(
      isRow ? expandDims(left) : left,
      isColumn ? expandDims(right, 1) : right,
      {
        transposeA: transposeA && !isRow,
        transposeB: transposeB && !isColumn,
      },
    );
    return squeeze(product, isRow && isColumn ? [0, 1] : isRow ? -2 : -1);
  }
  return matrixProduct(operands, [transposeA, transposeB]);
}

/**
 * NumPy's `dot`: the sum of products along the last axis of `a` and the second last, or only, axis
 * of `b`. For vectors and matrices it is `matmul`, and with a scalar `mul`.
 */
export function dot(a: TensorLike, b: TensorLike, ...rest: []): Tensor {
  refuseExtra("dot", rest);
  const [left, right] = numbers([a, b], "dot");
  if (!left.dims || !right.dims) {
    throw invalid(`dot: needs known ranks, got ${describe(left)} and ${describe(right)}`);
  }
  if (left.dims.length === 0 || right.dims.length === 0) return mul(left, right);
  if (right.dims.length <= 2) return matmul(left, right);
  const batch = "abcdefghij".slice(0, right.dims.length - 2);
  return einsum(`...y,${batch}yz->...${batch}z`, left, right);
}

/** The matrix of the products of each element of `a` and each element of `b`. */
export function outer(a: TensorLike, b: TensorLike, ...rest: []): Tensor {
  refuseExtra("outer", rest);
  const [column, row] = numbers([a, b], "outer").map((x) => reshape(x, [-1]));
  return mul(expandDims(column, 1), row);
}

/**
 * Zeroes all but the diagonal of each matrix, `lower` diagonals below it and `upper` above. -1 keeps
 * that whole side, so `bandPart(x, -1, 0)` is the lower triangle.
 */
export function bandPart(x: TensorLike, lower: Index, upper: Index): Tensor {
  const band = widened(toIndices(lower, "bandPart"), toIndices(upper, "bandPart"));
  return apply(ops.MatrixBandPart, [toTensor(x, "bandPart"), ...band]);
}
