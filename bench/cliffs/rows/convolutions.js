// Convolutions that are not a plain 3x3 over many channels.
import * as df from "../../../dist/index.js";
import * as nn from "../../../dist/nn/index.js";

let seed = 0;
const noise = (shape) => df.random.normal(shape, { seed: ++seed });

/** A call of a traced function that copies its argument in and its result out, as the peer must. */
function calling(callback, x) {
  const f = df.fn(callback);
  const [values, { shape }] = [x.data(), x];
  return () => f(df.tensor(values, { shape, copy: false })).view();
}

/** `shapes` are those of the input and the filter. */
const besideTfjs = (program, target, shapes, ours, theirs) => ({
  program,
  baseline: "TensorFlow.js",
  target,
  tolerance: 1e-4,
  async prepare() {
    const tf = await import("@tensorflow/tfjs");
    await (await import("../../engines/tfjs.js")).start();
    const [x, filter] = shapes.map(noise);
    const [values, weights] = [x.data(), tf.tensor(filter.data(), filter.shape)];
    return {
      program: calling((x) => ours(x, filter), x),
      baseline() {
        const y = tf.tidy(() => theirs(tf, tf.tensor(values, x.shape), weights));
        const result = y.dataSync();
        y.dispose();
        return result;
      },
    };
  },
});

const plain = (program, target, shapes, strides = 1) =>
  besideTfjs(
    program,
    target,
    shapes,
    (x, filter) => df.conv2d(x, filter, { strides, padding: "same" }),
    (tf, x, filter) => tf.conv2d(x, filter, strides, "same"),
  );

const depthwise = (program, target, shapes, { strides = 1, dilations = 1 } = {}) =>
  besideTfjs(
    program,
    target,
    shapes,
    (x, filter) => df.depthwiseConv2d(x, filter, { strides, dilations, padding: "same" }),
    (tf, x, filter) => tf.depthwiseConv2d(x, filter, strides, "same", "NHWC", dilations),
  );

const images = (side, channels) => [1, side, side, channels];

export const rows = [
  plain("A 5x5 convolution of one channel, 512x512", 0.4, [images(512, 1), [5, 5, 1, 1]]),
  plain("A 3x3 convolution of 3 channels to 32, stride 2", 1, [images(224, 3), [3, 3, 3, 32]], 2),
  plain("A 3x3 convolution of 16 channels to one", 1, [images(128, 16), [3, 3, 16, 1]]),
  plain("A 5x5 convolution of 3 channels to one", 1, [images(256, 3), [5, 5, 3, 1]]),
  plain("A 1x1 convolution of 24 channels", 1, [images(128, 24), [1, 1, 24, 24]]),
  plain("A 1x1 convolution of 320 channels to 1,280, 7x7", 1, [images(7, 320), [1, 1, 320, 1280]]),
  depthwise("A 3x3 depthwise convolution", 1, [images(56, 144), [3, 3, 144, 1]]),
  depthwise("A 5x5 depthwise convolution, stride 2", 1, [images(29, 243), [5, 5, 243, 1]], {
    strides: 2,
  }),
  depthwise(
    "A dilated depthwise convolution with a multiplier",
    1,
    [images(64, 16), [3, 3, 16, 4]],
    { dilations: 2 },
  ),
  depthwise("A 7x7 blur of 3 channels", 1, [images(256, 3), [7, 7, 3, 1]]),
  besideTfjs(
    "A filter of 64 taps over a signal",
    1,
    [
      [1, 100000, 1],
      [64, 1, 1],
    ],
    (x, filter) => df.conv1d(x, filter),
    (tf, x, filter) => tf.conv1d(x, filter, 1, "valid"),
  ),
  besideTfjs(
    "A transposed 4x4 convolution, stride 2",
    1,
    [images(32, 32), [4, 4, 16, 32]],
    (x, filter) => df.conv2dTranspose(x, filter, images(64, 16), { strides: 2, padding: "same" }),
    (tf, x, filter) => tf.conv2dTranspose(x, filter, images(64, 16), 2, "same"),
  ),
  {
    program: "Pad, depthwise convolution, batch norm and Relu6",
    baseline: "The convolution alone",
    target: 1.3,
    prepare() {
      const [x, filter, norm] = [noise(images(56, 96)), noise([3, 3, 96, 1]), new nn.BatchNorm()];
      const edges = [0, 1, 1, 0].map((size) => [size, size]);
      return {
        program: calling((x) => norm.call(df.depthwiseConv2d(x.pad(edges), filter)).relu6(), x),
        baseline: calling((x) => df.depthwiseConv2d(x, filter, { padding: "same" }), x),
      };
    },
  },
  {
    program: "A 3x3 stencil on 256x256 in float64",
    baseline: "float32",
    target: 3,
    prepare() {
      const stencil = (dtype) => {
        const [x, filter] = [images(256, 1), [3, 3, 1, 1]].map((shape) => noise(shape).cast(dtype));
        return calling((x) => df.conv2d(x, filter, { padding: "same" }), x);
      };
      return { program: stencil("float64"), baseline: stencil("float32") };
    },
  },
  ...[1, 2].map((strides) => ({
    program: `Both gradients of a depthwise convolution, stride ${strides}`,
    baseline: "Its value",
    target: 4,
    prepare() {
      const [x, filter] = [df.variable(noise([8, 28, 28, 48])), noise([3, 3, 48, 1])];
      const convolve = (x, filter) => df.depthwiseConv2d(x, filter, { strides, padding: "same" });
      const loss = (x, filter) => convolve(x, filter).square().sum();
      const both = df.grad(loss, { argnums: [0, 1] });
      return {
        program: calling((filter) => df.addN(both(x.read(), filter).map((g) => g.sum())), filter),
        baseline: calling((filter) => loss(x, filter), filter),
      };
    },
  })),
];
