// The `defun/autograph/runtime` entry. Each function does JavaScript's own thing on plain values, and
// builds ops on tensors. It is only for converted code, so it has no public types.

/** @internal */
export * from "./exports.js";
