// Ops on boxes, each [y1, x1, y2, x2].
import { checkType } from "../../base/errors.js";
import { apply, applyAll } from "../../dispatch/apply.js";
import { type TensorLike, toIndices } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import {
  choice,
  type Index,
  type Indices,
  type Settings,
  settings,
  toInt32,
  toVector,
} from "../arguments.js";
import { converted } from "../constants.js";
import { reshape } from "../layout.js";

/** Boxes as float32. An empty array does not tell its width. */
function toBoxes(given: TensorLike, label: string): Tensor {
  const boxes = converted(given, "float32", label);
  return String(boxes.dims) === "0" ? reshape(boxes, [0, 4]) : boxes;
}

interface SuppressionOptions {
  /** How many boxes to keep at most. By default there is no limit. */
  maxOutputSize?: Index;
  /** A box is dropped if its intersection over union with a kept one is above this: 0.5 by default. */
  iouThreshold?: TensorLike;
  /** Only boxes with a score above this are kept. */
  scoreThreshold?: TensorLike;
  /** Above 0, an overlap drops no box, but multiplies its score by exp(-iou² / (2 softNmsSigma)). */
  softNmsSigma?: TensorLike;
}

/** As `nonMaxSuppression`, and with the scores of the kept boxes, which `softNmsSigma` lowers. */
export function nonMaxSuppressionWithScores(
  boxes: TensorLike,
  scores: TensorLike,
  ...rest: Settings<Index, SuppressionOptions>
): { indices: Tensor; scores: Tensor } {
  const { label } = ops.NonMaxSuppressionV5;
  const {
    maxOutputSize = 2 ** 31 - 1,
    iouThreshold = 0.5,
    scoreThreshold = -Infinity,
    softNmsSigma = 0,
  } = settings<SuppressionOptions>(label, rest, [
    "maxOutputSize",
    "iouThreshold",
    "scoreThreshold",
    "softNmsSigma",
  ]);
  const float = (x: TensorLike) => converted(x, "float32", label);
  const [indices, kept] = applyAll(ops.NonMaxSuppressionV5, [
    toBoxes(boxes, label),
    float(scores),
    toInt32(toIndices(maxOutputSize, label)),
    ...[iouThreshold, scoreThreshold, softNmsSigma].map(float),
  ]);
  return { indices, scores: kept };
}

/**
 * Goes through boxes of [count, 4] from the highest score down, and keeps each that does not overlap
 * a kept one too much. Gives their indices, as int32.
 */
export const nonMaxSuppression = (
  boxes: TensorLike,
  scores: TensorLike,
  ...rest: Settings<Index, SuppressionOptions>
): Tensor => nonMaxSuppressionWithScores(boxes, scores, ...rest).indices;

interface CropOptions {
  /** Bilinear by default. */
  method?: "bilinear" | "nearest";
  /** The value of what lies outside the image, 0 by default. */
  extrapolationValue?: number;
}

/**
 * Cuts each box from the image of the batch that `boxIndices` names, and scales it to
 * [height, width]. Boxes are [y1, x1, y2, x2], from 0 at the first pixel to 1 at the last. Gives
 * float32, and has gradients for the images and the boxes.
 */
export function cropAndResize(
  images: TensorLike,
  boxes: TensorLike,
  boxIndices: TensorLike,
  cropSize: Indices,
  ...rest: [options?: CropOptions]
): Tensor {
  const { label } = ops.CropAndResize;
  const { method, extrapolationValue = 0 } = settings<CropOptions>(label, rest, [
    "method",
    "extrapolationValue",
  ]);
  checkType(label, "extrapolationValue", extrapolationValue, "number");
  const inputs = [
    converted(images, "float32", label),
    toBoxes(boxes, label),
    toInt32(toIndices(boxIndices, label)),
    toInt32(toVector(cropSize, label)),
  ];
  return apply(ops.CropAndResize, inputs, {
    method: choice(label, "method", method, ["bilinear", "nearest"]),
    extrapolation_value: extrapolationValue,
  });
}
