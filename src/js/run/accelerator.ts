// Where `defun/webgpu` joins in, once it is started.
import { checkOptions, describe, invalid } from "../base/errors.js";
import type { Graph } from "../graph/graph.js";
import type { Tensor } from "../values/tensor.js";
import { type RunOptions, signalOf } from "./abort.js";
import type { CompileListener } from "./compiled.js";
import type { Run } from "./run.js";

export const GPU = "gpu:0";

/** TensorFlow writes it "/device:GPU:0". */
export const isGpu = (name: unknown): boolean =>
  typeof name === "string" && /^\/?(device:)?gpu:0$/i.test(name);

export interface CallOptions extends RunOptions {
  /** Where the function runs: "cpu:0", or after `startGpu`, "gpu:0". */
  device?: string;
}

/** Reads the options of a function's `runAsync`. */
export function callOptionsOf(options: CallOptions | undefined): CallOptions {
  checkOptions("runAsync", options, ["signal", "device"]);
  const { signal, device = "cpu:0" } = options ?? {};
  if (device !== "cpu:0" && !isGpu(device)) {
    throw invalid(`runAsync: device must be "cpu:0" or "${GPU}", got ${describe(device)}`);
  }
  return { signal: signalOf({ signal }), device: isGpu(device) ? GPU : device };
}

export interface Accelerator {
  /** A run, unless the call has nothing to do with the GPU. */
  start(
    graph: Graph,
    inputs: readonly Tensor[],
    onCompile: CompileListener | undefined,
    isOnGpu: boolean,
  ): Run | undefined;
  /** What any async run must wait for before it begins, such as the values of its variables. */
  prepare(run: Run): Promise<unknown> | undefined;
  /** Brings all variables back. */
  sync(): Promise<void>;
}

export let accelerator: Accelerator | undefined;

export function setAccelerator(started: Accelerator | undefined): void {
  accelerator = started;
}
