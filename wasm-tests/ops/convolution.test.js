// Each method of float32 convolution against its definition. Elements are small whole numbers, so
// that sums are exact in any order, unless a test is about rounding.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { collect } from "../support/garbage.js";
import { wholeNumbers } from "../support/products.js";

/** Calls `visit(input, filter, output)` with the indices of each term; the padding's input is -1. */
function forEachTerm([batch, height, width, channels], filterShape, window, depthwise, visit) {
  const { strides = [1, 1], dilations = [1, 1], padding } = window;
  const [rows, columns, inputs, last] = filterShape;
  const [groupInputs, outputs] = depthwise ? [1, channels * last] : [inputs, last];
  const groupOutputs = outputs / (channels / groupInputs);
  const [down, across] = [height, width].map((size, d) => {
    const room = size + padding[d][0] + padding[d][1] - (filterShape[d] - 1) * dilations[d];
    return Math.ceil(room / strides[d]);
  });
  for (let pixel = 0; pixel < batch * down * across; pixel++) {
    const [image, row] = [Math.floor(pixel / across / down), Math.floor(pixel / across) % down];
    for (let tap = 0; tap < rows * columns; tap++) {
      const y = row * strides[0] + Math.floor(tap / columns) * dilations[0] - padding[0][0];
      const x = (pixel % across) * strides[1] + (tap % columns) * dilations[1] - padding[1][0];
      const inside = y >= 0 && x >= 0 && y < height && x < width;
      for (let o = 0; o < outputs; o++) {
        const first = ((image * height + y) * width + x) * channels;
        for (let i = 0, c = Math.floor(o / groupOutputs) * groupInputs; i < groupInputs; i++, c++) {
          visit(
            inside ? first + c : -1,
            (tap * groupInputs + i) * outputs + o,
            pixel * outputs + o,
          );
        }
      }
    }
  }
}

/** The output's elements in float64, of which there are `size`. */
function plainConv(x, filter, window, size, depthwise = false) {
  const [a, b, y] = [x.view(), filter.view(), new Float64Array(size)];
  forEachTerm(x.shape, filter.shape, window, depthwise, (i, w, o) => {
    y[o] += (i < 0 ? 0 : a[i]) * b[w];
  });
  return y;
}

function assertOutput(x, filter, window, depthwise = false) {
  const y = (depthwise ? df.depthwiseConv2d : df.conv2d)(x, filter, window);
  assert.deepEqual(y.view(), Float32Array.from(plainConv(x, filter, window, y.size, depthwise)));
  return y;
}

function assertAllThree(x, filter, window, depthwise = false) {
  const upstream = wholeNumbers(assertOutput(x, filter, window, depthwise).shape, 3);
  const convolve = depthwise ? df.depthwiseConv2d : df.conv2d;
  const total = (x, filter) => convolve(x, filter, window).mul(upstream).sum();
  const [dx, dw] = df.grad(total, { argnums: [0, 1] })(x, filter);
  const [a, b, dy] = [x, filter, upstream].map((t) => t.view());
  const expected = [a, b].map(({ length }) => new Float32Array(length));
  forEachTerm(x.shape, filter.shape, window, depthwise, (i, w, o) => {
    if (i < 0) return;
    expected[0][i] += b[w] * dy[o];
    expected[1][w] += a[i] * dy[o];
  });
  assert.deepEqual([dx.view(), dw.view()], expected);
}

const between = (min, max) => fc.integer({ min, max });
const pairs = (min, max) => fc.tuple(between(min, max), between(min, max));
const margins = (most) => fc.tuple(pairs(0, most), pairs(0, most));
const holds = (numRuns, fields, check) =>
  fc.assert(fc.property(fc.record(fields), check), { seed: 1, numRuns });
const ONE_EACH_SIDE = { padding: [0, 1].map(() => [1, 1]) };

/** A copy with some elements replaced, by their indices. */
const spoil = (x, changes) => df.tensor(Object.assign(x.data(), changes), { shape: x.shape });

describe("depthwise convolution", () => {
  it("takes any window, channels and multiplier", () => {
    const fields = {
      size: fc.tuple(between(9, 12), between(9, 30)),
      taps: pairs(1, 5),
      strides: fc.oneof(fc.constant([1, 1]), pairs(1, 3)),
      dilations: pairs(1, 2),
      padding: margins(5),
      channels: fc.constantFrom(1, 2, 3, 5, 8, 13, 24),
      multiplier: fc.constantFrom(1, 1, 2, 3),
    };
    holds(70, fields, ({ size, taps, channels, multiplier, ...window }) => {
      const x = wholeNumbers([2, ...size, channels], 1);
      assertAllThree(x, wholeNumbers([...taps, channels, multiplier], 2), window, true);
    });
  });

  it("multiplies the padding by a filter that is not finite", () => {
    const filter = spoil(wholeNumbers([3, 3, 9, 1], 2), { 1: Infinity, 80: NaN });
    assertOutput(wholeNumbers([1, 5, 6, 9], 1), filter, ONE_EACH_SIDE, true);
  });

  it("keeps an infinity or NaN to the windows that hold it", () => {
    for (const channels of [1, 9]) {
      const x = spoil(wholeNumbers([1, 7, 20, channels], 1), { 0: NaN, 77: -Infinity });
      assertOutput(x, wholeNumbers([3, 3, channels, 1], 2), ONE_EACH_SIDE, true);
    }
  });
});

it("float64 convolution and its gradients give the sums of float32's", () => {
  const fields = {
    size: fc.tuple(between(7, 9), fc.constantFrom(7, 20, 1100)),
    taps: pairs(1, 3),
    strides: pairs(1, 2),
    padding: margins(2),
    groups: between(1, 3),
    channels: pairs(1, 6),
  };
  holds(25, fields, ({ size, taps, groups, channels: [inputs, outputs], ...window }) => {
    const allThree = (dtype) => {
      const x = wholeNumbers([1, ...size, groups * inputs], 1).cast(dtype);
      const filter = wholeNumbers([...taps, inputs, groups * outputs], 2).cast(dtype);
      const y = df.conv2d(x, filter, window);
      const total = (x, filter) =>
        df.conv2d(x, filter, window).mul(wholeNumbers(y.shape, 3).cast(dtype)).sum();
      return [y, ...df.grad(total, { argnums: [0, 1] })(x, filter)].map((t) =>
        t.cast("float32").add(0).view(),
      );
    };
    assert.deepEqual(allThree("float64"), allThree("float32"));
  });
});

describe("Winograd's convolution", () => {
  it("takes any size, padding and channels", () => {
    const fields = {
      size: pairs(9, 14),
      padding: margins(3),
      channels: fc.constantFrom(8, 9, 14),
      outputs: fc.constantFrom(16, 19),
    };
    holds(12, fields, ({ size, channels, outputs, padding }) => {
      const x = wholeNumbers([2, ...size, channels], 1);
      assertAllThree(x, wholeNumbers([3, 3, channels, outputs], 2), { padding });
    });
    assertOutput(wholeNumbers([1, 9, 11, 261], 1), wholeNumbers([3, 3, 261, 17], 2), ONE_EACH_SIDE);
  });

  it("gives the infinities and NaN of the plain sum", () => {
    const [x, filter] = [wholeNumbers([1, 11, 12, 8], 1), wholeNumbers([3, 3, 8, 17], 2)];
    for (const odd of [Infinity, -Infinity, NaN]) {
      assertOutput(spoil(x, { 333: odd }), filter, ONE_EACH_SIDE);
      assertOutput(x, spoil(filter, { 100: odd }), ONE_EACH_SIDE);
    }
  });

  it("does not overflow where the plain sum does not", () => {
    const x = df.fill([1, 12, 12, 12], 3e38);
    const identity = df
      .eye(12)
      .reshape([1, 1, 12, 12])
      .pad([...ONE_EACH_SIDE.padding, [0, 0], [0, 0]]);
    assert.deepEqual(df.conv2d(x, identity, ONE_EACH_SIDE).view(), x.view());
  });

  it("errs by under a millionth of what the largest elements of each window could give", () => {
    for (const channels of [8, 64, 260]) {
      const noise = (shape, seed) => df.random.normal(shape, { seed });
      // Each pixel has its own scale, so that large ones lie next to windows of small ones.
      const x = noise([1, 10, 10, channels], 1).mul(noise([1, 10, 10, 1], 2).mul(4).exp());
      const filter = noise([3, 3, channels, 16], 3);
      const y = df.conv2d(x, filter, ONE_EACH_SIDE).view();
      const largest = df.maxPool(x.abs(), 3, { strides: 1, padding: "same" });
      const scales = largest.matmul(filter.abs().max([0, 1])).view();
      const exact = plainConv(x, filter, ONE_EACH_SIDE, y.length);
      const worst = Math.max(...exact.map((value, i) => Math.abs(y[i] - value) / scales[i]));
      assert.ok(worst > 0 && worst < 1e-6, `${worst} with ${channels} channels`);
    }
  });
});

describe("a convolution of many zeros", () => {
  const sparse = (shape) => wholeNumbers(shape, 1).sub(3).relu();

  it("takes any window, channels and groups", () => {
    const fields = {
      taps: fc.constantFrom([1, 1], [1, 1], [2, 1]),
      strides: fc.constantFrom([1, 1], [1, 1], [2, 1]),
      padding: fc.oneof(fc.constant([0, 1].map(() => [0, 0])), margins(1)),
      channels: fc.constantFrom(32, 35, 270),
      outputs: between(16, 57),
      groups: between(1, 2),
    };
    holds(20, fields, ({ taps, channels, outputs, groups, ...window }) => {
      const filter = wholeNumbers([...taps, channels, groups * outputs], 2);
      assertOutput(sparse([2, 5, 7, groups * channels]), filter, window);
    });
  });

  it("multiplies those by a filter that is not finite, and skips no NaN", () => {
    const [x, filter] = [sparse([1, 5, 7, 64]), wholeNumbers([1, 1, 64, 32], 2)];
    const window = { padding: [0, 1].map(() => [0, 0]) };
    assertOutput(x, spoil(filter, { 70: Infinity }), window);
    assertOutput(spoil(x, { 70: NaN, 700: -Infinity }), filter, window);
  });
});

it("a convolution to one channel takes any window and channels", () => {
  const fields = {
    taps: pairs(1, 4),
    strides: fc.oneof(fc.constant([1, 1]), pairs(1, 2)),
    padding: margins(3),
    channels: fc.constantFrom(2, 3, 8, 21),
  };
  holds(20, fields, ({ taps, channels, ...window }) => {
    const x = wholeNumbers([2, 6, 17, channels], 1);
    assertAllThree(x, wholeNumbers([...taps, channels, 1], 2), window);
  });
});

it("an empty batch gives an empty output, and a filter's gradient of zeros", () => {
  const x = df.zeros([0, 12, 12, 8]);
  assertAllThree(x, wholeNumbers([3, 3, 8, 8], 2), ONE_EACH_SIDE);
  assertAllThree(x, wholeNumbers([3, 3, 8, 2], 2), ONE_EACH_SIDE, true);
});

it("a filter is packed once for each method, and again after it is assigned", async () => {
  await collect();
  const filter = df.variable(wholeNumbers([3, 3, 8, 16], 2));
  const f = df.fn((x) => df.conv2d(x, filter, ONE_EACH_SIDE));
  const [small, large] = [3, 12].map((side) => wholeNumbers([1, side, side, 8], 1));
  const tapsPacked = () => Math.floor(df.memory().packedBytes / (4 * 8 * 16));
  for (let round = 0; round < 2; round++) {
    for (const [x, taps] of [
      [small, 9],
      [large, 9 + 16],
    ]) {
      for (let call = 0; call < 4; call++) {
        const y = f(x).view();
        assert.deepEqual(
          y,
          Float32Array.from(plainConv(x, filter.read(), ONE_EACH_SIDE, y.length)),
        );
      }
      assert.equal(tapsPacked(), taps);
    }
    filter.assign(filter.reverse(0));
    assert.equal(tapsPacked(), 0);
  }
});
