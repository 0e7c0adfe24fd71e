// Random programs must give the same results, and have the same effects in the same order, however
// they are run.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { assertClose } from "../support/assertions.js";
import { inTier } from "../support/tiers.js";
import { programs } from "./arbitrary.js";
import { instantiate } from "./interpreter.js";
import { SETTINGS, TOLERANCE } from "./settings.js";

const withSpecs = (shapeOf) => (callback, inputs) =>
  df.fn(callback, { inputSignature: inputs.map((x) => df.spec(shapeOf(x), x.dtype)) });

/** Each makes a function of a callback, for inputs like `inputs`. */
const WAYS = {
  "traced with exact shapes": (callback) => df.fn(callback),
  "traced with unknown sizes": withSpecs((x) => x.shape.map(() => null)),
  "traced with unknown rank": withSpecs(() => null),
  "in graph mode": (callback, inputs) => {
    const graph = new df.Graph();
    const fed = graph.build(() => inputs.map((x) => df.placeholder(df.spec(x.shape, x.dtype))));
    const results = graph.build(() => df.fn(callback)(...fed));
    return (...values) =>
      graph.run(
        results,
        fed.map((placeholder, i) => [placeholder, values[i]]),
      );
  },
};

/** Calls a program twice, and gives all that could be seen of it. */
function observe(program, wrap, prepare) {
  const { callback, inputs, variables, effects } = instantiate(program, wrap);
  const calls = [inputs(), inputs()];
  const f = prepare(callback, calls[0]);
  const results = calls.flatMap((args) => [...f(...args), ...variables.map((v) => v.read())]);
  return {
    order: effects.map(({ statement }) => statement),
    tensors: [...results, ...effects.map(({ seen }) => seen)],
  };
}

const TIERS = { interpreted: "never", compiled: "always" };
const cases = Object.keys(WAYS).flatMap((how) => Object.keys(TIERS).map((tier) => [how, tier]));

for (const [how, tier] of cases) {
  it(`a random program does the same eagerly and ${how}, ${tier}`, () => {
    const agrees = (program) => {
      const eager = observe(
        program,
        (f) => f,
        (callback) => callback,
      );
      const { result: traced, events } = inTier(TIERS[tier], () =>
        observe(program, df.fn, WAYS[how]),
      );
      // Graph mode compiles the functions that it calls, but has no concrete function to report.
      if (how !== "in graph mode") assert.equal(events.length > 0, tier === "compiled");
      assert.equal(traced.order.length, eager.order.length, "the number of effects");
      assert.ok(
        traced.order.every((statement, i) => statement === eager.order[i]),
        "their order",
      );
      for (const [i, tensor] of eager.tensors.entries()) {
        assertClose(traced.tensors[i], tensor, TOLERANCE[program.dtype]);
      }
    };
    fc.assert(fc.property(programs(), agrees), SETTINGS);
  });
}
