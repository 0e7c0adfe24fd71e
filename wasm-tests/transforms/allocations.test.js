// The transformations, with each allocation of the core failing in turn.
import { it } from "node:test";
import * as df from "defun";
import { cube, sweep } from "../robustness/allocations.js";

const doubled = df.customGradient((x) => [x, (upstream) => upstream.mul(2)]);

it("in vmap", () =>
  sweep(() => {
    const grow = (x) =>
      df.whileLoop(
        (y) => y.less(3),
        (y) => [
          df.cond(
            y.less(2),
            () => y.add(1),
            () => doubled(y).mul(2),
          ),
        ],
        [x],
      )[0];
    return df.vmap((x) => grow(x).add(df.host((y) => y, [x], df.spec([]))))([1, 3]);
  }, [5, 6]));

it("in forward mode", () =>
  sweep(() => df.fn((x) => df.jvp((y) => cube(doubled(y)), [x], [1]))(df.tensor(2)), [8, 24]));

it("in recomputing", () =>
  sweep(() => df.fn(df.grad(df.recomputeGrad((x) => x.mul(x).mul(x))))(df.tensor(2)), 12));
