// The compiler takes the padding, normalisation, bias, activation and shortcut of a layer into its
// convolution, and the layer gives the bits that it gives eagerly.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { compiledCall, inTier } from "../support/tiers.js";

let seed = 0;
const noise = (shape) => df.random.normal(shape, { seed: ++seed });
const border = (x, sides, options) => x.pad([[0, 0], ...sides, [0, 0]], options);
const UNEVEN = [
  [1, 2],
  [0, 1],
];

/** Gives the ops of the steps. */
function stepsOf(callback, ...args) {
  const { result, ops } = compiledCall(callback, ...args);
  assert.deepEqual(result.view(), callback(...args).view());
  return ops;
}

describe("a Pad", () => {
  const [filter, each] = [noise([3, 3, 9, 15]), noise([3, 3, 9, 1])];
  const READERS = {
    Conv2D: (x) => df.conv2d(x, filter),
    DepthwiseConv2dNative: (x) => df.depthwiseConv2d(x, each, { strides: 2 }),
    MaxPoolOfPadded: (x) => df.maxPool(x, 3, { strides: 2 }),
    AvgPoolOfPadded: (x) => df.avgPool(x, 3, { strides: 1 }),
  };
  const x = noise([2, 11, 12, 9]).sub(1);

  for (const [op, read] of Object.entries(READERS)) {
    it(`of zeros goes into ${op}`, () => {
      const odd = df.scatterAdd(
        x,
        [
          [0, 0, 0, 0],
          [1, 10, 4, 3],
        ],
        [NaN, -Infinity],
      );
      for (const images of [x, odd]) {
        assert.deepEqual(
          stepsOf((x) => read(border(x, UNEVEN)), images),
          [op],
        );
      }
    });

    it(`stays before ${op} if it is of ones, or pads the batch`, () => {
      assert.equal(stepsOf((x) => read(border(x, UNEVEN, { value: 1 })), x)[0], "PadV2");
      assert.equal(stepsOf((x) => read(x.pad([[1, 0], ...UNEVEN, [0, 0]])), x)[0], "Pad");
    });
  }

  it("of minus infinity goes into MaxPool", () => {
    const pool = (x) => df.maxPool(border(x, UNEVEN, { value: -Infinity }), 3);
    assert.deepEqual(stepsOf(pool, x), ["MaxPool"]);
  });

  it("stays if a window of a pool would hold nothing else", () => {
    assert.deepEqual(
      stepsOf((x) => df.maxPool(border(x, UNEVEN), 2), x),
      ["Pad", "MaxPool"],
    );
  });

  it("of sequences goes into their convolution", () => {
    const weights = noise([4, 5, 6]);
    const causal = (x) => df.conv1d(border(x, [[3, 0]]), weights);
    assert.ok(!stepsOf(causal, noise([2, 20, 5])).includes("Pad"));
  });

  it("is still multiplied by a filter that is not finite", () => {
    const spoilt = df.scatterAdd(each, [[0, 0, 4, 0]], [Infinity]);
    stepsOf((x) => df.depthwiseConv2d(border(x, UNEVEN), spoilt), x);
  });
});

describe("a layer", () => {
  const [x, bias, slopes] = [noise([2, 21, 23, 13]), noise([13]), noise([13])];
  const [pointwise, square, each] = [
    [1, 1, 13, 13],
    [3, 3, 13, 13],
    [5, 5, 13, 1],
  ].map(noise);
  const CONVOLUTIONS = {
    pointwise: (x) => df.conv2d(x, pointwise),
    "3x3": (x) => df.conv2d(x, square, { padding: "same" }),
    depthwise: (x) => df.depthwiseConv2d(x, each, { padding: "same" }),
  };
  const ACTIVATIONS = [
    (y) => y.relu(),
    (y) => y.add(bias).relu6(),
    (y, x) => y.add(bias).add(x).relu(),
    (y) => df.where(y.greater(0), y, y.mul(slopes)),
    (y) => y.mul(y.add(3).relu6()).div(6),
    (y, x) => x.mul(y.sigmoid()),
  ];

  for (const [name, convolve] of Object.entries(CONVOLUTIONS)) {
    it(`with a ${name} filter is one step`, () => {
      for (const activate of ACTIVATIONS) {
        assert.deepEqual(
          stepsOf((x) => activate(convolve(x), x), x),
          ["FusedProduct"],
        );
      }
    });

    it(`with a ${name} filter takes in a batch norm, and follows its statistics`, () => {
      const norm = new nn.BatchNorm();
      const layer = (x) => norm.call(convolve(x)).relu6();
      const f = df.fn(layer);
      const { events } = inTier("always", () => {
        for (let call = 0; call < 5; call++) {
          assert.deepEqual(f(x).view(), layer(x).view());
          norm.movingMean.assign(noise([13]));
          norm.movingVariance.assign(noise([13]).exp());
        }
      });
      const { nodes } = events.at(-1).plan.steps.at(-1);
      assert.match(nodes.map(({ op }) => op).join(" "), /^\w*Conv2[dD]\w* .* Relu6$/);
    });
  }
});

describe("with the channels first", () => {
  const [first, last] = [(x) => x.transpose([0, 3, 1, 2]), (x) => x.transpose([0, 2, 3, 1])];
  const [x, slopes, row] = [noise([2, 5, 6, 7]), noise([7, 1, 1]), noise([6])];
  const transposesOf = (callback) => stepsOf(callback, x).filter((op) => op === "Transpose").length;

  it("transposes cancel across elementwise ops, pads and concatenations", () => {
    const BETWEEN = [
      (y) => y,
      (y) => df.where(y.greater(0), y, y.mul(slopes)).add(row).leakyRelu(),
      (y) =>
        y.pad(
          [
            [0, 1],
            [2, 0],
            [1, 3],
            [4, 0],
          ],
          { value: 2 },
        ),
      (y) => df.concat([y, y.relu()], 1),
      (y) => df.concat([y.neg(), y], -1),
    ];
    for (const between of BETWEEN)
      assert.equal(
        transposesOf((x) => last(between(first(x)))),
        0,
      );
  });

  it("they stay if they are not inverses, or if something else lies between", () => {
    const other = noise([2, 7, 5, 6]);
    assert.equal(
      transposesOf((x) => first(first(x).relu())),
      2,
    );
    assert.equal(
      transposesOf((x) => last(first(x).add(other))),
      2,
    );
    assert.equal(
      transposesOf((x) => last(first(x).softmax())),
      2,
    );
  });

  it("two layers are two steps", () => {
    const filter = noise([3, 3, 16, 16]);
    const padded = (y) =>
      y.pad([
        [0, 0],
        [0, 0],
        [1, 1],
        [1, 1],
      ]);
    const layer = (y) => first(df.conv2d(last(padded(y)), filter)).relu();
    const steps = stepsOf((x) => last(layer(layer(first(x)))), noise([1, 24, 24, 16]));
    assert.deepEqual(steps, ["FusedProduct", "FusedProduct"]);
  });
});
