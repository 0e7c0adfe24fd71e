// Pooling of volumes, and its gradients.
import { avgPool3d, maxPool3d, type Tensor, vjp, zeros } from "../../../index.js";
import { invalid } from "../../../internal.js";
import type { ImportedNode, Rewrites } from "../imported-node.js";

type Unary = (x: Tensor) => Tensor;

function pooling(node: ImportedNode, pool: typeof maxPool3d): Unary {
  if (node.channelsFirst) throw invalid("the channels must be last");
  const [size, strides] = ["ksize", "strides"].map((name) => node.attr(name).list?.i.map(Number));
  const padding = node.text("padding") === "SAME" ? "same" : "valid";
  return (x) => pool(x, { size, strides, padding });
}

/** The transpose of the derivative of `f` at `x`. */
const pullback =
  (f: Unary, x: Tensor): Unary =>
  (upstream) =>
    vjp(f, x)[1](upstream)[0];

export const volumes: Rewrites = {
  AvgPool3D: (node, x) => pooling(node, avgPool3d)(x),
  AvgPool3DGrad: (node, shape, dy) =>
    pullback(pooling(node, avgPool3d), zeros(shape, dy.dtype))(dy),
  MaxPool3D: (node, x) => pooling(node, maxPool3d)(x),
  MaxPool3DGrad: (node, x, _y, dy) => pullback(pooling(node, maxPool3d), x)(dy),
  MaxPool3DGradGrad: (node, x, y, dx) =>
    pullback(pullback(pooling(node, maxPool3d), x), y.zerosLike())(dx),
};
