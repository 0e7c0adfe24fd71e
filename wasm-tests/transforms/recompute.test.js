// `recomputeGrad`. random-programs.test.js checks that it changes no gradient.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { sample } from "../grad/differences.js";
import { repeat } from "../grad/programs.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { MODES } from "../support/tensors.js";
import { inTier } from "../support/tiers.js";

const X = sample([8192]);

/** Calls `callback` with room for 60 tensors like `X`. */
function withLittleMemory(callback) {
  const before = df.configure({ memoryLimit: df.memory().liveBytes + 60 * 8 * X.size });
  try {
    return callback();
  } finally {
    df.configure(before);
  }
}

const weight = df.variable(df.tensor(1.01, { dtype: "float64" }));
// A softmax cannot be fused away, so its result has to be kept.
const layer = (x) => x.mul(weight).softmax().mul(X.size).log().sin();
const times = (count, f) => (x) => Array.from({ length: count }).reduce(f, x);
const loop = (count, f) => (x) => repeat(count, (y) => [f(y)], [x])[0];

const NETWORKS = {
  "a chain of layers": (wrap) => times(12, (x) => wrap(times(4, layer))(x)),
  "a loop of loops": (wrap) => loop(12, wrap(loop(4, layer))),
};

for (const [name, network] of Object.entries(NETWORKS)) {
  for (const tier of ["never", "always"]) {
    it(`takes the gradient of ${name} in less memory, when compiled ${tier}`, () => {
      const gradients = (wrap) => {
        const f = df.fn((x) => df.grad(([y]) => network(wrap)(y).mul(x).sum())([x, weight]));
        try {
          return inTier(tier, () => f(X)).result;
        } finally {
          f.dispose();
        }
      };
      const same = (f) => f;
      assert.throws(() => withLittleMemory(() => gradients(same)), { code: "ResourceExhausted" });
      const expected = gradients(same);
      for (const [i, g] of withLittleMemory(() => gradients(df.recomputeGrad)).entries())
        assertClose(g, expected[i], 1e-9);
    });
  }
}

for (const [how, wrap] of MODES) {
  it(`draws the same numbers for the gradient, and writes once, ${how}`, () => {
    const calls = df.variable(0);
    const noisy = df.fn((x) => x.mul(df.random.normal([3])));
    const f = df.recomputeGrad((x) => {
      calls.assignAdd(1);
      return loop(2, noisy)(x).sum();
    });
    const [value, gradient] = wrap(df.valueAndGrad(f))(df.ones([3]));
    assertClose(gradient.sum(), value);
    assert.equal(calls.item(), 1);
  });

  it(`draws the same numbers for the gradient under vmap, ${how}`, () => {
    const noisy = (x) => x.mul(df.random.normal([3]));
    const branch = (f) => (x) =>
      df.cond(
        x.sum().greater(0),
        () => f(x),
        () => x,
      );
    const { recomputeGrad } = df;
    const inside = [noisy, loop(2, noisy), branch(noisy)].map((f) => recomputeGrad(f));
    for (const f of [...inside, loop(2, recomputeGrad(noisy)), branch(recomputeGrad(noisy))]) {
      const [values, gradients] = wrap(df.vmap(df.valueAndGrad((x) => f(x).sum())))(
        df.ones([2, 3]),
      );
      assertClose(gradients.sum(1), values);
      assert.notEqual(...values.toArray());
    }
  });

  it(`composes with the other transformations, ${how}`, () => {
    const cube = df.recomputeGrad((x) => x.mul(x).mul(x));
    const at = (f, x = 2) => wrap(f)(df.tensor(x)).toArray();
    assert.deepEqual([at(cube), at(df.grad(df.grad(cube))), at(df.hessian(cube))], [8, 12, 12]);
    assert.equal(
      at((x) => df.jvp(cube, [x], [1])[1]),
      12,
    );
    assert.deepEqual(at(df.vmap(df.grad(cube)), [1, 2]), [3, 12]);
    assert.deepEqual(
      at(
        df.grad((x) => df.vmap(cube)(x).sum()),
        [1, 2],
      ),
      [3, 12],
    );
  });
}

it("never uses a variable that has changed since the function ran", () => {
  const w = df.variable(3);
  const pullbacks = [(x) => x.mul(w).square(), df.fn((x) => x.mul(w).square())].map(
    (f) => df.vjp(df.recomputeGrad(f), 1)[1],
  );
  w.assign(4);
  assert.equal(pullbacks[0](1)[0].item(), 18);
  assertRefused(() => pullbacks[1](1), /variable that the function reads was changed/);
});
