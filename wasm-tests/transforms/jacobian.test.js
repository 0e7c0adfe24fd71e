// Jacobians and Hessians, against those that are worked out by hand or by finite differences.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { PROGRAMS, X, Y } from "../grad/programs.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";
import { callTraced, withFallbacks } from "./support.js";

const WAYS = {
  eagerly: (f, ...args) => f(...args),
  traced: (f, ...args) => callTraced(f, args, (shape) => shape),
  "with unknown sizes": (f, ...args) => callTraced(f, args, (shape) => shape.map(() => null)),
};

/** By the vector `x`, with the axis of `x` last. */
function differences(f, x, step = 1e-6) {
  const columns = [...df.eye(x.size, { dtype: x.dtype })].map((unit) =>
    f(x.add(unit.mul(step)))
      .sub(f(x.sub(unit.mul(step))))
      .div(2 * step),
  );
  return df.stack(columns, -1);
}

for (const [how, run] of Object.entries(WAYS)) {
  for (const mode of ["forward", "reverse", undefined]) {
    describe(`${how}, in ${mode ?? "the cheaper"} mode`, () => {
      it("has the structure of the value around that of the arguments", () => {
        const f = ({ w, n }, b) => ({ y: w.mul(w.sum()).add(b), count: n });
        const blocks = run(
          (w, b) => df.jacobian(f, { argnums: [0, 1], mode })({ w, n: int(1) }, b),
          df.tensor([[1, 2]]),
          df.tensor(3),
        );
        assert.deepEqual(plain(blocks), {
          y: [{ w: [[[[4, 1]], [[2, 5]]]], n: [[0, 0]] }, [[1, 1]]],
          count: [{ w: [[0, 0]], n: 0 }, 0],
        });
      });

      it("passes through calls, branches and loops", () => {
        for (const name of [
          "nested calls",
          "a branch and a call in a loop",
          "scan",
          "a tensor array that passes through a call",
        ]) {
          const f = (x) => PROGRAMS[name](x, Y).at(-1);
          assertClose(run(df.jacobian(f, { mode }), X), differences(f, X), 1e-7);
        }
      });

      it("is of one run, with one draw and one write", () => {
        const calls = df.variable(0);
        const noisy = df.fn((x) => {
          calls.assignAdd(1);
          return x.mul(df.random.normal([]));
        });
        const [[a, b], [c, d]] = run(df.jacobian(noisy, { mode }), df.tensor([1, 1])).toArray();
        assert.deepEqual([a, Math.abs(b), Math.abs(c), calls.item()], [d, 0, 0, 1]);
      });

      it("differentiates by a model that the function builds", () => {
        const model = new nn.Dense(1);
        const byModel = (x) => df.jacobian((m) => m.call(x).sum(1), { mode })(model);
        const [kernel, bias] = run((x) => byModel(x.reshape([-1, 2])), df.tensor([1, 2, 3, 4]));
        assert.deepEqual(plain([kernel, bias]), [
          [
            [[1], [2]],
            [[3], [4]],
          ],
          [[1], [1]],
        ]);
      });
    });
  }

  it(`gives the Hessian of Rosenbrock's function, ${how}`, () => {
    const rosenbrock = (p) => {
      const [x, y] = [p.gather(0), p.gather(1)];
      return x.sub(1).square().add(y.sub(x.square()).square().mul(100));
    };
    const expected = [
      [4402, -800],
      [-800, 200],
    ];
    assert.deepEqual(run(df.hessian(rosenbrock), df.tensor([2, 1])).toArray(), expected);
    assert.deepEqual(
      run(
        df.vmap(df.hessian(rosenbrock)),
        df.tensor([
          [2, 1],
          [2, 1],
        ]),
      ).toArray(),
      [expected, expected],
    );
  });

  it(`gives the Hessian of a loop, and by two arguments, ${how}`, () => {
    const f = (x) => PROGRAMS["a loop with a weight"](x, Y)[0].prod();
    assertClose(run(df.hessian(f), X), differences(df.grad(f), X), 1e-7);
    const both = df.hessian((a, b) => a.square().mul(b), { argnums: [0, 1] });
    assert.deepEqual(plain(run(both, df.tensor(3), df.tensor(5))), [
      [10, 6],
      [6, 0],
    ]);
  });
}

it("takes the mode that needs fewer passes, with no loop over them", () => {
  const isForward = (f, x) => {
    const { result, fallbacks } = withFallbacks(() => df.fn(df.jacobian(f)).concrete(x));
    assert.deepEqual(fallbacks, []);
    return result.graph.functions.some(({ name }) => name.includes("jvp"));
  };
  assert.equal(
    isForward((p) => df.range(50).cast("float32").mul(p.sum()).sin(), df.ones([3])),
    true,
  );
  assert.equal(
    isForward((p) => p.reshape([2, -1]).prod(1), df.ones([50])),
    false,
  );
});

it("serves a function that needs real values eagerly, and a host op's gradient", () => {
  const f = (x) => (x.item() > 0 ? df.stack([x.pow(3), x]) : x);
  assert.deepEqual(df.jacobian(f)(2).toArray(), [12, 1]);
  assert.deepEqual(df.hessian(f)(2).toArray(), [12, 0]);
  const gradient = (upstream) => upstream.item() * 7;
  const hosted = (x) =>
    df.host((value) => value.item(), [x], df.spec([]), { gradient }).mul([1, 2]);
  assert.deepEqual(df.fn(df.jacobian(hosted))(df.tensor(1)).toArray(), [7, 14]);
});

it("calls a function that throws only once", () => {
  let calls = 0;
  assert.throws(() => df.jacobian(() => assert.fail(`call ${++calls}`))(1), /call 1/);
});

it("refuses bad options, and complex numbers", () => {
  assertRefused(() => df.jacobian(df.sin, { mode: "both" }), /mode/);
  assertRefused(() => df.hessian(df.sin, { mode: "forward" }), /mode/);
  assertRefused(() => df.jacobian((x) => df.complex(x, x))(1), /is complex/);
});
