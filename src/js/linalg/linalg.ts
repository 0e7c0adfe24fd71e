// The `linalg` namespace. Each function works on the matrices that the last two axes hold.
export { cholesky, det, eigh, lu, qr, slogdet, svd } from "./decompositions.js";
export { diag, diagPart, setDiag, trace } from "./diagonals.js";
export { expm } from "./expm.js";
export { choleskySolve, inv, lstsq, pinv, solve, triangularSolve } from "./solve.js";
