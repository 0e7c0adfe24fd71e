// The comparison operators.
import { markUsed, not } from "./conditions.js";
import { isCopy } from "./copies.js";
import { describe, df, Tensor } from "./defun.js";
import { isInside, takesRow } from "./failures.js";
import { isUnknown } from "./indexing.js";
import {
  anyTensor,
  convert,
  isNumeric,
  isScalar,
  kindOf,
  markNarrow,
  needsOps,
  numbersOf,
  type Plain,
} from "./operands.js";
import { refuse } from "./refusal.js";
import { read } from "./unset.js";

type Comparison = (a: unknown, b: unknown) => boolean | Tensor;
type Op = (x: Tensor, y: Tensor) => Tensor;

function compare(operator: string, a: unknown, b: unknown, op: Op): Tensor {
  const [values, kind] = numbersOf(operator, [a, b]);
  // A weak number may be beyond an int32.
  const isWide = kind === "int32" && values.some((x) => x instanceof Tensor && x.weak);
  const [x, y] = values.map((value) => convert(value, isWide ? "real" : kind));
  const mask = markUsed(op(x, y));
  return x.dtype === "float32" && !isScalar(mask) ? markNarrow(mask) : mask;
}

const ordering =
  (operator: string, plain: (a: Plain, b: Plain) => boolean, op: Op): Comparison =>
  (a, b) =>
    needsOps(a, b) ? compare(operator, a, b, op) : plain(a as Plain, b as Plain);

export const less = ordering("<", (a, b) => a < b, df.less);
export const lessEqual = ordering("<=", (a, b) => a <= b, df.lessEqual);
export const greater = ordering(">", (a, b) => a > b, df.greater);
export const greaterEqual = ordering(">=", (a, b) => a >= b, df.greaterEqual);

/** Refuses plain values whose identity does not tell what it seems to. */
function checkIdentity(a: unknown, b: unknown): void {
  if (typeof a !== "object" && typeof b !== "object") return;
  read(a);
  read(b);
  if (a === b || a == null || b == null) return;
  if (typeof a === typeof b && (isCopy(a) || isCopy(b))) {
    refuse("a tensor chose this object, so it has no identity; compare a field of it");
  }
}

const PAST_THE_END =
  "an index past the end of a tensor is an error, and never undefined; compare the index with the length";

/** An element is never undefined, so the test for that must fail where JavaScript would pass it. */
function checkPresent(a: unknown, b: unknown): void {
  const { node } = (a ?? b) as Tensor;
  if (!node || !takesRow(node)) return;
  const isKnownInside = isInside(node);
  if (isKnownInside === false) refuse(PAST_THE_END);
  if (isKnownInside) return;
  const [table, index] = node.inputs;
  const size = table.dim(0).cast(index.dtype);
  df.assert(
    index.greaterEqual(0).logicalAnd(index.less(size)).all(),
    `autograph: ${PAST_THE_END}. It is`,
    index,
  );
}

function strictly(a: unknown, b: unknown, op: Op): Tensor | undefined {
  if (a === undefined || b === undefined) checkPresent(a, b);
  const [first, second] = [kindOf(read(a)), kindOf(read(b))];
  if (isNumeric(first) && isNumeric(second)) return compare("===", a, b, op);
  return first && first === second ? markUsed(op(convert(a, first), convert(b, first))) : undefined;
}

function loosely(a: unknown, b: unknown, op: Op): Tensor | undefined {
  if (a == null || b == null) {
    checkPresent(a, b);
    return undefined;
  }
  const result = strictly(a, b, op);
  if (result) return result;
  if (kindOf(a) && kindOf(b)) return compare("==", a, b, op);
  refuse(`== cannot compare ${describe(a)} with ${describe(b)}; use ===`);
}

/** `x.shape[0] === df.unknown` still tells whether the trace knows a size. */
const areUnknown = (a: unknown, b: unknown) => isUnknown(a) && isUnknown(b);

export const equal: Comparison = (a, b) => {
  if (anyTensor(a, b)) return strictly(a, b, df.equal) ?? areUnknown(a, b);
  checkIdentity(a, b);
  return a === b;
};

export const notEqual: Comparison = (a, b) =>
  anyTensor(a, b) ? (strictly(a, b, df.notEqual) ?? !areUnknown(a, b)) : !equal(a, b);

export const looseEqual: Comparison = (a, b) => {
  if (anyTensor(a, b)) return loosely(a, b, df.equal) ?? false;
  checkIdentity(a, b);
  // biome-ignore lint/suspicious/noDoubleEquals: this is that operator
  return a == b;
};

export const looseNotEqual: Comparison = (a, b) => not(looseEqual(a, b));
