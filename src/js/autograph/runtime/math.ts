// `Math`, on tensors.
import { pow } from "./arithmetic.js";
import { onInt32, toUnsigned } from "./bitwise.js";
import { df, markWeak, Tensor } from "./defun.js";
import { castTo, convert, fractional, isInteger, kindOf, operands } from "./operands.js";

type OnTensors = (...x: Tensor[]) => Tensor;

/** `x`, whose value is `better` where `isBetter`, and whose gradient is its own. */
const corrected = (x: Tensor, isBetter: Tensor, better: Tensor) =>
  x.add(df.where(isBetter, better.sub(x), 0).stopGradient());

/** Exact on the powers of the base, so that rounding it down counts digits. */
function logarithm(x: Tensor, base: number): Tensor {
  const y = x.log().div(Math.log(base));
  const nearest = y.round();
  return corrected(y, df.pow(base, nearest).equal(x).logicalAnd(y.isFinite()), nearest);
}

function cubeRoot(x: Tensor): Tensor {
  const y = x.sign().mul(x.abs().pow(1 / 3));
  const nearest = y.round();
  return corrected(y, nearest.square().mul(nearest).equal(x).logicalAnd(y.isFinite()), nearest);
}

/** Divides by the largest first, since a square may overflow where the result does not. */
function hypot(...xs: Tensor[]): Tensor {
  const largest = xs.map((x) => x.stopGradient().abs()).reduce((a, b) => a.maximum(b));
  const scale = df.where(largest.greater(0).logicalAnd(largest.isFinite()), largest, 1);
  const sum = xs.map((x) => x.div(scale).square()).reduce((a, b) => a.add(b));
  const isInfinite = xs.map((x) => x.isInf()).reduce((a, b) => a.logicalOr(b));
  // The root has no finite slope at 0. As for `abs`, the gradient there is 0.
  const isZero = sum.equal(0);
  const length = df.where(isZero, 0, df.where(isZero, 1, sum).sqrt().mul(scale));
  return df.where(isInfinite, Infinity, length);
}

const SAME_NAMES =
  "acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p sin sinh sqrt tan tanh";

const OF_FRACTIONS: Record<string, OnTensors> = {
  ...Object.fromEntries(
    SAME_NAMES.split(" ").map((name) => [name, (x: Tensor) => x[name as "sin"]()]),
  ),
  atan2: (y, x) => y.atan2(x),
  cbrt: cubeRoot,
  hypot,
  log2: (x) => logarithm(x, 2),
  log10: (x) => logarithm(x, 10),
  fround: (x) => convert(castTo(x, "float32"), kindOf(x)!),
};

/** Each leaves integers as they are. */
const ROUNDINGS: Record<string, OnTensors> = {
  floor: (x) => x.floor(),
  ceil: (x) => x.ceil(),
  trunc: (x) => df.where(x.less(0), x.ceil(), x.floor()),
  // Halves go up. Adding 0.5 first would round the sum.
  round(x) {
    const above = x.ceil();
    return df.where(above.sub(0.5).greater(x), above.sub(1), above);
  },
};

const OF_NUMBERS: Record<string, OnTensors> = {
  abs: (x) => x.abs(),
  sign: (x) => x.sign(),
  max: (...xs) => xs.reduce((a, b) => a.maximum(b)),
  min: (...xs) => xs.reduce((a, b) => a.minimum(b)),
};

function leadingZeros(x: Tensor): Tensor {
  const bits = logarithm(toUnsigned(x).maximum(0.5), 2).floor();
  return df.sub(31, bits).cast("int32");
}

const each = (
  table: Record<string, OnTensors>,
  adapt: (f: OnTensors, name: string, args: unknown[]) => unknown,
) =>
  Object.fromEntries(
    Object.entries(table).map(([name, f]) => [
      name,
      (...args: unknown[]) => adapt(f, `Math.${name}`, args),
    ]),
  );

const ON_TENSORS: Record<string, (...args: unknown[]) => unknown> = {
  ...each(OF_FRACTIONS, (f, name, args) => f(...operands(name, args, fractional))),
  ...each(OF_NUMBERS, (f, name, args) => f(...operands(name, args))),
  ...each(ROUNDINGS, (f, name, args) => {
    const [x] = operands(name, args);
    return isInteger(x.dtype) ? x : f(x);
  }),
  pow,
  imul: (...args) => onInt32("Math.imul", args, df.mul),
  clz32: (...args) => onInt32("Math.clz32", args, leadingZeros),
};

function lifted(name: string): (...args: unknown[]) => unknown {
  const plain = Math[name as "max"];
  // As a callback of `map`, a function of one number is given three arguments.
  const count = /max|min|hypot/.test(name) ? undefined : plain.length;
  return (...given) => {
    if (count === 1 && typeof given[0] === "number") return plain(given[0]);
    const args = given.slice(0, count);
    return args.some((x) => x instanceof Tensor)
      ? ON_TENSORS[name](...args)
      : plain(...(args as number[]));
  };
}

export const math: object = Object.create(
  Math,
  Object.getOwnPropertyDescriptors({
    ...Object.fromEntries(Object.keys(ON_TENSORS).map((name) => [name, lifted(name)])),
    // A plain number would be the same at each run.
    random: () =>
      df.executingEagerly()
        ? Math.random()
        : markWeak(df.random.uniform([], { dtype: "float64" }), "real"),
  }),
);
