// onnxruntime-web on wasm: a session for each workload, with its weights as initializers and all
// graph optimizations on. It cannot train.
import * as ort from "onnxruntime-web";
import { Builder, INT64 } from "../onnx.js";
import { GELU, PENDULUM } from "../workloads.js";

/** `body(op, values, size)` gives the output, from the inputs and then the weights. */
const session =
  (body) =>
  async ({ size, inputs, weights }) => {
    const builder = new Builder();
    const names = inputs.map((_, i) => `input${i}`);
    const output = body(builder.op, [...names, ...weights.map((w) => builder.constant(w))], size);
    const declared = inputs.map(({ shape }, i) => [names[i], "float32", shape]);
    const runner = await ort.InferenceSession.create(builder.model(declared, [output]), {
      executionProviders: ["wasm"],
      graphOptimizationLevel: "all",
    });
    return async () => {
      const feeds = {};
      for (const [i, x] of inputs.entries()) feeds[names[i]] = new ort.Tensor(x.values, x.shape);
      return (await runner.run(feeds))[output].data;
    };
  };

export async function start(threads = 1) {
  ort.env.wasm.numThreads = threads;
  if (globalThis.document) ort.env.wasm.wasmPaths = "/node_modules/onnxruntime-web/dist/";
  // The first session instantiates the runtime.
  await session((op, x) => op("Neg", x))({ inputs: [{ shape: [1] }], weights: [] });
}

const logits = (op, x, [w1, b1, w2, b2]) =>
  op("Gemm", [op("Relu", [op("Gemm", [x, w1, b1])]), w2, b2]);
const perceptron = session((op, [x, ...weights]) => op("Softmax", [logits(op, x, weights)]));

const pendulum = session((op, [angle, speed], { steps }) => {
  const { dt, gravity } = PENDULUM;
  for (let i = 0; i < steps; i++) {
    speed = op("Sub", [speed, op("Mul", [op("Sin", [angle]), gravity * dt])]);
    angle = op("Add", [angle, op("Mul", [speed, dt])]);
  }
  return op("Concat", [angle, speed], { axis: 0 });
});

export const programs = {
  call: session((op, [x]) => op("Add", [op("Mul", [x, 2]), 1])),

  chain: session((op, [x], { steps }) => {
    for (let i = 0; i < steps; i++) x = op("Tanh", [op("Add", [op("Mul", [x, 0.9]), 0.1])]);
    return x;
  }),

  // Unrolled, which spares it a subgraph's run for each step. Concat takes no scalars.
  loop: (problem) =>
    pendulum({ ...problem, inputs: problem.inputs.map((x) => ({ ...x, shape: [1] })) }),

  gelu: session((op, [x]) => {
    const cube = op("Mul", [op("Mul", [x, x]), x]);
    const inner = op("Mul", [op("Add", [x, op("Mul", [cube, GELU.cubic])]), GELU.scale]);
    return op("Mul", [op("Mul", [x, 0.5]), op("Add", [op("Tanh", [inner]), 1])]);
  }),

  softmax: session((op, x) => op("Softmax", x)),
  matmul: session((op, operands) => op("MatMul", operands)),
  mlp1: perceptron,
  mlp64: perceptron,

  // It convolves NCHW images with OIHW filters. The filter's transpose is folded away.
  conv: session((op, [x, filter]) => {
    const operands = [
      op("Transpose", [x], { perm: [0, 3, 1, 2] }),
      op("Transpose", [filter], { perm: [3, 2, 0, 1] }),
    ];
    const y = op("Relu", [op("Conv", operands, { pads: [1, 1, 1, 1] })]);
    return op("Transpose", [y], { perm: [0, 2, 3, 1] });
  }),

  // The default epsilon of its normalization is the workload's.
  transformer: session((op, [x, wq, wk, wv, wo, ...layers], { tokens, width, heads }) => {
    const norm = (y) => op("LayerNormalization", [y, op("Expand", [1, [width]])]);
    const normed = norm(x);
    const headsOf = (w, perm) =>
      op("Transpose", [op("Reshape", [op("MatMul", [normed, w]), [tokens, heads, -1]])], { perm });
    const scores = op("MatMul", [headsOf(wq, [1, 0, 2]), headsOf(wk, [1, 2, 0])]);
    const weights = op("Softmax", [op("Mul", [scores, Math.sqrt(heads / width)])]);
    const each = op("MatMul", [weights, headsOf(wv, [1, 0, 2])]);
    const mixed = op("Reshape", [op("Transpose", [each], { perm: [1, 0, 2] }), [tokens, width]]);
    const y = op("Add", [x, op("MatMul", [mixed, wo])]);
    return op("Add", [y, logits(op, norm(y), layers)]);
  }),

  gru: session((op, [xs, w, u, b], { units }) => {
    const stacked = (x) => op("Unsqueeze", [x, [0]]);
    const weights = [w, u].map((x) => stacked(op("Transpose", [x])));
    const biases = stacked(op("Pad", [b, [0, 3 * units]]));
    return op("GRU", [xs, ...weights, biases], { hidden_size: units, linear_before_reset: 1 });
  }),

  gcn: session((op, [x, w, senders, receivers, strengths], { nodes, width }) => {
    const messages = op("Mul", [op("Gather", [op("MatMul", [x, w]), senders]), strengths]);
    const rows = op("Unsqueeze", [op("Cast", [receivers], { to: INT64 }), [1]]);
    const zeros = op("Expand", [0, [nodes, width]]);
    return op("Relu", [op("ScatterND", [zeros, rows, messages], { reduction: "add" })]);
  }),
};
