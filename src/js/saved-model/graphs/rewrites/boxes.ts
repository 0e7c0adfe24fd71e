// Ops on boxes, each [y1, x1, y2, x2].
import { shape, type Tensor, tensor, vjp } from "../../../index.js";
import { ops } from "../../../internal.js";
import type { ImportedNode, Rewrites } from "../imported-node.js";

/** Each version of non-max suppression is the last one with some inputs fixed. */
function suppress(node: ImportedNode, boxes: Tensor, scores: Tensor, ...settings: Tensor[]) {
  const [most, iou = tensor(node.float("iou_threshold", 0.5)), least = tensor(LOWEST)] = settings;
  const inputs = [boxes, scores, most, iou, least, tensor(0)];
  const [selected_indices, , valid_outputs] = node.lowerTo(ops.NonMaxSuppressionV5, inputs);
  return { selected_indices, valid_outputs };
}

const LOWEST = -3.4028234663852886e38;

const crop = (node: ImportedNode, images: Tensor, ...rest: Tensor[]) =>
  node.lowerTo(ops.CropAndResize, [images.cast("float32"), ...rest])[0];

export const boxes: Rewrites = {
  CropAndResize: crop,
  CropAndResizeGradImage: (node, ...inputs) =>
    node.lowerTo(ops.CropAndResizeGradImage, inputs, { T: "float32" })[0].cast(node.dtype("T")),
  CropAndResizeGradBoxes: (node, dy, images, boxes, indices) =>
    vjp((at: Tensor) => crop(node, images, at, indices, shape(dy).slice([1], [2])), boxes)[1](
      dy,
    )[0],
  NonMaxSuppression: (node, boxes, scores, most) =>
    suppress(node, boxes, scores, most).selected_indices,
  NonMaxSuppressionV2: (node, boxes, scores, most, iou) =>
    suppress(node, boxes, scores, most, iou).selected_indices,
  NonMaxSuppressionV3: (node, boxes, scores, most, iou, least) =>
    suppress(node, boxes, scores, most, iou, least).selected_indices,
  NonMaxSuppressionV4: (node, boxes, scores, most, iou, least) =>
    suppress(node, boxes, scores, most, iou, least),
};
