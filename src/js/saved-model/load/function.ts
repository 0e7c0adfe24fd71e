// A loaded function: it has no callback, so each call must fit one of the traces that were saved.
import { type CallOptions, type ConcreteFunction, DefunError, type Tensor } from "../../index.js";
import {
  addMembers,
  callOptionsOf,
  checkAsyncCall,
  type Conformity,
  DISPOSE,
  INSPECT,
  type Structure,
  training,
} from "../../internal.js";
import type { CallingConvention } from "./calling-convention.js";
import type { LoadedTrace } from "./trace.js";

/** A function of a loaded model. */
export interface LoadedFunction<Args extends unknown[] = unknown[], Result = unknown> {
  /** Plain values convert to tensors. A Python function takes its keywords as a last object. */
  (...args: Args): Result;
  readonly name: string;
  /** The concrete functions that were saved. */
  readonly traces: ConcreteFunction<Args, Result>[];
  /** The one that serves some arguments, in which specs may stand for tensors; or the only one. */
  concrete(...args: unknown[]): ConcreteFunction<Args, Result>;
  /** Runs it so that host callbacks may be async, and the event loop gets its turns. */
  runAsync(args?: Args, options?: CallOptions): Promise<Result>;
  /** Frees its traces now, without waiting for the garbage collector. */
  dispose(): void;
  [Symbol.dispose](): void;
}

/** The number of ranks and sizes that a trace fixes, which is higher for a more specific trace. */
const specificity = ({ inputs }: LoadedTrace) =>
  inputs.leaves.reduce(
    (sum, { dims }) => sum + (dims ? 1 + dims.filter((n) => n >= 0).length : 0),
    0,
  );

/**
 * The number of null constants. Each also matches an omitted argument, so fewer is a closer match.
 */
const nullsIn = (part: Structure): number =>
  "items" in part
    ? part.items.reduce((count, item) => count + nullsIn(item), 0)
    : Number(part.kind === "constant" && part.value === null);

/**
 * Traces that take plain values as constants come before those that convert them; then the most
 * specific.
 */
const byPrecedence = (a: LoadedTrace, b: LoadedTrace) =>
  a.inputs.leaves.length - b.inputs.leaves.length ||
  nullsIn(a.inputs.structure) - nullsIn(b.inputs.structure) ||
  specificity(b) - specificity(a);

export class Dispatcher {
  readonly traces: LoadedTrace[] = [];
  #ranked: LoadedTrace[] = [];

  constructor(
    readonly name: string,
    readonly convention: CallingConvention,
  ) {}

  add(traces: readonly LoadedTrace[]): void {
    for (const trace of traces) this.traces.push(trace);
    this.#ranked = [...this.traces].sort(byPrecedence);
  }

  #candidates(): LoadedTrace[] {
    const ranked = this.#ranked;
    const inMode = ranked.filter((trace) => trace.training === training);
    return inMode.length === ranked.length ? ranked : [...new Set([...inMode, ...ranked])];
  }

  resolve(args: readonly unknown[], takesSpecs = false): [LoadedTrace, readonly Tensor[]] {
    const candidates = this.#candidates();
    const ready = candidates.find((trace) => trace.takesAsTheyAre(args));
    if (ready?.training === training) return [ready, args as Tensor[]];

    const differences = new Map<LoadedTrace, string>();
    for (const shapes of ["fit", "check"] as Conformity["shapes"][]) {
      for (const binding of this.convention.bindings(args)) {
        for (const trace of candidates) {
          try {
            return [trace, trace.conform(trace.arrange(binding), { shapes, takesSpecs })];
          } catch (error) {
            if (!(error instanceof DefunError) || error.code !== "InvalidArgument") throw error;
            if (!differences.has(trace)) differences.set(trace, error.message);
          }
        }
      }
    }
    throw this.#notFound(differences);
  }

  #notFound(differences: Map<LoadedTrace, string>): DefunError {
    const { name, traces } = this;
    const lines = traces.map((trace) => {
      const difference = differences.get(trace)!.replace(`${trace.name}: `, "");
      return `\n  ${trace.concrete.signature}\n    ${difference}`;
    });
    const saved = traces.length > 0 ? `It was saved for:${lines.join("")}` : "It was never traced.";
    return new DefunError(
      "NotFound",
      `${name} was not saved for these arguments, and a loaded function cannot be traced again; ` +
        `before saving, call it with them or give it an inputSignature. ${saved}`,
    );
  }
}

const dispatchers = new WeakMap<object, Dispatcher>();

/** Undefined if `value` is no loaded function. */
export const dispatcherOf = (value: unknown): Dispatcher | undefined =>
  dispatchers.get(value as object);

export function makeLoaded(dispatcher: Dispatcher): LoadedFunction {
  const { name, traces } = dispatcher;
  const call = (...args: unknown[]) => {
    const [trace, leaves] = dispatcher.resolve(args);
    return trace.invoke(leaves);
  };
  const dispose = () => {
    for (const trace of traces) trace.dispose();
  };
  dispatchers.set(call, dispatcher);
  return addMembers(call, {
    name,
    get traces() {
      return traces.map((trace) => trace.concrete);
    },
    concrete(...args: unknown[]) {
      if (args.length === 0 && traces.length === 1) return traces[0].concrete;
      return dispatcher.resolve(args, true)[0].concrete;
    },
    async runAsync(args: unknown[] = [], options?: CallOptions) {
      checkAsyncCall(name, args);
      const checked = callOptionsOf(options);
      const [trace, leaves] = dispatcher.resolve(args);
      return trace.invokeAsync(leaves, checked);
    },
    dispose,
    [DISPOSE]: dispose,
    [INSPECT]: () => `[LoadedFunction ${name}]`,
  }) as unknown as LoadedFunction;
}
