// Telling listeners what functions do.
import type { CompiledPlan } from "./compiled.js";
import { checkFunction } from "../base/errors.js";
import { initScope } from "../graph/scope.js";
import type { ConcreteFunction } from "../tracing/concrete.js";
import type { TracedFunction } from "../tracing/function.js";

interface Timed {
  /** By `performance.now()`. */
  readonly start: number;
  /** In milliseconds. */
  readonly duration: number;
}

/** A function was traced. */
export interface TraceEvent extends Timed {
  readonly type: "trace";
  readonly fn: TracedFunction;
  readonly concrete: ConcreteFunction;
  readonly reason: string;
}

/** A call has returned. */
export interface CallEvent extends Timed {
  readonly type: "call";
  /** Undefined if the concrete function was called directly. */
  readonly fn: TracedFunction | undefined;
  readonly concrete: ConcreteFunction;
  readonly args: readonly unknown[];
  /** False if the call had to trace first. */
  readonly cached: boolean;
  /** True if the call was made inside a trace, and so became a node and did not run. */
  readonly traced: boolean;
}

/** A host callback has returned. */
export interface HostEvent extends Timed {
  readonly type: "host";
  readonly name: string;
}

/** A concrete function, or a function that it reaches, was compiled for the shapes of a call. */
export interface CompileEvent extends Timed {
  readonly type: "compile";
  /** The one that was called. */
  readonly concrete: ConcreteFunction;
  readonly plan: CompiledPlan;
  /** The size of the WebAssembly that was emitted. */
  readonly codeBytes: number;
}

export type DefunEvent = TraceEvent | CallEvent | HostEvent | CompileEvent;

const listeners = new Set<{ listener: (event: DefunEvent) => void }>();

/** Whether anybody listens. An event is not worth making otherwise. */
export let observed = false;

let emitting = false;

/** Calls `listener` after each trace, call, host callback and compile. Gives a function that stops it. */
export function observe(listener: (event: DefunEvent) => void): () => void {
  checkFunction("observe", "the listener", listener);
  const entry = { listener };
  listeners.add(entry);
  observed = true;
  return () => {
    listeners.delete(entry);
    observed = listeners.size > 0;
  };
}

/** The start and duration of something that ends now. */
export const since = (start: number): Timed => ({ start, duration: performance.now() - start });

/** What a listener does itself is not reported, or one that calls a function would never end. */
export function emit(event: DefunEvent): void {
  if (emitting) return;
  emitting = true;
  try {
    initScope(() => {
      for (const { listener } of [...listeners]) listener(event);
    });
  } finally {
    emitting = false;
  }
}
