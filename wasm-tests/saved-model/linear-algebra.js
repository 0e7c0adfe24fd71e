// A model of the functions of `linalg` that are more than one op, in the form of models.js.
import { linalg } from "defun";
import { sample, symmetrized } from "../grad/differences.js";
import { gradientOf, modelOf } from "./gradients.js";

export function linearAlgebra() {
  // The squares have full rank, which a sampled sinusoid has not.
  const matrices = (...shape) => sample(shape).add(0.3).square().mul(9).sin();
  const [square, tall, rhs] = [matrices(2, 3, 3), matrices(4, 3), matrices(2, 3, 2)];
  // The signs of eigenvectors and singular vectors are free.
  const squares = (results) => Object.values(results).map((x) => x.square());
  const functions = [
    ["solve_vector", (a, b) => [linalg.solve(a, b)], [square, sample([3])]],
    ["solve_shared", (a, b) => [linalg.solve(a, b)], [matrices(3, 3), rhs]],
    ["cholesky_solve", (l, b) => [linalg.choleskySolve(l, b)], [square, rhs]],
    ["lstsq", (a, b) => [linalg.lstsq(a, b)], [tall, sample([4])]],
    ["pinv", (a) => [linalg.pinv(a), linalg.pinv(a, { rcond: 0.6 })], [tall]],
    ["expm", (a) => [linalg.expm(a.mul(5))], [square]],
    ["eigh", (a) => squares(linalg.eigh(symmetrized(a))), [square]],
    ["eigenvalues", (a) => [linalg.eigh(a, { computeVectors: false }).values], [square]],
    ["svd", (a) => squares(linalg.svd(a)), [tall]],
    ["singular_values", (a) => [linalg.svd(a, { computeUv: false }).s], [tall]],
    ["band", (a) => [linalg.setDiag(a, linalg.diagPart(a, [0, 1]).neg(), [-1, 0])], [square]],
    ["band_offset", (v) => [linalg.diag(v, 1).reshape([-1])], [sample([2])]],
    ["trace", (a) => [linalg.trace(a)], [square]],
  ];
  return modelOf(
    functions.flatMap(([name, f, args]) => [
      [name, f, args],
      [`${name}_gradient`, gradientOf(f, [...args.keys()]), args],
    ]),
  );
}
