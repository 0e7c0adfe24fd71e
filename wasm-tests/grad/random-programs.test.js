// The gradients of random programs must be the same however they are taken. Eagerly, a program is a
// plain row of ops, which uses none of the rules for calls, branches and loops.
import { it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { programs } from "../programs/arbitrary.js";
import { instantiate } from "../programs/interpreter.js";
import { assertClose } from "../support/assertions.js";
import { inTier } from "../support/tiers.js";
import { weigh } from "./differences.js";

const SETTINGS = {
  seed: Number(process.env.PROGRAM_SEED ?? 1),
  numRuns: Number(process.env.PROGRAM_RUNS ?? 60),
};

const anySize = (f, inputs) =>
  df.fn(f, {
    inputSignature: inputs.map((x) =>
      df.spec(
        x.shape.map(() => null),
        x.dtype,
      ),
    ),
  });
const same = (f) => f;

/** How nested functions, the program and its gradient are each wrapped, and the tier. */
const WAYS = {
  "in a trace": [df.fn, same, (f) => df.fn(f), "never"],
  "in a trace with unknown sizes": [df.fn, same, anySize, "never"],
  "in a compiled trace": [df.fn, same, (f) => df.fn(f), "always"],
  "around a trace": [df.fn, anySize, same, "never"],
};

function gradients(program, order, [nested, inner, outer, tier]) {
  const { callback, inputs, variables } = instantiate(
    { ...program, dtype: "float64" },
    nested,
    df.stopGradient,
  );
  const args = inputs();
  let f = inner(callback, args);
  for (let i = 0; i < order; i++) {
    const outputs = f;
    f = (...xs) =>
      df
        .grad(([given]) => weigh(outputs(...given)))([xs, variables])
        .flat();
  }
  return [...inTier(tier, () => outer(f, args)(...args)).result, ...variables];
}

for (const [how, way] of Object.entries(WAYS)) {
  for (const order of [1, 2]) {
    it(`gradients of order ${order} of a random program are the same eagerly and ${how}`, () => {
      const agrees = (program) => {
        const eager = gradients(program, order, [same, same, same, "never"]);
        for (const [i, g] of gradients(program, order, way).entries())
          assertClose(g, eager[i], 1e-8);
      };
      const numRuns = SETTINGS.numRuns / order ** 2;
      fc.assert(fc.property(programs({ hosts: false }), agrees), { ...SETTINGS, numRuns });
    });
  }
}
