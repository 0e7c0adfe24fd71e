// The control flow of TensorFlow 1. tensorflow-models.test.js checks the results of the same model.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { load } from "defun/saved-model";
import { assertSame, callsIn, FIXTURES, find, fixture, replay } from "./recorded.js";
import { cycle } from "./support.js";

const NAME = "version_1_control_flow";
const calls = callsIn(new URL(`${NAME}.json`, FIXTURES));
const model = await load(fixture(NAME));
const x = df.ones([2, 3]);

const opsIn = ({ graph }) =>
  [graph, ...graph.functions].flatMap(({ nodes }) => nodes.map((node) => node.op));

it("defun's gradient through branches, loops and arrays is TensorFlow's", () => {
  const gradients = calls.filter(({ path }) => path.endsWith("_gradient"));
  assert.ok(gradients.length > 0);
  for (const { path, args, result } of gradients) {
    const [{ x, n }] = args;
    const f = find(model, path.replace("_gradient", ""));
    assertSame(df.grad((x) => f({ x, n }).y.sin().sum())(x), result.y, path);
  }
});

it("saves again, with the same results", async () => {
  replay(await cycle(await load(fixture(NAME))), calls);
});

it("makes one If of a cond, and one While of a loop", () => {
  const ops = opsIn(model.signatures.loop_in_cond);
  assert.deepEqual(ops.filter((op) => /If|While/.test(op)).sort(), ["If", "While"]);
});

it("knows the shape of an array's elements from what is written", () => {
  const { graph } = model.signatures.recurrent;
  const gather = graph.nodes.find((node) => node.op === "TensorListGather");
  assert.equal(gather.outputs[0].shape.slice(1).join(), "1,3");
});

it("an assertion in a loop fails the call", () => {
  assert.throws(() => model.signatures.checked({ x, n: 6 }), /too many steps: 5/);
});

it("a result in the branch that is not taken is an error", () => {
  assert.throws(() => model.signatures.only_if_positive({ x, n: -1 }), {
    code: "InvalidArgument",
    message: /only_if_positive\/mul:0 has no value, since it is in a branch that was not taken/,
  });
});
