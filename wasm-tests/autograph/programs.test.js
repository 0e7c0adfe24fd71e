// The law, on random programs.
import { it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { program } from "./grammar.js";
import { assertLaw } from "./support.js";

const RUNS = Number(process.env.AUTOGRAPH_RUNS ?? 60);

const range = (n) =>
  n instanceof df.Tensor ? df.range(n) : Array.from({ length: n }, (_, i) => i);

const small = fc.integer({ min: -9, max: 9 });
const calls = fc.array(fc.tuple(small, small, fc.array(small, { minLength: 1, maxLength: 3 })), {
  minLength: 4,
  maxLength: 4,
});

for (const [seed, dtype] of ["float64", "int32"].entries()) {
  it(`gives one answer on numbers and on ${dtype} tensors, eager and in both tiers`, () => {
    const property = fc.property(
      fc.noShrink(fc.noBias(fc.integer())),
      fc.integer({ min: 1, max: 3 }),
      calls,
      (choices, depth, args) =>
        assertLaw(program(choices, depth), args, { dtype, names: { range } }),
    );
    fc.assert(property, { seed, numRuns: RUNS });
  });
}
