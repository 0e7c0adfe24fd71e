// jax-js on its wasm device, under `jit`. A use of an array consumes it, unless it is of `.ref`.
import { defaultDevice, init, jit, lax, nn, numpy as np, valueAndGrad } from "@jax-js/jax";
import { GELU, LEARNING_RATE, PENDULUM } from "../workloads.js";

export async function start() {
  await init("wasm");
  defaultDevice("wasm");
}

const upload = ({ values, shape }) => np.array(values, { shape });
const refs = (arrays) => arrays.map((array) => array.ref);

/** `body(size)` gives the function to compile, which takes the inputs and then the weights. */
const jitted =
  (body) =>
  ({ size, inputs, weights }) => {
    const f = jit(body(size));
    const resident = weights.map(upload);
    return () => f(...inputs.map(upload), ...refs(resident)).dataSync();
  };

const logits = ([w1, b1, w2, b2], x) => np.matmul(nn.relu(np.matmul(x, w1).add(b1)), w2).add(b2);
const classify = (x, ...weights) => nn.softmax(logits(weights, x));

export const programs = {
  call: jitted(() => (x) => x.mul(2).add(1)),

  chain: jitted(({ steps }) => (x) => {
    for (let i = 0; i < steps; i++) x = np.tanh(x.mul(0.9).add(0.1));
    return x;
  }),

  // It has no loop of its own.
  loop({ size, inputs }) {
    const { dt, gravity } = PENDULUM;
    const step = jit((angle, speed) => {
      const next = speed.sub(np.sin(angle.ref).mul(gravity * dt));
      return [angle.add(next.ref.mul(dt)), next];
    });
    return () => {
      let state = inputs.map(upload);
      for (let i = 0; i < size.steps; i++) state = step(...state);
      return np.stack(state).dataSync();
    };
  },

  gelu: jitted(() => (x) => {
    const inner = x.ref.add(x.ref.mul(x.ref).mul(x.ref).mul(GELU.cubic)).mul(GELU.scale);
    return x.mul(0.5).mul(np.tanh(inner).add(1));
  }),

  softmax: jitted(() => (x) => nn.softmax(x)),
  matmul: jitted(() => (a, b) => np.matmul(a, b)),
  mlp1: jitted(() => classify),
  mlp64: jitted(() => classify),

  conv({ inputs, weights }) {
    // It convolves NCHW images with OIHW filters.
    const filter = upload(weights[0]).transpose([3, 2, 0, 1]);
    const f = jit((x, w) =>
      nn.relu(lax.conv(x.transpose([0, 3, 1, 2]), w, [1, 1], "SAME")).transpose([0, 2, 3, 1]),
    );
    return () => f(upload(inputs[0]), filter.ref).dataSync();
  },

  train({ size, inputs, weights }) {
    const lossOf = (p, x, labels) =>
      nn
        .logSoftmax(logits(p, x))
        .mul(labels)
        .sum()
        .mul(-1 / size.batch);
    const step = jit((p, x, labels) => {
      const [loss, grads] = valueAndGrad(lossOf)(refs(p), x, labels);
      return [loss, p.map((weight, i) => weight.sub(grads[i].mul(LEARNING_RATE)))];
    });
    let current = weights.map(upload);
    return () => {
      const [loss, next] = step(current, ...inputs.map(upload));
      current = next;
      return loss.dataSync();
    };
  },
};
