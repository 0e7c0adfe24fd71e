// Binding some of a callback's arguments before it is traced.
import { checkFunction, describe, invalid } from "../base/errors.js";
import { declareParameters, parametersOf } from "../base/parameters.js";
import { isPlainObject } from "../values/structure.js";

/** `Args` without as many leading items as `Bound` has. */
type After<Args extends unknown[], Bound> = Bound extends [unknown, ...infer Others]
  ? Args extends [unknown?, ...infer Rest]
    ? After<Rest, Others>
    : []
  : Args;

/** `Args` with its last item, an object of options, made optional in whole and in part. */
type WithDefaults<Args extends unknown[]> =
  Required<Args> extends [...infer Leading, infer Options]
    ? [...Leading, options?: Partial<Options>]
    : Args;

/**
 * A callback that passes `args` before its own arguments. `options` are defaults for the last
 * parameter, an object: a call can leave that out, or give some of its fields.
 */
export function partial<Args extends unknown[], Bound extends [] | Partial<Args>, Result>(
  callback: (...args: Args) => Result,
  args: Bound,
): (...args: After<Args, Bound>) => Result;
export function partial<Args extends unknown[], Bound extends [] | Partial<Args>, Result>(
  callback: (...args: Args) => Result,
  args: Bound,
  options: object,
): (...args: WithDefaults<After<Args, Bound>>) => Result;
export function partial(
  callback: (...args: unknown[]) => unknown,
  args: unknown[] = [],
  options?: object,
): (...args: unknown[]) => unknown {
  checkFunction("partial", "the callback", callback);
  if (!Array.isArray(args)) throw invalid(`partial: args must be an array, got ${describe(args)}`);
  if (options !== undefined && !isPlainObject(options)) {
    throw invalid(`partial: options must be a plain object, got ${describe(options)}`);
  }
  const leading = [...args];
  const defaults = options && { ...options };
  const parameters = parametersOf(callback);

  function bound(this: unknown, ...given: unknown[]): unknown {
    const all = [...leading, ...given];
    if (defaults) {
      // Where the source does not tell the place of the options, they are a last plain object.
      const declared = parameters.rest ? 0 : parameters.names.length;
      const at = declared > 0 ? declared - 1 : all.length - Number(isPlainObject(given.at(-1)));
      const own = all[at] ?? {};
      if (!isPlainObject(own)) {
        throw invalid(`${callback.name}: the last argument must be options, got ${describe(own)}`);
      }
      const set = Object.entries(own).filter(([, value]) => value !== undefined);
      all[at] = { ...defaults, ...Object.fromEntries(set) };
    }
    return callback.apply(this, all);
  }
  declareParameters(bound, { ...parameters, names: parameters.names.slice(leading.length) });
  return Object.defineProperty(bound, "name", { value: callback.name });
}
