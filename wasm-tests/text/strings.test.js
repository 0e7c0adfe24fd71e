// The public functions on strings, and print and assert. The ops have TensorFlow's cases too.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { int, line, MODES, plain } from "../support/tensors.js";

const { strings } = df;
const words = df.tensor([
  ["Añb", " c d "],
  ["", "12"],
]);

for (const [how, wrap] of MODES) {
  describe(how, () => {
    const gives = (f, wanted) => assert.deepEqual(plain(wrap(f)(words)), wanted);

    it("strings are measured and cut in bytes or characters", () => {
      gives(
        (x) => [strings.length(x), strings.length(x, { unit: "character" })],
        [
          [
            [4, 5],
            [0, 2],
          ],
          [
            [3, 5],
            [0, 2],
          ],
        ],
      );
      gives((x) => strings.substr(x.gather(0), [1, -2], 1, { unit: "character" }), ["ñ", "d"]);
      gives(
        (x) => [strings.lower(x.gather(0)), strings.upper(strings.strip(x.gather(0)))],
        [
          ["añb", " c d "],
          ["AñB", "C D"],
        ],
      );
    });

    it("strings are joined, split and compared", () => {
      gives((x) => strings.join([x.gather(1), "!"], "-"), ["-!", "12-!"]);
      gives(
        (x) => [strings.reduceJoin(x, { separator: "|" }), strings.reduceJoin(x, 0)],
        ["Añb| c d ||12", ["Añb", " c d 12"]],
      );
      gives(
        (x) => df.sparse.toDense(strings.split(x.gather(0))),
        [
          ["Añb", ""],
          ["c", "d"],
        ],
      );
      gives(
        () => df.sparse.toDense(strings.split("a,,b,c", ",", { maxSplit: 2 })),
        ["a", "", "b,c"],
      );
      gives((x) => df.concat([x, x]).reshape([-1]).gather([3, 6]).equal("12"), [true, false]);
    });

    it("strings go to and from numbers", () => {
      gives((x) => strings.toNumber(x.gatherNd([1, 1]), { dtype: "int32" }), 12);
      gives(
        () => [
          strings.fromNumber([1.5], { precision: 2 }),
          strings.fromNumber(int(7), { width: 3, fill: "0" }),
        ],
        [["1.50"], "007"],
      );
      // From the documentation of tf.strings.to_hash_bucket_fast.
      gives(() => strings.toHashBucket(["Hello", "TensorFlow", "2.x"], 3), [0n, 2n, 2n]);
      assertRefused(() => wrap(strings.toNumber)(words), /strings\.toNumber: .*Añb/);
    });

    it("print writes a line at each run", (t) => {
      const { mock } = t.mock.method(console, "log", () => {});
      const f = wrap((x) => df.print("step %s", 3, x, { word: df.tensor("a") }, df.tensor("b")));
      for (const x of [
        [1, 2],
        [3, 4.5],
      ])
        f(df.tensor(x));
      const lines = mock.calls.map((call) => call.arguments);
      assert.deepEqual(lines, [
        ['step %s 3 [1 2] {word: "a"} b'],
        ['step %s 3 [3 4.5] {word: "a"} b'],
      ]);
    });

    it("assert stops the run with its data, before later effects", () => {
      const v = df.variable(0);
      const made = line(2);
      const f = wrap((x) => {
        df.assert(x.greater(0), "x must be positive:", x);
        v.assignAdd(1);
      });
      f(df.tensor([1, 2]));
      const where = how === "traced" ? `[^]*${made}` : "";
      assertRefused(
        () => f(df.tensor([1, -2])),
        new RegExp(`x must be positive: \\[1, -2\\]${where}`),
      );
      assert.equal(v.item(), 1);
    });
  });
}
