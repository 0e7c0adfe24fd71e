// `defun/webgpu`: running traced functions on the GPU.
export { type Gpu, type GpuOptions, startGpu } from "./start.js";
