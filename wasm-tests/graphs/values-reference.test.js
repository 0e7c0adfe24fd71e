// Variables, placeholders, callbacks and printing, against what TensorFlow did.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { addNode, applyAll, ops } from "../../dist/core.js";
import { expected } from "../reference/families.js";
import { MODES, plain } from "../support/tensors.js";

for (const [how, wrap] of MODES) {
  it(`variables of every dtype are assigned, ${how}`, () => {
    for (const { initial, steps } of expected("values", "updates")) {
      const variable = df.variable(initial);
      const program = () =>
        steps.map(({ op, value }) => {
          applyAll(ops[op], [variable.handle, value]);
          return variable.read();
        });
      assert.deepEqual(plain(wrap(program)()), plain(steps.map(({ after }) => after)));
    }
  });
}

it("a graph with a call and callbacks runs as in a session", () => {
  const { fed, result, seen } = expected("values", "session");
  const spec = df.spec([null]);
  const noted = [];
  const note = (value) => {
    noted.push(value);
    return value.mul(2);
  };
  const graph = new df.Graph();
  const [x, pure, done] = graph.build(() => {
    const x = df.placeholder(spec);
    const pure = df.host((a) => a.neg(), [df.fn((a) => a.add(0.5))(x)], spec, { stateful: false });
    return [
      x,
      pure,
      df.controlDependencies([df.host(note, [pure], spec)], () => addNode(ops.NoOp, [])),
    ];
  });
  assert.deepEqual(plain([graph.run([pure, done], [[x, fed]])[0], noted]), plain([result, seen]));
});

it("PrintV2 writes a line", (t) => {
  const { mock } = t.mock.method(console, "log", () => {});
  for (const { text, printed } of expected("values", "printed")) {
    applyAll(ops.PrintV2, [df.tensor(text)]);
    assert.equal(`${mock.calls.at(-1).arguments}\n`, printed);
  }
});
