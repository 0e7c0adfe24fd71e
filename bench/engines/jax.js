// jax-js on its wasm device, under `jit`. A use of an array consumes it, unless it is of `.ref`.
// It has no scatter, so it cannot run `gcn`.
import { defaultDevice, init, jit, lax, nn, numpy as np, valueAndGrad } from "@jax-js/jax";
import { EPSILON, GELU, LEARNING_RATE, PENDULUM } from "../workloads.js";

// Only `data()` gives work to its worker pool. On one thread, `dataSync()` spares it the promises.
let read;

export async function start(threads = 1) {
  read = threads > 1 ? (array) => array.data() : (array) => array.dataSync();
  // It starts a worker for each core that it is told of.
  if (threads > 1) Object.defineProperty(navigator, "hardwareConcurrency", { value: threads });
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
    return () => read(f(...inputs.map(upload), ...refs(resident)));
  };

const logits = ([w1, b1, w2, b2], x) => np.matmul(nn.relu(np.matmul(x, w1).add(b1)), w2).add(b2);
const classify = (x, ...weights) => nn.softmax(logits(weights, x));

/** A step of SGD on the cross-entropy of `model(weights, x)`. */
const training =
  (model) =>
  ({ size, inputs, weights }) => {
    const lossOf = (p, x, labels) =>
      nn
        .logSoftmax(model(p, x))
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
      return read(loss);
    };
  };

const norm = (x) => nn.standardize(x, -1, { epsilon: EPSILON });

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
      return read(np.stack(state));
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
    return () => read(f(upload(inputs[0]), filter.ref));
  },

  train: training(logits),

  eager:
    ({ inputs: [x] }) =>
    () =>
      read(upload(x).mul(2).add(1)),

  cnn: training(([first, second, dense], images) => {
    let x = images.transpose([0, 3, 1, 2]);
    for (const filter of [first, second]) {
      const y = nn.relu(lax.conv(x, filter.transpose([3, 2, 0, 1]), [1, 1], "SAME"));
      x = lax.reduceWindow(y, np.max, [2, 2], [2, 2]);
    }
    return np.matmul(x.transpose([0, 2, 3, 1]).reshape([x.shape[0], -1]), dense);
  }),

  transformer: jitted(({ tokens, width, heads }) => (x, wq, wk, wv, wo, ...layers) => {
    const normed = norm(x.ref);
    const [q, k, v] = [wq, wk, wv].map((w) =>
      np.matmul(normed.ref, w).reshape([tokens, heads, -1]).transpose([1, 0, 2]),
    );
    normed.dispose();
    const scores = np.matmul(q, k.transpose([0, 2, 1])).mul(Math.sqrt(heads / width));
    const mixed = np.matmul(nn.softmax(scores), v).transpose([1, 0, 2]).reshape([tokens, width]);
    x = x.add(np.matmul(mixed, wo));
    return x.ref.add(logits(layers, norm(x)));
  }),

  gru: jitted(({ steps, batch, units }) => (xs, w, u, b) => {
    let h = np.zeros([batch, units]);
    for (const x of np.split(np.matmul(xs.reshape([steps * batch, -1]), w).add(b), steps)) {
      const [[xz, xr, xn], [hz, hr, hn]] = [x, np.matmul(h.ref, u.ref)].map((all) =>
        np.split(all, 3, 1),
      );
      const n = np.tanh(xn.add(nn.sigmoid(xr.add(hr)).mul(hn)));
      h = n.ref.add(nn.sigmoid(xz.add(hz)).mul(h.sub(n)));
    }
    u.dispose();
    return h;
  }),
};
