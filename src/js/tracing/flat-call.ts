// Flat calls: those whose arguments are eager tensors and constants, with no container around them.
// Most calls are such, and like the one before, so they need no flattening and mostly no key.
import { compositeTypeOf } from "../base/composite.js";
import { Identified } from "../base/identity.js";
import { Spec } from "../base/spec.js";
import { interceptor } from "../dispatch/interceptors.js";
import { fromTypedArray, isTypedArray } from "../values/elements.js";
import { EagerTensor } from "../values/tensor.js";
import { training } from "./ambient.js";

function isConstant(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "symbol";
  return value instanceof Identified && !compositeTypeOf(Object.getPrototypeOf(value));
}

/**
 * The arguments of a flat call, with a tensor for each typed array; undefined for another call. The
 * arrays are borrowed, so no code of the user's may run before the graph does.
 */
export function flatArguments(args: readonly unknown[], label: string): unknown[] | undefined {
  const flat = args.slice();
  for (let i = 0; i < args.length; i++) {
    const arg = args[i];
    if (arg instanceof EagerTensor || isConstant(arg)) continue;
    if (interceptor || !isTypedArray(arg)) return undefined;
    flat[i] = fromTypedArray(arg, undefined, false, label);
  }
  return flat;
}

function isLike(arg: unknown, known: unknown): boolean {
  if (!(arg instanceof EagerTensor)) return Object.is(arg, known);
  if (!(known instanceof Spec) || arg.code !== known.code || arg.weak) return false;
  const { dims } = arg;
  const others = known.dims!;
  if (dims.length !== others.length) return false;
  for (let i = 0; i < dims.length; i++) if (dims[i] !== others[i]) return false;
  return true;
}

/** What the key of a flat call was made of. It keeps no tensor alive. */
export class FlatKey {
  readonly #training = training;
  readonly #receiver: unknown;
  readonly #args: readonly unknown[];

  constructor(receiver: unknown, args: readonly unknown[]) {
    this.#receiver = receiver;
    // A weak tensor has a key of its own, which nothing here is like.
    this.#args = args.map((arg) =>
      arg instanceof EagerTensor ? (arg.weak ? {} : new Spec(arg.code, arg.dims)) : arg,
    );
  }

  /** Whether a call now would have the same key. */
  matches(receiver: unknown, args: readonly unknown[]): boolean {
    const known = this.#args;
    if (args.length !== known.length || this.#training !== training) return false;
    for (let i = 0; i < args.length; i++) if (!isLike(args[i], known[i])) return false;
    return Object.is(receiver, this.#receiver);
  }
}
