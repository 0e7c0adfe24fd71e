// Products with quantised weights, and gathers of them.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertClose } from "../support/assertions.js";
import { assertFailsLikeCpu, assertLikeCpu, noise, observedOnGpu } from "./support/device.js";
import { test } from "./support/host.js";

/** The CPU rounds a few rows to 16 bits, so the reference is a product with the decoded weights. */
async function assertProduct(rows, shape, dtype, transposeB) {
  const weights = df.quantize(noise(shape), { dtype });
  const x = noise([rows, shape[Number(transposeB)]]);
  const layer = (x, w) => df.matmul(x, w, { transposeB }).add(1);
  const { result, error, fallbacks } = await observedOnGpu(
    df.fn((x) => layer(x, weights)),
    [x],
  );
  assert.deepEqual([error, fallbacks], [undefined, []]);
  assertClose(result, layer(x, weights.dequantize()), 1e-4);
}

for (const dtype of ["int4", "int8", "float16"]) {
  for (const transposeB of [false, true]) {
    test(`a product with ${dtype} weights${transposeB ? ", transposed" : ""}`, async () => {
      await assertProduct(1, [128, 256], dtype, transposeB);
      await assertProduct(2, [67, 101], dtype, transposeB);
      await assertProduct(800, [37, 42], dtype, transposeB);
    });
  }

  test(`a gather of ${dtype} weights is exact`, async () => {
    for (const columns of [72, 37]) {
      const weights = df.quantize(noise([9, columns]), { dtype });
      const indices = df.tensor(
        [
          [8, 0],
          [3, 3],
        ],
        { dtype: columns % 2 ? "int64" : "int32" },
      );
      await assertLikeCpu((indices) => df.gather(weights, indices), [indices], 0);
    }
  });
}

test("a product with quantised weights of a great depth, or of several rows", async () => {
  await assertProduct(1, [9001, 8], "int8", false);
  await assertProduct(7, [40, 70], "int4", true);
});

test("a row that quantised weights lack is an error", async () => {
  const weights = df.quantize(noise([9, 8]));
  for (const [index, dtype] of [
    [9, "int32"],
    [-1, "int32"],
    [2 ** 32, "int64"],
  ]) {
    const indices = df.tensor([0, index], { dtype });
    await assertFailsLikeCpu((indices) => df.gather(weights, indices).sum(), [indices]);
  }
});
