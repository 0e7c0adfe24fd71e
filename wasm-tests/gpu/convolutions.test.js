// Convolutions and their gradients. Small whole numbers make each sum exact in any order.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertLikeCpu, wholeNoise } from "./support/device.js";
import { test } from "./support/host.js";

const SAME = { padding: "same" };

/** The images, the filter and the options. */
const CASES = {
  "three channels with a stride": [[2, 57, 60, 3], [3, 3, 3, 32], { ...SAME, strides: 2 }],
  "one channel and a long batch": [[20, 28, 28, 1], [3, 3, 1, 6], { padding: "valid" }],
  "vectors of channels in tiles": [[2, 40, 41, 16], [3, 3, 16, 12], SAME],
  "a pointwise filter": [[2, 9, 7, 8], [1, 1, 8, 20], SAME],
  "a stride beyond the filter": [[1, 8, 2, 4], [1, 2, 4, 5], { ...SAME, strides: 3 }],
  "a dilation with a stride": [
    [1, 13, 11, 5],
    [3, 2, 5, 4],
    { ...SAME, strides: 2, dilations: [2, 3] },
  ],
  "padding beyond the filter": [
    [1, 5, 6, 4],
    [2, 3, 4, 1],
    {
      padding: [
        [3, 0],
        [1, 4],
      ],
      strides: [1, 2],
    },
  ],
  groups: [[2, 7, 6, 12], [3, 3, 4, 24], { ...SAME, strides: 2 }],
  "groups of odd sizes": [[2, 4, 5, 6], [1, 1, 3, 10], SAME],
  "a group for each channel": [[2, 7, 6, 4], [3, 3, 1, 8], { ...SAME, strides: [2, 1] }],
  volumes: [[2, 5, 6, 7, 4], [3, 2, 3, 4, 6], { ...SAME, strides: [2, 1, 3] }],
};

for (const [name, [images, filter, options]] of Object.entries(CASES)) {
  test(`a convolution and its gradients: ${name}`, async () => {
    const convolve = (x, w) => (images.length === 4 ? df.conv2d : df.conv3d)(x, w, options);
    const [x, w] = [images, filter].map(wholeNoise);
    const all = (x, w, upstream) => [
      convolve(x, w),
      df.grad((x) => convolve(x, w).mul(upstream).sum())(x),
      df.grad((w) => convolve(x, w).mul(upstream).sum())(w),
    ];
    await assertLikeCpu(all, [x, w, wholeNoise(convolve(x, w).shape)], 0);
  });
}

test("a convolution with its padding, bias and activation is one dispatch", async () => {
  const layer = (x, w, bias) =>
    df
      .conv2d(
        x.pad([
          [0, 0],
          [0, 1],
          [2, 1],
          [0, 0],
        ]),
        w,
        { padding: "valid", strides: 2 },
      )
      .add(bias)
      .maximum(0);
  const args = [[1, 12, 12, 3], [3, 3, 3, 8], [8]].map(wholeNoise);
  assert.equal((await assertLikeCpu(layer, args, 0)).length, 1);
});

test("a transposed convolution with its bias is one dispatch", async () => {
  const layer = (x, w, bias) => df.conv2dTranspose(x, w, { ...SAME, strides: 2 }).add(bias);
  const args = [[2, 20, 21, 8], [4, 4, 12, 8], [12]].map(wholeNoise);
  assert.equal((await assertLikeCpu(layer, args, 0)).length, 1);
});
