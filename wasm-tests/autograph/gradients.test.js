// Gradients through converted code, against finite differences of the same code on plain numbers.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { inTier } from "../support/tiers.js";
import { convert, unconverted } from "./support.js";

const FUNCTIONS = {
  "branches and early returns":
    "if (x < 0) return -x * x; if (x > 2) return Math.sqrt(x); return x > 1 ? x ** 3 : Math.sin(x);",
  "a loop with break and continue":
    "let s = 0; for (let i = 1; i < 100000; i++) { if (i % 3 === 0) continue; s += Math.cos(x * i) / i; if (i > 4 * x * x) break; } return s;",
  "a return from nested loops":
    "let y = x; for (let i = 0; i < 9 + x; i++) for (let j = 0; j < i; j++) { y = y * 1.1 + x / 9; if (Math.abs(y) > 4) return y * x; } return y;",
  "fields, elements and a helper":
    "const o = { v: [x, 1] }; const turn = (k) => { o.v[k % 2] += Math.tanh(o.v[1 - (k % 2)]); }; let k = 0; do turn(k++); while (k < 3 + x); return o.v[0] * o.v[1];",
  "a side whose own gradient is NaN there": "return x > 0 ? Math.log(x) : Math.sqrt(-x);",
  "JavaScript's own functions":
    "return (x * 7) % 1.1 + Math.hypot(x, 2) + Math.cbrt(x) + Math.log10(x * x) + Math.max(x, 0.5) + Math.round(x) + 2 ** x;",
};

for (const [name, body] of Object.entries(FUNCTIONS)) {
  it(`differentiates ${name}`, () => {
    const source = `(x) => { "use autograph"; ${body} }`;
    const [plain, f] = [unconverted(source), convert(source)];
    const ways = { eager: df.grad(f), "of a trace": df.grad(df.fn(f)), traced: df.fn(df.grad(f)) };
    for (const x of [-1.3, 0.4, 1.45, 2.7]) {
      const expected = (plain(x + 1e-6) - plain(x - 1e-6)) / 2e-6;
      for (const [way, gradient] of Object.entries(ways)) {
        for (const tier of ["never", "always"]) {
          const actual = inTier(tier, () =>
            gradient(df.tensor(x, { dtype: "float64" })),
          ).result.item();
          assert.ok(
            Math.abs(actual - expected) < 1e-6 * (1 + Math.abs(expected)),
            `${way} at ${x}: ${actual}, not ${expected}`,
          );
        }
      }
    }
  });
}
