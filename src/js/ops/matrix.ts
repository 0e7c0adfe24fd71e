// Ops on the matrices that the last two axes of a tensor hold.
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { flag, type Index, settings, widened } from "./arguments.js";
import { conj } from "./complex.js";

interface MatmulOptions {
  /** Transposes the matrices of `a` first. */
  transposeA?: boolean;
  /** Transposes the matrices of `b` first. */
  transposeB?: boolean;
}

/** The matrix product. Any axes before the last two are batch axes, which broadcast. */
export function matmul(a: TensorLike, b: TensorLike, ...rest: [options?: MatmulOptions]): Tensor {
  const given = settings<MatmulOptions>("matmul", rest, ["transposeA", "transposeB"]);
  const transposeA = flag("matmul", "transposeA", given.transposeA);
  const transposeB = flag("matmul", "transposeB", given.transposeB);
  const operands = alike([a, b], "matmul");
  return operands.every((operand) => operand.dims && operand.dims.length <= 2)
    ? apply(ops.MatMul, operands, { transpose_a: transposeA, transpose_b: transposeB })
    : apply(
        ops.BatchMatMulV2,
        // This op also conjugates what it transposes.
        operands.map((x, i) => ((i === 0 ? transposeA : transposeB) ? conj(x) : x)),
        { adj_x: transposeA, adj_y: transposeB },
      );
}

/**
 * Zeroes all but the diagonal of each matrix, `lower` diagonals below it and `upper` above. -1 keeps
 * that whole side, so `bandPart(x, -1, 0)` is the lower triangle.
 */
export function bandPart(x: TensorLike, lower: Index, upper: Index): Tensor {
  const band = widened(toIndices(lower, "bandPart"), toIndices(upper, "bandPart"));
  return apply(ops.MatrixBandPart, [toTensor(x, "bandPart"), ...band]);
}
