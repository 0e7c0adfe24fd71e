// The globals that would take a tensor for an object, or act only while tracing.
import { plus } from "./arithmetic.js";
import { branch } from "./branch.js";
import { plainFor } from "./built-ins.js";
import { equal } from "./comparisons.js";
import { decide, not, test } from "./conditions.js";
import { df, Tensor } from "./defun.js";
import { Flow } from "./flow.js";
import { math } from "./math.js";
import type { Callback } from "./methods.js";
import { convert, fractional, isNumeric, isScalar, kindOf, operands } from "./operands.js";
import { refuse } from "./refusal.js";
import { concatenate } from "./text.js";
import { read } from "./unset.js";
import { isInGraphBody } from "./watch.js";

const TYPES: Partial<Record<df.DType, string>> = {
  bool: "boolean",
  string: "string",
  int64: "bigint",
};

/** A scalar has the type of its element. */
export const typeOf = (value: unknown): string =>
  value instanceof Tensor && isScalar(value)
    ? (TYPES[value.dtype] ?? "number")
    : typeof read(value);

type Callable = (...args: never[]) => unknown;

const lifted =
  (plain: Callable, onTensor: (x: Tensor, ...rest: never[]) => unknown) =>
  (...args: unknown[]) =>
    Reflect.apply(args[0] instanceof Tensor ? onTensor : plain, undefined, args);

const asFloat = (x: Tensor) => operands("a test of a number", [x], fractional)[0];

/** Number's own tests convert nothing. */
const ofNumbers = (plain: Callable, check: (x: Tensor) => Tensor) =>
  lifted(plain, (x) => isNumeric(x.dtype) && check(asFloat(x)));

const isWhole = (x: Tensor) => x.isFinite().logicalAnd(x.floor().equal(x));

const parser = (plain: Callable, onNumbers?: (x: Tensor) => unknown) =>
  lifted(plain, (x, ...rest) =>
    onNumbers && isScalar(x) && isNumeric(x.dtype)
      ? onNumbers(x)
      : Reflect.apply(
          plain,
          undefined,
          [x, ...rest].map((each) => plainFor(plain.name, each)),
        ),
  );

function sameValue(a: unknown, b: unknown): unknown {
  if (!(a instanceof Tensor || b instanceof Tensor)) return Object.is(a, b);
  if (!isNumeric(kindOf(a)) || !isNumeric(kindOf(b))) return equal(a, b);
  const [x, y] = operands("Object.is", [a, b], fractional);
  const sameSign = x.reciprocal().less(0).equal(y.reciprocal().less(0));
  return x.equal(y).logicalAnd(sameSign).logicalOr(x.isNaN().logicalAnd(y.isNaN()));
}

/** A method of `console`. What depends on a tensor is printed at each run. */
export const consoleMethod =
  (name: string): Callback =>
  (...values) => {
    if (name === "assert" && values[0] instanceof Tensor) {
      const fail = () => consoleMethod(name)(false, ...values.slice(1));
      return branch({ variables: undefined, flow: new Flow() }, decide(not(values[0])), fail);
    }
    const isLate =
      !df.executingEagerly() && (isInGraphBody() || values.some((x) => x instanceof Tensor));
    if (!isLate) return console[name as "log"](...values);
    if (name === "assert") {
      return values[0] ? undefined : void df.print("Assertion failed:", ...values.slice(1));
    }
    if (/^(log|info|debug|warn|error|table|dir|trace)$/.test(name)) return void df.print(...values);
    refuse(`console.${name} cannot run in a graph; use console.log`);
  };

const toNumber = (x: Tensor) => {
  if (x.dtype === "string") return df.strings.toNumber(x, "float64");
  return x.dtype === "int64" ? convert(x, "real") : plus(x);
};

const VERSIONS = new Map<unknown, unknown>([
  ...Object.keys(math).map((name) => [Reflect.get(Math, name), Reflect.get(math, name)] as const),
  [Number, lifted(Number, toNumber)],
  [Number.isNaN, ofNumbers(Number.isNaN, df.isNaN)],
  [Number.isFinite, ofNumbers(Number.isFinite, df.isFinite)],
  [Number.isInteger, ofNumbers(Number.isInteger, isWhole)],
  [
    Number.isSafeInteger,
    ofNumbers(Number.isSafeInteger, (x) => isWhole(x).logicalAnd(x.abs().less(2 ** 53))),
  ],
  [Boolean, lifted(Boolean, (x) => (isNumeric(x.dtype) ? asFloat(x).abs().greater(0) : test(x)))],
  [
    String,
    (...args: unknown[]) =>
      Object(args[0]) === args[0] ? concatenate([args[0]]) : String(...args),
  ],
  [BigInt, lifted(BigInt, (x) => convert(x, "int64"))],
  // biome-ignore-start lint/suspicious: these are the globals of the same names
  [isNaN, lifted(isNaN, (x) => asFloat(x).isNaN())],
  [isFinite, lifted(isFinite, (x) => asFloat(x).isFinite())],
  // biome-ignore-end lint/suspicious: see above
  [Number.parseInt, parser(Number.parseInt)],
  [Number.parseFloat, parser(Number.parseFloat, toNumber)],
  [Object.is, sameValue],
]);

const { random } = Math;

/** The version for tensors of a built-in function, if it has one. */
export const versionOf = (f: unknown): Callback | undefined =>
  f === random && df.executingEagerly() ? undefined : (VERSIONS.get(f) as Callback | undefined);
