// Taking a run to its end, at once or from the event loop.
import { isPromise } from "../base/errors.js";
import type { Graph } from "../graph/graph.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import { parcelStatus, readParcel, writeParcel } from "../wasm/parcel.js";
import { check, core } from "../wasm/runtime.js";
import { throwIfAborted, unlessAborted } from "./abort.js";
import { accelerator, type CallOptions, GPU } from "./accelerator.js";
import type { CompileListener } from "./compiled.js";
import { periodicYield } from "./event-loop.js";
import { observed } from "./events.js";
import { isTiming, stopwatchFor } from "./profile.js";
import { Run } from "./run.js";
import { asyncRuns, cleanUp, drain } from "./tasks.js";

/** Takes a run to its end, and gives its results. */
export function complete(run: Run): Tensor[] {
  try {
    const stopwatch = stopwatchFor(run);
    while (!run.resume(0)) {
      if (run.host) run.serve(run.host);
      else if (run.waiter) run.waiter.wait(run.pointer);
      else stopwatch?.lap();
    }
    return run.tensors;
  } finally {
    run.end();
  }
}

/** A run, or if the tensors are small and `budget` was enough, its results. */
function start(
  graph: Graph,
  inputs: readonly Tensor[],
  onCompile: CompileListener | undefined,
  budget: number,
): Run | Tensor[] {
  if (observed || isTiming() || !writeParcel(inputs)) return Run.of(graph, inputs, onCompile);
  const pointer = core.callWithParcel(graph.pointer, inputs.length, budget);
  if (!pointer) {
    check(parcelStatus());
    return readParcel(EagerTensor);
  }
  const run = new Run(graph, pointer, onCompile);
  run.unread = parcelStatus();
  return run;
}

export function runGraph(
  graph: Graph,
  inputs: readonly Tensor[],
  onCompile?: CompileListener,
): Tensor[] {
  const started = start(graph, inputs, onCompile, 0);
  if (!Array.isArray(started)) return complete(started);
  cleanUp(graph);
  return started;
}

// In the core's units, of about one small op.
const BUDGET = 4096;

/** The same as `runGraph`, by `completeAsync` unless the run is short. */
export function runGraphAsync(
  graph: Graph,
  inputs: readonly Tensor[],
  onCompile?: CompileListener,
  { signal, device }: CallOptions = {},
): Tensor[] | Promise<Tensor[]> {
  const started =
    accelerator?.start(graph, inputs, onCompile, device === GPU) ??
    start(graph, inputs, onCompile, BUDGET);
  if (!Array.isArray(started)) return completeAsync(started, signal);
  if (cleanUp(graph)) drain(graph);
  return started;
}

/** The same as `complete`, waiting for callbacks and giving the event loop its turns. */
export async function completeAsync(run: Run, signal?: AbortSignal): Promise<Tensor[]> {
  try {
    const stopwatch = stopwatchFor(run);
    const yieldIfDue = periodicYield();
    const resume = () => {
      throwIfAborted(signal);
      return run.resume(BUDGET);
    };
    for (;;) {
      let hasEnded: unknown = accelerator ? accelerator.resume(run, resume) : resume();
      if (isPromise(hasEnded)) hasEnded = await unlessAborted(hasEnded, signal);
      if (typeof hasEnded !== "boolean") throwIfAborted(signal);
      if (hasEnded) return run.tensors;
      const { host } = run;
      if (host) {
        let returned = accelerator ? accelerator.ask(run, host) : run.ask(host);
        if (isPromise(returned)) returned = await unlessAborted(returned, signal);
        throwIfAborted(signal);
        run.reply(host, returned);
      } else if (run.waiter) {
        asyncRuns.set(run, signal);
        const change = run.waiter.waitAsync();
        if (change) await unlessAborted(change, signal);
      } else {
        stopwatch?.lap();
      }
      const yielding = yieldIfDue();
      if (yielding) {
        const pause = await yielding;
        stopwatch?.skip(pause);
      }
    }
  } finally {
    asyncRuns.delete(run);
    if (run.end()) drain(run.graph);
  }
}
