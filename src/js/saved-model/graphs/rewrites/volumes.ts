// Pooling of volumes, and its gradients.
import { avgPool3d, maxPool3d, type Tensor, zeros } from "../../../index.js";
import type { ImportedNode, Rewrites } from "../imported-node.js";
import { backprop } from "./backprop.js";

type Unary = (x: Tensor) => Tensor;

function pooling(node: ImportedNode, pool: typeof maxPool3d): Unary {
  const [size, strides] = ["ksize", "strides"].map((name) => node.attr(name).list?.i.map(Number));
  const padding = node.text("padding") === "SAME" ? "same" : "valid";
  return (x) => pool(x, { size, strides, padding });
}

export const volumes: Rewrites = {
  AvgPool3D: (node, x) => pooling(node, avgPool3d)(x),
  AvgPool3DGrad: (node, shape, dy) =>
    backprop(pooling(node, avgPool3d), zeros(shape, dy.dtype), dy),
  MaxPool3D: (node, x) => pooling(node, maxPool3d)(x),
  MaxPool3DGrad: (node, x, _y, dy) => backprop(pooling(node, maxPool3d), x, dy),
  MaxPool3DGradGrad: (node, x, y, dx) =>
    backprop((dy) => backprop(pooling(node, maxPool3d), x, dy), y.zerosLike(), dx),
};
