// Projective transforms. They are made of gathers and arithmetic, so that the transform itself has
// a gradient, which TensorFlow's op lacks.
import { describe, invalid } from "../../base/errors.js";
import { shapesAgree } from "../../base/spec.js";
import { type TensorLike, toTensor } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { choice, type Indices, settings, toInt32, toVector } from "../arguments.js";
import { converted } from "../constants.js";
import { fill, range } from "../creation.js";
import { concat } from "../joining.js";
import { where } from "../logic.js";

/** How each fill mode moves a position towards an image of `length` pixels, which end at `last`. */
const FOLDS: Record<string, (at: Tensor, length: Tensor, last: Tensor) => Tensor> = {
  reflect(at, length, last) {
    const phase = at.mod(length.mul(2));
    return where(phase.less(length), phase, length.add(last).sub(phase));
  },
  wrap(at, length, last) {
    const turns = at.abs().div(last.maximum(1)).floor();
    const back = where(at.less(0), turns.add(1).neg(), where(at.greater(last), turns, 0));
    return at.sub(back.mul(length));
  },
  nearest: (at) => at,
};

/** Rounds halves away from zero. */
const nearestTo = (at: Tensor) =>
  where(at.sub(at.round()).abs().equal(0.5), at.add(at.sign().mul(0.5)), at.round());

interface TransformOptions {
  /** Bilinear by default. */
  interpolation?: "bilinear" | "nearest";
  /** What lies outside an image: `fillValue`, which is the default, or the image's own pixels. */
  fillMode?: "constant" | "reflect" | "wrap" | "nearest";
  /** 0 by default. */
  fillValue?: TensorLike;
  /** The result's [height, width], by default that of the images. */
  outputShape?: Indices;
}

/**
 * Warps images, or one image. A transform is [a0, a1, a2, b0, b1, b2, c0, c1], and there is one for
 * all the images or one for each. The result's pixel at (x, y) is the image's at
 * ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where k is c0 x + c1 y + 1. Keeps the dtype.
 */
export function transform(
  images: TensorLike,
  transforms: TensorLike,
  ...rest: [options?: TransformOptions]
): Tensor {
  const label = "image.transform";
  const given = settings<TransformOptions>(label, rest, [
    "interpolation",
    "fillMode",
    "fillValue",
    "outputShape",
  ]);
  const method = choice(label, "interpolation", given.interpolation, ["bilinear", "nearest"]);
  const mode = choice(label, "fillMode", given.fillMode, ["constant", ...Object.keys(FOLDS)]);
  const input = toTensor(images, label);
  if (input.dims?.length === 3) return transform(input.expandDims(), transforms, given).squeeze(0);

  const real = input.dtype === "float64" ? "float64" : "float32";
  let rows = converted(transforms, real, label);
  if (rows.dims?.length === 1) rows = rows.expandDims();
  const fits = [1, input.dims?.[0] ?? -1].some((count) => shapesAgree(rows.dims, [count, 8]));
  if (!fits || !shapesAgree(input.dims, [-1, -1, -1, -1])) {
    throw invalid(
      `${label}: expected images [batch, height, width, channels] and transforms [8] or [batch, 8], got ${describe(input)} and ${describe(rows)}`,
    );
  }
  const [batch, height, width, channels] = [0, 1, 2, 3].map((axis) => input.dim(axis));
  const size = toInt32(toVector(given.outputShape ?? [height, width], label));
  const [down, across] = size.unstack({ count: 2 }).map((n) => range(n).cast(real));
  const t = rows.broadcastTo([batch, 8]).reshape([batch, 8, 1, 1]).unstack({ axis: 1, count: 8 });
  const plane = (i: number) =>
    t[i]
      .mul(across)
      .add(t[i + 1].mul(down.expandDims(1)))
      .add(t[i + 2] ?? 1);
  const finite = plane(6).notEqual(0);
  const depth = where(finite, plane(6), 1);
  const [y, x] = [height, width].map((n, axis) => {
    const [at, length] = [plane(axis ? 0 : 3).div(depth), n.cast(real)];
    const last = length.sub(1);
    return mode === "constant" ? at : FOLDS[mode](at, length, last).clip(0, last);
  });

  // What lies outside is one more pixel, after all the others.
  const count = batch.mul(height).mul(width);
  const outside = fill([1, channels], converted(given.fillValue ?? 0, input.dtype, label));
  const pixels = concat([input.reshape([count, channels]), outside]);
  const top = range(batch).mul(height).reshape([batch, 1, 1]);
  const within = (at: Tensor, n: Tensor) => at.greaterEqual(0).logicalAnd(at.less(n.cast(real)));
  const read = (row: Tensor, column: Tensor) => {
    const inside = within(row, height).logicalAnd(within(column, width)).logicalAnd(finite);
    const index = top.add(row.cast("int32")).mul(width).add(column.cast("int32"));
    return pixels.gather(where(inside, index, count));
  };
  if (method === "nearest") return read(nearestTo(y), nearestTo(x));

  const blend = (at: Tensor, pixel: (position: Tensor) => Tensor) => {
    const [low, high] = [at.floor(), at.floor().add(1)];
    const term = (position: Tensor, weight: Tensor) => pixel(position).mul(weight.expandDims(3));
    return term(low, high.sub(at)).add(term(high, at.sub(low)));
  };
  const blended = blend(y, (row) => blend(x, (column) => read(row, column).cast(real)));
  return blended.cast(input.dtype);
}
