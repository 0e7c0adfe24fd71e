// Converting a function inside a test, and holding it to the law: the same answer on tensors as on
// plain values.
import assert from "node:assert/strict";
import { compileFunction } from "node:vm";
import * as df from "defun";
import { transform } from "defun/autograph";
import * as runtime from "defun/autograph/runtime";
import { inTier } from "../support/tiers.js";

/** Runs the body of a function as the file user.js, with `names` in scope, and gives what it returns. */
function evaluate(code, names) {
  const given = { df, require: () => runtime, ...names };
  return compileFunction(code, Object.keys(given), { filename: "user.js" })(
    ...Object.values(given),
  );
}

export const load = (source, names) =>
  evaluate(transform(source, { filename: "user.cjs" }).code, names);

/** `f` is a function or its source, which starts on line 1. */
export const convert = (f, names) => load(`"use strict"; return ${f}`, names);

export const unconverted = (f, names) => evaluate(`"use strict"; return ${f}`, names);

/** A result with plain values for its tensors. Integers have one zero, so the two are not told apart. */
export function plainOf(value) {
  if (value instanceof df.Tensor) return plainOf(value.toArray());
  if (Array.isArray(value)) return Array.from(value, plainOf);
  if (Object(value) !== value) return value === 0 ? 0 : value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plainOf(item)]));
}

/** The result, or the message of a `throw new Error("stop ...")`. */
function outcomeOf(call) {
  try {
    return plainOf(call());
  } catch (error) {
    const stop = /stop [\w-]+/.exec(error.message);
    if (!stop) throw error;
    return stop[0];
  }
}

const tensorOf = (value, dtype) => df.tensor(value, typeof value === "boolean" ? {} : { dtype });

/**
 * Requires one answer for each of `calls` from `f` as it is, and converted: on plain values, on eager
 * tensors, and from a single trace in both tiers. A list's length is left open in that trace.
 */
export function assertLaw(f, calls, { dtype = "float64", names, compare = assert.deepEqual } = {}) {
  const [original, converted] = [unconverted(f, names), convert(f, names)];
  const inputSignature = calls[0].map((value) => {
    const { shape, dtype: own } = tensorOf(value, dtype);
    return df.spec(
      shape.map((size, axis) => (axis === 0 ? null : size)),
      own,
    );
  });
  const traced = df.fn(converted, { inputSignature });
  const expected = calls.map((args) => outcomeOf(() => original(...structuredClone(args))));
  const check = (how, run, toArgument) =>
    calls.forEach((args, i) => {
      const actual = outcomeOf(() => run(...args.map((value) => toArgument(value, dtype))));
      compare(
        actual,
        expected[i],
        `${how}, on ${JSON.stringify(args)}: got ${JSON.stringify(actual)}, expected ${JSON.stringify(expected[i])}\n${f}`,
      );
    });
  try {
    check("plain", converted, (value) => structuredClone(value));
    check("eager", converted, tensorOf);
    for (const tier of ["never", "always"])
      inTier(tier, () => check(`compile: ${tier}`, traced, tensorOf));
    assert.equal(traced.traceCount, 1);
  } finally {
    traced.dispose();
  }
}

/** Requires that tracing `f` on a float scalar fails, with a cure, and names a line of its source. */
export function assertRefused(f, pattern, line, names) {
  assert.throws(
    () => df.fn(convert(f, names))(df.tensor(1)),
    ({ message }) => {
      assert.match(message, pattern);
      assert.match(message, new RegExp(`user\\.c?js:${line}:`));
      return true;
    },
  );
}

/** Every op of a trace and of the functions that it reaches. */
export function opsOf(concrete) {
  const { graph } = concrete;
  return [graph, ...graph.functions].flatMap(({ nodes }) => nodes.map(({ op }) => op));
}
