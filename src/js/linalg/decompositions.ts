// Factorisations and determinants.
import { apply, applyAll } from "../dispatch/apply.js";
import type { TensorLike } from "../dispatch/convert.js";
import { flag, refuseExtra, settings } from "../ops/arguments.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { operands } from "./matrices.js";

/**
 * The lower triangular `l` of `a = l lᵀ`. Only the lower triangle of `a` is read. It is an error if
 * `a` is not positive definite.
 */
export function cholesky(a: TensorLike, ...rest: []): Tensor {
  refuseExtra("linalg.cholesky", rest);
  return apply(ops.Cholesky, operands("linalg.cholesky", a));
}

/** The determinant. `slogdet` serves where that would overflow. */
export function det(a: TensorLike, ...rest: []): Tensor {
  refuseExtra("linalg.det", rest);
  return apply(ops.MatrixDeterminant, operands("linalg.det", a));
}

/** The determinant as `sign * exp(logAbsDet)`. For a singular matrix they are 0 and -Infinity. */
export function slogdet(a: TensorLike, ...rest: []): { sign: Tensor; logAbsDet: Tensor } {
  refuseExtra("linalg.slogdet", rest);
  const [sign, logAbsDet] = applyAll(ops.LogMatrixDeterminant, operands("linalg.slogdet", a));
  return { sign, logAbsDet };
}

/**
 * Row `i` of `l u` is row `permutation[i]` of `a`, which must not be singular. `lu` holds `u`, and
 * below the diagonal `l`, whose own diagonal is ones.
 */
export function lu(a: TensorLike, ...rest: []): { lu: Tensor; permutation: Tensor } {
  refuseExtra("linalg.lu", rest);
  const [lu, permutation] = applyAll(ops.Lu, operands("linalg.lu", a));
  return { lu, permutation };
}

interface QrOptions {
  /** Completes the orthonormal columns to square matrices. */
  fullMatrices?: boolean;
}

/** `a = q r`, where `q` has orthonormal columns and `r` is upper triangular. */
export function qr(a: TensorLike, ...rest: [options?: QrOptions]): { q: Tensor; r: Tensor } {
  const label = "linalg.qr";
  const { fullMatrices } = settings<QrOptions>(label, rest, ["fullMatrices"]);
  const [q, r] = applyAll(ops.Qr, operands(label, a), {
    full_matrices: flag(label, "fullMatrices", fullMatrices),
  });
  return { q, r };
}

interface EighOptions<Vectors extends boolean> {
  /** With false the result has only the values, which is faster. */
  computeVectors?: Vectors;
}

type Eigh<Vectors> = Vectors extends false
  ? { values: Tensor }
  : { values: Tensor; vectors: Tensor };

/**
 * The eigenvalues of a symmetric matrix, ascending, and its eigenvectors as columns. Only the lower
 * triangle is read.
 */
export function eigh<Vectors extends boolean = true>(
  a: TensorLike,
  ...rest: [options?: EighOptions<Vectors>]
): Eigh<Vectors> {
  const label = "linalg.eigh";
  const { computeVectors = true } = settings<EighOptions<boolean>>(label, rest, ["computeVectors"]);
  const [values, vectors] = applyAll(ops.SelfAdjointEigV2, operands(label, a), {
    compute_v: flag(label, "computeVectors", computeVectors),
  });
  return (computeVectors ? { values, vectors } : { values }) as Eigh<Vectors>;
}

interface SvdOptions<Vectors extends boolean> extends QrOptions {
  /** With false the result has only `s`, which is faster. */
  computeUv?: Vectors;
}

type Svd<Vectors> = Vectors extends false ? { s: Tensor } : { s: Tensor; u: Tensor; v: Tensor };

/** `a = u diag(s) vᵀ`, where `u` and `v` have orthonormal columns and `s` descends. */
export function svd<Vectors extends boolean = true>(
  a: TensorLike,
  ...rest: [options?: SvdOptions<Vectors>]
): Svd<Vectors> {
  const label = "linalg.svd";
  const names = ["fullMatrices", "computeUv"] as const;
  const { fullMatrices, computeUv = true } = settings<SvdOptions<boolean>>(label, rest, names);
  const [s, u, v] = applyAll(ops.Svd, operands(label, a), {
    compute_uv: flag(label, "computeUv", computeUv),
    full_matrices: flag(label, "fullMatrices", fullMatrices),
  });
  return (computeUv ? { s, u, v } : { s }) as Svd<Vectors>;
}
