// The elementary functions of float64 are the core's own, so their bits do not depend on the engine.
import assert from "node:assert/strict";
import { it } from "node:test";

const NAMES = "exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh".split(
  " ",
);

it("float64 functions owe nothing to the engine's Math", async (t) => {
  const x = 0.7;
  const expected = NAMES.map((name) => Math[name](x));
  for (const name of NAMES) t.mock.method(Math, name, () => 0);
  const df = await import("defun");
  for (const [i, name] of NAMES.entries()) {
    const actual = df[name](df.tensor(x, { dtype: "float64" })).item();
    assert.ok(Math.abs(actual / expected[i] - 1) <= 2 * Number.EPSILON, `${name} gave ${actual}`);
  }
});
