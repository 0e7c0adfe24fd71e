// The public types of traced functions, and how a callback's parameters and result carry over to them.
import type { Spec } from "../base/spec.js";
import type { TensorLike } from "../dispatch/convert.js";
import type { Variable } from "../dispatch/variable.js";
import type { Graph } from "../graph/graph.js";
import type { Node } from "../graph/node.js";
import type { RunOptions } from "../run/abort.js";
import type { CallOptions } from "../run/accelerator.js";
import type { Steps } from "../run/stepping.js";
import type { AnyTypedArray } from "../values/elements.js";
import type { Scalar, Tensor } from "../values/tensor.js";

type Callable = (...args: never[]) => unknown;

/** Whether `T` has methods, and so is taken for an instance of a class. */
type IsInstance<T> = [Extract<T[keyof T], Callable>] extends [never] ? false : true;

/** `T` with `To` for each `From` in its arrays, Maps and plain objects. */
type Replaced<T, From, To> = T extends From
  ? To
  : T extends readonly unknown[]
    ? { [K in keyof T]: Replaced<T[K], From, To> }
    : T extends Map<infer K, infer V>
      ? Map<K, Replaced<V, From, To>>
      : T extends Callable
        ? T
        : T extends object
          ? IsInstance<T> extends true
            ? T
            : { [K in keyof T]: Replaced<T[K], From, To> }
          : T;

/** What a call gives for a callback's result: plain values have become tensors. */
export type Traced<Result> = Replaced<
  Replaced<Result, Node, undefined>,
  Tensor | Scalar | AnyTypedArray,
  Tensor
>;

/** A callback's parameters, where each tensor that need not be a variable may also be `Other`. */
type Or<Args extends unknown[], Other> = {
  [K in keyof Args]: Args[K] extends Variable ? Args[K] : Replaced<Args[K], Tensor, Tensor | Other>;
};

/** The arguments of a call. */
export type Given<Args extends unknown[]> = Or<Args, AnyTypedArray>;

/** The same where a signature says how plain values convert. */
export type Convertible<Args extends unknown[]> = Partial<Or<Args, TensorLike>>;

/** The arguments that a trace is asked for with. */
export type Described<Args extends unknown[]> = Or<Args, AnyTypedArray | Spec>;

/** One difference between the arguments of a call and those of the nearest earlier trace. */
export interface Change {
  /** Such as "x" or "options.weights[0]". */
  readonly path: string;
  readonly from: string;
  readonly to: string;
}

/** One part of a signature: its name, and a text such as "float32[2,null]". */
export interface Parameter {
  readonly name: string;
  readonly text: string;
}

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
  runAsync(args?: Convertible<Args>, options?: CallOptions): Promise<Result>;
  /** Runs it one node at a time, into the functions that it calls, and returns its result. */
  debug(...args: Convertible<Args>): Steps<Result>;
  /** Frees it now, without waiting for the garbage collector, and takes it out of its cache. */
  dispose(): void;
  [Symbol.dispose](): void;
}

/** A callback that runs as a graph. */
export interface TracedFunction<
  Args extends unknown[] = never[],
  Result = unknown,
  // What it may be called with.
  Call extends unknown[] = Given<Args>,
> {
  (...args: Call): Result;
  readonly name: string;
  /** The cached concrete functions, the oldest first. */
  readonly traces: ConcreteFunction<Args, Result>[];
  /** How many were ever made. */
  readonly traceCount: number;
  /**
   * The concrete function for some arguments, in which specs may stand for tensors. For a method,
   * write `object.f.concrete.call(object, ...)`.
   */
  concrete(...args: Described<Args> | []): ConcreteFunction<Args, Result>;
  /** Runs it so that host callbacks may be async, and the event loop gets its turns. */
  runAsync(args?: Call, options?: CallOptions): Promise<Result>;
  /** Forgets its traces. A concrete function that someone holds stays valid. */
  clearCache(): void;
  /** Replaces the callback by `wrap(callback)`, which is possible until the first trace. */
  decorate(wrap: (callback: (...args: Args) => Result) => (...args: Args) => unknown): this;
  /** Frees its traces now, without waiting for the garbage collector. */
  dispose(): void;
  [Symbol.dispose](): void;
}

export interface SnapshotOptions {
  /** If the call's variables have more elements than this in all, their values are not kept. */
  maxVariableSize?: number;
}

/** A call as it was at its start. Each run has copies of the variables, and assigns only those. */
export interface CallSnapshot {
  /** The tensors and variables in the arguments, in the order of the graph's `parameters`. */
  readonly tensors: readonly Tensor[];
  /** If false, the variables were too large to keep, and a run starts from their present values. */
  readonly hasVariableValues: boolean;
  /** Runs it again, with no event for the call. */
  run(): unknown;
  /** The same, as the concrete function's `runAsync` does. */
  runAsync(options?: RunOptions): Promise<unknown>;
  /** Runs it again one node at a time, as the concrete function's `debug` does. */
  debug(): Steps<unknown>;
}

/**
 * Any concrete function, a loaded signature too. From one of those the compiler cannot infer the
 * parameters of `ConcreteFunction`, so a function that takes either goes by this.
 */
export type AnyConcrete = Callable & Pick<ConcreteFunction, "graph" | "signature">;
