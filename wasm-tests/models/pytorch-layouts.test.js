// The manual's recipes for weights from PyTorch, against its documented formulas in plain JavaScript.
import { it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertClose } from "../support/assertions.js";

let seed = 0;
const random = (...shape) => df.random.uniform(shape, { seed: ++seed }).sub(0.5).toArray();
const zeros = (...shape) => df.zeros(shape).toArray();
const affine = (matrix, x, bias) =>
  matrix.map((row, i) => row.reduce((sum, w, j) => sum + w * x[j], bias[i]));
const sigmoid = (x) => 1 / (1 + Math.exp(-x));

it("a GRU takes PyTorch's weights with the first two gates swapped", () => {
  const [steps, ih, hh, biasIh, biasHh] = [[4, 3], [6, 3], [6, 2], [6], [6]].map((shape) =>
    random(...shape),
  );
  let h = [0, 0];
  for (const x of steps) {
    const [a, b] = [affine(ih, x, biasIh), affine(hh, h, biasHh)];
    h = h.map((before, i) => {
      const [r, z] = [i, 2 + i].map((at) => sigmoid(a[at] + b[at]));
      return (1 - z) * Math.tanh(a[4 + i] + r * b[4 + i]) + z * before;
    });
  }

  const swapped = (w) => {
    const [r, z, n] = df.split(w, 3);
    return df.concat([z, r, n]);
  };
  const gru = new nn.GRU(2);
  gru.call([steps]);
  gru.kernel.assign(swapped(ih).transpose());
  gru.recurrentKernel.assign(swapped(hh).transpose());
  gru.bias.assign(df.stack([swapped(biasIh), swapped(biasHh)]));
  assertClose(gru.call([steps]), [h]);
});

/** ConvTranspose2d of [height, width, in], with the padding `p` and the output padding `q` of each axis. */
function convTranspose(image, weight, strides, p, q) {
  const [, filters, ...size] = df.tensor(weight).shape;
  const [height, width] = [image.length, image[0].length].map(
    (length, axis) => (length - 1) * strides[axis] - 2 * p[axis] + size[axis] + q[axis],
  );
  const result = zeros(height, width, filters);
  const each = (nested, f, ...at) =>
    Array.isArray(nested) ? nested.map((item, i) => each(item, f, ...at, i)) : f(nested, ...at);
  each(image, (value, row, column, channel) =>
    each(weight[channel], (w, filter, i, j) => {
      const pixel = result[row * strides[0] + i - p[0]]?.[column * strides[1] + j - p[1]];
      if (pixel) pixel[filter] += value * w;
    }),
  );
  return result;
}

it("a transposed convolution takes PyTorch's weights, and its padding as a cropping", () => {
  const [image, weight] = [random(3, 4, 2), random(2, 2, 3, 4)];
  const plane = new nn.Conv2DTranspose(2, [3, 4], { strides: 2 });
  const cropped = new nn.Sequential([
    plane,
    new nn.Cropping2D([
      [1, 0],
      [2, 2],
    ]),
  ]);
  cropped.call([image]);
  plane.kernel.assign(df.transpose(weight, [2, 3, 1, 0]));
  assertClose(cropped.call([image]), [convTranspose(image, weight, [2, 2], [1, 2], [1, 0])]);

  const [row, flat] = [[image[0]], df.tensor(random(2, 2, 3))];
  const line = new nn.Conv1DTranspose(2, 3, { strides: 2 });
  line.call(row);
  line.kernel.assign(flat.transpose([2, 1, 0]));
  const wanted = convTranspose(row, flat.expandDims(2).toArray(), [1, 2], [0, 0], [0, 0]);
  assertClose(line.call(row), wanted);
});
