// The functions that differentiate.
import { checkFunction, checkOptions, checkType, invalid } from "../../base/errors.js";
import { isFloat } from "../../base/spec.js";
import type { TensorLike } from "../../dispatch/convert.js";
import { type Signature, signatureText } from "../../dispatch/signature.js";
import { choice } from "../../ops/arguments.js";
import { onesLike } from "../../ops/like.js";
import { ensureShape } from "../../ops/values.js";
import type { Traced } from "../../tracing/types.js";
import type { AnyTypedArray } from "../../values/elements.js";
import { unflatten } from "../../values/nest.js";
import type { Tensor } from "../../values/tensor.js";
import { type Callback, derivedFrom } from "../callbacks.js";
import { type Argnums, ChosenArguments, readArgnums, type Trainable } from "./arguments.js";
import { readGradients } from "./cotangents.js";
import { Recording, type Unconnected } from "./recording.js";

export interface GradOptions<N extends Argnums = 0> {
  /** Which argument to differentiate by, the first by default. An array gives an array of gradients. */
  argnums?: N;
  /** What a tensor or variable gets if the value does not depend on it. By default, zeros. */
  unconnected?: Unconnected;
}

// Not TensorLike, whose recursion the compiler cannot follow through a `grad` of a `grad`.
type Numbers = Tensor | number | AnyTypedArray | readonly (number | readonly number[])[];

/** The gradient of `T`: its structure, with tensors. */
export type Gradient<T> = T extends Numbers
  ? Tensor
  : T extends Trainable
    ? Tensor[]
    : T extends ReadonlyMap<infer K, infer V>
      ? Map<K, Gradient<V>>
      : T extends readonly unknown[] | Record<string, unknown>
        ? { -readonly [K in keyof T]: Gradient<T[K]> }
        : T;

export type Chosen<Args extends unknown[], N> = N extends number
  ? Gradient<Args[N]>
  : { -readonly [K in keyof N]: Gradient<Args[N[K] & number]> };

/** The arguments, where a plain value will do for a tensor that is differentiated by. */
export type Given<Args extends unknown[], N> = {
  [K in keyof Args]: K extends `${N extends readonly number[] ? N[number] : N & number}`
    ? Tensor extends Args[K]
      ? Numbers
      : Args[K]
    : Args[K];
};

/** A function of no parameters reads its variables through a closure, and any may be given for it. */
type Derivative<Args extends unknown[], N> = Args extends []
  ? <P>(variables: P) => Gradient<P>
  : (...args: Given<Args, N>) => Chosen<Args, N>;

type ValueAndDerivative<Args extends unknown[], N, Value> = Args extends []
  ? <P>(variables: P) => [Value, Gradient<P>]
  : (...args: Given<Args, N>) => [Value, Chosen<Args, N>];

/** The gradient of a scalar by itself. */
function seedFor({ structure, leaves }: Signature<Tensor>, label: string): Tensor {
  const [y] = leaves;
  if (structure.kind === "leaf" && isFloat(y) && (y.dims ?? []).every((size) => size === 1)) {
    return onesLike(y.dims ? y : ensureShape(y, []));
  }
  const cure = structure.kind === "array" ? "hasAux" : "sum or mean";
  throw invalid(
    `${label}: the function must return a float scalar, got ` +
      `${signatureText({ structure, leaves })}; use ${cure}, or vjp`,
  );
}

function differentiate(
  label: string,
  f: Callback,
  options: GradOptions<Argnums> & { hasAux?: boolean },
  answer: (value: unknown, gradients: unknown) => unknown,
): unknown {
  checkFunction(label, "the function", f);
  checkType(label, "hasAux", options.hasAux, "boolean");
  const { argnums = 0, hasAux } = options;
  const list = readArgnums(label, argnums);
  const unconnected = choice(label, "unconnected", options.unconnected ?? "zeros", [
    "zeros",
    "error",
  ]);
  return derivedFrom(f, label, "grad", (receiver, args) => {
    const chosen = new ChosenArguments(label, f, args, list);
    const recording = new Recording(chosen);
    return recording.once(() => {
      recording.run(() => chosen.call(receiver), hasAux);
      const gradients = recording.pullBack([seedFor(recording.value, label)], unconnected);
      const [value] = recording.value.leaves;
      return answer(
        hasAux ? [value, recording.aux] : value,
        Array.isArray(argnums) ? gradients : gradients[0],
      );
    });
  });
}

/**
 * The function that gives the gradient of `f`, which returns a scalar, by one of its arguments. That
 * may be any structure of tensors, variables and models, and the gradient has the same structure.
 */
export function grad<Args extends unknown[] = Tensor[], const N extends Argnums = 0>(
  f: (...args: Args) => TensorLike,
  options: GradOptions<N> = {},
): Derivative<Args, N> {
  checkOptions("grad", options, ["argnums", "unconnected"]);
  return differentiate("grad", f, options, (_, gradients) => gradients) as Derivative<Args, N>;
}

/**
 * The same as `grad`, giving `[value, gradient]`. With `hasAux`, `f` returns `[value, aux]`, and that
 * pair takes the place of the value.
 */
export function valueAndGrad<
  Args extends unknown[] = Tensor[],
  Aux = unknown,
  const N extends Argnums = 0,
>(
  f: (...args: Args) => readonly [TensorLike, Aux],
  options: GradOptions<N> & { hasAux: true },
): ValueAndDerivative<Args, N, [Tensor, Aux]>;
export function valueAndGrad<Args extends unknown[] = Tensor[], const N extends Argnums = 0>(
  f: (...args: Args) => TensorLike,
  options?: GradOptions<N> & { hasAux?: false },
): ValueAndDerivative<Args, N, Tensor>;
export function valueAndGrad(
  f: Callback,
  options: GradOptions<Argnums> & { hasAux?: boolean } = {},
): unknown {
  checkOptions("valueAndGrad", options, ["argnums", "unconnected", "hasAux"]);
  return differentiate("valueAndGrad", f, options, (value, gradients) => [value, gradients]);
}

/**
 * Calls `f` on `args`, and gives `[value, pullback]`. From a gradient in the structure of the value,
 * `pullback` gives an array with that of each argument. It may be called any number of times.
 */
export function vjp<Args extends unknown[] = Tensor[], Value = Tensor>(
  f: (...args: Args) => Value,
  ...args: Given<Args, number>
): [Traced<Value>, (upstream: unknown) => { [K in keyof Args]: Gradient<Args[K]> }] {
  checkFunction("vjp", "the function", f);
  const chosen = new ChosenArguments("vjp", f, args, [...args.keys()]);
  const recording = new Recording(chosen);
  recording.run(() => chosen.call(undefined));
  const { value } = recording;
  const pullback = (upstream: unknown) =>
    recording.pullBack(readGradients(upstream, value, "vjp", "upstream"), "zeros");
  return [unflatten(value.structure, value.leaves), pullback] as never;
}
