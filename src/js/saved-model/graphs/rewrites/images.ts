// Bicubic resizing, as a weighted sum of four neighbours along each axis in turn.
import { range, type Tensor, unstack, where } from "../../../core.js";
import type { Rewrites, Step } from "../step.js";

/** TensorFlow reads its weights from a table with this many steps between two pixels. */
const TABLE_STEPS = 1024;

/** Keys's kernel, at distances of up to 2. */
function cubic(d: Tensor, a: number): Tensor {
  const near = d
    .mul(a + 2)
    .sub(a + 3)
    .mul(d.square())
    .add(1);
  const far = d.sub(5).mul(d).add(8).mul(d).sub(4).mul(a);
  return where(d.lessEqual(1), near, far);
}

function resizeAlong(step: Step, images: Tensor, axis: 1 | 2, size: Tensor): Tensor {
  const halfPixel = step.attr("half_pixel_centers").b;
  const [from, to] = [images.dim(axis), size].map((n) => n.cast("float32"));
  const aligned = to.greater(1).logicalAnd(step.attr("align_corners").b ?? false);
  const scale = where(aligned, from.sub(1).div(to.sub(1)), from.div(to));
  const pixels = range(size).cast("float32").expandDims(1);
  const centres = halfPixel ? pixels.add(0.5).mul(scale).sub(0.5) : pixels.mul(scale);
  const offsets = centres.sub(centres.floor()).mul(TABLE_STEPS).round().div(TABLE_STEPS);
  const neighbours = [-1, 0, 1, 2];
  const places = centres.floor().add(neighbours);
  const inside = places.clip(0, from.sub(1));

  let weights = cubic(offsets.sub(neighbours).abs(), halfPixel ? -0.5 : -0.75);
  if (halfPixel) {
    weights = where(places.equal(inside), weights, 0);
    weights = weights.div(weights.sum(1, { keepDims: true }));
  }
  const spread = weights.reshape(axis === 1 ? [size, 4, 1, 1] : [size, 4, 1]);
  return images
    .gather(inside.cast("int32"), { axis })
    .mul(spread)
    .sum(axis + 1);
}

export const images: Rewrites = {
  ResizeBicubic(step, x, size) {
    const [height, width] = unstack(size.ensureShape([2]));
    return resizeAlong(step, resizeAlong(step, x.cast("float32"), 1, height), 2, width);
  },
};
