// What is measured on the GPU, apart from any engine. A workload has a `full` size, and a `small` one
// for a quick check. `weights(draw, size)` stay on the device, and each call uploads `inputs(draw,
// size)`. An array is `{shape, values}`, with images in NHWC and filters in HWIO.
import { oneHot, scaled } from "../workloads.js";

/** Applies `f` to each array of a nest, and keeps all else. */
export function mapArrays(nest, f) {
  if (typeof nest !== "object") return nest;
  if (Array.isArray(nest)) return nest.map((each) => mapArrays(each, f));
  if (nest.shape) return f(nest);
  return Object.fromEntries(Object.entries(nest).map(([key, each]) => [key, mapArrays(each, f)]));
}

const layer = (draw, shape) => ({ kernel: scaled(draw, shape), bias: draw([shape.at(-1)], 0.1) });

/** Each is the expansion, the channels, the number of blocks, and the stride of the first. */
const MOBILENET_STAGES = [
  [1, 16, 1, 1],
  [6, 24, 2, 2],
  [6, 32, 3, 2],
  [6, 64, 4, 2],
  [6, 96, 3, 1],
  [6, 160, 3, 2],
  [6, 320, 1, 1],
];

/** Batch normalization is folded into the filters and biases, as a converter leaves it. */
function mobileNet(draw) {
  // He's scale, without which the result would hardly depend on the image.
  const convolution = (shape, { stride = 1, groups = 1, isLinear = false } = {}) => {
    const [side, , from, to] = shape;
    const terms = (side * side * from) / groups;
    const kernel = draw(shape, Math.sqrt((isLinear ? 3 : 6) / terms));
    return { kernel, bias: draw([groups * to], 0.1), side, stride, groups, isLinear };
  };
  const alone = (...args) => ({ layers: [convolution(...args)], isResidual: false });

  let from = 32;
  const blocks = [alone([3, 3, 3, from], { stride: 2 })];
  for (const [expansion, to, count, stride] of MOBILENET_STAGES) {
    for (let i = 0; i < count; i++, from = to) {
      const wide = expansion * from;
      const layers = [
        ...(expansion > 1 ? [convolution([1, 1, from, wide])] : []),
        convolution([3, 3, wide, 1], { stride: i === 0 ? stride : 1, groups: wide }),
        convolution([1, 1, wide, to], { isLinear: true }),
      ];
      blocks.push({ layers, isResidual: i > 0 });
    }
  }
  blocks.push(alone([1, 1, from, 1280]));
  return { blocks, head: layer(draw, [1280, 1000]) };
}

export const workloads = {
  /** x w, both square */
  product: {
    title: "Product",
    sizes: { full: { side: 2048 }, small: { side: 256 } },
    weights: (draw, { side }) => ({ w: scaled(draw, [side, side]) }),
    inputs: (draw, { side }) => [draw([side, side])],
  },

  /**
   * Blocks of "same" convolutions, each with a bias and, unless it is linear, relu6. One with several
   * `groups` is depthwise, and a residual block adds its input. Then the softmax of `head` on each channel's mean.
   */
  mobilenet: {
    title: "MobileNetV2",
    sizes: { full: { side: 224 }, small: { side: 64 } },
    weights: mobileNet,
    inputs: (draw, { side }) => [draw([1, side, side, 3])],
  },

  /** x += output(attention(qkv(first(x)))); x += contract(gelu(expand(second(x)))), with tanh's gelu */
  transformer: {
    title: "Transformer block",
    sizes: {
      full: { tokens: 256, width: 768, heads: 12 },
      small: { tokens: 64, width: 128, heads: 2 },
    },
    weights(draw, { width }) {
      const norm = () => ({ gamma: draw([width], 2), beta: draw([width], 0.1) });
      return {
        first: norm(),
        qkv: layer(draw, [width, 3 * width]),
        output: layer(draw, [width, width]),
        second: norm(),
        expand: layer(draw, [width, 4 * width]),
        contract: layer(draw, [4 * width, width]),
      };
    },
    inputs: (draw, { tokens, width }) => [draw([tokens, width])],
  },

  /**
   * One step of SGD on the mean cross-entropy, which it gives. The model is twice a 3x3 "same"
   * convolution with a bias, relu and 2x2 max pooling, and then a dense layer.
   */
  train: {
    title: "CNN train step",
    sizes: { full: { batch: 64, channels: 32 }, small: { batch: 16, channels: 8 } },
    weights: (draw, { channels }) => ({
      convolutions: [layer(draw, [3, 3, 1, channels]), layer(draw, [3, 3, channels, 2 * channels])],
      head: layer(draw, [7 * 7 * 2 * channels, 10]),
    }),
    inputs: (draw, { batch }) => [draw([batch, 28, 28, 1]), oneHot(batch, 10)],
  },
};
