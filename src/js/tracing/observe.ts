// Telling listeners what functions do.
import { checkFunction, checkOptions, describe, invalid } from "../base/errors.js";
import { initScope } from "../dispatch/graph-builder.js";
import type { CompiledPlan } from "../run/compiled.js";
import { addListener, emit, type HostEvent, type Timed } from "../run/events.js";
import type { CallSnapshot, ConcreteFunction, SnapshotOptions, TracedFunction } from "./types.js";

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

/** A concrete function, or a function that it reaches, was compiled for the shapes of a call. */
export interface CompileEvent extends Timed {
  readonly type: "compile";
  /** The one that was called. */
  readonly concrete: ConcreteFunction;
  readonly plan: CompiledPlan;
  /** The size of the WebAssembly or the WGSL that was emitted. */
  readonly codeBytes: number;
}

/** `vmap` has had to run something in a loop over the batch, or the GPU has left it to the CPU. */
export interface FallbackEvent extends Timed {
  readonly type: "fallback";
  /** The function that was mapped, or called on the GPU. */
  readonly name: string;
  /** The op that fell back, by TensorFlow's name, and the line that made it. */
  readonly op: string;
  readonly source: string;
  /** Only from the GPU: why the op runs on the CPU. */
  readonly reason?: string;
}

/** A callback is about to be traced. A "trace" or a "traceError" follows. */
export interface TraceStartEvent extends Pick<TraceEvent, "fn" | "start"> {
  readonly type: "traceStart";
}

/** Tracing a callback has thrown. */
export interface TraceErrorEvent extends Pick<TraceEvent, "fn">, Timed {
  readonly type: "traceError";
  readonly error: unknown;
}

/** A call has its trace, and is about to run it. A "call" or a "callError" follows. */
export interface CallStartEvent extends Omit<CallEvent, "type" | "duration"> {
  readonly type: "callStart";
  /** Copies the arguments and variables, to run the call again later. Not if it is `traced`. */
  snapshot(options?: SnapshotOptions): CallSnapshot;
}

/** A call has thrown. */
export interface CallErrorEvent extends Pick<CallEvent, "fn" | "args" | "traced">, Timed {
  readonly type: "callError";
  /** Undefined if `fn` came to no trace for the arguments. */
  readonly concrete: ConcreteFunction | undefined;
  /** Whether it had a "callStart". False if its arguments were refused, or tracing threw. */
  readonly started: boolean;
  readonly error: unknown;
}

/** What a listener gets unless it asks for other types. */
export type DefunEvent = TraceEvent | CallEvent | HostEvent | CompileEvent | FallbackEvent;

type AnyEvent = DefunEvent | TraceStartEvent | TraceErrorEvent | CallStartEvent | CallErrorEvent;

export interface ObserveOptions<Type extends AnyEvent["type"] = AnyEvent["type"]> {
  /** The types of event to hear of. By default, "trace", "call", "host", "compile" and "fallback". */
  types?: readonly Type[];
}

const DEFAULT_TYPES = ["trace", "call", "host", "compile", "fallback"];
const TYPES = [...DEFAULT_TYPES, "traceStart", "traceError", "callStart", "callError"];

/**
 * Calls `listener` after each trace, call, host callback, compile and fallback, or at the events of `types`.
 * Gives a function that stops it.
 */
export function observe<Type extends AnyEvent["type"] = DefunEvent["type"]>(
  listener: (event: Extract<AnyEvent, { type: Type }>) => void,
  options?: ObserveOptions<Type>,
): () => void {
  checkFunction("observe", "the listener", listener);
  checkOptions("observe", options, ["types"]);
  const types: readonly string[] = options?.types ?? DEFAULT_TYPES;
  if (!Array.isArray(types))
    throw invalid(`observe: types must be an array, got ${describe(types)}`);
  for (const type of types) {
    if (TYPES.includes(type)) continue;
    throw invalid(`observe: unknown type ${describe(type)}; the types are ${TYPES.join(", ")}`);
  }
  const wanted = new Set(types);
  return addListener((event: AnyEvent) => {
    if (wanted.has(event.type)) initScope(() => listener(event as never));
  });
}

export const notify: (event: AnyEvent) => void = emit;
