// Kernels that are split across the threads give what they give on one.
import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import * as df from "defun";
import { remoteCall, startWorkers } from "defun/workers";
import { core, epochAt, i32 } from "../../dist/core.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { inTier } from "../support/tiers.js";

let pool;
before(async () => {
  pool = await startWorkers({ count: 2 });
  // As on a machine of three cores, whatever this one has.
  core.setDevices(3, 2, 3);
});
after(() => pool.stop());

let seed = 0;
const noise = (shape, dtype) => df.random.normal(shape, { seed: ++seed, dtype });

/** Gives the result, and whether any work was offered to the workers. */
function watch(callback) {
  const start = i32[epochAt];
  return [callback(), i32[epochAt] !== start];
}

const product = (transposeA, transposeB) => (a, b) => df.matmul(a, b, { transposeA, transposeB });
function byQuantized(dtype, transposeB) {
  const weights = df.quantize(noise([601, 1301]), { dtype });
  return (x) => x.matmul(weights, { transposeB });
}
const conv = (options) => (x, w) => df.conv2d(x, w, options);
const gradient = (f, argnums) =>
  df.grad(
    (...args) =>
      f(...args)
        .square()
        .mean(),
    { argnums },
  );
const same = conv({ padding: "same" });
const depthwise = (x, w) => df.depthwiseConv2d(x, w, { padding: "same", strides: 2 });

// The function, the shapes of its arguments, and a tolerance where sums are taken in another order.
const CASES = {
  "a convolution of volumes": [
    (x, w) => df.conv3d(x, w, { padding: "same", strides: [2, 1, 1] }),
    [
      [3, 11, 12, 13, 8],
      [3, 2, 3, 8, 9],
    ],
  ],
  "the filter's gradient for volumes": [
    gradient((x, w) => df.conv3d(x, w, { padding: "same" }), 1),
    [
      [3, 7, 12, 13, 8],
      [3, 2, 3, 8, 9],
    ],
    1e-5,
  ],
  "Fourier transforms": [(x) => df.signal.irfft2(df.signal.rfft2(x).square()), [[3, 101, 250]]],
  "complex products": [
    (re, im) => df.complex(re, im).matmul(df.complex(im, re), { transposeA: true }),
    [
      [5, 67, 90],
      [5, 67, 90],
    ],
  ],
  "a wide product": [
    product(),
    [
      [67, 131],
      [131, 453],
    ],
  ],
  "a tall product": [
    product(),
    [
      [1389, 61],
      [61, 43],
    ],
  ],
  "a tall product of a small B": [
    product(),
    [
      [9001, 30],
      [30, 21],
    ],
  ],
  "a product of five rows": [
    product(),
    [
      [5, 700],
      [700, 1003],
    ],
  ],
  "a product of a transposed A": [
    product(true),
    [
      [131, 453],
      [131, 67],
    ],
  ],
  "a product of two transposes": [
    product(true, true),
    [
      [131, 67],
      [453, 131],
    ],
  ],
  "a deep product of few rows and columns": [
    product(),
    [
      [6, 90000],
      [90000, 3],
    ],
  ],
  "two rows times a matrix": [
    product(),
    [
      [2, 500],
      [500, 1301],
    ],
  ],
  "seven rows times a transpose": [
    product(false, true),
    [
      [7, 500],
      [1301, 500],
    ],
  ],
  "a product of three columns": [
    product(),
    [
      [1301, 500],
      [500, 3],
    ],
  ],
  "a product of points and a rotation": [
    product(),
    [
      [200_001, 3],
      [3, 3],
    ],
  ],
  "a batch of small products": [
    product(),
    [
      [9001, 3, 3],
      [9001, 3, 3],
    ],
  ],
  "a row in float64": [
    (a, b) => a.cast("float64").matmul(b.cast("float64")),
    [
      [1, 500],
      [500, 1301],
    ],
  ],
  "a row times int8 weights": [byQuantized("int8", false), [[1, 601]]],
  "three rows times transposed int4 weights": [byQuantized("int4", true), [[3, 1301]]],
  "many rows times float16 weights": [byQuantized("float16", false), [[11, 601]]],
  "a vector times a matrix": [
    product(),
    [
      [1, 900],
      [900, 1301],
    ],
  ],
  "a vector times a transpose": [
    product(false, true),
    [
      [1, 900],
      [1301, 900],
    ],
  ],
  "a matrix times a vector": [
    product(),
    [
      [1701, 900],
      [900, 1],
    ],
  ],
  "a transpose times a vector": [
    product(true),
    [
      [900, 1701],
      [900, 1],
    ],
  ],
  "many products": [
    product(),
    [
      [19, 40, 50],
      [19, 50, 60],
    ],
  ],
  "two products": [
    product(),
    [
      [2, 99, 100],
      [2, 100, 101],
    ],
  ],
  "a float64 product": [
    (a, b) => a.cast("float64").matmul(b.cast("float64")),
    [
      [2, 77, 60],
      [2, 60, 50],
    ],
  ],
  "a convolution of one image": [
    same,
    [
      [1, 37, 41, 9],
      [3, 3, 9, 21],
    ],
  ],
  "a strided convolution of two images": [
    conv({ strides: 2, padding: "same" }),
    [
      [2, 61, 41, 9],
      [5, 3, 9, 21],
    ],
  ],
  "a dilated convolution": [
    conv({ dilations: 2 }),
    [
      [5, 23, 25, 8],
      [3, 3, 8, 16],
    ],
  ],
  "a dense layer": [(x, w, b) => x.matmul(w).add(b).relu(), [[67, 131], [131, 453], [453]]],
  "a dense layer on one row": [
    (x, w, b) => x.matmul(w).add(b).relu(),
    [[1, 900], [900, 1301], [1301]],
  ],
  "a convolutional layer": [
    (x, w, b) => same(x, w).add(b).relu(),
    [[1, 37, 41, 9], [3, 3, 9, 21], [21]],
  ],
  "a convolution whose parts end inside a grain of its epilogue": [
    (x, w) => same(x, w).relu(),
    [
      [3, 37, 41, 9],
      [3, 3, 9, 21],
    ],
  ],
  "a convolution of an infinity": [
    (x, w, b) =>
      same(df.scatterAdd(x, [[0, 30, 5, 2]], [Infinity]), w)
        .add(b)
        .relu6(),
    [[1, 37, 41, 9], [3, 3, 9, 21], [21]],
  ],
  "a pointwise convolution of many zeros": [
    (x, w, b) => same(x.sub(0.5).relu(), w).add(b),
    [[1, 37, 41, 70], [1, 1, 70, 45], [45]],
  ],
  "a depthwise layer with a gate for each image": [
    (x, w, gate) => depthwise(x, w).mul(gate.sigmoid()),
    [
      [2, 113, 111, 11],
      [5, 5, 11, 2],
      [2, 1, 1, 22],
    ],
  ],
  "a convolution of one channel": [
    same,
    [
      [1, 301, 303, 1],
      [5, 5, 1, 1],
    ],
  ],
  "a depthwise convolution": [
    depthwise,
    [
      [1, 113, 111, 32],
      [3, 3, 32, 1],
    ],
  ],
  "the gradient of a convolution's input": [
    gradient(same, 0),
    [
      [7, 19, 17, 8],
      [3, 3, 8, 16],
    ],
    1e-5,
  ],
  "the gradient of a convolution's filter": [
    gradient(same, 1),
    [
      [7, 19, 17, 8],
      [3, 3, 8, 16],
    ],
    1e-4,
  ],
  "the gradient of a depthwise filter": [
    gradient(depthwise, 1),
    [
      [5, 51, 51, 32],
      [3, 3, 32, 1],
    ],
    1e-4,
  ],
  "pooling and its gradient": [
    df.grad((x) => df.maxPool(x, 2).mul(df.avgPool(x, 2)).sum()),
    [[11, 40, 40, 16]],
  ],
  softmax: [(x) => df.softmax(x), [[1, 301, 333]]],
  "an elementwise chain": [(x, y) => x.mul(y).tanh().add(x), [[500_003], [500_003]]],
  "a chain that broadcasts": [
    (x, y, z) => x.mul(y).sub(z).relu(),
    [[1, 701, 1], [601], [701, 601]],
  ],
  "a sum of everything": [(x) => x.mean(), [[1_000_003]], 1e-6],
  "sums of rows": [(x) => x.sum(1), [[1001, 701]]],
  "maxima of columns": [(x) => x.max(0), [[1001, 701]]],
  "a mean over axes that are apart": [(x) => x.mean([0, 2]), [[101, 71, 103]], 1e-6],
  "a fused sum": [(x) => x.square().add(1).mean(), [[1_000_003]], 1e-6],
  "fused sums of rows": [(x) => x.square().add(1).sum(1), [[3001, 200]]],
  "fused sums of columns": [(x) => x.square().add(1).mean(0), [[30001, 20]], 1e-6],
};

for (const [name, [callback, shapes, tolerance]] of Object.entries(CASES)) {
  it(`${name} is split, with the same result each time`, () => {
    const args = shapes.map((shape) => noise(shape));
    for (const tier of ["never", "always"]) {
      inTier(tier, () => {
        const f = df.fn(callback);
        // A worker splits nothing.
        const whole = remoteCall("cpu:1", f, args);
        const [split, wasSplit] = watch(() => f(...args));
        assert.ok(wasSplit, tier);
        if (tolerance) assertClose(split, whole, tolerance);
        else assert.deepEqual(split.view(), whole.view());
        for (let i = 0; i < 3; i++) assert.deepEqual(f(...args).view(), split.view());
      });
    }
  });
}

it("small ops stay on one thread", () => {
  const [x, images] = [noise([32, 32]), noise([1, 8, 8, 4])];
  const small = () => [x.matmul(x).tanh().sum(), df.softmax(x), same(images, noise([3, 3, 4, 4]))];
  assert.equal(watch(small)[1], false);
});

it("an error in one slice is the error of the op", () => {
  const divisors = df.range(1_000_000).sub(900_000);
  assertRefused(() => divisors.floorDiv(divisors), /floorDiv: integer division by zero/);
});
