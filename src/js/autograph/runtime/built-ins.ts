// The rule for a tensor that is given to a built-in function: the function gets the plain value that
// the tensor stands for, and where there is none yet, the call is refused. The exceptions are
// listed here: a place where the function only stores its argument, or only takes it apart.
import { describe, isMap, isSet, isTypedArray, mayCoerce, Tensor } from "./defun.js";
import { isSymbolic } from "./indexing.js";
import { type Callback, isElement, OF_ARRAYS } from "./methods.js";
import { isScalar } from "./operands.js";
import { refuse } from "./refusal.js";
import { iteratorTag } from "./watch.js";

// No number comes out of these, so no gradient is lost.
const GIVES_NO_NUMBER = /^(has|get|delete|in|stringify|to(String|Fixed|Precision|Exponential))$/;

const CURES: [RegExp, string][] = [
  [/^(Array|Array\.from)$/, "use df.range(n) or df.zeros([n]), or pass the size as a plain number"],
  [/^(has|get|set|add|delete|in|Set|Map)$/, "use if or switch to choose, or an array's includes"],
  [/^parse/, "use Math.trunc, or Number for text"],
  [/^to[A-Z]/, "put it in a template, or use df.strings.fromNumber"],
];

/** What a tensor stands for, as the argument of the built-in `name`. */
export function plainFor(name: string, x: unknown): unknown {
  if (!(x instanceof Tensor)) return x;
  const cure = () =>
    CURES.find(([names]) => names.test(name))?.[1] ??
    "use an op, or pass the function a plain value";
  if (isSymbolic(x)) {
    refuse(`${name} needs a plain value, and ${describe(x)} has none while tracing; ${cure()}`);
  }
  if (x.dtype.includes("float") && !GIVES_NO_NUMBER.test(name) && !mayCoerce(x)) {
    refuse(`${name} would lose the gradient of ${describe(x)}; use an op, or x.item() to drop it`);
  }
  return x.toArray();
}

const isList = (x: unknown): x is Tensor => x instanceof Tensor && !isScalar(x);

/** The array that a tensor stands for, of tensors. Anything else is passed on. */
export function rowsFor(name: string, x: unknown): unknown {
  if (!isList(x)) return x;
  if (x.dims && x.dims[0] >= 0) return [...x];
  refuse(
    `${name} needs the length of ${describe(x)}, which is not known while tracing; ` +
      "use for...of, df.mapFn or an op",
  );
}

/** A scalar is a key by its value. A larger tensor is one by identity, as an array is. */
const keyFor = (name: string, x: unknown) => (isElement(x) ? plainFor(name, x) : x);

/** For each method of arrays, the arguments that it only stores or passes on: from, and up to. */
const STORED: Record<string, [number, number?]> = {
  push: [0],
  unshift: [0],
  fill: [0, 1],
  with: [1],
  splice: [2],
  toSpliced: [2],
  reduce: [1],
  reduceRight: [1],
};

function argumentFor(name: string, self: unknown, x: Tensor, i: number): unknown {
  if (Array.isArray(self) || (isTypedArray(self) && name.startsWith("reduce"))) {
    if (name === "concat") return rowsFor(name, x);
    const [from, to = Infinity] = Object.hasOwn(STORED, name) ? STORED[name] : [Infinity];
    if (from <= i && i < to) return x;
  } else if (isMap(self) || isSet(self)) {
    return i > 0 || self.has(x) ? x : keyFor(name, x);
  } else if (self === Object) {
    if (/^(keys|values|entries)$/.test(name)) return isList(x) ? rowsFor(name, x) : 0;
    if (i === 0) return x;
  } else if (self === Array) {
    if (name === "of") return x;
    if (name === "isArray" && x.dims) return isList(x) ? [] : 0;
    if (isList(x)) return rowsFor(name, x);
  } else if (self === Reflect) {
    if (i !== 1 || name === "apply") return x;
  } else if (self === Promise || iteratorTag(self)) return x;
  else if (self instanceof WeakMap || self instanceof WeakSet) return x;
  return plainFor(name, x);
}

const flattened = (items: unknown, depth: number): unknown =>
  depth > 0 && Array.isArray(items)
    ? items.map((item) => flattened(rowsFor("flat", item), depth - 1))
    : items;

/** Entries whose keys are plain. */
const keyed = (name: string, entries: unknown) =>
  Array.from(rowsFor(name, entries) as unknown[], (given) => {
    const entry = rowsFor(name, given);
    return Array.isArray(entry) ? [keyFor(name, entry[0]), entry[1]] : entry;
  });

const isIterable = (x: unknown) => x != null && Reflect.get(Object(x), Symbol.iterator) != null;

export function callBuiltIn(f: Callback, self: unknown, given: unknown[]): unknown {
  const { name } = f;
  if (f === Array) return constructBuiltIn(f, given);
  const isArray = Array.isArray(self) || isTypedArray(self);
  if (isArray && Object.hasOwn(OF_ARRAYS, name) && Reflect.get(self, name) === f) {
    return Reflect.apply(OF_ARRAYS[name], undefined, [self, ...given]);
  }
  const args = given.map((x, i) => (x instanceof Tensor ? argumentFor(name, self, x, i) : x));
  // These look inside what they are given.
  const [first, second] = args;
  if (name === "flat" && Array.isArray(self)) {
    return Reflect.apply(f, flattened(self, Number(first ?? 1)), args);
  }
  if (name === "flatMap" && typeof first === "function") {
    args[0] = (...each: unknown[]) => rowsFor(name, Reflect.apply(first, second, each));
  } else if (name.startsWith("replace") && typeof second === "function") {
    args[1] = (...each: unknown[]) => plainFor(name, second(...each));
  } else if (name === "fromEntries" && isIterable(first)) args[0] = keyed(name, first);
  else if (name === "from" && first != null && !isIterable(first)) {
    const { length } = first as unknown[];
    if (isElement(length)) args[0] = { ...first, length: plainFor("Array.from", length) };
  }
  return Reflect.apply(f, self, args);
}

export function constructBuiltIn(Class: Callback, args: unknown[]): unknown {
  const { name } = Class;
  const [first] = args;
  if (name === "Map" && isIterable(first)) return Reflect.construct(Class, [keyed(name, first)]);
  if (name === "Set" && isIterable(first)) {
    const items = Array.from(rowsFor(name, first) as unknown[], (item) => keyFor(name, item));
    return Reflect.construct(Class, [items]);
  }
  const stores =
    name === "Array" ? args.length > 1 || isList(first) : name === "Proxy" || name === "WeakRef";
  return Reflect.construct(Class, stores ? args : args.map((x) => plainFor(name, x)));
}

/** The operand of `...` in an object. */
export const spread = (x: unknown): unknown => (isElement(x) ? undefined : rowsFor("...", x));

/** `value instanceof Class`. */
export const isInstance = (value: unknown, Class: Callback): boolean =>
  Class === Array && isList(value) ? true : value instanceof Class;

/** `key in object`. */
export function has(key: unknown, object: unknown): boolean {
  const name = plainFor("in", key) as string;
  const isIndex = object instanceof Tensor && typeof name !== "symbol" && /^\d+$/.test(name);
  return name in ((isIndex ? rowsFor("in", object) : object) as object);
}
