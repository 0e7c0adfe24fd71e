// How the types of a callback's parameters and result carry over to its traced function.
import type { TensorLike } from "../dispatch/convert.js";
import type { AnyTypedArray } from "../values/elements.js";
import type { Node } from "../graph/node.js";
import type { Spec } from "../base/spec.js";
import type { Scalar, Tensor } from "../values/tensor.js";
import type { Variable } from "../dispatch/variable.js";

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
