// jax-js on its webgpu device, under `jit`. A use of an array consumes it, unless it is of `.ref`.
import { defaultDevice, init, jit, lax, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";
import { EPSILON, LEARNING_RATE } from "../../workloads.js";
import { mapArrays } from "../workloads.js";

export async function start() {
  if (!(await init("webgpu")).includes("webgpu")) throw new Error("it has no webgpu device here");
  defaultDevice("webgpu");
}

const upload = ({ values, shape }) => np.array(values, { shape });

/** It convolves NCHW images with OIHW filters. A depthwise filter's one output becomes its one input. */
function reordered(weight) {
  if (weight.shape.length !== 4) return weight;
  const [height, width, from, to] = weight.shape;
  const area = height * width;
  const values = weight.values.map((_, i) => {
    const [place, pair] = [i % area, Math.floor(i / area)];
    return weight.values[(place * from + (pair % from)) * to + Math.floor(pair / from)];
  });
  return { values, shape: [...(to === 1 ? [from, 1] : [to, from]), height, width] };
}

const hold = (weights) => mapArrays(weights, (weight) => upload(reordered(weight)));

/** `body(weights, size)` gives the function to compile. It captures the weights, the cheapest way. */
const jitted =
  (body) =>
  ({ size, weights }) => {
    const f = jit(body(hold(weights), size));
    return (inputs) => f(...inputs.map(upload)).data();
  };

const dense = (x, { kernel, bias }) => np.matmul(x, kernel).add(bias);

function convolve(x, { kernel, bias, stride = 1, groups = 1 }) {
  const y = lax.convGeneralDilated(x, kernel, [stride, stride], "SAME", {
    featureGroupCount: groups,
  });
  return y.add(bias.reshape([-1, 1, 1]));
}

const norm = (x, { gamma, beta }) =>
  nn.standardize(x, -1, { epsilon: EPSILON }).mul(gamma).add(beta);

function classify({ convolutions, head }, images) {
  let x = images.transpose([0, 3, 1, 2]);
  for (const layer of convolutions) {
    x = lax.reduceWindow(nn.relu(convolve(x, layer)), np.max, [2, 2], [2, 2]);
  }
  return dense(x.transpose([0, 2, 3, 1]).reshape([x.shape[0], -1]), head);
}

export const programs = {
  product: jitted((weights) => (x) => np.matmul(x, weights.w)),

  mobilenet: jitted(({ blocks, head }) => (image) => {
    let x = image.transpose([0, 3, 1, 2]);
    for (const { layers, isResidual } of blocks) {
      let y = isResidual ? x.ref : x;
      for (const layer of layers) {
        y = convolve(y, layer);
        if (!layer.isLinear) y = nn.relu6(y);
      }
      x = isResidual ? x.add(y) : y;
    }
    return nn.softmax(dense(x.mean([2, 3]), head));
  }),

  transformer: jitted((weights, { tokens, width, heads }) => (x) => {
    const packed = dense(norm(x.ref, weights.first), weights.qkv);
    const [q, k, v] = np.split(packed.reshape([tokens, 3 * heads, -1]), 3, 1);
    x = x.add(dense(nn.dotProductAttention(q, k, v).reshape([tokens, width]), weights.output));
    const wide = nn.gelu(dense(norm(x.ref, weights.second), weights.expand));
    return x.add(dense(wide, weights.contract));
  }),

  train({ size, weights }) {
    const lossOf = (p, x, labels) =>
      nn
        .logSoftmax(classify(p, x))
        .mul(labels)
        .sum()
        .mul(-1 / size.batch);
    const step = jit((p, x, labels) => {
      const [loss, grads] = valueAndGrad(lossOf)(tree.ref(p), x, labels);
      return [loss, tree.map((weight, slope) => weight.sub(slope.mul(LEARNING_RATE)), p, grads)];
    });
    let current = hold(weights);
    return (inputs) => {
      const [loss, next] = step(current, ...inputs.map(upload));
      current = next;
      return loss.data();
    };
  },
};
