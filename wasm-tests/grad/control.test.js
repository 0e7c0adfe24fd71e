// Gradients through calls, branches, loops and tensor arrays.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int } from "../support/tensors.js";
import { checkGradients } from "./differences.js";
import { PROGRAMS, repeat, X, Y } from "./programs.js";

const scalar = (value) => df.tensor(value, { dtype: "float64" });
const opsOf = (graph) => graph.nodes.map((node) => node.op);

describe("gradients and their gradients match finite differences through", () => {
  for (const [name, program] of Object.entries(PROGRAMS)) {
    it(name, () => checkGradients(program, [X, Y], { skip: ["traced with unknown rank"] }));
  }
});

describe("control flow", () => {
  const cube = (x) => repeat(3, (y) => [y.mul(x)], [df.onesLike(x)])[0];

  it("gives the derivatives of a cube by a loop, with the trace at any depth", () => {
    for (const depth of [0, 1, 2, 3, 4]) {
      let f = cube;
      const values = [];
      for (let order = 0; order <= 3; order++, f = df.grad(f)) {
        if (order === depth) f = df.fn(f);
        values.push(f(scalar(2)).item());
      }
      assert.deepEqual(values, [8, 12, 12, 6]);
    }
  });

  it("gives zero for an input that the taken branch does not use", () => {
    const f = (x, y) =>
      df.cond(
        x.greater(0),
        () => x.square(),
        () => y.sqrt(),
      );
    const gradients = df.fn(df.grad(f, { argnums: [0, 1] }))(scalar(3), scalar(0));
    assert.deepEqual(gradients.map(Number), [6, 0]);
  });

  it("keeps calls as calls, and stores each function once", () => {
    const square = df.fn(function square(x) {
      return x.exp().square();
    });
    const { graph } = df.fn(df.grad((x) => square(square(x)))).concrete(df.spec([]));
    assert.equal(opsOf(graph).filter((op) => op === "StatefulPartitionedCall").length, 4);
    assert.deepEqual(graph.functions.map(({ name }) => name).sort(), [
      "square_backward",
      "square_forward",
    ]);
    assert.equal(square.traces[0].graph.results.length, 1);
  });

  it("changes a list only after all other uses of it, so that no step copies it", () => {
    const start = () => df.tensorArray(df.spec([]));
    const f = (x) =>
      repeat(3, (array, i) => [array.write(i, x.exp())], [start()])[0]
        .stack()
        .sum();
    const { graph } = df.fn(df.grad(f)).concrete(df.spec([]));
    const writes = graph.functions.flatMap(({ nodes }) =>
      nodes.filter(({ op }) => op === "TensorListSetItem"),
    );
    assert.equal(writes.length, 2);
    for (const write of writes) {
      const users = write.graph.nodes.filter(({ inputs }) => inputs.includes(write.inputs[0]));
      assert.deepEqual([users.length, users.indexOf(write)], [2, 1]);
    }
  });

  it("runs the effects of a call or a loop once", () => {
    const count = df.variable(0);
    const counted = df.fn((x) => {
      count.assignAdd(1);
      return x.sin().exp();
    });
    const f = (x) => repeat(2, (h) => [counted(h)], [x])[0];
    for (const g of [
      df.grad(f),
      df.fn(df.grad(f)),
      df.grad(df.fn(f)),
      df.grad(df.grad(df.fn(f))),
    ]) {
      count.assign(0);
      g(df.tensor(1));
      assert.equal(count.item(), 2);
    }
  });

  it("uses the same random numbers forward and backward", () => {
    const noisy = df.fn((x) => x.mul(df.random.uniform([4])).sum());
    for (const g of [df.valueAndGrad(noisy), df.fn(df.valueAndGrad(noisy))]) {
      const [value, gradient] = g(df.ones([4]));
      assertClose(gradient.sum(), value);
    }
  });

  it("is not troubled by a result of a call that is not used", () => {
    const opaque = (x) => df.host((v) => v, [x], df.spec([]));
    for (const other of [df.sqrt, opaque]) {
      const pair = df.fn((x) => [x.add(1).square(), other(x)]);
      assert.equal(
        df
          .grad((x) => pair(x)[0])(0)
          .item(),
        2,
      );
    }
  });

  it("lets a function be disposed before its gradient is taken", () => {
    const f = df.fn((x) => x.sin().square());
    const [, pullback] = df.vjp(f, 1);
    f.dispose();
    assertClose(pullback(1)[0], Math.sin(2));
  });

  it("refuses a function that calls itself on tensors", () => {
    const power = df.fn(
      (x, n) =>
        df.cond(
          n.equal(0),
          () => df.onesLike(x),
          () => x.mul(power(x, n.sub(1))),
        ),
      {
        name: "power",
        inputSignature: [df.spec([]), df.spec([], "int32")],
        outputSignature: df.spec([]),
      },
    );
    for (const g of [df.grad(power), df.fn(df.grad(power))]) {
      assertRefused(() => g(df.tensor(2), int(3)), /power calls itself/, "Unimplemented");
    }
    assert.equal(power(2, 3).item(), 8);
  });
});
