// Concrete functions: what users hold a trace by.
import { describe, invalid, precondition } from "../base/errors.js";
import { addMembers } from "../base/members.js";
import { userLine } from "../base/source.js";
import { DISPOSE, INSPECT } from "../base/symbols.js";
import { warnOnce } from "../base/warnings.js";
import { signatureText } from "../dispatch/signature.js";
import { scope } from "../graph/scope.js";
import { type CallOptions, callOptionsOf } from "../run/accelerator.js";
import { observed } from "../run/events.js";
import { unflatten } from "../values/nest.js";
import { ObservedCall } from "./calls.js";
import type { Trace } from "./trace.js";
import type { ConcreteFunction } from "./types.js";

const traces = new WeakMap<object, Trace>();

/** Undefined if `value` is no concrete function. */
export const traceOf = (value: unknown): Trace | undefined => traces.get(value as object);

/** The trace of the argument of a transformation. */
export function traceToCopy(label: string, concrete: unknown): Trace {
  const trace = traceOf(concrete);
  if (trace) return trace;
  throw invalid(
    `${label}: expected a concrete function, such as f.concrete(...) gives, got ${describe(concrete)}`,
  );
}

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

/** A concrete function is one graph for good, so it cannot follow a change as its function does. */
function warnIfStale(trace: Trace): void {
  const broken = trace.guards?.broken;
  if (!broken) return;
  warnOnce(
    `${broken.guard.name} has changed since this concrete function of ${trace.name} was traced, and ` +
      `it runs as before; call ${trace.name} itself, or ask it for a new concrete function.`,
    userLine(),
  );
}

export function makeConcrete(trace: Trace): ConcreteFunction {
  const leavesOf = (args: readonly unknown[]) => {
    warnIfStale(trace);
    return trace.leavesOf(args);
  };
  const resolve = (args: readonly unknown[]) => ({ trace, leaves: leavesOf(args), cached: true });

  const call = (...args: unknown[]): unknown => {
    if (!observed) return trace.invoke(leavesOf(args));
    return new ObservedCall(args, undefined, concrete).run(() => resolve(args));
  };

  const { name } = trace;
  const concrete = addMembers(call, {
    name,
    get signature() {
      return signatureOf(trace);
    },
    get parameters() {
      return trace.parameters.map((parameter) => ({ ...parameter }));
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
      return trace.changes.map((change) => ({ ...change }));
    },
    async runAsync(args: unknown[] = [], options?: CallOptions) {
      checkAsyncCall(name, args);
      const checked = callOptionsOf(options);
      return new ObservedCall(args, undefined, concrete).runAsync(() => resolve(args), checked);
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
