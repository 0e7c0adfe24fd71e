import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { load, toFiles } from "defun/saved-model";
import { collect, held } from "../support/garbage.js";

const VECTOR = df.spec([null]);
const concreteOf = (f, ...specs) => df.fn(f).concrete(...specs);
const opsOf = ({ graph }) => graph.nodes.map(({ op }) => op);
const refuses = (f, message, code = "InvalidArgument") => assert.throws(f, { code, message });

/** Its nodes are x, y, Square, AddV2 and Neg. */
const simple = concreteOf((x, y) => x.square().add(y).neg(), VECTOR, VECTOR);

describe("prune", () => {
  it("gives an inner node, from the function's own arguments", () => {
    const pruned = df.prune(simple, { outputs: "Square" });
    assert.deepEqual(pruned([2, 3], [0, 0]).toArray(), [4, 9]);
    assert.deepEqual(opsOf(pruned), ["Placeholder", "Placeholder", "Square"]);
  });

  it("takes an inner node, and gives the function's own result", () => {
    const pruned = df.prune(simple, { inputs: "AddV2" });
    assert.deepEqual(pruned([1, 2]).toArray(), [-1, -2]);
    assert.equal(pruned.signature, "(AddV2: float32[null]) -> float32[null]");
  });

  it("has tensors in the places of the names", () => {
    const listed = df.prune(simple, { inputs: ["y", "Square"], outputs: ["Neg", "AddV2:0", "y"] });
    assert.deepEqual(
      listed([1], [10]).map((x) => x.item()),
      [-11, 11, 1],
    );
    const named = df.prune(simple, {
      inputs: { z: "x", a: "y" },
      outputs: { sum: "AddV2", b: "Square" },
    });
    const { sum, b } = named({ z: [3], a: [1] });
    assert.deepEqual([sum.item(), b.item()], [10, 9]);
  });

  it("feeds one output of a node that still runs for another", () => {
    const f = concreteOf((x) => df.split(x, 2).reduce((a, b) => a.sub(b)), df.spec([2]));
    const { name } = f.graph.nodes.find(({ op }) => op.startsWith("Split"));
    assert.equal(
      df
        .prune(f, { inputs: ["x", `${name}:1`] })([5, 1], [100])
        .item(),
      -95,
    );
  });

  it("finds a node that the function's results do not need, and feeds a constant", () => {
    const f = concreteOf((x) => [x.exp(), x.mul(3)][1], df.spec([]));
    assert.equal(df.prune(f, { outputs: "Exp" })(0).item(), 1);
    assert.equal(
      df
        .prune(f, { inputs: ["x", "Const"] })(2, 5)
        .item(),
      10,
    );
  });

  it("keeps branches, loops, host ops and custom gradients", () => {
    const doubled = df.customGradient((x) => [x.mul(1), (dy) => dy.mul(2)]);
    const f = concreteOf((x) => {
      const chosen = df.cond(
        x.greater(0),
        () => doubled(x),
        () => x.neg(),
      );
      const [outside] = df.host((y) => [y.add(1)], [x], [df.spec([])]);
      return [doubled(chosen).sin(), outside.square()];
    }, df.spec([]));
    assert.equal(df.prune(f, { outputs: "Square" })(2).item(), 9);
    const slope = df
      .grad(df.prune(f, { outputs: "Sin" }))(df.tensor(1))
      .item();
    assert.ok(Math.abs(slope - 4 * Math.cos(1)) < 1e-6);
  });
});

describe("a name", () => {
  const block = df.fn(function block(x) {
    return x.square().add(1);
  });
  const twice = df.fn(function twice(x) {
    return block(block(x)).abs();
  });
  const outer = concreteOf((x) => twice(x).neg(), VECTOR);
  const at = (outputs) => df.prune(outer, { outputs })([2]).item();

  it("inside a call has the calls before it, as far as is needed", () => {
    assert.deepEqual(
      ["twice/block/Square", "block_1/Square", "Abs", "twice/block"].map(at),
      [4, 25, 26, 5],
    );
    const between = df.prune(outer, { inputs: "block/Square", outputs: "block_1/x" });
    assert.equal(between([7]).item(), 8);
    assert.equal(df.prune(between, { outputs: "AddV2" })([1]).item(), 2);
  });

  it("that fits several nodes is refused", () =>
    refuses(() => at("Square"), /"Square" may be twice\/block\/Square, twice\/block_1\/Square/));

  it("that fits none gets the nearest", () => {
    refuses(
      () => at("block_1/Sqare"),
      /no node is called .* nearest are twice\/block_1\/Square,/,
      "NotFound",
    );
    refuses(() => at("abs"), /nearest are twice\/Abs,/, "NotFound");
  });

  it("must be a tensor's, and the inputs must suffice", () => {
    refuses(() => at("Abs:1"), /Abs has no output 1/);
    refuses(() => at(3), /expected the name of a node, got/);
    refuses(() => df.prune(simple, { inputs: "Square" }), /also depend on y; add it to the inputs/);
    refuses(() => df.prune(simple, { inputs: ["x", "x:0"] }), /x is among the inputs twice/);
    refuses(() => df.prune(simple, { output: "x" }), /output/);
    refuses(() => df.prune(block, { outputs: "x" }), /expected a concrete function/);
  });
});

describe("of a function's effects", () => {
  it("those stay that an output depends on, and no others", () => {
    const [scale, calls] = [df.variable(1), df.variable(0)];
    const f = concreteOf(
      (x, y) => {
        calls.assignAdd(y);
        scale.assign(x);
        const product = scale.mul(10);
        scale.assign(-1);
        return product.neg();
      },
      df.spec([]),
      df.spec([]),
    );
    const pruned = df.prune(f, { inputs: "x", outputs: "Mul" });
    assert.deepEqual([pruned(3).item(), scale.item(), calls.item()], [30, 3, 0]);
    assert.deepEqual(pruned.captures, [scale]);
    refuses(() => df.prune(f, { inputs: "y", outputs: "Mul" }), /also depend on x/);
  });

  it("an assignment through an argument stays, since it may be to any variable", () => {
    const v = df.variable(1);
    const f = df.fn((w) => [w.assign(5), v.mul(2)][1]).concrete(v);
    assert.equal(df.prune(f, { outputs: "Mul" })(v).item(), 10);
  });

  it("random numbers still differ from call to call", () => {
    const noise = df.prune(
      concreteOf(() => df.random.uniform([]).exp().neg()),
      { outputs: "Exp" },
    );
    assert.notEqual(noise().item(), noise().item());
  });
});

it("a new head is trained on a loaded model's features, and the whole is saved", async () => {
  const body = new nn.Sequential([new nn.Dense(8, { activation: df.tanh }), new nn.Dense(1)]);
  df.random.setSeed(1);
  const predict = df.fn((x) => body.call(x), { inputSignature: [df.spec([null, 2])] });
  const loaded = await load(await toFiles({ body, predict }));
  const features = df.prune(loaded.signatures.serving_default, { outputs: "Tanh" });
  const [head, optimizer] = [new nn.Dense(1), new nn.Adam({ learningRate: 0.05 })];
  const [x, y] = [
    df.tensor([
      [0, 1],
      [1, 0],
      [1, 1],
    ]),
    df.tensor([[1], [-1], [2]]),
  ];
  const loss = () => head.call(features(x)).sub(y).square().mean();
  const step = df.fn(() => optimizer.apply(df.grad(loss)(head), head));
  for (let i = 0; i < 400; i++) step();
  assert.ok(loss().item() < 1e-3);

  const classify = df.fn((x) => head.call(features(x)), { inputSignature: [df.spec([null, 2])] });
  const again = await load(await toFiles({ head, classify }));
  assert.deepEqual(again.classify(x).toArray(), classify(x).toArray());
  assert.equal(again.variables.length, 4);
});

it("a function that is pruned, or fails to be, leaves nothing behind", async () => {
  const before = await collect();
  df.prune(simple, { outputs: "Square" }).dispose();
  assert.throws(() => df.prune(simple, { inputs: "Square" }));
  assert.deepEqual(held(), before);
});
