// Small TensorFlow.js graph models, written as its converter writes them.

export const text = (value) => ({ s: btoa(value) });
export const texts = (...values) => ({ list: { s: values.map(btoa) } });
export const ints = (...values) => ({ list: { i: values.map(String) } });
export const type = (name) => ({ type: `DT_${name}` });
const dims = (shape) => ({ dim: shape.map((size) => ({ size: String(size) })) });

export const node = (name, op, input = [], attr = {}) => ({ name, op, input, attr });

export const placeholder = (name, shape, dtype = "FLOAT") =>
  node(name, "Placeholder", [], { dtype: type(dtype), shape: { shape: dims(shape) } });

function bytesOf(values) {
  if (!Array.isArray(values)) return Buffer.from(values.buffer);
  const strings = values.map((value) => Buffer.from(value));
  return Buffer.concat(strings.flatMap((bytes) => [bytesOf(Uint32Array.of(bytes.length)), bytes]));
}

const STORED = {
  Float32Array: "float32",
  Int32Array: "int32",
  Uint8Array: "bool",
  Array: "string",
};
const DECLARED = { float32: "FLOAT", int32: "INT32", bool: "BOOL", string: "STRING" };

/** A constant whose `values` go to the shards. `declared` is the dtype that the graph gives it. */
export function constant(name, shape, values, { declared, ...entry } = {}) {
  const { dtype = STORED[values.constructor.name] } = entry;
  const own = type(declared ?? DECLARED[dtype]);
  const value = { tensor: { dtype: own.type, tensorShape: dims(shape) } };
  const weight = { entry: { name, shape, dtype, ...entry }, bytes: bytesOf(values) };
  return Object.defineProperty(node(name, "Const", [], { dtype: own, value }), "weight", {
    value: weight,
  });
}

export const floats = (name, shape, ...values) => constant(name, shape, Float32Array.from(values));

/** A signature's inputs or outputs, from the edge of each. */
export const ports = (edges) =>
  Object.fromEntries(
    Object.entries(edges).map(([key, name]) => [key, typeof name === "string" ? { name } : name]),
  );

/** The files of a model. Shards are `shardBytes` long, and so cut through the weights. */
export function modelFiles(nodes, { functions = [], initializer, shardBytes = 7, ...rest } = {}) {
  const all = [...nodes, ...functions.flatMap(({ nodeDef }) => nodeDef), ...(initializer ?? [])];
  const weights = all.flatMap(({ weight }) => weight ?? []);
  const bytes = Buffer.concat(weights.map((weight) => weight.bytes));
  const shards = Array.from({ length: Math.ceil(bytes.length / shardBytes) }, (_, i) => [
    `group1-shard${i + 1}.bin`,
    new Uint8Array(bytes.subarray(i * shardBytes, (i + 1) * shardBytes)),
  ]);
  const json = {
    format: "graph-model",
    ...rest,
    modelTopology: { node: nodes, library: { function: functions }, versions: { producer: 1987 } },
    modelInitializer: initializer && { node: initializer },
    weightsManifest: [
      { paths: shards.map(([path]) => path), weights: weights.map(({ entry }) => entry) },
    ],
  };
  return new Map([["model.json", Buffer.from(JSON.stringify(json))], ...shards]);
}

/** The same files, after `change` has edited the JSON in place. */
export function edited(files, change) {
  const json = JSON.parse(files.get("model.json"));
  change(json);
  return new Map(files).set("model.json", Buffer.from(JSON.stringify(json)));
}

/** y = relu(x w + b), for x of [null, 2]. It gives [8, 0] for [1, 2]. */
export const dense = (options) =>
  modelFiles(
    [
      placeholder("x", [-1, 2]),
      floats("w", [2, 2], 1, -2, 3, -4),
      floats("b", [2], 1, 1),
      node("dense/Relu", "_FusedMatMul", ["x", "w", "b"], { fused_ops: texts("BiasAdd", "Relu") }),
      node("y", "Identity", ["dense/Relu"]),
    ],
    options,
  );

/** Looks words up in a table that an initializer fills, as converted from TensorFlow 1 or 2. */
export function lookup(version) {
  const table = node("table", "HashTableV2", [], {
    key_dtype: type("STRING"),
    value_dtype: type("INT64"),
  });
  const initializer = [
    table,
    constant("keys", [2], ["né", ""]),
    constant("values", [2], Int32Array.of(7, 8), { declared: "INT64" }),
    node("fill", "LookupTableImportV2", ["table", "keys", "values"]),
  ];
  const nodes = [
    version === 1 ? table : placeholder("unknown", [], "RESOURCE"),
    placeholder("words", [-1], "STRING"),
    // The initializer has a node of this name too.
    constant("default", [], Int32Array.of(-1), { declared: "INT64" }),
    node("fill", "LookupTableFindV2", [version === 1 ? "table" : "unknown", "words", "default"]),
  ];
  if (version === 1) return modelFiles(nodes, { initializer });
  return modelFiles(nodes, {
    initializer: [...initializer, node("Identity", "Identity", ["table", "^fill"])],
    initializerSignature: {
      outputs: ports({ "Identity:0": { name: "Identity:0", resourceId: 5 } }),
    },
    signature: {
      inputs: ports({ words: "words:0", "unknown:0": { name: "unknown:0", resourceId: 5 } }),
    },
  });
}

/** Doubles x until it is at least 100, in a loop of library functions that have weights of their own. */
export function loop() {
  const define = (name, result, ...nodeDef) => ({
    signature: {
      name,
      inputArg: [{ name: "a", type: "DT_FLOAT" }],
      outputArg: [{ name: "out", ...type(result) }],
    },
    nodeDef,
    ret: { out: "last:z:0" },
    argAttr: { 0: { attr: {} } },
  });
  const functions = [
    define(
      "test",
      "BOOL",
      floats("test/most", [], 100),
      node("last", "Less", ["a", "test/most:output:0"]),
    ),
    define(
      "step",
      "FLOAT",
      floats("step/two", [], 2),
      node("last", "Mul", ["a", "step/two:output:0"]),
    ),
  ];
  const attr = {
    cond: { func: { name: "test" } },
    body: { func: { name: "step" } },
    T: { list: { type: ["DT_FLOAT"] } },
  };
  return modelFiles([placeholder("x", []), node("y", "StatelessWhile", ["x"], attr)], {
    functions,
  });
}
