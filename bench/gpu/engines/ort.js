// onnxruntime-web on its WebGPU provider: all graph optimizations, its fused ops, and graph capture,
// which replays a session's commands. It cannot train.
import { Builder, CONTRIBUTED } from "../../onnx.js";
import { EPSILON } from "../../workloads.js";
import { withholdFeatures } from "../meter.js";
import { mapArrays } from "../workloads.js";

// Where the browser can suspend WebAssembly itself, that build is the faster.
const BUILD = WebAssembly.Suspending ? "jspi" : "webgpu";
const ort = await import(`/node_modules/onnxruntime-web/dist/ort.${BUILD}.bundle.min.mjs`);

/** Capture refuses a graph with a node on the CPU, and needs the input in one buffer for good. */
async function capture(model, shape, output) {
  const runner = await ort.InferenceSession.create(model, {
    executionProviders: [{ name: "webgpu", validationMode: "wgpuOnly" }],
    graphOptimizationLevel: "all",
    enableGraphCapture: true,
  });
  const device = await ort.env.webgpu.device;
  const { STORAGE, COPY_DST, COPY_SRC, MAP_READ } = GPUBufferUsage;
  const size = 4 * shape.reduce((a, b) => a * b);
  const buffer = device.createBuffer({ size, usage: STORAGE | COPY_DST | COPY_SRC });
  const input = ort.Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims: shape });
  let staging;
  return async ([{ values }]) => {
    device.queue.writeBuffer(buffer, 0, values);
    const result = (await runner.run({ input }))[output];
    // `getData` would make a staging buffer in each call.
    staging ??= device.createBuffer({ size: 4 * result.size, usage: MAP_READ | COPY_DST });
    return download(device, result.gpuBuffer, staging);
  };
}

async function download(device, buffer, staging) {
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, staging.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const values = new Float32Array(staging.getMappedRange().slice(0));
  staging.unmap();
  return values;
}

/** `body(op, x, weights, size)` gives the output. */
const session =
  (body) =>
  ({ size, weights, shapes: [shape] }) => {
    const builder = new Builder();
    const named = mapArrays(weights, (weight) => builder.constant(weight));
    const output = body(builder.op, "input", named, size);
    return capture(builder.model([["input", "float32", shape]], [output]), shape, output);
  };

export async function start(isSoftware) {
  // Its attention is wrong in subgroups of 4, as SwiftShader's are. Without them it has as many dispatches.
  if (isSoftware) withholdFeatures(/subgroup/);
  ort.env.wasm.numThreads = 1;
  ort.env.webgpu.powerPreference = "high-performance";
  // The first session instantiates the runtime.
  await session((op, x) => op("Neg", [x]))({ weights: {}, shapes: [[4]] });
}

/** It takes NCHW images and OIHW filters, and its optimizer removes the transposes. */
function convolve(op, x, { kernel, bias, side, stride, groups, isLinear }) {
  const filter = op("Transpose", [kernel], { perm: groups > 1 ? [2, 3, 0, 1] : [3, 2, 0, 1] });
  // With `auto_pad` it would transpose the filter in each call. The stride divides every image's side.
  const [before, after] = [Math.floor, Math.ceil].map((round) => round((side - stride) / 2));
  const y = op("Conv", [x, filter, bias], {
    pads: [before, before, after, after],
    strides: [stride, stride],
    group: groups,
  });
  return isLinear ? y : op("Clip", [y, 0, 6]);
}

export const programs = {
  product: session((op, x, { w }) => op("MatMul", [x, w])),

  mobilenet: session((op, image, { blocks, head }) => {
    let x = op("Transpose", [image], { perm: [0, 3, 1, 2] });
    for (const { layers, isResidual } of blocks) {
      const y = layers.reduce((y, layer) => convolve(op, y, layer), x);
      x = isResidual ? op("Add", [x, y]) : y;
    }
    const means = op("Squeeze", [op("GlobalAveragePool", [x]), [2, 3]]);
    return op("Softmax", [op("Gemm", [means, head.kernel, head.bias])]);
  }),

  transformer: session((op, input, weights, { tokens, width, heads }) => {
    const { first, qkv, output, second, expand, contract } = weights;
    const epsilon = EPSILON;
    const x = op("Reshape", [input, [1, tokens, width]]);
    const normed = op("LayerNormalization", [x, first.gamma, first.beta], { epsilon });
    const mixed = op(
      "Attention",
      [normed, qkv.kernel, qkv.bias],
      { num_heads: heads },
      CONTRIBUTED,
    );
    const between = op(
      "SkipLayerNormalization",
      [op("MatMul", [mixed, output.kernel]), x, second.gamma, second.beta, output.bias],
      { epsilon },
      { ...CONTRIBUTED, outputs: ["", "", "sum"] },
    );
    const wide = op(
      "FastGelu",
      [op("MatMul", [between, expand.kernel]), expand.bias],
      {},
      CONTRIBUTED,
    );
    return op("Add", ["sum", op("Add", [op("MatMul", [wide, contract.kernel]), contract.bias])]);
  }),
};
