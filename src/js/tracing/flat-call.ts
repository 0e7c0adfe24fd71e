// Flat calls: those whose arguments are eager tensors and constants, with no container around them.
// Most calls are such, and like the one before, so they need no flattening and mostly no key.
import { compositeTypeOf } from "../base/composite.js";
import { Identified } from "../base/identity.js";
import { Spec } from "../base/spec.js";
import { interceptor } from "../dispatch/interceptors.js";
import { fromTypedArray, isTypedArray } from "../values/elements.js";
import { EagerTensor } from "../values/tensor.js";
import { training } from "./ambient.js";

/**
 * The arguments, with each constant in a box: the class of a module, which is a proxy, is slow to
 * ask for.
 */
export type FlatArguments = readonly (EagerTensor | { readonly constant: unknown })[];

// The prototype of each `Identified` that has been passed, which a module's proxy is slow to give.
const prototypes = new WeakMap<object, object>();

/**
 * Undefined if the call is not flat. A typed array becomes a tensor that borrows it, so no code of
 * the user's may run before the graph does.
 */
export function flatArguments(args: readonly unknown[], label: string): FlatArguments | undefined {
  const flat = new Array<FlatArguments[number]>(args.length);
  for (let i = 0; i < args.length; i++) {
    const arg = args[i];
    if (typeof arg === "symbol") return undefined;
    if (typeof arg !== "object" || arg === null) flat[i] = { constant: arg };
    else if (isTypedArray(arg) && !interceptor)
      flat[i] = fromTypedArray(arg, undefined, false, label);
    else if (!prototypes.has(arg) && arg instanceof EagerTensor) flat[i] = arg;
    else if (isKeyedByIdentity(arg)) flat[i] = { constant: arg };
    else return undefined;
  }
  return flat;
}

function isKeyedByIdentity(object: object): boolean {
  if (!prototypes.has(object)) {
    if (!(object instanceof Identified)) return false;
    prototypes.set(object, Object.getPrototypeOf(object));
  }
  return !compositeTypeOf(prototypes.get(object)!);
}

function isLike(arg: FlatArguments[number], known: Spec | FlatArguments[number]): boolean {
  if (!(arg instanceof EagerTensor))
    return "constant" in known && Object.is(arg.constant, known.constant);
  if (!(known instanceof Spec) || arg.code !== known.code || arg.weak) return false;
  const { dims } = arg;
  const others = known.dims!;
  if (dims.length !== others.length) return false;
  for (let i = 0; i < dims.length; i++) if (dims[i] !== others[i]) return false;
  return true;
}

// A weak tensor has a key of its own, so it is kept as something that no argument is like.
const UNLIKE = { constant: Symbol() };

/** What the key of a flat call was made of. It keeps no tensor alive. */
export class FlatKey {
  readonly #training = training;
  readonly #receiver: unknown;
  readonly #args: readonly (Spec | FlatArguments[number])[];

  constructor(receiver: unknown, args: FlatArguments) {
    this.#receiver = receiver;
    this.#args = args.map((arg) =>
      arg instanceof EagerTensor ? (arg.weak ? UNLIKE : new Spec(arg.code, arg.dims)) : arg,
    );
  }

  /** Whether a call now would have the same key. */
  matches(receiver: unknown, args: FlatArguments): boolean {
    const known = this.#args;
    if (args.length !== known.length || this.#training !== training) return false;
    for (let i = 0; i < args.length; i++) if (!isLike(args[i], known[i])) return false;
    return receiver === undefined
      ? this.#receiver === undefined
      : Object.is(receiver, this.#receiver);
  }
}
