// TensorFlow.js on its wasm backend: production mode, fused ops where it has them, and `tidy`. It has
// no gradient for a convolution's filter, so it cannot run `cnn`.
import * as tf from "@tensorflow/tfjs";
import * as wasm from "@tensorflow/tfjs-backend-wasm";
import { EPSILON, GELU, LEARNING_RATE, PENDULUM } from "../workloads.js";

export async function start(threads = 1) {
  tf.env().set("PROD", true);
  wasm.setThreadsCount(threads);
  if (globalThis.document) wasm.setWasmPaths("/node_modules/@tensorflow/tfjs-backend-wasm/dist/");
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

const call = tidied(() => {
  const [two, one] = scalars(2, 1);
  return (x) => x.mul(two).add(one);
});

function norm(x) {
  const centred = x.sub(x.mean(-1, true));
  return centred.mul(centred.square().mean(-1, true).add(EPSILON).rsqrt());
}

export const programs = {
  call,
  eager: call,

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

  transformer: tidied(([wq, wk, wv, wo, ...layers], { tokens, width, heads }) => (x) => {
    const normed = norm(x);
    const [q, k, v] = [wq, wk, wv].map((w) =>
      normed.matMul(w).reshape([tokens, heads, -1]).transpose([1, 0, 2]),
    );
    const scores = q.matMul(k, false, true).mul(Math.sqrt(heads / width));
    const mixed = scores.softmax().matMul(v).transpose([1, 0, 2]).reshape([tokens, width]);
    x = x.add(mixed.matMul(wo));
    return x.add(logits(layers, norm(x)));
  }),

  gru: tidied(([w, u, bias], { steps, batch, units }) => (xs) => {
    const projected = tf.fused.matMul({ a: xs.reshape([steps * batch, -1]), b: w, bias });
    let h = tf.zeros([batch, units]);
    for (const x of projected.split(steps)) {
      const [[xz, xr, xn], [hz, hr, hn]] = [x, h.matMul(u)].map((all) => all.split(3, 1));
      const n = xn.add(xr.add(hr).sigmoid().mul(hn)).tanh();
      h = n.add(xz.add(hz).sigmoid().mul(h.sub(n)));
    }
    return h;
  }),

  gcn: tidied(([w, senders, receivers, strengths], { nodes, width }) => (x) => {
    const messages = x.matMul(w).gather(senders).mul(strengths);
    return tf.scatterND(receivers.expandDims(1), messages, [nodes, width]).relu();
  }),
};
