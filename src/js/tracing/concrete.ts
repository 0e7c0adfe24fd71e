// Concrete functions: what users hold a trace by.
import { describe, INSPECT, invalid, precondition } from "../base/errors.js";
import type { Graph } from "../graph/graph.js";
import { unflatten } from "../values/nest.js";
import { observed } from "../run/observe.js";
import { type RunOptions, signalOf } from "../run/run.js";
import { scope } from "../graph/scope.js";
import { signatureText } from "../dispatch/signature.js";
import type { Steps } from "../run/stepping.js";
import { DISPOSE } from "../wasm/owned.js";
import { ObservedCall } from "./calls.js";
import type { Change, Parameter, Trace } from "./trace.js";
import type { Convertible } from "./types.js";

/** A function for one input signature, with one graph. */
export interface ConcreteFunction<Args extends unknown[] = never[], Result = unknown> {
  /** Plain values convert to the signature's tensors. Arguments that are no tensors may be left out. */
  (...args: Convertible<Args>): Result;
  readonly name: string;
  /** Such as "(x: float32[null], n: 2) -> float32[null]". */
  readonly signature: string;
  /** The parts of the signature before the arrow. */
  readonly parameters: readonly Parameter[];
  /** The arguments, with a spec for each tensor. */
  readonly inputs: unknown;
  /** The result, with a spec for each tensor. */
  readonly outputs: unknown;
  readonly graph: Graph;
  /** The tensors, variables and tables that it closes over. */
  readonly captures: readonly object[];
  /** Why it was traced, such as "x: float32[2] -> float32[3]". */
  readonly reason: string;
  /** The same as data. It is empty for a function's first trace. */
  readonly changes: readonly Change[];
  /** Runs it so that host callbacks may be async, and the event loop gets its turns. */
  runAsync(args?: Convertible<Args>, options?: RunOptions): Promise<Result>;
  /** Runs it one node at a time, into the functions that it calls, and returns its result. */
  debug(...args: Convertible<Args>): Steps<Result>;
  /** Frees it now, without waiting for the garbage collector, and takes it out of its cache. */
  dispose(): void;
  [Symbol.dispose](): void;
}

const traces = new WeakMap<object, Trace>();

/** Undefined if `value` is no concrete function. */
export const traceOf = (value: unknown): Trace | undefined => traces.get(value as object);

export function checkAsyncCall(name: string, args: unknown): void {
  if (!Array.isArray(args)) {
    throw invalid(`${name}.runAsync: the arguments must be an array, got ${describe(args)}`);
  }
  if (scope) throw precondition(`${name}.runAsync cannot be traced; inside a trace, call ${name}`);
}

function signatureOf({ parameters, outputs }: Trace): string {
  const inputs = parameters.map(({ name, text }) => `${name}: ${text}`).join(", ");
  return `(${inputs}) -> ${outputs ? signatureText(outputs) : "?"}`;
}

/** Gives `target` properties that do not show among its own, where users keep theirs. */
export function addMembers<T extends object>(target: T, members: object): T {
  for (const key of Reflect.ownKeys(members)) {
    const descriptor = Object.getOwnPropertyDescriptor(members, key);
    Object.defineProperty(target, key, { ...descriptor, enumerable: false });
  }
  return target;
}

export function makeConcrete(trace: Trace): ConcreteFunction {
  const resolve = (args: readonly unknown[]) => ({
    trace,
    leaves: trace.leavesOf(args),
    cached: true,
  });

  const call = (...args: unknown[]): unknown => {
    if (!observed) return trace.invoke(trace.leavesOf(args));
    return new ObservedCall(args, undefined, concrete).run(() => resolve(args));
  };

  const { name } = trace;
  const concrete = addMembers(call, {
    name,
    get signature() {
      return signatureOf(trace);
    },
    get parameters() {
      return trace.parameters;
    },
    get inputs() {
      return unflatten(trace.inputs.structure, trace.inputs.leaves);
    },
    get outputs() {
      return trace.outputs && unflatten(trace.outputs.structure, trace.outputs.leaves);
    },
    get graph() {
      return trace.graph;
    },
    get captures() {
      return trace.graph.capturedObjects;
    },
    get reason() {
      return trace.reason;
    },
    get changes() {
      return trace.changes;
    },
    async runAsync(args: unknown[] = [], options?: RunOptions) {
      checkAsyncCall(name, args);
      const signal = signalOf(options);
      return new ObservedCall(args, undefined, concrete).runAsync(() => resolve(args), signal);
    },
    debug: (...args: unknown[]) => trace.debug(trace.leavesOf(args)),
    dispose: () => trace.dispose(),
    [DISPOSE]: () => trace.dispose(),
    toString: () => name + signatureOf(trace),
    [INSPECT]: () => `[ConcreteFunction ${concrete}]`,
  }) as unknown as ConcreteFunction;
  traces.set(concrete, trace);
  return concrete;
}
