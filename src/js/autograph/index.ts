// The `defun/autograph` entry: the source transform. It runs at build time, and loads no graph code.
export { transform } from "./transform/transform.js";
export type { SourceMap, Transformed, TransformOptions } from "./transform/transform.js";
