// Resizing by weighted sums along each axis in turn. The weights are a sparse matrix with just the
// taps that TensorFlow reads, so the cost is theirs, and a NaN spreads no further than it does there.
import { argWhere, range, stack, type Tensor, where } from "../../../index.js";
import { apply, invalid, ops } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

/** What each pixel of the result is a sum of. Each broadcasts to [pixels of the result, taps]. */
export interface Taps {
  pixels: Tensor;
  weights: Tensor;
  /** By default, all. */
  used?: Tensor;
}

/** The taps that take an axis, 0 or 1, from one length to another. Both are float32 scalars. */
export type Sampler = (from: Tensor, to: Tensor, axis: number) => Taps;

/**
 * Resamples images to [height, width]. If `transposed`, this is the gradient of resampling from that
 * size.
 */
export function resample(
  images: Tensor,
  size: Tensor,
  sampler: Sampler,
  transposed = false,
): Tensor {
  return size.unstack({ count: 2 }).reduce(
    (x, length, axis) => {
      const [from, to] = transposed ? [length, x.dim(axis + 1)] : [x.dim(axis + 1), length];
      const taps = sampler(from.cast("float32"), to.cast("float32"), axis);
      const entries = argWhere(taps.used ?? taps.pixels.onesLike());
      const columns = taps.pixels.gatherNd(entries).cast("int32");
      const matrix = [
        stack([entries.gather(0, 1), columns], 1).cast("int64"),
        taps.weights.gatherNd(entries).cast(x.dtype),
        stack([to, from]).cast("int64"),
      ];
      // Each of these orders is its own inverse.
      const order = axis === 0 ? [1, 0, 2, 3] : [2, 1, 0, 3];
      const others = order.slice(1).map((i) => x.dim(i));
      const rows = x.transpose(order).reshape([x.dim(axis + 1), others.reduce((a, b) => a.mul(b))]);
      return apply(ops.SparseTensorDenseMatMul, [...matrix, rows], { adjoint_a: transposed })
        .reshape([length, ...others])
        .transpose(order);
    },
    images.ensureShape([null, null, null, null]),
  );
}

export const sizeOfImages = (images: Tensor): Tensor => stack([images.dim(1), images.dim(2)]);

/** How many pixels of the input one of the output stands for. */
function scaleOf(node: ImportedNode, from: Tensor, to: Tensor): Tensor {
  const ends = to
    .greater(1)
    .logicalAnd(node.attr("align_corners").b ?? false)
    .cast("float32");
  return from.sub(ends).div(to.sub(ends));
}

const area =
  (node: ImportedNode): Sampler =>
  (from, to) => {
    const scale = scaleOf(node, from, to);
    const [starts, ends] = [0, 1].map((side) => range(to).add(side).expandDims(1).mul(scale));
    const pixels = starts.floor().add(range(scale.ceil().add(2)));
    return {
      pixels: pixels.minimum(from.sub(1)),
      weights: ends.minimum(pixels.add(1)).sub(starts.maximum(pixels)).div(scale),
      used: pixels.less(ends),
    };
  };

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

const normalized = (weights: Tensor) => weights.divNoNan(weights.sum(1, { keepDims: true }));

/** TensorFlow reads its weights from a table with this many steps between two pixels. */
const TABLE_STEPS = 1024;

const bicubic =
  (node: ImportedNode): Sampler =>
  (from, to) => {
    const halfPixel = node.attr("half_pixel_centers").b;
    const shift = halfPixel ? 0.5 : 0;
    const centres = range(to)
      .expandDims(1)
      .add(shift)
      .mul(scaleOf(node, from, to))
      .sub(shift);
    const offsets = centres.sub(centres.floor()).mul(TABLE_STEPS).round().div(TABLE_STEPS);
    const neighbours = [-1, 0, 1, 2];
    const positions = centres.floor().add(neighbours);
    const pixels = positions.clip(0, from.sub(1));
    const weights = cubic(offsets.sub(neighbours).abs(), halfPixel ? -0.5 : -0.75);
    if (!halfPixel) return { pixels, weights };
    return { pixels, weights: normalized(where(positions.equal(pixels), weights, 0)) };
  };

/** A radius, and the weight at each distance up to that. */
type Kernel = readonly [radius: number, weight: (distance: Tensor) => Tensor];

const lanczos = (radius: number): Kernel => [
  radius,
  (d) => {
    const angle = d.mul(Math.PI);
    const waves = angle.sin().mul(angle.div(radius).sin()).mul(radius);
    return where(d.lessEqual(1e-3), 1, waves.divNoNan(angle.square()));
  },
];

function mitchell(d: Tensor): Tensor {
  const near = d.mul(21).sub(36).mul(d.square()).add(16);
  const far = d.mul(-7).add(36).mul(d).sub(60).mul(d).add(32);
  return where(d.less(1), near, far).div(18);
}

const KERNELS = new Map<string, Kernel>([
  ["box", [1, (d) => d.neg().add(0.5).sign().add(1).div(2)]],
  ["triangle", [1, (d) => d.neg().add(1)]],
  ["gaussian", [1.5, (d) => where(d.less(1.5), d.square().mul(-2).exp(), 0)]],
  ["keyscubic", [2, (d) => cubic(d, -0.5)]],
  ["mitchellcubic", [2, mitchell]],
  ["lanczos1", lanczos(1)],
  ["lanczos3", lanczos(3)],
  ["lanczos5", lanczos(5)],
]);

function scaled(node: ImportedNode, scales: Tensor, shifts: Tensor): Sampler {
  const name = node.text("kernel_type", "lanczos3").toLowerCase();
  const [radius, weight] = KERNELS.get(name) ?? [];
  if (!radius || !weight) throw invalid(`defun has no ${name} kernel`);
  return (from, to, axis) => {
    const scale = scales.gather(axis).reciprocal();
    const width = (node.attr("antialias").b ?? true) ? scale.maximum(1) : scale.onesLike();
    const reach = width.mul(radius);
    const centres = range(to)
      .expandDims(1)
      .add(0.5)
      .mul(scale)
      .sub(scale.mul(shifts.gather(axis)));
    const inside = centres.greaterEqual(0).logicalAnd(centres.lessEqual(from));
    const first = centres.sub(reach).sub(0.5).ceil().clip(0, from.sub(1));
    const pixels = where(inside, first, 0).add(range(reach.ceil().mul(2).add(1).minimum(from)));
    const distances = pixels.add(0.5).sub(centres).abs().mul(width.reciprocal());
    const used = pixels.less(from);
    const counts = distances.lessEqual(radius).logicalAnd(inside).logicalAnd(used);
    return { pixels, weights: normalized(where(counts, weight(distances), 0)), used };
  };
}

const resizeBy =
  (sampler: (node: ImportedNode) => Sampler): Rewrite =>
  (node, images, size) =>
    resample(images.cast("float32"), size, sampler(node));

export const resampling: Rewrites = {
  ResizeArea: resizeBy(area),
  ResizeBicubic: resizeBy(bicubic),
  ResizeBicubicGrad: (node, dy, images) =>
    resample(dy, sizeOfImages(images), bicubic(node), true).cast(images.dtype),
  ScaleAndTranslate: (node, images, size, scales, shifts) =>
    resample(images.cast("float32"), size, scaled(node, scales, shifts)),
  ScaleAndTranslateGrad: (node, dy, images, scales, shifts) =>
    resample(dy, sizeOfImages(images), scaled(node, scales, shifts), true),
};
