// `?:`, `&&` and `||`. A scalar runs only the side that it needs; a larger tensor works by element.
import { branch, type Code } from "./branch.js";
import { decide, markUsed, test } from "./conditions.js";
import { describe, df, Tensor } from "./defun.js";
import { Flow, RETURN } from "./flow.js";
import {
  asCounts,
  commonKind,
  convert,
  isNarrowMask,
  isScalar,
  kindOf,
  markNarrow,
} from "./operands.js";
import { refuse } from "./refusal.js";
import { type Variables, Watch } from "./watch.js";

const isWideMask = (value: unknown) =>
  value instanceof Tensor && !isScalar(value) && !isNarrowMask(value);

function byElement(variables: Variables | undefined, mask: Tensor, sides: Code[]): Tensor {
  const watch = new Watch();
  if (!df.executingEagerly()) watch.addVariables(variables);
  let values: unknown[] = [];
  const [changed] = watch.run(() => (values = sides.map((side) => side()))).values.keys();
  const why = `the condition is ${describe(mask)}, so both sides run and it chooses by element`;
  if (changed) refuse(`${changed.name} is changed, and ${why}; assign the result instead`);
  const kind = commonKind(values.map(kindOf));
  if (!kind) refuse(`${why}; it cannot do so between ${values.map(describe).join(" and ")}`);
  const isNarrow = isNarrowMask(mask);
  const [a, b] = values.map((value) =>
    convert(value, isNarrow ? asCounts(kind, values) : kind === "count" ? "whole" : kind),
  );
  const chosen = markUsed(df.where(mask, a, b));
  const staysNarrow = kind === "bool" && isNarrow && !values.some(isWideMask);
  return staysNarrow ? markNarrow(chosen) : chosen;
}

export function choose(
  variables: Variables | undefined,
  condition: unknown,
  onTrue: Code,
  onFalse: Code,
): unknown {
  if (typeof condition === "boolean") return condition ? onTrue() : onFalse();
  const truth = test(condition);
  if (truth instanceof Tensor && !isScalar(truth))
    return byElement(variables, truth, [onTrue, onFalse]);
  const decision = decide(truth);
  if (typeof decision === "boolean") return decision ? onTrue() : onFalse();
  const flow = new Flow();
  branch(
    { variables, flow },
    decision,
    () => flow.exit(RETURN, onTrue()),
    () => flow.exit(RETURN, onFalse()),
  );
  return flow.result;
}

/** The left operand, on the side where it is the result. A symbolic bool's value is known there. */
const settled = (left: unknown, value: boolean) =>
  kindOf(left) === "bool" && !df.executingEagerly() ? value : left;

export const and = (variables: Variables | undefined, left: unknown, right: Code): unknown =>
  choose(variables, left, right, () => settled(left, false));

export const or = (variables: Variables | undefined, left: unknown, right: Code): unknown =>
  choose(variables, left, () => settled(left, true), right);
