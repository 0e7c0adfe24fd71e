// The `defun/autograph/types` entry. TypeScript has no operators on objects, so a converted function
// is written with the types of plain values. These two functions cross between the two views, and do
// nothing at run time.
import type { Scalar, Tensor, Traced } from "../index.js";

/** `T` with a tensor for each number, boolean or bigint, and for each array of those of no fixed length. */
export type OnTensors<T> =
  T extends Exclude<Scalar, string>
    ? Tensor
    : T extends readonly (infer Item)[]
      ? number extends T["length"]
        ? OnTensors<Item> extends Tensor
          ? Tensor
          : OnTensors<Item>[]
        : { [K in keyof T]: OnTensors<T[K]> }
      : T extends Record<string, unknown>
        ? { [K in keyof T]: OnTensors<T[K]> }
        : T;

/** A converted function on plain values, typed as the function on tensors that it also is. */
export const onTensors = <Args extends unknown[], Result>(
  f: (...args: Args) => Result,
): ((...args: { [K in keyof Args]: OnTensors<Args[K]> }) => Traced<Result>) => f as never;

/** A tensor, typed as a plain value: by default a number, or as in `asPlain<number[]>(x)`. */
export const asPlain = <T = number>(x: Tensor): T => x as T;
