// The globals that would take a tensor for an object, or act only while tracing.
import { plus } from "./arithmetic.js";
import { equal } from "./comparisons.js";
import { plainValue, test } from "./conditions.js";
import { df, Tensor } from "./defun.js";
import { math } from "./math.js";
import { convert, fractional, isNumeric, isScalar, kindOf, operands } from "./operands.js";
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

const parser = (plain: Callable) =>
  lifted(plain, (x, ...rest) =>
    plain(plainValue(x, "use Math.trunc, or Number for text") as never, ...rest),
  );

function sameValue(a: unknown, b: unknown): unknown {
  if (!(a instanceof Tensor || b instanceof Tensor)) return Object.is(a, b);
  if (!isNumeric(kindOf(a)) || !isNumeric(kindOf(b))) return equal(a, b);
  const [x, y] = operands("Object.is", [a, b], fractional);
  const sameSign = x.reciprocal().less(0).equal(y.reciprocal().less(0));
  return x.equal(y).logicalAnd(sameSign).logicalOr(x.isNaN().logicalAnd(y.isNaN()));
}

const logger =
  (name: "log") =>
  (...values: unknown[]): void => {
    if (df.executingEagerly()) console[name](...values);
    else if (isInGraphBody() || values.some((value) => value instanceof Tensor))
      df.print(...values);
    else console[name](...values);
  };

export const globals: Record<string, unknown> = {
  Math: math,
  Number: Object.assign(
    lifted(Number, (x) => {
      if (x.dtype === "string") return df.strings.toNumber(x, "float64");
      return x.dtype === "int64" ? convert(x, "real") : plus(x);
    }),
    {
      isNaN: ofNumbers(Number.isNaN, df.isNaN),
      isFinite: ofNumbers(Number.isFinite, df.isFinite),
      isInteger: ofNumbers(Number.isInteger, isWhole),
      isSafeInteger: ofNumbers(Number.isSafeInteger, (x) =>
        isWhole(x).logicalAnd(x.abs().less(2 ** 53)),
      ),
    },
  ),
  Boolean: lifted(Boolean, (x) => (isNumeric(x.dtype) ? asFloat(x).abs().greater(0) : test(x))),
  String: lifted(String, (x) => concatenate([x])),
  BigInt: lifted(BigInt, (x) => convert(x, "int64")),
  // biome-ignore-start lint/suspicious: these are the globals of the same names
  isNaN: lifted(isNaN, (x) => asFloat(x).isNaN()),
  isFinite: lifted(isFinite, (x) => asFloat(x).isFinite()),
  // biome-ignore-end lint/suspicious: see above
  parseInt: parser(Number.parseInt),
  parseFloat: parser(Number.parseFloat),
  Object: { is: sameValue },
  console: Object.fromEntries(
    ["log", "info", "debug", "warn", "error"].map((name) => [name, logger(name as "log")]),
  ),
};
