// The older forms of the ops on diagonals, the diagonals of whole tensors, and the cross product.
import { concat, linalg as la, rank, shape, type Tensor } from "../../../index.js";
import type { Rewrites } from "../imported-node.js";

const align = "left_left";

/** The first half of the sizes of `x`. */
const halfShape = (x: Tensor) => shape(x).slice([0], [rank(x).floorDiv(2)]);

export const linalg: Rewrites = {
  MatrixDiag: (_, diagonal) => la.diag(diagonal),
  MatrixDiagPart: (_, x) => la.diagPart(x),
  MatrixSetDiag: (_, x, diagonal) => la.setDiag(x, diagonal),
  MatrixDiagV2: (_, diagonal, k, numRows, numCols, paddingValue) =>
    la.diag(diagonal, { k, numRows, numCols, paddingValue, align }),
  MatrixDiagPartV2: (_, x, k, paddingValue) => la.diagPart(x, { k, paddingValue, align }),
  MatrixSetDiagV2: (_, x, diagonal, k) => la.setDiag(x, diagonal, { k, align }),
  Cross(_, a, b) {
    const next = (x: Tensor) => x.gather([1, 2, 0], { axis: -1 });
    return next(a.mul(next(b)).sub(next(a).mul(b)));
  },
  Diag: (_, x) => la.diag(x.reshape([-1])).reshape(concat([shape(x), shape(x)])),
  DiagPart(_, x) {
    const size = halfShape(x).prod();
    return la.diagPart(x.reshape([size, size])).reshape(halfShape(x));
  },
};
