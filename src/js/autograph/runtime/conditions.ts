// The truth of a value.
import { describe, df, Tensor, Variable } from "./defun.js";
import { isNarrowMask, markNarrow } from "./operands.js";
import { refuse } from "./refusal.js";
import { read } from "./unset.js";

/** Plain where it is known now, and else a bool tensor. */
export type Truth = boolean | Tensor;

/**
 * A trace warns of a comparison that no node uses, since JavaScript has likely taken it for true.
 * Converted code never does that.
 */
export function markUsed(condition: Tensor): Tensor {
  if (condition.node) condition.node.isUsed = true;
  return condition;
}

/** A comparison that is an argument, for a function that may not be converted. */
export function passed(condition: unknown): unknown {
  if (condition instanceof Tensor && condition.node) condition.node.isUsed = false;
  return condition;
}

/** A bool tensor of any shape stays one. */
export function test(value: unknown): Truth {
  if (!(value instanceof Tensor)) return Boolean(read(value));
  // NaN is false, as zero is.
  if (value.weak) return value.abs().greater(0);
  if (value.dtype === "bool") return value instanceof Variable ? value.read() : value;
  const cure = value.dtype === "string" ? 'x !== ""' : "x !== 0";
  refuse(
    `a condition must be bool, got ${describe(value)}; compare it, as in ${cure}, ` +
      "or write x !== undefined to see if it was given",
  );
}

export function not(value: unknown): Truth {
  const truth = test(value);
  if (!(truth instanceof Tensor)) return !truth;
  const opposite = markUsed(truth.logicalNot());
  return isNarrowMask(truth) ? markNarrow(opposite) : opposite;
}

const hasValue = (x: Tensor) => df.executingEagerly() || !(x.node || x instanceof Variable);

/** What decides a branch or a loop. A tensor is a symbolic scalar. */
export function decide(value: unknown): Truth {
  const truth = test(value);
  if (typeof truth === "boolean") return truth;
  if (truth.dims?.length) {
    refuse(
      `a condition must be a scalar, got ${describe(truth)}; use df.all or df.any, ` +
        "or ?: to choose by element",
    );
  }
  if (hasValue(truth)) return truth.item<boolean>();
  return truth.dims ? truth : truth.ensureShape([]);
}

/** A scalar's element, for where only a plain value will do. Anything else is passed on. */
export function plainValue(value: unknown, cure = "use if or switch to choose"): unknown {
  if (!(value instanceof Tensor)) return read(value);
  if (hasValue(value) && value.rank === 0) return value.item();
  refuse(`a plain value is needed here, got ${describe(value)}; ${cure}`);
}

/** A condition where there can be no graph branch. */
export const plainTest = (
  value: unknown,
  cure = "a function that awaits or yields cannot branch on a tensor, so move this to one that does not",
): boolean => plainValue(decide(value), cure) as boolean;
