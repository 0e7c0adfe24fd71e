// Every public op.
export type { Index, Indices } from "./arguments.js";
export * from "./creation.js";
export * from "./einsum.js";
export * from "./joining.js";
export { quantize, QuantizedWeights, type QuantizeOptions } from "./quantized.js";
export { rank, shape, size } from "./sizes.js";
export * from "./with-methods.js";
