// The methods that a tensor has for standing in the place of an array, a number or a string.
import { add } from "./arithmetic.js";
import { plainFor, rowsFor } from "./built-ins.js";
import { and, or } from "./choices.js";
import { test } from "./conditions.js";
import { describe, type df, Tensor } from "./defun.js";
import { Flow } from "./flow.js";
import { versionOf } from "./globals.js";
import { variablesOf } from "./holders.js";
import { at, toIndex } from "./indexing.js";
import { forOf } from "./iteration.js";
import { type Callback, fromEitherEnd } from "./methods.js";
import { isScalar } from "./operands.js";
import { refuse } from "./refusal.js";
import { textOf } from "./text.js";
import { read } from "./unset.js";
import { clock, type Variables } from "./watch.js";

const isNumber = (x: unknown): x is number | Tensor =>
  typeof x === "number" || (x instanceof Tensor && isScalar(x));

/** An array's takes an end where a tensor's takes a size. Only what cannot be a size is an end. */
function slice(x: Tensor, args: unknown[]): Tensor {
  const [begin = 0, end] = args;
  if (!isNumber(begin) || !(end === undefined || isNumber(end))) {
    return Reflect.apply(x.slice, x, args);
  }
  const isNegative = (bound: unknown) => typeof bound === "number" && bound < 0;
  if (end !== undefined && begin !== 0 && !isNegative(begin) && !isNegative(end)) {
    refuse(
      "slice(a, b) ends at b for an array, and takes b items of a tensor; write " +
        "x.stridedSlice([begin], [end]) or x.slice([begin], [size])",
    );
  }
  const bound = (given: number | Tensor) =>
    typeof given === "number"
      ? Math.max(-(2 ** 31), Math.min(Math.trunc(given) || 0, 2 ** 31 - 1))
      : toIndex(given);
  return x.stridedSlice([bound(begin)], [end === undefined ? null : bound(end)]);
}

/** `reduce`, as one graph loop over the rows from `start`. */
function fold(
  parent: Variables | undefined,
  x: Tensor,
  start: number,
  initial: unknown,
  step: (variables: Variables, result: unknown, ...args: unknown[]) => unknown,
): unknown {
  let [result, index]: unknown[] = [initial, start];
  const holder = () =>
    variablesOf(
      {
        result: [() => result, (value) => (result = value)],
        index: [() => index, (value) => (index = value)],
      },
      "locals",
    );
  const variables = { parent, born: clock, outlives: false, holder };
  forOf({ variables, flow: new Flow() }, "rows", start > 0 ? slice(x, [start]) : x, (row) => {
    result = step(variables, read(result), row, index, x);
    index = add(index, 1);
  });
  return read(result);
}

/** The methods that need not know the length. */
function overUnknownRows(
  x: Tensor,
  name: string,
  variables: Variables | undefined,
  args: unknown[],
) {
  const [given, second] = args;
  const callback = versionOf(given) ?? (given as Callback);
  if (name === "reduce") {
    const [start, initial] = args.length > 1 ? [0, second] : [1, at(x, 0)];
    return fold(variables, x, start, initial, (_, ...each) => callback(...each));
  }
  const call = (each: unknown[]) => Reflect.apply(callback, second, each);
  if (name === "forEach") {
    return fold(variables, x, 0, undefined, (_, __, ...each) => void call(each));
  }
  const combine = name === "some" ? or : and;
  return fold(variables, x, 0, name === "every", (inner, answer, ...each) =>
    combine(inner, answer, () => test(call(each))),
  );
}

const CHANGES = /^(push|pop|(un)?shift|splice|fill|copyWithin)$/;
const PROTOTYPES: Partial<Record<df.DType, object>> = {
  bool: Boolean.prototype,
  string: String.prototype,
  int64: BigInt.prototype,
};

/**
 * The function to call for `x[name](...)`; undefined where that is the tensor's own, or nothing.
 * `onPlain` calls the method on the array or the element that `x` stands for.
 */
export function tensorMethod(
  x: Tensor,
  name: string,
  variables: Variables | undefined,
  onPlain: (plain: unknown, args: unknown[]) => unknown,
): Callback | undefined {
  if (typeof name !== "string") return undefined;
  if (name === "valueOf") return () => x;
  if (name === "toString") {
    return (...args) => (args.length > 0 ? onPlain(plainFor(name, x), args) : textOf(x));
  }
  const isOwn = name in x && name !== "toLocaleString";
  if (isScalar(x)) {
    const isOfElement = isOwn
      ? x.dtype === "string" && /^(slice|split)$/.test(name)
      : name in (PROTOTYPES[x.dtype] ?? Number.prototype);
    return isOfElement ? (...args) => onPlain(plainFor(name, x), args) : undefined;
  }
  if (name === "at") return (index) => fromEitherEnd(x, index as number);
  if (name === "slice") return (...args) => slice(x, args);
  if (name === "sort" || name === "reverse") {
    return (...args) => {
      if (args[0] !== undefined && typeof args[0] !== "function") {
        return Reflect.apply(x[name], x, args);
      }
      refuse(
        `${name}() changes an array, and leaves a tensor as it is; write y = df.${name}(x) for a ` +
          `new tensor, or [...x].${name}() for an array of its rows`,
      );
    };
  }
  if (isOwn || !(name in Array.prototype)) return undefined;
  return (...args) => {
    if (CHANGES.test(name)) {
      refuse(
        `${name} cannot change ${describe(x)}; use [...x] for an array of its rows, or a df.tensorArray`,
      );
    }
    const isUnknown = !x.dims || x.dims[0] < 0;
    return isUnknown && /^(reduce|forEach|some|every)$/.test(name)
      ? overUnknownRows(x, name, variables, args)
      : onPlain(rowsFor(name, x), args);
  };
}
