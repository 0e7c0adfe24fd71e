// Where `defun/webgpu` joins in, once it is started.
import { checkOptions, DefunError, describe, invalid } from "../base/errors.js";
import type { Graph } from "../graph/graph.js";
import type { Host } from "../graph/host.js";
import type { Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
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

/** Reads the option `device` of the function called `label`. */
export function callDevice(label: string, device: unknown = "cpu:0"): string {
  if (device === "cpu:0") return device;
  if (!isGpu(device)) {
    throw invalid(`${label}: device must be "cpu:0" or "${GPU}", got ${describe(device)}`);
  }
  if (accelerator) return GPU;
  const message = `${label}: there is no ${GPU}; await startGpu(), of defun/webgpu, first`;
  throw new DefunError("NotFound", message);
}

/** Reads the options of a function's `runAsync`. */
export function callOptionsOf(options: CallOptions | undefined): CallOptions {
  checkOptions("runAsync", options, ["signal", "device"]);
  const { signal, device } = options ?? {};
  return { signal: signalOf({ signal }), device: callDevice("runAsync", device) };
}

export interface Accelerator {
  /** A run, unless the call has nothing to do with the GPU. */
  start(
    graph: Graph,
    inputs: readonly Tensor[],
    onCompile: CompileListener | undefined,
    isOnGpu: boolean,
  ): Run | undefined;
  /** Calls `resume` for any async run, once the variables that it needs can be had. */
  resume(run: Run, resume: () => boolean): boolean | Promise<boolean>;
  /** Calls `run.ask`, for a run that `resume` was given. */
  ask(run: Run, host: Host): unknown;
  /** Calls `write`, which changes or `replaces` a variable's value, so that it comes after the calls made so far. */
  afterCalls<T>(handle: Pointer, write: () => T, replaces: boolean): T;
  /** Brings all variables back. */
  sync(): Promise<void>;
  /** Calls `use` while all variables are back and no run writes them: at once, if that is so now. */
  withVariables<T>(use: () => T): T | Promise<T>;
}

export let accelerator: Accelerator | undefined;

export function setAccelerator(started: Accelerator | undefined): void {
  accelerator = started;
}
