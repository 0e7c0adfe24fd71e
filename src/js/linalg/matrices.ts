// What the functions of `linalg` share: reading their operands, and a few steps on matrices.
import { describe, invalid } from "../base/errors.js";
import { alike, type TensorLike } from "../dispatch/convert.js";
import { floats, sizeAlong } from "../ops/arguments.js";
import { eye } from "../ops/creation.js";
import { einsum } from "../ops/einsum.js";
import { concat } from "../ops/joining.js";
import { rank, shape } from "../ops/sizes.js";
import type { Tensor } from "../values/tensor.js";

/** The operands in one float dtype. The first must be matrices. */
export function operands(label: string, ...values: TensorLike[]): Tensor[] {
  const given = alike(values, label);
  if (given[0].dtype === "complex64") {
    throw invalid(
      `${label}: needs float32 or float64, got ${describe(given[0])}; use the real matrix [[re, -im], [im, re]]`,
    );
  }
  const tensors = floats(given, label);
  if ((tensors[0].dims?.length ?? 2) >= 2) {
    return tensors;
  }
  throw invalid(`${label}: needs a matrix or a batch of them, got ${describe(tensors[0])}`);
}

export function transposed(x: Tensor): Tensor {
  return x.dims
    ? x.transpose([...[...x.dims.keys()].slice(0, -2), -1, -2])
    : einsum("...ij->...ji", x);
}

/** The identity with as many rows as each matrix of `x`. */
export const identityFor = (x: Tensor): Tensor => eye(sizeAlong(x, -2), { dtype: x.dtype });

/** The sizes of the batch axes, at run time. */
export const batchOf = (x: Tensor): Tensor => shape(x).slice([0], [rank(x).sub(2)]);

export const broadcastToBatch = (x: Tensor, batch: Tensor): Tensor =>
  x.broadcastTo(concat([batch, [x.dim(-2), x.dim(-1)]]));
