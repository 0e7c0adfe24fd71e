// Linear systems, least squares and inverses.
import { describe, invalid } from "../base/errors.js";
import { cond } from "../control/branch.js";
import { apply } from "../dispatch/apply.js";
import { type TensorLike, tensor } from "../dispatch/convert.js";
import { flag, refuseExtra, settings, sizeAlong } from "../ops/arguments.js";
import { ones } from "../ops/creation.js";
import { concat } from "../ops/joining.js";
import { where } from "../ops/logic.js";
import { rank, shape } from "../ops/sizes.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { svd } from "./decompositions.js";
import { batchOf, broadcastToBatch, identityFor, operands, transposed } from "./matrices.js";

/** Solves for matrices `b`. */
type Solver = (a: Tensor, b: Tensor) => Tensor;

/** Checks what is known of the shapes, while an error can still name them as they were given. */
function checkSystem(label: string, a: Tensor, b: Tensor): void {
  if (!a.dims || !b.dims) return;
  const differ = (m = -1, n = -1) => m >= 0 && n >= 0 && m !== n;
  if (b.dims.length === 0 || differ(a.dims.at(-2), b.dims.at(-2) ?? b.dims[0])) {
    const hint = b.dims.length === a.dims.length - 1 && b.dims.length > 1;
    throw invalid(
      `${label}: the right-hand side ${describe(b)} must have as many rows as ${describe(a)}` +
        (hint ? "; for a batch of vectors, use expandDims(-1)" : ""),
    );
  }
  for (let axis = -3; axis >= -a.dims.length; axis--) {
    const sizes = [a.dims.at(axis), b.dims.at(axis)];
    if (sizes.includes(1) || !differ(...sizes)) continue;
    throw invalid(`${label}: batch sizes do not broadcast, ${describe(a)} and ${describe(b)}`);
  }
}

/** One matrix is factored once, with a whole batch of right-hand sides as its columns. */
function solveAsColumns(a: Tensor, b: Tensor, solver: Solver): Tensor {
  const others = [...b.dims!.keys()];
  const [rows] = others.splice(-2, 1);
  const sizes = others.map((axis) => b.dim(axis));
  const columns = sizes.reduce((product, size) => product.mul(size));
  const x = solver(a, b.transpose([rows, ...others]).reshape([b.dim(rows), columns]));
  const back = [...others.slice(0, -1).map((axis) => axis + 1), 0, -1];
  return x.reshape([x.dim(0), ...sizes]).transpose(back);
}

/** Lets a solver that needs equal batches broadcast them. */
const broadcasting =
  (solver: Solver): Solver =>
  (a, b) => {
    const [first, second] = [a, b].map(({ dims }) => dims?.slice(0, -2));
    if (first && !first.includes(-1) && String(first) === String(second)) return solver(a, b);
    const batch = apply(ops.BroadcastArgs, [batchOf(a), batchOf(b)]);
    return solver(broadcastToBatch(a, batch), broadcastToBatch(b, batch));
  };

/** Only the run tells whether `b` is a vector, which needs an axis of columns for a while. */
function solveAnyRank(a: Tensor, b: Tensor, solver: Solver): Tensor {
  const added = rank(b).equal(1).cast("int32");
  const x = solver(a, b.reshape(concat([shape(b), ones([added], "int32")])));
  return x.reshape(shape(x).slice([0], [rank(x).sub(added)]));
}

function solveSystem(label: string, matrix: TensorLike, rhs: TensorLike, solver: Solver): Tensor {
  const [a, b] = operands(label, matrix, rhs);
  checkSystem(label, a, b);
  if (!b.dims) return solveAnyRank(a, b, solver);
  if (b.dims.length === 1) return solver(a, b.expandDims(-1)).squeeze(-1);
  return a.dims?.length === 2 && b.dims.length > 2 ? solveAsColumns(a, b, solver) : solver(a, b);
}

interface SolveOptions {
  /** Uses the transpose of `a`. */
  adjoint?: boolean;
}

/**
 * The `x` of `a x = b`. `b` is one vector, or matrices whose batch axes broadcast with those of `a`.
 * It is an error if `a` is singular.
 */
export function solve(a: TensorLike, b: TensorLike, ...rest: [options?: SolveOptions]): Tensor {
  const label = "linalg.solve";
  const adjoint = flag(label, "adjoint", settings<SolveOptions>(label, rest, ["adjoint"]).adjoint);
  const solver: Solver = (...system) => apply(ops.MatrixSolve, system, { adjoint });
  return solveSystem(label, a, b, broadcasting(solver));
}

interface TriangularSolveOptions extends SolveOptions {
  /** Which triangle of `a` is read: the lower one by default. */
  lower?: boolean;
}

/** As `solve`, for a triangular `a`. */
export function triangularSolve(
  a: TensorLike,
  b: TensorLike,
  ...rest: [options?: TriangularSolveOptions]
): Tensor {
  const label = "linalg.triangularSolve";
  const { lower = true, adjoint } = settings<TriangularSolveOptions>(label, rest, [
    "lower",
    "adjoint",
  ]);
  const attrs = { lower: flag(label, "lower", lower), adjoint: flag(label, "adjoint", adjoint) };
  return solveSystem(label, a, b, (...system) => apply(ops.MatrixTriangularSolve, system, attrs));
}

/** As `solve(a, b)`, from `l = cholesky(a)`. */
export function choleskySolve(l: TensorLike, b: TensorLike, ...rest: []): Tensor {
  refuseExtra("linalg.choleskySolve", rest);
  return solveSystem("linalg.choleskySolve", l, b, (l, b) =>
    triangularSolve(l, triangularSolve(l, b), { adjoint: true }),
  );
}

/** The inverse. It is an error if `a` is singular. */
export function inv(a: TensorLike, ...rest: []): Tensor {
  refuseExtra("linalg.inv", rest);
  return apply(ops.MatrixInverse, operands("linalg.inv", a));
}

const leastSquares = broadcasting((a, b) =>
  apply(ops.MatrixSolveLs, [a, b, tensor(0, { dtype: "float64" })], { fast: false }),
);

interface RankOptions {
  /** Singular values up to this share of the largest count as zero; by default, only rounding. */
  rcond?: TensorLike;
}

function truncatedInverse(label: string, matrix: TensorLike, share: TensorLike): Tensor {
  const [a, rcond] = operands(label, matrix, share);
  const { s, u, v } = svd(a);
  const cutoff = s.max(-1, { keepDims: true }).mul(rcond.expandDims(-1));
  const kept = where(s.lessEqual(cutoff), 0, s).expandDims(-2);
  return apply(ops.DivNoNan, [v, kept]).matmul(u, { transposeB: true });
}

/** The shortest `x` that minimises the length of `a x - b`, for `a` of any shape and rank. */
export function lstsq(a: TensorLike, b: TensorLike, ...rest: [options?: RankOptions]): Tensor {
  const label = "linalg.lstsq";
  const { rcond } = settings<RankOptions>(label, rest, ["rcond"]);
  const truncated: Solver = (a, b) => truncatedInverse(label, a, rcond!).matmul(b);
  return solveSystem(label, a, b, rcond === undefined ? leastSquares : truncated);
}

/** The Moore-Penrose pseudo-inverse. */
export function pinv(a: TensorLike, ...rest: [options?: RankOptions]): Tensor {
  const label = "linalg.pinv";
  const { rcond } = settings<RankOptions>(label, rest, ["rcond"]);
  if (rcond !== undefined) return truncatedInverse(label, a, rcond);
  // As a solution it has a gradient at repeated singular values too. The identity is the small one.
  const [x] = operands(label, a);
  const ofWide = (wide: Tensor) => leastSquares(wide, identityFor(wide));
  const branches = [() => ofWide(x), () => transposed(ofWide(transposed(x)))] as const;
  const [rows, columns] = [sizeAlong(x, -2), sizeAlong(x, -1)];
  return typeof rows === "number" && typeof columns === "number"
    ? branches[rows <= columns ? 0 : 1]()
    : cond(x.dim(-2).lessEqual(columns), ...branches);
}
