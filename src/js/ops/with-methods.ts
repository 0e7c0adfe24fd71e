// The ops that start with a tensor. Each is also a method of that tensor.
export * from "./activations.js";
export * from "./arithmetic.js";
export * from "./bitwise.js";
export * from "./complex.js";
export * from "./image.js";
export * from "./indexing.js";
export * from "./layout.js";
export * from "./like.js";
export * from "./logic.js";
export * from "./math.js";
export * from "./matrix.js";
export * from "./reduce.js";
export * from "./segment.js";
export { dim } from "./sizes.js";
export * from "./slicing.js";
export * from "./sorting.js";
export * from "./values.js";
