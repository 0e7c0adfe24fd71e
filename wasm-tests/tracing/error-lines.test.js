// An error names the user's line, however deep inside defun it was raised.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { int, line, MODES } from "../support/tensors.js";

describe("an error names the line of the mistake", () => {
  const [x, yes] = [df.tensor([1, 2]), df.tensor(true)];
  const inputSignature = [{ a: [df.spec([3])] }];
  // biome-ignore format: each mistake is on the line that it records
  const mistakes = {
    "cond's predicate": [line(), () => df.cond(x, () => 1, () => 2)],
    "switchCase's index": [line(), () => df.switchCase(x, [() => 1])],
    "whileLoop's state": [line(), () => df.whileLoop(() => yes, () => [{ a: [int(1)] }], [{ a: [x] }])],
    "whileLoop's condition": [line(), () => df.whileLoop((y) => y, (y) => y, [x])],
    inputSignature: [line(), () => df.fn((a) => a, { inputSignature })({ a: [x] })],
  };
  for (const [mode, run] of MODES) {
    for (const [name, [at, callback]] of Object.entries(mistakes)) {
      it(`in ${name}, ${mode}`, () => {
        assertRefused(run(callback), new RegExp(`\\n  at .*${at}`));
        assert.throws(run(callback), { stack: new RegExp(`/${at}`) });
      });
    }
  }

  it("where branches differ", () => {
    // biome-ignore format: the mistake is on the line that it records
    const [differ, at] = [() => df.cond(yes, () => x, () => int(1)), line()];
    assertRefused(df.fn(differ), new RegExp(`in one branch.*\\n  at .*${at}`));
  });

  it("where item() was called", () => {
    const used = line(3);
    const f = df.fn((x) => {
      const y = x.sum();
      return y.item();
    });
    assert.throws(() => f(x), { message: new RegExp(`\\n  at fn \\(${used}\\d+\\)$`) });
  });

  it("but leaves an error that the callback made as it is", () => {
    const mine = () => {
      throw new df.DefunError("OutOfRange", "mine");
    };
    assert.throws(df.fn(mine), { message: "mine" });
  });
});
