// Drawing the outlines of boxes, which touches few of an image's pixels.
import { invalid } from "../../../internal.js";
import type { RawTensor } from "../../format/values.js";
import { specWith } from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";

/** TensorFlow's own colours, each as the halves of red, green and blue. */
const USUAL = ["220", "002", "200", "020", "101", "110", "100", "001", "022", "202"];

function paletteOf(colors: RawTensor | undefined, depth: number): number[][] {
  const [count, width] = colors?.shape ?? [0];
  if (count === 0 && depth === 1) return [[1]];
  if (count === 0) return USUAL.map((halves) => [...halves, 2].map((n) => Number(n) / 2));
  if (width < depth) throw invalid(`the images have ${depth} channels, and the colors ${width}`);
  const all = colors!.elements as Float32Array;
  return Array.from({ length: count }, (_, i) => [...all.subarray(i * width, i * width + depth)]);
}

function draw(images: RawTensor, boxes: RawTensor, colors?: RawTensor): RawTensor[] {
  const [batch, height, width, depth] = images.shape;
  if (![1, 3, 4].includes(depth))
    throw invalid(`images must have 1, 3 or 4 channels, got ${depth}`);
  if (boxes.shape[0] !== batch)
    throw invalid(`there are ${batch} images, and boxes for ${boxes.shape[0]}`);
  const palette = paletteOf(colors, depth);
  const canvas = (images.elements as Float32Array).slice();
  const edges = boxes.elements as Float32Array;
  for (let box = 0; 4 * box < edges.length; box++) {
    const [top, left, bottom, right] = [height, width, height, width].map((length, i) =>
      Math.trunc(Math.fround(edges[4 * box + i] * (length - 1))),
    );
    if (!(top <= bottom && left <= right)) continue;
    const image = Math.floor(box / boxes.shape[1]);
    const color = palette[(box % boxes.shape[1]) % palette.length].slice(0, depth);
    const line = (y1: number, x1: number, y2: number, x2: number) => {
      for (let y = Math.max(y1, 0); y <= Math.min(y2, height - 1); y++) {
        for (let x = Math.max(x1, 0); x <= Math.min(x2, width - 1); x++) {
          canvas.set(color, ((image * height + y) * width + x) * depth);
        }
      }
    };
    for (const y of [top, bottom]) line(y, left, y, right);
    for (const x of [left, right]) line(top, x, bottom, x);
  }
  return [{ ...images, elements: canvas }];
}

const drawBoxes: HostedOp = (_, images, _boxes, ...colors) => ({
  inputs: [
    specWith("float32", [-1, -1, -1, -1]),
    specWith("float32", [-1, -1, 4]),
    ...colors.slice(0, 1).map(() => specWith("float32", [-1, -1])),
  ],
  outputs: { output: specWith("float32", images.dims) },
  kernel: draw,
});

export const drawing: HostedOps = { DrawBoundingBoxes: drawBoxes, DrawBoundingBoxesV2: drawBoxes };
