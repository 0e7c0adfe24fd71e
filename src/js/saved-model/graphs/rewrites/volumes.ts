// Pooling of volumes, and its gradients.
import { avgPool3d, maxPool3d, type Tensor, where, zeros } from "../../../index.js";
import type { ImportedNode, Rewrites } from "../imported-node.js";
import { backprop } from "./backprop.js";
import { spatial, windowPixels } from "./patches.js";

type Unary = (x: Tensor) => Tensor;

function pooling(node: ImportedNode, pool: typeof maxPool3d): Unary {
  const [size, strides] = ["ksize", "strides"].map((name) => node.attr(name).list?.i.map(Number));
  const padding = node.text("padding") === "SAME" ? "same" : "valid";
  return (x) => pool(x, { size, strides, padding });
}

/** In TensorFlow, each tap that is this near its window's maximum gets all of the gradient. */
const TIE = 1e-5;

/** Takes the maximum along one axis after another, and hands `dy` back through each. */
function toEveryTie(node: ImportedNode, x: Tensor, dy: Tensor, axis: number): Tensor {
  if (axis > 3) return dy;
  const [size, stride] = ["ksize", "strides"].map((name) => spatial(node, name, 3)[axis - 1]);
  const pixels = windowPixels(node, x.dim(axis), size, stride);
  const nearest = pixels.minimum(x.dim(axis).sub(1)).maximum(0);
  const isInside = pixels.equal(nearest).reshape([-1, size, ...Array(4 - axis).fill(1)]);
  const cut = (x: Tensor) => x.gather(nearest, axis);
  const windows = cut(x);
  const top = windows.max(axis + 1);
  const isTie = top
    .expandDims(axis + 1)
    .sub(windows)
    .less(TIE)
    .logicalAnd(isInside);
  const upstream = toEveryTie(node, top, dy, axis + 1).expandDims(axis + 1);
  return backprop(cut, x, where(isTie, upstream, 0));
}

export const volumes: Rewrites = {
  AvgPool3D: (node, x) => pooling(node, avgPool3d)(x),
  AvgPool3DGrad: (node, shape, dy) =>
    backprop(pooling(node, avgPool3d), zeros(shape, dy.dtype), dy),
  MaxPool3D: (node, x) => pooling(node, maxPool3d)(x),
  MaxPool3DGrad: (node, x, _y, dy) => toEveryTie(node, x, dy, 1),
  MaxPool3DGradGrad: (node, x, y, dx) =>
    backprop((dy) => backprop(pooling(node, maxPool3d), x, dy), y.zerosLike(), dx),
};
