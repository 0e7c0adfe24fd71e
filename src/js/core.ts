// The one bundle that holds shared state. The build links each entry's imports of the two interfaces
// below to it.
export * from "./index.js";
export * from "./internal.js";

// For the build's markers, and for tests that look inside the core.
export { ownLines } from "./base/source.js";
export { dtypeNames } from "./generated/schema.js";
export { core, epochAt, i32 } from "./wasm/runtime.js";
