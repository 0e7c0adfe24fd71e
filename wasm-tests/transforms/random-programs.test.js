// `vmap` and `jvp` of random programs, against a loop of eager runs and against eager gradients.
import { it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { sample, weigh } from "../grad/differences.js";
import { programs } from "../programs/arbitrary.js";
import { instantiate } from "../programs/interpreter.js";
import { inTier } from "../support/tiers.js";
import { assertAlike, callTraced, looped } from "./support.js";

const SETTINGS = {
  seed: Number(process.env.PROGRAM_SEED ?? 1),
  numRuns: Number(process.env.PROGRAM_RUNS ?? 25),
};

const same = (f) => f;

/** Its results have one shape, whichever branches it takes, so that they can be stacked. */
function instance(program, nested) {
  const made = instantiate({ ...program, dtype: "float64" }, nested, df.stopGradient);
  const shape = [program.rows, program.columns];
  return {
    ...made,
    callback: (...args) => made.callback(...args).map((y) => y.broadcastTo(shape)),
  };
}

/** How the whole is run. */
const WAYS = {
  eagerly: (f, args) => f(...args),
  compiled: (f, args) => inTier("always", () => callTraced(f, args, same)).result,
  "with unknown sizes": (f, args) => callTraced(f, args, (shape) => shape.map(() => null)),
};

const gradientOf =
  (f) =>
  (...args) =>
    df.grad((given) => weigh(f(...given)))(args);
const axes = fc
  .tuple(...Array(3).fill(fc.constantFrom(0, 0, null)))
  .filter((list) => list.includes(0));

/** Each makes a function on a batch of `f`, given the way to map. */
const COMPOSITIONS = {
  vmap: (f, map) => map(f),
  "vmap of grad": (f, map) => map(gradientOf(f)),
  "grad of vmap": (f, map) => gradientOf(map(f)),
};

for (const [how, way] of Object.entries(WAYS)) {
  for (const [name, compose] of Object.entries(COMPOSITIONS)) {
    it(`${name} of a random program is as with a loop, ${how}`, () => {
      const agrees = (program, inAxes) => {
        const [eager, traced] = [same, df.fn].map((nested) => instance(program, nested));
        const elements = [0, 1, 2].map(eager.inputs);
        const args = inAxes.map((axis, i) =>
          axis === 0 ? df.stack(elements.map((each) => each[i])) : elements[0][i],
        );
        const expected = compose(
          eager.callback,
          (f) =>
            (...given) =>
              looped(f, given, inAxes),
        )(...args);
        assertAlike(
          way(
            compose(traced.callback, (f) => df.vmap(f, { inAxes })),
            args,
          ),
          expected,
          1e-8,
        );
      };
      fc.assert(fc.property(programs({ hosts: false, writes: false }), axes, agrees), SETTINGS);
    });
  }

  it(`jvp of a random program is the transpose of its gradient, ${how}`, () => {
    const agrees = (program) => {
      const [eager, traced] = [same, df.fn].map((nested) => instance(program, nested));
      const args = eager.inputs();
      const tangents = [...args, ...eager.variables].map((x, i) => sample(x.shape, i));
      const gradients = df.grad(([given]) => weigh(eager.callback(...given)))([
        args,
        eager.variables,
      ]);
      const slope = df.addN(gradients.flat().map((g, i) => g.mul(tangents[i]).sum()));
      const forward = (...xs) =>
        df.jvp(
          (given) => weigh(traced.callback(...given)),
          [xs, traced.variables],
          [tangents.slice(0, 3), tangents.slice(3)],
        );
      assertAlike([way(forward, args)[1], ...traced.variables], [slope, ...eager.variables], 1e-8);
    };
    fc.assert(fc.property(programs({ hosts: false }), agrees), SETTINGS);
  });

  it(`recomputeGrad changes no gradient of a random program, ${how}`, () => {
    const agrees = (program) => {
      const [eager, traced] = [same, df.fn].map((nested) => instance(program, nested));
      const args = eager.inputs();
      const gradients =
        (f, variables) =>
        (...xs) =>
          df
            .grad(([given]) => weigh(f(...given)))([xs, variables])
            .flat();
      const actual = way(gradients(df.recomputeGrad(traced.callback), traced.variables), args);
      const expected = gradients(eager.callback, eager.variables)(...args);
      assertAlike([...actual, ...traced.variables], [...expected, ...eager.variables], 1e-8);
    };
    fc.assert(fc.property(programs({ hosts: false }), agrees), SETTINGS);
  });
}
