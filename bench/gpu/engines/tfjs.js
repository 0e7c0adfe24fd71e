// TensorFlow.js on its WebGPU backend: production mode, fused ops where it has them, and `tidy`.
import * as tf from "@tensorflow/tfjs";
import "@tensorflow/tfjs-backend-webgpu";
import { EPSILON, GELU, LEARNING_RATE } from "../../workloads.js";
import { mapArrays } from "../workloads.js";

export async function start() {
  tf.enableProdMode();
  if (!(await tf.setBackend("webgpu"))) throw new Error("it has no WebGPU backend here");
}

const upload = ({ values, shape }) => tf.tensor(values, shape);

/** `body(weights, size)` gives the function to run. Its constants are made once, outside that. */
const tidied =
  (body, hold = upload) =>
  ({ size, weights }) => {
    const f = body(mapArrays(weights, hold), size);
    return async (inputs) => {
      const result = tf.tidy(() => f(...inputs.map(upload)));
      const values = await result.data();
      result.dispose();
      return values;
    };
  };

const dense = (x, { kernel, bias }) => tf.fused.matMul({ a: x, b: kernel, bias });

function convolve(x, { kernel, bias, stride = 1, groups = 1 }, activation) {
  const slide = groups > 1 ? tf.fused.depthwiseConv2d : tf.fused.conv2d;
  return slide({ x, filter: kernel, bias, strides: stride, pad: "same", activation });
}

/** `batchNorm` does all but the moments in one dispatch. */
function norm(x, { gamma, beta }) {
  const mean = x.mean(-1, true);
  const [offset, scale] = [beta, gamma].map((row) => row.reshape([1, -1]));
  return tf.batchNorm(x, mean, x.squaredDifference(mean).mean(-1, true), offset, scale, EPSILON);
}

/** It has no gelu. This form takes the fewest ops, as (1 + tanh(u)) / 2 is sigmoid(2 u). */
function makeGelu() {
  const [linear, cubic] = [1, GELU.cubic].map((factor) => tf.scalar(2 * GELU.scale * factor));
  return (x) => x.square().mul(cubic).add(linear).mul(x).sigmoid().mul(x);
}

export const programs = {
  product: tidied((weights) => (x) => x.matMul(weights.w)),

  mobilenet: tidied(({ blocks, head }) => (x) => {
    for (const { layers, isResidual } of blocks) {
      let y = x;
      for (const layer of layers) y = convolve(y, layer, layer.isLinear ? "linear" : "relu6");
      x = isResidual ? x.add(y) : y;
    }
    // `mean` would first transpose.
    return dense(x.avgPool(x.shape[1], 1, "valid").reshape([1, -1]), head).softmax();
  }),

  transformer: tidied((weights, { tokens, width, heads }) => {
    const [scale, gelu] = [tf.scalar(Math.sqrt(heads / width)), makeGelu()];
    return (x) => {
      const packed = dense(norm(x, weights.first), weights.qkv).reshape([tokens, 3, heads, -1]);
      const [q, k, v] = packed.transpose([1, 2, 0, 3]).unstack();
      const scores = q.mul(scale).matMul(k, false, true);
      const mixed = scores.softmax().matMul(v).transpose([1, 0, 2]).reshape([tokens, width]);
      x = x.add(dense(mixed, weights.output));
      return x.add(dense(gelu(dense(norm(x, weights.second), weights.expand)), weights.contract));
    };
  }),

  train: tidied(
    ({ convolutions, head }) => {
      const optimizer = tf.train.sgd(LEARNING_RATE);
      const classify = (x) => {
        for (const layer of convolutions) x = convolve(x, layer, "relu").maxPool(2, 2, "valid");
        return dense(x.reshape([x.shape[0], -1]), head);
      };
      return (x, labels) =>
        optimizer.minimize(() => tf.losses.softmaxCrossEntropy(labels, classify(x)), true);
    },
    (weight) => tf.variable(upload(weight)),
  ),
};
