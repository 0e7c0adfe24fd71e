// The control flow of TensorFlow 1. tensorflow-models.test.js checks the results of the same model.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { load } from "defun/saved-model";
import { assertSame, callsIn, FIXTURES, find, fixture } from "./recorded.js";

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

// Graphs that are too large or too odd for TensorFlow to write, in its text format.
const node = (name, op, inputs = [], attrs = "") =>
  `node { name: "${name}" op: "${op}" input: ${JSON.stringify(inputs)} ${attrs} }`;
const attr = (name, value) => `attr { key: "${name}" value { ${value} } }`;
const scalar = (name, value) =>
  node(name, "Const", [], attr("value", `tensor { dtype: DT_FLOAT float_val: ${value} }`));
const placeholder = (name, type) =>
  node(name, "Placeholder", [], attr("dtype", `type: ${type}`) + attr("shape", "shape {}"));

/** A function of a float `x` and the bools `p` and `q`, which gives the edge `result`. */
async function functionOf(nodes, result) {
  const types = Object.entries({ x: "DT_FLOAT", p: "DT_BOOL", q: "DT_BOOL" });
  const info = (key, name, type) => `{ key: "${key}" value { name: "${name}" dtype: ${type} } }`;
  const text = `meta_graphs {
    graph_def { ${[...types.map((type) => placeholder(...type)), ...nodes].join("\n")} }
    signature_def { key: "f" value {
      inputs: [${types.map(([name, type]) => info(name, name, type))}]
      outputs ${info("y", result, "DT_FLOAT")} } } }`;
  const { signatures } = await load(new Map([["saved_model.pbtxt", Buffer.from(text)]]));
  return (x, p = true, q = true) => signatures.f({ x, p, q }).y.item();
}

const range = (length) => Array.from({ length }, (_, i) => i);

it("runs a chain of nodes that is longer than the stack is deep, inside a branch", async () => {
  const chain = range(12_000).map((i) => node(`n${i + 1}`, "Identity", [`n${i}`]));
  const ends = [node("s", "Switch", ["x", "p"]), node("n0", "Neg", ["s:1"])];
  const f = await functionOf([...ends, ...chain, node("y", "Merge", ["s", "n12000"])], "y");
  assert.deepEqual([f(3), f(3, false)], [-3, 3]);
});

/** Loops inside each other. Each runs while its variable is under 1, and the innermost adds 1. */
function nestedLoops(depth) {
  const level = (i) => {
    const frame = attr("frame_name", `s: "frame${i}"`);
    const outer = (name, first) => (i > 0 ? `${name}${i - 1}${name === "s" ? ":1" : ""}` : first);
    return [
      node(`enter${i}`, "Enter", [outer("s", "x")], frame),
      node(`one${i}`, "Enter", [outer("one", "one")], frame),
      node(`merge${i}`, "Merge", [`enter${i}`, `next${i}`]),
      node(`less${i}`, "Less", [`merge${i}`, `one${i}`]),
      node(`cond${i}`, "LoopCond", [`less${i}`]),
      node(`s${i}`, "Switch", [`merge${i}`, `cond${i}`]),
      node(`next${i}`, "NextIteration", [i + 1 < depth ? `exit${i + 1}` : "sum"]),
      node(`exit${i}`, "Exit", [`s${i}`]),
    ];
  };
  const sum = node("sum", "AddV2", [`s${depth - 1}:1`, `one${depth - 1}`]);
  return functionOf([scalar("one", 1), sum, ...range(depth).flatMap(level)], "exit0");
}

it("runs loops that are nested up to the limit, and refuses more", async () => {
  assert.equal((await nestedLoops(190))(-1.5), 1.5);
  const tooDeep = await nestedLoops(201);
  assert.throws(() => tooDeep(0), {
    code: "ResourceExhausted",
    message: /loops within each other/,
  });
});

it("merges values that are guarded by predicates in either order", async () => {
  const f = await functionOf(
    [
      node("a", "Switch", ["x", "p"]),
      node("b", "Switch", ["x", "q"]),
      node("both", "AddV2", ["a:1", "b:1"]),
      node("onlyQ", "Mul", ["b:1", "a"]),
      node("y", "Merge", ["both", "onlyQ", "b"]),
    ],
    "y",
  );
  assert.deepEqual([f(3), f(3, false), f(3, true, false)], [6, 9, 3]);
});

it("a Merge whose inputs are all dead is dead too", async () => {
  const nodes = [
    node("a", "Switch", ["x", "p"]),
    node("b", "Switch", ["x", "q"]),
    node("either", "Merge", ["a", "b"]),
    node("negated", "Neg", ["either"]),
    node("both", "Mul", ["a:1", "b:1"]),
    node("y", "Merge", ["negated", "both"]),
  ];
  const [f, partial] = [await functionOf(nodes, "y"), await functionOf(nodes, "negated")];
  assert.deepEqual([f(3), f(3, false), f(3, true, false), partial(3, false)], [9, -3, -3, -3]);
  assert.throws(() => partial(3), /negated has no value/);
});

it("refuses by name an Exit outside any loop", async () => {
  const f = await functionOf([node("s", "Switch", ["x", "p"]), node("y", "Exit", ["s"])], "y");
  assert.throws(() => f(1), { code: "Unimplemented", message: /an Exit outside any loop/ });
});
