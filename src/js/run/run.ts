// Driving the executor: resuming a run, and answering when it asks for a host callback.
import { compileEvents } from "./compiled.js";
import {
  checkOptions,
  DefunError,
  describe,
  ignore,
  invalid,
  isPromise,
  precondition,
} from "../base/errors.js";
import type { Graph } from "../graph/graph.js";
import type { Host } from "../dispatch/host.js";
import { emit, observed, since } from "./observe.js";
import { isProfiling, stopwatchFor } from "./profile.js";
import { carryOn, runError, tidyUp, Waiter } from "./tasks.js";
import type { Tensor } from "../values/tensor.js";
import type { Trace } from "../tracing/trace.js";
import type { Pointer } from "../wasm/exports.js";
import { check, checked, core, readChars, SUSPENDED } from "../wasm/runtime.js";
import { unmarshalTensors, marshalling, marshalTensor } from "../values/marshal.js";

export interface RunOptions {
  /** Aborting it ends the run with a `Cancelled` error. */
  signal?: AbortSignal;
}

// Each callback that calls a function takes room on JavaScript's stack, which must not overflow
// inside the core.
const MAX_NESTED_CALLBACKS = 250;
let nestedCallbacks = 0;

/** Gives what a callback returns. `locate` may add to an error of defun's own. */
export function callHost(
  host: Host,
  inputs: Tensor[],
  locate?: (error: DefunError) => unknown,
): unknown {
  if (nestedCallbacks === MAX_NESTED_CALLBACKS) {
    const message = `${host.label}: callbacks are nested more than ${MAX_NESTED_CALLBACKS} deep`;
    const error = new DefunError("ResourceExhausted", message);
    throw locate?.(error) ?? error;
  }
  nestedCallbacks++;
  try {
    return host.call(inputs);
  } finally {
    nestedCallbacks--;
  }
}

/** One run of a graph. Whoever starts it must `end` it. */
export class Run {
  /** The results once it has them, the arguments for `host`, or the outputs of a step. */
  tensors!: Tensor[];
  /** The callback that it waits for. */
  host: Host | undefined;
  #hostStart = 0;
  #waiter: Waiter | undefined;

  constructor(
    readonly graph: Graph,
    readonly pointer: Pointer,
    /** What was called, if listeners are to hear of what gets compiled. */
    readonly trace?: Trace,
  ) {}

  /** A call of a function. One that will be `watched` node by node is not compiled. */
  static of(graph: Graph, inputs: readonly Tensor[], trace?: Trace, watched = isProfiling()): Run {
    try {
      for (let i = 0; i < inputs.length; i++) marshalTensor(inputs[i]);
      return new Run(graph, checked(core.startCall(graph.pointer, watched)), trace);
    } catch (error) {
      core.clear();
      throw error;
    }
  }

  /** Runs on, and gives true if that has ended the run. A `budget` of 0 is no limit. */
  resume(budget: number): boolean {
    try {
      const status = core.resume(this.pointer, budget);
      if (status !== 0 && status !== SUSPENDED) throw runError();
      this.tensors = unmarshalTensors();
      const id = status === 0 ? 0 : core.awaitedHost(this.pointer);
      this.host = id ? this.graph.hostOf(id) : undefined;
      return status === 0;
    } finally {
      core.clear();
      if (observed && this.trace) compileEvents(this.pointer, this.trace).forEach(emit);
    }
  }

  /** Adds the user's lines to an error of defun's about the callback. */
  #located(error: unknown): unknown {
    if (!(error instanceof DefunError)) return error;
    return new DefunError(error.code, error.message + readChars(core.locateRun(this.pointer)));
  }

  /** Gives what the callback returns. */
  ask(host: Host): unknown {
    this.#hostStart = observed ? performance.now() : 0;
    return callHost(host, this.tensors, (error) => this.#located(error));
  }

  reply(host: Host, returned: unknown): void {
    try {
      const results = host.results(returned);
      marshalling(() => {
        for (const result of results) marshalTensor(result);
        check(core.reply(this.pointer));
      });
    } catch (error) {
      throw this.#located(error);
    }
    if (observed && this.#hostStart)
      emit({ type: "host", name: host.title, ...since(this.#hostStart) });
  }

  /** Calls the callback and replies, where there is no waiting for a promise. */
  serve(host: Host): void {
    const returned = this.ask(host);
    if (isPromise(returned)) {
      ignore(returned);
      const message = `${host.label}: the callback returned a promise, which only runAsync can wait for`;
      throw this.#located(precondition(message));
    }
    this.reply(host, returned);
  }

  /** If it has paused because it waits for tasks, what waits for them. */
  get waiter(): Waiter | undefined {
    return core.isBlocked(this.pointer) ? (this.#waiter ??= new Waiter(this.graph)) : undefined;
  }

  /** Gives true if it may have left work behind. */
  end(): boolean {
    core.release(this.pointer);
    return tidyUp(this.graph);
  }
}

/** Takes a run to its end, and gives its results. */
export function complete(run: Run): Tensor[] {
  try {
    const stopwatch = stopwatchFor(run);
    while (!run.resume(0)) {
      if (run.host) run.serve(run.host);
      else if (run.waiter) run.waiter.wait();
      else stopwatch?.lap();
    }
    return run.tensors;
  } finally {
    run.end();
  }
}

export const runGraph = (graph: Graph, inputs: readonly Tensor[], trace?: Trace): Tensor[] =>
  complete(Run.of(graph, inputs, trace));

// In the core's units, of about one small op.
const BUDGET = 4096;
const BREATH_EVERY_MS = 8;

/** Lets timers and input be handled. A browser delays a timer by 4 ms, and a message not at all. */
function breathe(): Promise<unknown> {
  const { setImmediate } = globalThis as { setImmediate?: (callback: unknown) => void };
  return new Promise((resolve) => {
    if (setImmediate) return setImmediate(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });
}

/** A function to call often in a long loop. Now and then it gives a pause, of which it tells the length. */
export function breather(): () => Promise<number> | undefined {
  let breathed = performance.now();
  return () => {
    const paused = performance.now();
    if (paused - breathed <= BREATH_EVERY_MS) return undefined;
    return breathe().then(() => (breathed = performance.now()) - paused);
  };
}

function throwIfAborted(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  throw new DefunError("Cancelled", "the run was aborted", { cause: signal.reason });
}

/** Reads the options of `runAsync`, and refuses a run that is aborted already. */
export function signalOf(options: RunOptions | undefined): AbortSignal | undefined {
  checkOptions("runAsync", options, ["signal"]);
  const signal = options?.signal;
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw invalid(`runAsync: signal must be an AbortSignal, got ${describe(signal)}`);
  }
  throwIfAborted(signal);
  return signal;
}

/** Waits for `promise`, or until `signal` is aborted. */
function unlessAborted(promise: PromiseLike<unknown>, signal?: AbortSignal): PromiseLike<unknown> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", resolve);
    const forget = () => signal.removeEventListener("abort", resolve);
    promise.then(resolve, reject).then(forget);
    if (signal.aborted) resolve(undefined);
  });
}

/** The same as `complete`, waiting for callbacks and giving the event loop its turns. */
export async function completeAsync(run: Run, signal?: AbortSignal): Promise<Tensor[]> {
  try {
    const stopwatch = stopwatchFor(run);
    const breathIfDue = breather();
    while (!run.resume(BUDGET)) {
      const { host } = run;
      if (host) {
        let returned = run.ask(host);
        if (isPromise(returned)) returned = await unlessAborted(returned, signal);
        throwIfAborted(signal);
        run.reply(host, returned);
      } else if (run.waiter) {
        const change = run.waiter.waitAsync();
        if (change) await unlessAborted(change, signal);
      } else {
        stopwatch?.lap();
      }
      const breath = breathIfDue();
      if (breath) {
        const pause = await breath;
        stopwatch?.skip(pause);
      }
      throwIfAborted(signal);
    }
    return run.tensors;
  } finally {
    if (run.end()) carryOn(run.graph);
  }
}
