// onnxruntime-web on wasm: a session for each workload, with its weights as initializers and all
// graph optimizations on. It cannot train.
import proto from "onnx-proto";
import * as ort from "onnxruntime-web";
import { GELU, PENDULUM } from "../workloads.js";

const { AttributeProto, ModelProto, TensorProto } = proto.onnx;
const FLOAT = TensorProto.DataType.FLOAT;

/** Builds an ONNX graph, in which a value is its name. */
class Builder {
  node = [];
  initializer = [];

  constant({ values, shape }) {
    const name = `constant${this.initializer.length}`;
    const rawData = new Uint8Array(values.buffer);
    this.initializer.push({ name, dims: shape, dataType: FLOAT, rawData });
    return name;
  }

  /** An operand may be a number. Attributes are integers or lists of them. */
  op = (opType, operands, attributes = {}) => {
    const name = `value${this.node.length}`;
    const { INT, INTS } = AttributeProto.AttributeType;
    this.node.push({
      opType,
      output: [name],
      input: operands.map((x) =>
        typeof x === "number" ? this.constant({ values: Float32Array.of(x), shape: [] }) : x,
      ),
      attribute: Object.entries(attributes).map(([key, value]) =>
        Array.isArray(value)
          ? { name: key, type: INTS, ints: value }
          : { name: key, type: INT, i: value },
      ),
    });
    return name;
  };
}

function declare(name, dims) {
  const shape = dims && { dim: dims.map((dimValue) => ({ dimValue })) };
  return { name, type: { tensorType: { elemType: FLOAT, shape } } };
}

/** `body(op, values, size)` gives the output, from the inputs and then the weights. */
const session =
  (body) =>
  async ({ size, inputs, weights }) => {
    const builder = new Builder();
    const names = inputs.map((_, i) => `input${i}`);
    const output = body(builder.op, [...names, ...weights.map((w) => builder.constant(w))], size);
    const graph = {
      name: "workload",
      node: builder.node,
      initializer: builder.initializer,
      input: inputs.map(({ shape }, i) => declare(names[i], shape)),
      output: [declare(output)],
    };
    const model = ModelProto.encode({ irVersion: 8, opsetImport: [{ version: 17 }], graph });
    const runner = await ort.InferenceSession.create(model.finish(), {
      executionProviders: ["wasm"],
      graphOptimizationLevel: "all",
    });
    return async () => {
      const feeds = {};
      for (const [i, x] of inputs.entries()) feeds[names[i]] = new ort.Tensor(x.values, x.shape);
      return (await runner.run(feeds))[output].data;
    };
  };

export async function start() {
  ort.env.wasm.numThreads = 1;
  // The first session instantiates the runtime.
  await session((op, x) => op("Neg", x))({ inputs: [{ shape: [1] }], weights: [] });
}

const perceptron = session((op, [x, w1, b1, w2, b2]) => {
  const hidden = op("Relu", [op("Gemm", [x, w1, b1])]);
  return op("Softmax", [op("Gemm", [hidden, w2, b2])]);
});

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
};
