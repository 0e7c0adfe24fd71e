// defun: a traced function for each workload, with no copy outside the call.
import * as df from "../../dist/index.js";
import { EPSILON, GELU, LEARNING_RATE, PENDULUM } from "../workloads.js";

export async function start(threads) {
  if (threads > 1) {
    const { startWorkers } = await import("../../dist/workers/index.js");
    await startWorkers({ count: threads - 1 });
  }
  // The first use of the core instantiates it.
  df.memory();
}

const adopt = ({ values, shape }) => df.tensor(values, { shape, copy: false });

/** `body(weights, size)` gives the callback to trace. */
const traced =
  (body, hold = adopt) =>
  ({ size, inputs: [a, b], weights }) => {
    const f = df.fn(body(weights.map(hold), size));
    return b ? () => f(adopt(a), adopt(b)).view() : () => f(adopt(a)).view();
  };

const logits = ([w1, b1, w2, b2], x) => x.matmul(w1).add(b1).relu().matmul(w2).add(b2);
const perceptron = traced((weights) => (x) => logits(weights, x).softmax());

/** A step of SGD on the cross-entropy of `model(weights, x)`. */
const training = (model) =>
  traced(
    (weights) => (x, labels) => {
      const lossOf = (p) => model(p, x).logSoftmax().mul(labels).sum(1).mean().neg();
      const [loss, grads] = df.valueAndGrad(lossOf)(weights);
      for (const [i, weight] of weights.entries()) weight.assignSub(grads[i].mul(LEARNING_RATE));
      return loss;
    },
    (weight) => df.variable(adopt(weight)),
  );

function norm(x) {
  const centred = x.sub(x.mean(-1, { keepDims: true }));
  return centred.mul(centred.square().mean(-1, { keepDims: true }).add(EPSILON).rsqrt());
}

export const programs = {
  call: traced(() => (x) => x.mul(2).add(1)),

  chain: traced((_, { steps }) => (x) => {
    for (let i = 0; i < steps; i++) x = x.mul(0.9).add(0.1).tanh();
    return x;
  }),

  loop: traced((_, { steps }) => (...initial) => {
    const { dt, gravity } = PENDULUM;
    const [, ...final] = df.whileLoop(
      (i) => i.less(steps),
      (i, angle, speed) => {
        const next = speed.sub(angle.sin().mul(gravity * dt));
        return [i.add(1), angle.add(next.mul(dt)), next];
      },
      [df.tensor(0, { dtype: "int32" }), ...initial],
    );
    return df.stack(final);
  }),

  gelu: traced(() => (x) => {
    const inner = x.add(x.mul(x).mul(x).mul(GELU.cubic)).mul(GELU.scale);
    return x.mul(0.5).mul(inner.tanh().add(1));
  }),

  softmax: traced(() => (x) => x.softmax()),
  matmul: traced(() => (a, b) => a.matmul(b)),
  mlp1: perceptron,
  mlp64: perceptron,
  conv: traced((weights) => (x) => x.conv2d(weights[0], { padding: "same" }).relu()),

  train: training(logits),

  eager:
    ({ inputs: [x] }) =>
    () =>
      adopt(x).mul(2).add(1).view(),

  cnn: training(([first, second, dense], x) => {
    for (const filter of [first, second])
      x = x.conv2d(filter, { padding: "same" }).relu().maxPool(2);
    return x.reshape([x.shape[0], -1]).matmul(dense);
  }),

  transformer: traced(([wq, wk, wv, wo, ...layers], { tokens, width, heads }) => (x) => {
    const normed = norm(x);
    const [q, k, v] = [wq, wk, wv].map((w) =>
      normed.matmul(w).reshape([tokens, heads, -1]).transpose([1, 0, 2]),
    );
    const scores = q.matmul(k, { transposeB: true }).mul(Math.sqrt(heads / width));
    const mixed = scores.softmax().matmul(v).transpose([1, 0, 2]).reshape([tokens, width]);
    x = x.add(mixed.matmul(wo));
    return x.add(logits(layers, norm(x)));
  }),

  gru: traced(([w, u, b], { batch, units }) => (xs) => {
    const step = (h, x) => {
      const [[xz, xr, xn], [hz, hr, hn]] = [x, h.matmul(u)].map((all) => all.split(3, 1));
      const n = xn.add(xr.add(hr).sigmoid().mul(hn)).tanh();
      return [n.add(xz.add(hz).sigmoid().mul(h.sub(n))), null];
    };
    return df.scan(step, df.zeros([batch, units]), xs.matmul(w).add(b))[0];
  }),

  gcn: traced(
    ([w, senders, receivers, strengths], { nodes }) =>
      (x) =>
        x.matmul(w).gather(senders).mul(strengths).segmentSum(receivers, nodes).relu(),
  ),
};
