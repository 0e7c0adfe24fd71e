// The methods of arrays that would take a bool tensor for true, or a scalar for an object.
import { add } from "./arithmetic.js";
import { and, choose, or } from "./choices.js";
import { equal, less } from "./comparisons.js";
import { decide, plainTest, plainValue, type Truth } from "./conditions.js";
import { Tensor, Variable } from "./defun.js";
import { at, length } from "./indexing.js";
import { isArrayWithTensor, isScalar } from "./operands.js";
import { refuse } from "./refusal.js";
import { joined } from "./text.js";

export type Callback = (...args: unknown[]) => unknown;
type Version = (array: unknown[], ...args: never[]) => unknown;

/** Whether a tensor stands for a plain value, and not for itself. */
export const isElement = (x: unknown): x is Tensor =>
  x instanceof Tensor && isScalar(x) && !(x instanceof Variable);

const asTest = (callback: Callback, self: unknown) => (args: unknown[]) =>
  decide(Reflect.apply(callback, self, args));

function quantifier(name: "some" | "every"): Version {
  const [start, combine] = name === "some" ? [false, or] : [true, and];
  return (array, callback: Callback, self: unknown) => {
    const holds = asTest(callback, self);
    let answer: unknown = start;
    array.some((...args) => (answer = combine(undefined, answer, () => holds(args))) === !start);
    return answer;
  };
}

function search(array: unknown[], name: string, holds: (args: unknown[]) => Truth): unknown {
  let found: unknown = -1;
  const step = (...args: unknown[]) => {
    const here = () =>
      choose(
        undefined,
        holds(args),
        () => args[1],
        () => -1,
      );
    found = choose(undefined, less(found, 0), here, () => found);
    return typeof found === "number" && found >= 0;
  };
  array[name as "findIndex"](step);
  return found;
}

const searcher =
  (name: string): Version =>
  (array, callback: Callback, self: unknown) =>
    search(array, name, asTest(callback, self));

const picker =
  (name: "find" | "filter" | "findLast", cure: string): Version =>
  (array, callback: Callback, self: unknown) => {
    const holds = asTest(callback, self);
    return array[name as "find"]((...args) => plainTest(holds(args), cure));
  };

function locator(name: "indexOf" | "lastIndexOf" | "includes"): Version {
  return (array, wanted: unknown, ...from: [number?]) => {
    if (!isElement(wanted) && (Object(wanted) === wanted || !array.some(isElement))) {
      return array[name](wanted, ...from);
    }
    if (from.length > 0) refuse(`${name} takes no start among tensors; use findIndex`);
    const matches = ([item]: unknown[]) =>
      (!(item instanceof Tensor) || isElement(item)) && decide(equal(item, wanted));
    const found = search(array, name === "lastIndexOf" ? "findLastIndex" : "findIndex", matches);
    return name === "includes" ? less(-1, found) : found;
  };
}

function sorter(name: string): Version {
  return (array, compare?: Callback) => {
    const plain = (x: unknown) => plainValue(x, "stack the tensors, and use df.sort");
    const byText = (a: unknown, b: unknown) => {
      const [first, second] = [String(plain(a)), String(plain(b))];
      return first < second ? -1 : Number(first > second);
    };
    const order = compare && ((a: unknown, b: unknown) => plain(compare(a, b)) as number);
    return array[name as "sort"](order ?? (array.some(isElement) ? byText : undefined));
  };
}

export function fromEitherEnd(list: unknown, index: Tensor | number): unknown {
  const fromEnd = () => add(index, length(list));
  return at(
    list,
    choose(undefined, less(index, 0), fromEnd, () => index),
  );
}

export const OF_ARRAYS: Record<string, Version> = {
  some: quantifier("some"),
  every: quantifier("every"),
  findIndex: searcher("findIndex"),
  findLastIndex: searcher("findLastIndex"),
  find: picker("find", "use findIndex"),
  findLast: picker("findLast", "use findLastIndex"),
  filter: picker("filter", "a tensor cannot decide an array's length, so use ?: in a map"),
  indexOf: locator("indexOf"),
  lastIndexOf: locator("lastIndexOf"),
  includes: locator("includes"),
  sort: sorter("sort"),
  toSorted: sorter("toSorted"),
  at: (array, index: number | Tensor) =>
    index instanceof Tensor ? fromEitherEnd(array, index) : array.at(index),
  join: (array, separator?: unknown) =>
    separator instanceof Tensor || isArrayWithTensor(array)
      ? joined(array, separator)
      : array.join(separator as string),
  toString: (array: unknown[]) => OF_ARRAYS.join(array),
};
