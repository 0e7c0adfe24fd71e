// Ops on boxes, each [y1, x1, y2, x2].
import { type Tensor, tensor } from "../../../index.js";
import { ops } from "../../../internal.js";
import { typeNumber } from "../../format/dtypes.js";
import { blank } from "../../format/protobuf.js";
import { variantOf } from "../definition.js";
import { sampleDistortedBox } from "../hosted/distorted-boxes.js";
import { lowerHosted } from "../hosted/hosted-op.js";
import { ImportedNode, type Rewrites } from "../imported-node.js";
import { backprop } from "./backprop.js";
import { LOWEST_FLOAT32 } from "./pooling.js";
import { sizeOfImages } from "./resampling.js";
import { seedFor } from "./streams.js";

/** Each version of non-max suppression is the last one with some inputs fixed. */
function suppress(node: ImportedNode, boxes: Tensor, scores: Tensor, ...settings: Tensor[]) {
  const [most, iou = tensor(node.float("iou_threshold", 0.5)), least = tensor(LOWEST_FLOAT32)] =
    settings;
  const inputs = [boxes, scores, most, iou, least, tensor(0)];
  const [selected_indices, , valid_outputs] = node.lowerTo(ops.NonMaxSuppressionV5, inputs);
  return { selected_indices, valid_outputs };
}

const crop = (node: ImportedNode, images: Tensor, ...rest: Tensor[]) =>
  node.lowerTo(ops.CropAndResize, [images.cast("float32"), ...rest])[0];

/** The stateless op, with a new seed at each run. */
function sampleBox(node: ImportedNode, size: Tensor, boxes: Tensor, least: Tensor) {
  const own = [...node.def.attrs].filter(([name]) => !/^(seed2?|min_object_covered)$/.test(name));
  const attrs = new Map(own).set("Tseed", { ...blank("Attr"), type: typeNumber("int64") });
  const def = variantOf(node.def, { op: "StatelessSampleDistortedBoundingBox", attrs });
  const inputs = [size, boxes, least, seedFor(node)];
  return lowerHosted(sampleDistortedBox, new ImportedNode(def, node.library), inputs);
}

export const boxes: Rewrites = {
  CropAndResize: crop,
  CropAndResizeGradImage: (node, ...inputs) =>
    node.lowerTo(ops.CropAndResizeGradImage, inputs, { T: "float32" })[0].cast(node.dtype("T")),
  CropAndResizeGradBoxes: (node, dy, images, boxes, indices) =>
    backprop((at) => crop(node, images, at, indices, sizeOfImages(dy)), boxes, dy),
  NonMaxSuppression: (node, boxes, scores, most) =>
    suppress(node, boxes, scores, most).selected_indices,
  NonMaxSuppressionV2: (node, boxes, scores, most, iou) =>
    suppress(node, boxes, scores, most, iou).selected_indices,
  NonMaxSuppressionV3: (node, boxes, scores, most, iou, least) =>
    suppress(node, boxes, scores, most, iou, least).selected_indices,
  NonMaxSuppressionV4: (node, boxes, scores, most, iou, least) =>
    suppress(node, boxes, scores, most, iou, least),
  SampleDistortedBoundingBox: (node, size, boxes) =>
    sampleBox(node, size, boxes, tensor(node.float("min_object_covered", 0.1))),
  SampleDistortedBoundingBoxV2: sampleBox,
};
