import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { load } from "defun/models";
import { toFiles } from "defun/saved-model";
import { assertRejected } from "../saved-model/support.js";
import { collect, held } from "../support/garbage.js";
import {
  constant,
  dense,
  edited,
  floats,
  ints,
  lookup,
  loop,
  modelFiles,
  node,
  placeholder,
  ports,
  text,
  texts,
} from "./tfjs.js";

const signatureOf = async (source, options) =>
  (await load(source, options)).signatures.serving_default;
const plain = (tensors) =>
  Object.fromEntries(Object.entries(tensors).map(([key, x]) => [key, x.toArray()]));
const specs = (named) => Object.entries(named).map(([key, spec]) => `${key} ${spec}`);

describe("a weight", () => {
  const loaded = async (weight) => (await signatureOf(modelFiles([weight])))().w;

  it("is dequantized from bytes, from 16 bits and from halves", async () => {
    for (const [values, dtype, quantization, expected] of [
      [
        Uint8Array.of(0, 1, 255),
        "float32",
        { dtype: "uint8", min: -1, scale: 0.5 },
        [-1, -0.5, 126.5],
      ],
      [
        Uint16Array.of(0, 2, 65535),
        "float32",
        { dtype: "uint16", min: 1, scale: 0.25 },
        [1, 1.5, 16384.75],
      ],
      [Uint8Array.of(0, 1, 2), "int32", { dtype: "uint8", min: -3, scale: 1.4 }, [-3, -2, 0]],
      [
        Uint16Array.of(0xc000, 1, 0x7c00),
        "float32",
        { dtype: "float16" },
        [-2, 2 ** -24, Infinity],
      ],
    ]) {
      const weight = await loaded(constant("w", [3], values, { dtype, quantization }));
      assert.deepEqual([weight.dtype, weight.toArray()], [dtype, expected]);
    }
  });

  it("gets back the dtype that the converter narrowed or widened", async () => {
    for (const [declared, values, expected] of [
      ["INT64", Int32Array.of(-1, 2), "int64[2] [-1, 2]"],
      ["UINT8", Int32Array.of(255, 2), "uint8[2] [255, 2]"],
      ["INT8", Int32Array.of(-1, 2), "int32[2] [-1, 2]"],
      ["DOUBLE", Float32Array.of(0.5, 2), "float64[2] [0.5, 2]"],
      ["HALF", Float32Array.of(0.5, 2), "float32[2] [0.5, 2]"],
      ["BOOL", Uint8Array.of(1, 0), "bool[2] [true, false]"],
    ]) {
      assert.equal(String(await loaded(constant("w", [2], values, { declared }))), expected);
    }
  });

  it("may be in any group, and in shards of any size", async () => {
    const groups = edited(dense({ shardBytes: 16 }), ({ weightsManifest: manifest }) => {
      const [{ paths, weights }] = manifest;
      manifest.splice(
        0,
        1,
        ...[1, 0].map((i) => ({ paths: [`./${paths[i]}`], weights: [weights[i]] })),
      );
    });
    for (const files of [dense({ shardBytes: 1 }), dense({ shardBytes: 1000 }), groups]) {
      assert.deepEqual(plain((await signatureOf(files))([[1, 2]])), { y: [[8, 0]] });
    }
  });
});

describe("a fused op", () => {
  const WINDOW = { strides: ints(1, 1, 1, 1), padding: text("SAME"), leakyrelu_alpha: { f: 0.25 } };
  const AFTER = {
    NoOp: (y) => y,
    Relu: (y) => Math.max(y, 0),
    Relu6: (y) => Math.min(Math.max(y, 0), 6),
    Elu: (y) => (y > 0 ? y : Math.expm1(y)),
    Sigmoid: (y) => 1 / (1 + Math.exp(-y)),
    LeakyRelu: (y) => (y > 0 ? y : y / 4),
    Prelu: (y) => (y > 0 ? y : y * 3),
  };

  for (const [op, shape] of [
    ["_FusedMatMul", [3, 1]],
    ["_FusedConv2D", [1, 3, 1, 1]],
    ["FusedDepthwiseConv2dNative", [1, 3, 1, 1]],
  ]) {
    it(`${op} applies each activation, with a bias or without`, async () => {
      for (const [name, after] of Object.entries(AFTER)) {
        for (const first of ["BiasAdd", "NoOp"]) {
          const inputs = [
            "x",
            "w",
            ...(first === "BiasAdd" ? ["b"] : []),
            ...(name === "Prelu" ? ["a"] : []),
          ];
          const nodes = [
            placeholder("x", shape),
            floats(
              "w",
              shape.map(() => 1),
              2,
            ),
            floats("b", [1], 1),
            floats("a", [1], 3),
            node("y", op, inputs, { ...WINDOW, fused_ops: texts(first, name) }),
          ];
          const { y } = (await signatureOf(modelFiles(nodes)))(df.reshape([-1, 1, 4], shape));
          const expected = [-1, 1, 4].map((x) => after(2 * x + Number(first === "BiasAdd")));
          assert.ok(y.reshape([3]).sub(expected).abs().max().item() < 1e-6, `${first} ${name}`);
        }
      }
    });
  }

  it("that is not known is refused by name", async () => {
    const files = edited(
      dense(),
      ({ modelTopology }) => (modelTopology.node[3].attr.fused_ops = texts("Swirl")),
    );
    await assertRejected(load(files), /no _FusedMatMul with Swirl/, "Unimplemented");
  });
});

describe("the signature", () => {
  const signature = {
    inputs: ports({ in: "x:0" }),
    outputs: ports({ out: "y:0", "inner:0": "dense/Relu" }),
  };

  it("is the model's own, wherever the converter put it", async () => {
    for (const options of [{ signature }, { userDefinedMetadata: { signature } }]) {
      const f = await signatureOf(dense(options));
      assert.deepEqual(specs(f.inputs), ["in float32[null,2]"]);
      assert.deepEqual(plain(f({ in: [[1, 2]] })), { "inner:0": [[8, 0]], out: [[8, 0]] });
    }
  });

  it("is otherwise the placeholders and the last nodes", async () => {
    for (const options of [{}, { signature: {} }, { signature: { outputs: ports({ y: "y" }) } }]) {
      const { inputs, outputs } = await signatureOf(dense(options));
      assert.deepEqual(
        [specs(inputs), specs(outputs)],
        [["x float32[null,2]"], ["y float32[null,2]"]],
      );
    }
  });

  it("leaves out what the converter has frozen, and takes shapes from the graph", async () => {
    const stale = { name: "x:0", dtype: "DT_INT32", tensorShape: { dim: [{ size: "9" }] } };
    const inputs = ports({
      x: stale,
      w: "w:0",
      gone: "gone:0",
      idle: "unused_control_flow_input:0",
    });
    const files = edited(dense({ signature: { inputs } }), ({ modelTopology }) => {
      modelTopology.node.push(placeholder("unused_control_flow_input", []));
      modelTopology.node[4].input.push("^unused_control_flow_input");
    });
    assert.deepEqual(specs((await signatureOf(files)).inputs), ["x float32[null,2]"]);
  });

  it("may be between other nodes", async () => {
    const f = await signatureOf(dense({ signature }), {
      inputs: ["x", "b"],
      outputs: { z: "Relu" },
    });
    assert.deepEqual(plain(f({ x: [[1, 2]], b: [0, 20] })), { z: [[7, 10]] });
  });
});

it("the functions of the library have their weights", async () => {
  assert.deepEqual(plain((await signatureOf(loop()))(3)), { y: 192 });
});

for (const version of [1, 2]) {
  it(`an initializer from TensorFlow ${version} fills the tables, which are saved again`, async () => {
    const model = await load(lookup(version));
    for (const { signatures } of [model, await load(await toFiles(model))]) {
      assert.deepEqual(plain(signatures.serving_default(["", "no", "né"])), {
        fill: [8n, -1n, 7n],
      });
    }
  });
}

it("the JSON of early converters has numbers for types, and arrays for bytes", async () => {
  const files = edited(dense(), ({ modelTopology: { node: nodes } }) => {
    nodes[0].attr = { dtype: { type: 1 }, shape: { shape: { unknown_rank: true } } };
    nodes[3].attr.fused_ops.list.s = ["BiasAdd", "Relu"].map((name) => [...Buffer.from(name)]);
  });
  assert.deepEqual(plain((await signatureOf(files))([[1, 2]])), { y: [[8, 0]] });
});

it("a model is differentiated, frozen, pruned and saved like any other", async () => {
  const model = await load(dense());
  const f = model.signatures.serving_default;
  const x = df.tensor([[1, 2]]);
  assert.deepEqual(
    df
      .grad((x) => f(x).y.sum())(x)
      .toArray(),
    [[1, 3]],
  );
  assert.deepEqual(plain(df.freeze(f)(x)), { y: [[8, 0]] });
  assert.deepEqual(df.prune(f, { outputs: "dense/Relu/BiasAdd" })(x).toArray(), [[8, -9]]);
  assert.deepEqual(plain((await signatureOf(await toFiles(model)))(x)), { y: [[8, 0]] });
});

it("all that a model holds is freed with it, or when it fails to load", async () => {
  const before = await collect();
  (await load(lookup(2))).dispose();
  await assert.rejects(
    load(edited(lookup(2), ({ modelTopology }) => modelTopology.node[3].input.pop())),
  );
  assert.deepEqual(held(), before);
});

describe("a damaged model says what is wrong", () => {
  const SHARD = "group1-shard1.bin";
  const whole = () => dense({ shardBytes: 1000 });
  const manifest = (change) => edited(whole(), (json) => change(json.weightsManifest[0]));
  const page = Buffer.from("<!doctype html><title>Sign in</title>");

  for (const [name, files, message, code = "DataLoss"] of [
    [
      "a short shard",
      whole().set(SHARD, new Uint8Array(20)),
      /24 bytes of weights.*shard1\.bin\) have 20.*truncated/,
    ],
    [
      "a long shard",
      whole().set(SHARD, new Uint8Array(28)),
      /have 28, so they may be another model's/,
    ],
    ["a page for a shard", whole().set(SHARD, page), /shard1\.bin is an HTML page/],
    [
      "a missing shard",
      new Map([...whole()].slice(0, 1)),
      /shard1\.bin is missing.*each shard/,
      "NotFound",
    ],
    [
      "short JSON",
      whole().set("model.json", whole().get("model.json").subarray(0, 99)),
      /model\.json is damaged/,
    ],
    ["a lost weight", manifest(({ weights }) => (weights[1].name = "c")), /lacks the weight "b"/],
    [
      "a strange dtype",
      manifest(({ weights }) => (weights[1].dtype = "int4")),
      /"b" has the dtype "int4"/,
    ],
    [
      "no scale",
      manifest(({ weights }) => (weights[0].quantization = { dtype: "uint8" })),
      /"w" has no min and scale/,
    ],
    [
      "a huge shape",
      manifest(({ weights }) => (weights[0].shape = [2 ** 30])),
      /bytes of weights; the limit/,
      "ResourceExhausted",
    ],
    [
      "many shards",
      manifest((group) => (group.paths = Array(10_001).fill(SHARD))),
      /10,001 shards/,
      "ResourceExhausted",
    ],
    [
      "a missing node",
      edited(whole(), (json) => json.modelTopology.node.shift()),
      /refers to a node "x"/,
    ],
    [
      "a wrong attribute",
      edited(whole(), (json) => (json.modelTopology.node[0].attr.dtype = { type: "DT_X" })),
      /"DT_X"/,
    ],
    [
      "a missing op",
      edited(whole(), (json) => (json.modelTopology.node[4].op = "Swirl")),
      /not have: Swirl.*inputs and outputs/,
      "Unimplemented",
    ],
  ]) {
    it(name, () => assertRejected(load(files), message, code));
  }

  it("a shard that leads outside its folder", async () => {
    for (const path of [
      "../a.bin",
      "/a.bin",
      "a/../../b",
      "c:\\a.bin",
      "mock://other/a.bin?key=1",
    ]) {
      await assertRejected(
        load(manifest(({ paths }) => (paths[0] = path))),
        /names the shard "[^=]*", which leads outside/,
      );
    }
  });
});
