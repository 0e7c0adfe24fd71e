// The law, on random programs.
import { it } from "node:test";
import fc from "fast-check";
import { helpers, program } from "./grammar.js";
import { assertLaw } from "./support.js";

const RUNS = Number(process.env.AUTOGRAPH_RUNS ?? 50);

// The few longest would take most of the time.
const LONGEST = 2300;

const programs = fc
  .tuple(fc.noShrink(fc.noBias(fc.integer())), fc.integer({ min: 1, max: 3 }))
  .map(([choices, depth]) => program(choices, depth))
  .filter(({ length }) => length <= LONGEST);

const small = fc.integer({ min: -9, max: 9 });
const call = fc.tuple(small, small, fc.array(small, { minLength: 1, maxLength: 3 }));
const calls = fc.array(call, { minLength: 4, maxLength: 4 });

for (const [seed, dtype] of ["float64", "int32", "float32"].entries()) {
  it(`gives one answer on numbers and on ${dtype} tensors, eager and in both tiers`, () => {
    const names = helpers(dtype);
    const property = fc.property(programs, calls, (source, args) =>
      assertLaw(source, args, { dtype, names }),
    );
    fc.assert(property, { seed, numRuns: RUNS });
  });
}
