import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { load } from "defun/models";
import { toFiles } from "defun/saved-model";
import { message } from "../saved-model/damage.js";
import { assertRejected, filesOf } from "../saved-model/support.js";
import { BINARY, binaryGraph, constant, graphOf, node, placeholder } from "./frozen.js";
import { dense } from "./tfjs.js";

const signatureOf = async (source, options) =>
  (await load(source, options)).signatures.serving_default;
const plain = (tensors) =>
  Object.fromEntries(Object.entries(tensors).map(([key, x]) => [key, x.toArray()]));
const specs = (named) => Object.entries(named).map(([key, spec]) => `${key} ${spec}`);

const csv = (record) => [
  constant("record", [], [record], "DT_STRING"),
  constant("zero", [1], [0]),
  node("y", "DecodeCSV", ["record", "zero", "zero"], {
    OUT_TYPE: "list { type: [DT_FLOAT, DT_FLOAT] }",
  }),
];

describe("a frozen graph's signature", () => {
  it("gives each output of its last nodes, and nothing of those that only act", async () => {
    const graph = graphOf(
      placeholder("x", [3]),
      placeholder("unused", []),
      constant("k", [], [2], "DT_INT32"),
      constant("spare", [], [0]),
      node("top", "TopKV2", ["x", "k"]),
      node("init", "NoOp"),
    );
    assert.deepEqual(plain((await signatureOf(graph))([1, 5, 3])), {
      top: [5, 3],
      "top:1": [1, 2],
    });
  });

  it("gives each output of a last node that the loader rewrites or hosts", async () => {
    const run = async (...nodes) => plain((await signatureOf(graphOf(...nodes)))({}));
    const x = constant("x", [3], [1, 5, 1]);
    assert.deepEqual(await run(x, node("y", "TopK", ["x"], { k: "i: 1" })), { y: [5], "y:1": [1] });
    const axis = constant("axis", [1], [0], "DT_INT32");
    assert.deepEqual(await run(x, axis, node("y", "UniqueV2", ["x", "axis"])), {
      y: [1, 5],
      "y:1": [0, 1, 0],
    });
    assert.deepEqual(await run(...csv("1,2")), { y: 1, "y:1": 2 });
  });

  it("refuses a name that is the end of several", async () => {
    const graph = graphOf(
      placeholder("a", []),
      node("a/y", "Neg", ["a"]),
      node("b/y", "Abs", ["a"]),
    );
    await assertRejected(load(graph, { outputs: "y" }), /"y" may be a\/y, b\/y; name one in full/);
  });

  it("leaves a switch at its default, unless that is named", async () => {
    const graph = graphOf(
      placeholder("x", []),
      constant("no", [], [false], "DT_BOOL"),
      node("training", "PlaceholderWithDefault", ["no"], {
        dtype: "type: DT_BOOL",
        shape: "shape {}",
      }),
      node("cond/Switch", "Switch", ["training", "training"]),
      node("cond/switch_t", "Identity", ["cond/Switch:1"]),
      node("fork", "Switch", ["x", "training"]),
      node("negated", "Neg", ["fork:1"]),
      node("y", "Merge", ["fork", "negated"]),
    );
    assert.deepEqual(plain((await signatureOf(graph))(2)), { y: 2 });
    const both = await signatureOf(graph, { inputs: ["x", "training"] });
    assert.deepEqual(plain(both({ x: 2, training: true })), { y: -2 });
    assert.equal(df.prune(both, { outputs: "y" })({ x: 2, training: true }).item(), -2);
  });

  it("takes any shape where an old graph states none", async () => {
    const f = await signatureOf(Buffer.from(placeholder("x", []) + node("y", "Neg", ["x"])));
    assert.deepEqual(plain(f([[1]])), { y: [[-1]] });
  });

  it("may start and end at inner nodes, with the specs that those have", async () => {
    const f = await signatureOf(BINARY, { inputs: "dense/MatMul:0", outputs: ["BiasAdd", "y"] });
    assert.deepEqual(specs(f.inputs), ["dense/MatMul:0 float32[null,2]"]);
    assert.deepEqual(plain(f([[1, -3]])), { BiasAdd: [[2, -2]], y: [[2, 0]] });
  });

  it("may leave out the ops that defun lacks, at either end", async () => {
    const graph = graphOf(
      placeholder("file", [], "DT_STRING"),
      node("decoded", "Swirl", ["file"]),
      node("image", "Cast", ["decoded"], { SrcT: "type: DT_UINT8", DstT: "type: DT_FLOAT" }),
      node("logits", "Neg", ["image"]),
      node("labels", "Twirl", ["logits"]),
    );
    await assertRejected(load(graph), /does not have: Swirl, Twirl/, "Unimplemented");
    assert.deepEqual(
      plain((await signatureOf(graph, { inputs: "image", outputs: "logits" }))([1])),
      { logits: [-1] },
    );
  });

  it("refuses names that are wrong, or too few", async () => {
    await assertRejected(
      load(BINARY, { outputs: "dense/Matmul" }),
      /outputs: no node .* nearest are dense\/MatMul/,
      "NotFound",
    );
    await assertRejected(load(BINARY, { outputs: "y:1" }), /outputs: y has no output 1/);
    await assertRejected(load(BINARY, { inputs: "b" }), /also depend on x; add that to the inputs/);
    await assertRejected(
      load(BINARY, { inputs: ["x", "x:0"] }),
      /x:0 is among the inputs .* twice/,
    );
  });
});

describe("a table that is filled under another node's name", () => {
  const table = (name) =>
    node(name, "HashTableV2", [], {
      key_dtype: "type: DT_STRING",
      value_dtype: "type: DT_FLOAT",
      shared_name: 's: "prices"',
    });
  const graph = graphOf(
    placeholder("words", [-1], "DT_STRING"),
    table("filled"),
    table("read"),
    node("alias", "Identity", ["filled"]),
    constant("keys", [1], ["a"], "DT_STRING"),
    constant("values", [1], [7]),
    constant("default", [], [-1]),
    node("fill", "InitializeTableV2", ["alias", "keys", "values"]),
    node("y", "LookupTableFindV2", ["read", "words", "default"]),
  );

  it("is filled in a frozen graph", async () => {
    assert.deepEqual(plain((await signatureOf(graph))(["a", "c"])), { y: [7, -1] });
  });

  it("is filled in a SavedModel whose own signatures do not use it", async () => {
    const fillers =
      'collection_def { key: "table_initializer" value { node_list { value: "fill" } } }';
    const text = `meta_graphs { graph_def { ${graph} } ${fillers} }`;
    const files = new Map([["saved_model.pbtxt", Buffer.from(text)]]);
    const f = await signatureOf(files, { outputs: "y" });
    assert.deepEqual(plain(f(["a", "c"])), { y: [7, -1] });
  });
});

describe("an op", () => {
  const run = async (...nodes) => plain((await signatureOf(graphOf(...nodes)))({}));
  const integers = (name, values) => constant(name, [values.length], values, "DT_INT32");

  it("reads no more fields of a record than it takes to refuse it", async () => {
    await assertRejected(run(...csv('1,2,3,"never closed')), /has 3 or more fields, not 2/);
  });

  it("refuses a sequence that is longer than its logits", async () => {
    const inputs = [constant("x", [1, 1, 2], [0]), integers("n", [2])];
    await assert.rejects(
      run(...inputs, node("y", "CTCGreedyDecoder", ["x", "n"])),
      /longer than the logits/,
    );
  });

  it("may have a name that only TensorFlow.js, or an old TensorFlow, gives it", async () => {
    const valid = { padding: 's: "VALID"' };
    const outputs = await run(
      integers("two", [2]),
      node("ones", "Ones", ["two"], { T: "type: DT_INT32" }),
      node("zeros", "Zeros", ["two"], { T: "type: DT_FLOAT" }),
      constant("row", [1, 5, 1], [1, 2, 3, 4, 5]),
      constant("taps", [2, 1, 1], [1, 10]),
      node("strided", "Conv1D", ["row", "taps"], { ...valid, stride: "i: 2" }),
      node("dilated", "Conv1D", ["row", "taps"], { ...valid, dilation: "i: 3" }),
      constant("pixel", [1, 1, 1, 2], [2, 3]),
      constant("scales", [1, 1, 2, 1], [5, 7]),
      node("scaled", "DepthwiseConv2d", ["pixel", "scales"], {
        ...valid,
        strides: "list { i: [1, 1, 1, 1] }",
      }),
      constant("rows", [2, 2], [1, 2, 3, 4]),
      node("list", "TensorListFromTensor", ["rows", "two"]),
      node("joined", "TensorListConcat", ["list"], { element_dtype: "type: DT_FLOAT" }),
    );
    assert.deepEqual(outputs, {
      ones: [1, 1],
      zeros: [0, 0],
      strided: [[[21], [43]]],
      dilated: [[[41], [52]]],
      scaled: [[[[10, 21]]]],
      joined: [1, 2, 3, 4],
      "joined:1": [2n, 2n],
    });
  });
});

it("the tables that a frozen graph uses are filled", async () => {
  const graph = graphOf(
    placeholder("words", [-1], "DT_STRING"),
    node("table", "HashTableV2", [], {
      key_dtype: "type: DT_STRING",
      value_dtype: "type: DT_FLOAT",
    }),
    constant("keys", [2], ["a", "b"], "DT_STRING"),
    constant("values", [2], [1, 2]),
    constant("default", [], [-1]),
    node("fill", "InitializeTableV2", ["table", "keys", "values"]),
    node("init_all_tables", "NoOp", ["^fill"]),
    node("y", "LookupTableFindV2", ["table", "words", "default"]),
  );
  assert.deepEqual(plain((await signatureOf(graph))(["b", "c"])), { y: [2, -1] });
});

it("a graph that still has variables is not run on zeros", () => {
  const graph = graphOf(
    node("w", "VariableV2", [], { dtype: "type: DT_FLOAT", shape: "shape {}" }),
    node("y", "Neg", ["w"]),
  );
  return assertRejected(load(graph), /is not frozen: it has the variable w/);
});

it("nor is a graph of early TensorFlow.js, whose weights are beside it", async () => {
  const files = dense().set("tensorflowjs_model.pb", binaryGraph(false));
  const { weightsManifest } = JSON.parse(files.get("model.json"));
  files.delete("model.json");
  await assertRejected(load(files), /weights_manifest\.json is missing/, "NotFound");
  files.set("weights_manifest.json", Buffer.from(JSON.stringify(weightsManifest)));
  assert.deepEqual(plain((await signatureOf(files))([[1, 2]])), { y: [[8, 0]] });
});

it("a truncated graph is damaged", () =>
  assertRejected(load(new File([BINARY.subarray(0, 70)], "a.pb")), /a\.pb is damaged/, "DataLoss"));

it("each tensor keeps TensorFlow's name, whatever nodes its op becomes", async () => {
  const graph = graphOf(
    placeholder("x", [1]),
    // This becomes several nodes, which would by default get the names of those after it.
    node("soft", "Softsign", ["x"]),
    node("same", "Identity", ["soft"]),
    node("Abs", "Neg", ["same"]),
    node("AddV2", "Square", ["Abs"]),
  );
  const model = await load(graph);
  for (const { signatures } of [model, await load(await toFiles(model))]) {
    const inner = df.prune(signatures.serving_default, {
      outputs: ["soft", "same", "Abs", "AddV2"],
    });
    assert.deepEqual(
      inner([3]).map((x) => x.item()),
      [0.75, 0.75, -0.75, 0.5625],
    );
  }
});

it("a binary graph that starts as JSON does is still a graph", async () => {
  const attr = (key, value) => [5, message([1, key], [2, value])];
  const fields = [
    [1, "x".repeat(34)],
    [2, "Placeholder"],
    attr("dtype", message([6, 1])),
    [4, "d".repeat(59)],
  ];
  const graph = message(
    [1, message(...fields)],
    [1, message([1, "y"], [2, "Neg"], [3, "x".repeat(34)])],
  );
  assert.equal(Buffer.from(graph).toString("latin1", 0, 4), '\n{\n"');
  assert.deepEqual(plain((await signatureOf(graph))(1)), { y: -1 });
});

it("a list of sizes is read from text", async () => {
  const squeeze = node("y", "Squeeze", ["x"], { squeeze_dims: "list { i: 0 i: -1 }" });
  const f = await signatureOf(graphOf(placeholder("x", [1, 1, 1]), squeeze));
  assert.deepEqual(plain(f([[[7]]])), { y: [7] });
});

describe("a SavedModel may be given other ends too", () => {
  it("from TensorFlow 2 or defun", async () => {
    const f = df.fn((x) => x.square().neg(), { inputSignature: [df.spec([])] });
    const files = await toFiles({ f });
    assert.deepEqual(plain((await signatureOf(files, { outputs: "Square" }))(3)), { Square: 9 });
    assert.deepEqual(plain((await signatureOf(files, { inputs: "Square" }))(3)), { output_0: -3 });
  });

  it("from TensorFlow 1, with its variables", async () => {
    const { variables } = await load(filesOf("version_1"));
    const { name } = variables.find(({ rank }) => rank === 2);
    const read = await signatureOf(filesOf("version_1"), { outputs: { weights: name } });
    assert.deepEqual(plain(read()), {
      weights: variables.find((each) => each.name === name).toArray(),
    });
  });
});
