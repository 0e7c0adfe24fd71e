// Choosing a random crop that covers enough of an object. It draws the words that TensorFlow does,
// and rounds as float32, so a seed gives the same crop.
import { apply, invalid, ops, toIndices } from "../../../internal.js";
import { tensorOf } from "../../format/tensors.js";
import { integersOf, rawTensor, specWith } from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";

/** [top, left, bottom, right], in pixels. */
type Box = readonly number[];

const { fround } = Math;
const WORDS_PER_ATTEMPT = 4;

function roundToEven(x: number): number {
  const nearest = Math.round(x);
  return nearest - x === 0.5 ? nearest - (nearest % 2) : nearest;
}

const areaOf = ([top, left, bottom, right]: Box) => (bottom - top) * (right - left);

function sharedArea(a: Box, b: Box): number {
  const along = (i: number) => Math.max(Math.min(a[i + 2], b[i + 2]) - Math.max(a[i], b[i]), 0);
  return along(0) * along(1);
}

/** A crop of an aspect ratio, with a share of the image's area within `shares`, if there is one. */
function randomCrop(
  [rows, columns]: number[],
  shares: number[],
  aspect: number,
  word: () => number,
) {
  const [least, most] = shares.map((share) => fround(fround(share * columns) * rows));
  const widthFor = (height: number) => roundToEven(fround(height * aspect));
  const heightFor = (area: number) => roundToEven(fround(Math.sqrt(fround(area / aspect))));
  const below = (count: number) => (count > 0 ? word() % count : 0);
  if (least > most) return undefined;

  let tallest = heightFor(most);
  if (widthFor(tallest) > columns) tallest = Math.floor((columns + 0.5 - 1e-7) / aspect);
  tallest = Math.min(widthFor(tallest) > columns ? tallest - 1 : tallest, rows);
  let height = Math.min(heightFor(least), tallest);
  if (height < tallest) height += below(tallest - height + 1);
  const area = () => fround(height * widthFor(height));
  if (area() < least) height++;
  if (area() > most) height--;

  const width = widthFor(height);
  if (area() < Math.max(least, 1) || area() > most || width > columns || height > rows)
    return undefined;
  const [top, left] = [below(rows - height), below(columns - width)];
  return [top, left, top + height, left + width];
}

export const sampleDistortedBox: HostedOp = (node, size, _boxes, _least, seed) => {
  const pair = (name: string, usual: number[]) => node.attr(name).list?.f ?? usual.map(fround);
  const [[narrowest, widest], shares] = [
    pair("aspect_ratio_range", [0.75, 1.33]),
    pair("area_range", [0.05, 1]),
  ];
  const attempts = node.count("max_attempts", 100);
  const dtype = size.dtype === "int64" ? "int64" : "int32";
  return {
    inputs: [
      specWith(dtype, [3]),
      specWith("float32", [-1, -1, 4]),
      specWith("float32", []),
      specWith(seed.dtype, [2]),
    ],
    outputs: {
      begin: specWith(dtype, [3]),
      size: specWith(dtype, [3]),
      bboxes: specWith("float32", [1, 1, 4]),
    },
    kernel(imageSize, boxes, least, seeds) {
      const sizes = integersOf(imageSize);
      const edges = [...(boxes.elements as Float32Array)];
      if (!edges.every((edge) => edge >= 0 && edge <= 1))
        throw invalid("boxes must lie from 0 to 1");
      if (edges.length === 0 && !node.attr("use_image_if_no_bounding_boxes").b) {
        throw invalid("there are no boxes, and use_image_if_no_bounding_boxes is not set");
      }
      const whole = [0, 0, sizes[0], sizes[1]];
      const pixels = edges.map((edge, i) => Math.trunc(fround(edge * sizes[i % 2])));
      const objects = Array.from({ length: edges.length / 4 }, (_, i) =>
        pixels.slice(4 * i, 4 * i + 4),
      );
      const covers = (crop: Box) => (object: Box) =>
        areaOf(object) >= 1 &&
        fround(sharedArea(crop, object) / areaOf(object)) >= Number(least.elements[0]);

      const count = toIndices([WORDS_PER_ATTEMPT * attempts], "random");
      const words = apply(ops.StatelessRandomUniformFullInt, [count, tensorOf(seeds)], {
        dtype: "int32",
      })
        .view<Int32Array>()
        .values();
      const word = () => words.next().value! >>> 0;
      let chosen: Box | undefined;
      for (let i = 0; i < attempts && !chosen; i++) {
        const fraction = (word() & 0x7fffff) / 0x800000;
        const crop = randomCrop(
          sizes,
          shares,
          fround(fraction * fround(widest - narrowest) + narrowest),
          word,
        );
        if (crop && (objects.length > 0 ? objects : [whole]).some(covers(crop))) chosen = crop;
      }
      const [top, left, bottom, right] = chosen ?? whole;
      return [
        rawTensor(dtype, [top, left, 0]),
        rawTensor(dtype, [bottom - top, right - left, -1]),
        rawTensor(
          "float32",
          (chosen ?? whole).map((edge, i) => edge / sizes[i % 2]),
          [1, 1, 4],
        ),
      ];
    },
  };
};

export const distortedBoxes: HostedOps = {
  StatelessSampleDistortedBoundingBox: sampleDistortedBox,
};
