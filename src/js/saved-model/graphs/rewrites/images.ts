// Resizing, as weighted sums along each axis in turn, and contrast.
import { einsum, range, type Tensor, unstack, where } from "../../../index.js";
import { invalid } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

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

/** How many pixels of the input one of the output stands for. */
function scaleOf(node: ImportedNode, from: Tensor, to: Tensor): Tensor {
  const aligned = to.greater(1).logicalAnd(node.attr("align_corners").b ?? false);
  return where(aligned, from.sub(1).div(to.sub(1)), from.div(to));
}

function bicubicAlong(node: ImportedNode, images: Tensor, axis: 1 | 2, size: Tensor): Tensor {
  const halfPixel = node.attr("half_pixel_centers").b;
  const [from, to] = [images.dim(axis), size].map((n) => n.cast("float32"));
  const scale = scaleOf(node, from, to);
  const pixels = range(size).cast("float32").expandDims(1);
  const centres = halfPixel ? pixels.add(0.5).mul(scale).sub(0.5) : pixels.mul(scale);
  const offsets = centres.sub(centres.floor()).mul(TABLE_STEPS).round().div(TABLE_STEPS);
  const neighbours = [-1, 0, 1, 2];
  const positions = centres.floor().add(neighbours);
  const inside = positions.clip(0, from.sub(1));

  let weights = cubic(offsets.sub(neighbours).abs(), halfPixel ? -0.5 : -0.75);
  if (halfPixel) {
    weights = where(positions.equal(inside), weights, 0);
    weights = weights.div(weights.sum(1, { keepDims: true }));
  }
  const spread = weights.reshape(axis === 1 ? [size, 4, 1, 1] : [size, 4, 1]);
  return images
    .gather(inside.cast("int32"), { axis })
    .mul(spread)
    .sum(axis + 1);
}

type Kernel = (distance: Tensor) => Tensor;

const sinc = (x: Tensor) => where(x.less(1e-3), 1, x.mul(Math.PI).sin().div(x.mul(Math.PI)));
const within =
  (radius: number, kernel: Kernel): Kernel =>
  (d) =>
    where(d.less(radius), kernel(d), 0);
const lanczos = (radius: number) => within(radius, (d) => sinc(d).mul(sinc(d.div(radius))));

function mitchell(d: Tensor): Tensor {
  const near = d.mul(21).sub(36).mul(d.square()).add(16);
  const far = d.mul(-7).add(36).mul(d).sub(60).mul(d).add(32);
  return where(d.less(1), near, far).div(18);
}

const KERNELS = new Map<string, Kernel>([
  ["triangle", within(1, (d) => d.neg().add(1))],
  ["gaussian", within(1.5, (d) => d.square().mul(-2).exp())],
  ["keyscubic", within(2, (d) => cubic(d, -0.5))],
  ["mitchellcubic", within(2, mitchell)],
  ["lanczos3", lanczos(3)],
  ["lanczos5", lanczos(5)],
]);

/** Resizes by a matrix of [to, from] weights for each of the two axes. */
function resampled(
  x: Tensor,
  size: Tensor,
  weigh: (from: Tensor, to: Tensor, i: number) => Tensor,
): Tensor {
  const [rows, columns] = [0, 1].map((i) =>
    weigh(x.dim(i + 1).cast("float32"), size.gather(i).cast("float32"), i),
  );
  return einsum("xw,bywc->byxc", columns, einsum("yh,bhwc->bywc", rows, x.cast("float32")));
}

const resizeArea: Rewrite = (node, x, size) =>
  resampled(x, size, (from, to) => {
    const scale = scaleOf(node, from, to);
    const starts = range(to).expandDims(1).mul(scale);
    const pixels = range(from);
    // The last pixel also stands for all that lies beyond it.
    const ends = where(pixels.add(1).less(from), pixels.add(1), Infinity);
    return starts.add(scale).minimum(ends).sub(starts.maximum(pixels)).maximum(0).div(scale);
  });

const scaleAndTranslate: Rewrite = (node, x, size, scales, shifts) => {
  const name = node.text("kernel_type", "lanczos3");
  const kernel = KERNELS.get(name);
  if (!kernel) throw invalid(`defun has no ${name} kernel`);
  return resampled(x, size, (from, to, i) => {
    const scale = scales.gather(i).reciprocal();
    const centres = range(to).expandDims(1).add(0.5).sub(shifts.gather(i)).mul(scale);
    const width = (node.attr("antialias").b ?? true) ? scale.maximum(1) : 1;
    const weights = kernel(range(from).add(0.5).sub(centres).abs().div(width));
    const inside = centres.greaterEqual(0).logicalAnd(centres.lessEqual(from));
    return where(inside, weights.divNoNan(weights.sum(1, { keepDims: true })), 0);
  });
};

export const images: Rewrites = {
  AdjustContrastv2(_, x, factor) {
    const mean = x.mean([-3, -2], { keepDims: true });
    return x.sub(mean).mul(factor).add(mean);
  },
  ResizeArea: resizeArea,
  ScaleAndTranslate: scaleAndTranslate,
  ResizeBicubic(node, x, size) {
    const [height, width] = unstack(size.ensureShape([2]));
    return bicubicAlong(node, bicubicAlong(node, x.cast("float32"), 1, height), 2, width);
  },
};
