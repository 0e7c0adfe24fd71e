// TensorFlow.js on its wasm backend: production mode, fused ops where it has them, and `tidy`.
import * as tf from "@tensorflow/tfjs";
import * as wasm from "@tensorflow/tfjs-backend-wasm";
import { GELU, LEARNING_RATE, PENDULUM } from "../workloads.js";

export async function start() {
  tf.env().set("PROD", true);
  wasm.setThreadsCount(1);
  if (!(await tf.setBackend("wasm"))) throw new Error("TensorFlow.js has no wasm backend here.");
}

const upload = ({ values, shape }) => tf.tensor(values, shape);

/** `body(weights, size)` gives the function to run. Its constants are made once, outside that. */
const tidied =
  (body) =>
  ({ size, inputs, weights }) => {
    const f = body(weights.map(upload), size);
    return () => {
      // `tidy` would walk every element of a typed array that it was asked to return.
      const result = tf.tidy(() => f(...inputs.map(upload)));
      const values = result.dataSync();
      result.dispose();
      return values;
    };
  };

const scalars = (...values) => values.map((value) => tf.scalar(value));

function logits([w1, b1, w2, b2], x) {
  const hidden = tf.fused.matMul({ a: x, b: w1, bias: b1, activation: "relu" });
  return tf.fused.matMul({ a: hidden, b: w2, bias: b2 });
}

const perceptron = tidied((weights) => (x) => tf.softmax(logits(weights, x)));

export const programs = {
  call: tidied(() => {
    const [two, one] = scalars(2, 1);
    return (x) => x.mul(two).add(one);
  }),

  chain: tidied((_, { steps }) => {
    const [slope, offset] = scalars(0.9, 0.1);
    return (x) => {
      for (let i = 0; i < steps; i++) x = x.mul(slope).add(offset).tanh();
      return x;
    };
  }),

  loop: tidied((_, { steps }) => {
    const [pull, dt] = scalars(PENDULUM.gravity * PENDULUM.dt, PENDULUM.dt);
    return (angle, speed) => {
      for (let i = 0; i < steps; i++) {
        speed = speed.sub(angle.sin().mul(pull));
        angle = angle.add(speed.mul(dt));
      }
      return tf.stack([angle, speed]);
    };
  }),

  gelu: tidied(() => {
    const [cubic, scale, half, one] = scalars(GELU.cubic, GELU.scale, 0.5, 1);
    return (x) => x.mul(half).mul(x.add(x.mul(x).mul(x).mul(cubic)).mul(scale).tanh().add(one));
  }),

  softmax: tidied(() => tf.softmax),
  matmul: tidied(() => tf.matMul),
  mlp1: perceptron,
  mlp64: perceptron,

  conv: tidied(([filter]) => (x) => {
    return tf.fused.conv2d({ x, filter, strides: 1, pad: "same", activation: "relu" });
  }),

  train: tidied((initial) => {
    const weights = initial.map((weight) => tf.variable(weight));
    const optimizer = tf.train.sgd(LEARNING_RATE);
    return (x, labels) =>
      optimizer.minimize(() => tf.losses.softmaxCrossEntropy(labels, logits(weights, x)), true);
  }),
};
