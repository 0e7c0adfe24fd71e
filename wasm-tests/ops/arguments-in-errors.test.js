// Errors speak of the function that was called, and of the arguments as they were given.
import { it } from "node:test";
import * as df from "defun";
import { assertClose, assertRefused } from "../support/assertions.js";

it("an argument past the last is refused, but not those that map and reduce add", () => {
  const BY_COUNT = {
    1: "real imag conj angle erfinv lgamma digamma",
    2: "complex dot outer xlogy bitwiseAnd bitwiseOr bitwiseXor leftShift rightShift random.split random.foldIn signal.overlapAndAdd",
    3: "scatterMax scatterMin segmentMin segmentProd",
  };
  for (const [count, names] of Object.entries(BY_COUNT)) {
    for (const name of names.split(" ")) {
      const f = name.split(".").reduce((space, key) => space[key], df);
      assertRefused(
        () => f(...Array(Number(count)).fill(1), true),
        `${name}: too many arguments, true`,
      );
    }
  }
  assertClose(df.stack([1, 3].map(df.lgamma)), [0, Math.LN2]);
  assertClose([1, 2, 4].reduce(df.bitwiseOr), 7);
});

it("ops on sequences and volumes do not speak of the images that they work on", () => {
  const x = df.ones([3, 2, 1]);
  assertRefused(() => df.conv1d(x, df.ones([5, 1, 1])), /^conv1d: .* width 5 .* float32\[3,2,1\]/);
  assertRefused(
    () => df.conv1d(df.ones([1, 2, 3]), df.ones([2, 2, 1])),
    /input float32\[1,2,3\].*filter float32\[2,2,1\]/,
  );
  assertRefused(() => df.conv1d(x, df.ones([1, 1, 1]), { padding: [1, 0] }), /got \[1,0\]/);
  assertRefused(
    () => df.conv1dTranspose(x, df.ones([2, 1, 1]), [9]),
    /^conv1dTranspose: .*float32\[3,2,1\]/,
  );
  assertRefused(() => df.maxPool1d(x, 5), /^maxPool1d: .* float32\[3,2,1\]/);
  assertRefused(
    () => df.avgPool3d(df.ones([2, 1, 4, 4, 1]), 3),
    /^avgPool3d: .* depth 3 .*\[2,1,4,4,1\]/,
  );
});
