// defun: a traced function for each workload, written as it would be for the CPU.
import * as df from "../../../dist/index.js";
import { startGpu } from "../../../dist/webgpu/index.js";
import { EPSILON, LEARNING_RATE } from "../../workloads.js";
import { mapArrays } from "../workloads.js";

export const start = () => startGpu({ allowSoftware: true });

const adopt = ({ values, shape }) => df.tensor(values, { shape, copy: false });

/** An op that stayed on the CPU would make the dispatches seem fewer. */
async function whollyOnGpu(call) {
  const reasons = [];
  const stop = df.observe(({ type, op, reason }) => {
    if (type === "fallback" && reason) reasons.push(`${op} (${reason})`);
  });
  const result = await call().finally(stop);
  if (reasons.length > 0) throw new Error(`it left on the CPU ${[...new Set(reasons)].join(", ")}`);
  return result;
}

/** `body(weights, size)` gives the callback to trace. */
const traced =
  (body, hold = adopt) =>
  ({ size, weights }) => {
    const f = df.fn(body(mapArrays(weights, hold), size));
    let calls = 0;
    return async (inputs) => {
      const call = () => f.runAsync(inputs.map(adopt), { device: "gpu:0" });
      return (await (calls++ === 0 ? whollyOnGpu(call) : call())).view();
    };
  };

const dense = (x, { kernel, bias }) => x.matmul(kernel).add(bias);

function convolve(x, { kernel, bias, stride = 1, groups = 1 }) {
  const slide = groups > 1 ? df.depthwiseConv2d : df.conv2d;
  return slide(x, kernel, { strides: stride, padding: "same" }).add(bias);
}

function norm(x, { gamma, beta }) {
  const { mean, variance } = df.moments(x, -1, { keepDims: true });
  return x.sub(mean).mul(variance.add(EPSILON).rsqrt()).mul(gamma).add(beta);
}

function classify({ convolutions, head }, x) {
  for (const layer of convolutions) x = convolve(x, layer).relu().maxPool(2);
  return dense(x.reshape([x.shape[0], -1]), head);
}

const arraysOf = ({ convolutions, head }) => [...convolutions, head].flatMap(Object.values);

export const programs = {
  product: traced((weights) => (x) => x.matmul(weights.w)),

  mobilenet: traced(({ blocks, head }) => (x) => {
    for (const { layers, isResidual } of blocks) {
      let y = x;
      for (const layer of layers) {
        y = convolve(y, layer);
        if (!layer.isLinear) y = y.relu6();
      }
      x = isResidual ? x.add(y) : y;
    }
    return dense(x.mean([1, 2]), head).softmax();
  }),

  transformer: traced((weights, { tokens, width, heads }) => (x) => {
    const packed = dense(norm(x, weights.first), weights.qkv).reshape([tokens, 3, heads, -1]);
    const [q, k, v] = packed.transpose([1, 2, 0, 3]).unstack();
    const scores = q.matmul(k, { transposeB: true }).mul(Math.sqrt(heads / width));
    const mixed = scores.softmax().matmul(v).transpose([1, 0, 2]).reshape([tokens, width]);
    x = x.add(dense(mixed, weights.output));
    const wide = dense(norm(x, weights.second), weights.expand).gelu({ approximate: true });
    return x.add(dense(wide, weights.contract));
  }),

  train: traced(
    (weights) => (x, labels) => {
      const lossOf = (p) => classify(p, x).logSoftmax().mul(labels).sum(1).mean().neg();
      const [loss, grads] = df.valueAndGrad(lossOf)(weights);
      const slopes = arraysOf(grads);
      for (const [i, weight] of arraysOf(weights).entries()) {
        weight.assignSub(slopes[i].mul(LEARNING_RATE));
      }
      return loss;
    },
    (weight) => df.variable(adopt(weight)),
  ),
};
