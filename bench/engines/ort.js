// onnxruntime-web on wasm: a session for each workload, with its weights as initializers and all
// graph optimizations on. It cannot train.
import proto from "onnx-proto";
import * as ort from "onnxruntime-web";
import { GELU, PENDULUM } from "../workloads.js";

const { AttributeProto, ModelProto, TensorProto } = proto.onnx;
const { FLOAT, INT32, INT64, UINT8 } = TensorProto.DataType;
const { INT, INTS, STRING } = AttributeProto.AttributeType;

const DATA_TYPES = {
  Float32Array: FLOAT,
  Int32Array: INT32,
  BigInt64Array: INT64,
  Uint8Array: UINT8,
};

function attributeOf([name, value]) {
  if (Array.isArray(value)) return { name, type: INTS, ints: value };
  if (typeof value === "string") return { name, type: STRING, s: new TextEncoder().encode(value) };
  if (!Number.isInteger(value)) return { name, type: AttributeProto.AttributeType.FLOAT, f: value };
  return { name, type: INT, i: value };
}

/** Builds an ONNX graph, in which a value is its name. */
export class Builder {
  node = [];
  initializer = [];

  constant({ values, shape }) {
    const name = `constant${this.initializer.length}`;
    const rawData = new Uint8Array(values.buffer);
    const dataType = DATA_TYPES[values.constructor.name];
    this.initializer.push({ name, dims: shape, dataType, rawData });
    return name;
  }

  /** A constant whose bytes go into `files`, which a session takes as its `externalData`. */
  external(weight, files) {
    const name = this.constant(weight);
    const { rawData, ...rest } = this.initializer.pop();
    const externalData = [{ key: "location", value: name }];
    this.initializer.push({
      ...rest,
      externalData,
      dataLocation: TensorProto.DataLocation.EXTERNAL,
    });
    files.push({ path: name, data: rawData });
    return name;
  }

  /** A name as it is, a number as a float, and an array as a list of integers. */
  operand(x) {
    if (typeof x === "string") return x;
    if (typeof x === "number") return this.constant({ values: Float32Array.of(x), shape: [] });
    return this.constant({ values: BigInt64Array.from(x, BigInt), shape: [x.length] });
  }

  op = (opType, operands, attributes = {}, { domain, outputs = [] } = {}) => {
    const name = `value${this.node.length}`;
    this.node.push({
      opType,
      domain,
      // The first output of a GRU is all its states.
      output: opType === "GRU" ? ["", name] : [name, ...outputs],
      input: operands.map((x) => this.operand(x)),
      attribute: Object.entries(attributes).map(attributeOf),
    });
    return name;
  };

  /** The bytes of the model. Each input is `[name, dtype, dims]`, and each output a name. */
  model(inputs, outputs) {
    const graph = {
      name: "workload",
      node: this.node,
      initializer: this.initializer,
      input: inputs.map((input) => declare(...input)),
      output: outputs.map((name) => declare(name)),
    };
    const opsetImport = [{ version: 17 }, { domain: "com.microsoft", version: 1 }];
    return ModelProto.encode({ irVersion: 8, opsetImport, graph }).finish();
  }
}

function declare(name, dtype, dims) {
  const shape = dims && { dim: dims.map((dimValue) => ({ dimValue })) };
  return { name, type: { tensorType: { elemType: dtype === "int32" ? INT32 : FLOAT, shape } } };
}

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
