// Resizing and cropping of images.
import assert from "node:assert/strict";
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import { assertLikeCpu, noise, observedOnGpu } from "./support/device.js";
import { test } from "./support/host.js";

const MODES = [{}, { align_corners: true }, { half_pixel_centers: true }];
const sizeOf = (size) => df.tensor(size, { dtype: "int32" });

// biome-ignore format: a table. Some positions of the first two are whole but for rounding.
const RESIZES = [
  [[1, 14, 26, 1], [46, 22]],
  [[2, 2, 3, 4], [82, 15]],
  [[1, 31, 1, 3], [1, 6]],
  [[1, 5, 6, 8], [5, 6]],
];

for (const [shape, size] of RESIZES) {
  test(`[${shape}] resized to [${size}], and the gradients`, async () => {
    const args = [noise(shape), noise([shape[0], ...size, shape[3]])];
    const nearest = (x) =>
      MODES.map((mode) => apply(ops.ResizeNearestNeighbor, [x, sizeOf(size)], mode));
    const others = (x, cotangent) =>
      MODES.flatMap((mode) => [
        apply(ops.ResizeBilinear, [x, sizeOf(size)], mode).add(1),
        apply(ops.ResizeBilinearGrad, [cotangent, x], mode),
        apply(ops.ResizeNearestNeighborGrad, [cotangent, sizeOf(shape.slice(1, 3))], mode),
      ]);
    await assertLikeCpu(nearest, [args[0]], 0);
    await assertLikeCpu(others, args);
  });
}

test("images of integers are resized, with what follows, in one dispatch", async () => {
  const pixels = noise([1, 9, 7, 3]).add(1).mul(127);
  for (const dtype of ["uint8", "int32"]) {
    const prepare = (x) => df.resize(x, [12, 12]).div(255);
    assert.equal((await assertLikeCpu(prepare, [pixels.cast(dtype)])).length, 1);
  }
  for (const dtype of ["int32", "int64"]) {
    await assertLikeCpu((x) => df.resize(x, [4, 11], { method: "nearest" }), [pixels.cast(dtype)]);
  }
});

// biome-ignore format: a table
const CROPS = [
  [[2, 23, 38, 3], [8, 14], "bilinear"],
  [[2, 100, 7, 4], [12, 1], "bilinear"],
  [[2, 30, 11, 4], [20, 7], "nearest"],
];

for (const [shape, size, method] of CROPS) {
  test(`boxes of [${shape}] cropped to [${size}] have the CPU's edges, ${method}`, async () => {
    // Whether the last sample of a box that ends at 0 or 1 is inside depends on its rounding.
    const corners = noise([200, 2]).abs();
    const boxes = df.concat([
      df.concat([corners, df.onesLike(corners)], 1),
      df.concat([corners, df.zerosLike(corners)], 1),
      noise([20, 4]).add(0.5),
    ]);
    const indices = noise([420]).greater(0).cast("int32");
    const crop = (...args) =>
      df.image.cropAndResize(...args, size, { method, extrapolationValue: 7 }).mul(2);
    await assertLikeCpu(crop, [noise(shape), boxes, indices]);
  });
}

test("a box in no image, or that is not finite, is the CPU's error", async () => {
  for (const [edge, index] of [
    [1, 2],
    [1, -1],
    [Infinity, 0],
  ]) {
    const crop = df.fn((...args) => df.image.cropAndResize(...args, [3, 3]));
    const boxes = df.tensor([0, 0, 1, 1, 0, 0, 1, edge], { shape: [2, 4] });
    const args = [noise([2, 4, 4, 1]), boxes, sizeOf([0, index])];
    const { error, fallbacks } = await observedOnGpu(crop, args);
    assert.deepEqual(fallbacks, []);
    const firstLine = ({ message }) => message.split("\n")[0];
    assert.throws(
      () => crop(...args),
      (expected) => {
        assert.deepEqual([error.code, firstLine(error)], [expected.code, firstLine(expected)]);
        return true;
      },
    );
  }
});
