// Small frozen graphs.
import { message } from "../saved-model/damage.js";

export const node = (name, op, inputs = [], attrs = {}) =>
  `node { name: "${name}" op: "${op}" ${inputs.map((input) => `input: "${input}"`).join(" ")}
    ${Object.entries(attrs)
      .map(([key, value]) => `attr { key: "${key}" value { ${value} } }`)
      .join("\n")} }\n`;

const dims = (shape) => shape.map((size) => `dim { size: ${size} }`).join(" ");

export const placeholder = (name, shape, type = "DT_FLOAT") =>
  node(name, "Placeholder", [], { dtype: `type: ${type}`, shape: `shape { ${dims(shape)} }` });

const FIELDS = {
  DT_FLOAT: "float_val",
  DT_INT32: "int_val",
  DT_STRING: "string_val",
  DT_BOOL: "bool_val",
};

export const constant = (name, shape, values, type = "DT_FLOAT") =>
  node(name, "Const", [], {
    dtype: `type: ${type}`,
    value: `tensor { dtype: ${type} tensor_shape { ${dims(shape)} } ${FIELDS[type]}: ${JSON.stringify(values)} }`,
  });

export const graphOf = (...nodes) => Buffer.from(`${nodes.join("")} versions { producer: 1987 }`);

/** y = relu(x w + b), for x of [null, 2]. It gives [8, 0] for [1, 2]. */
export const TEXT = `# A dense layer.\n${graphOf(
  placeholder("x", [-1, 2]),
  constant("w", [2, 2], [1, -2, 3, -4]),
  constant("b", [2], [1]),
  node("dense/MatMul", "MatMul", ["x", "w"]),
  node("dense/BiasAdd", "BiasAdd", ["dense/MatMul", "b"]),
  node("y", "Relu", ["dense/BiasAdd"]),
)}`;

/** The same in binary. Without `weights` its constants are empty, as TensorFlow.js once left them. */
export function binaryGraph(weights) {
  const shapeOf = (shape) => message(...shape.map((size) => [2, message([1, size])]));
  const attr = (key, ...field) => [5, message([1, key], [2, message(field)])];
  const nodeOf = (name, op, ...fields) => [1, message([1, name], [2, op], ...fields)];
  function constantOf(name, shape, values) {
    const content = weights ? [[4, Float32Array.from(values).buffer]] : [];
    return nodeOf(
      name,
      "Const",
      attr("dtype", 6, 1),
      attr("value", 8, message([1, 1], [2, shapeOf(shape)], ...content)),
    );
  }
  return message(
    nodeOf("x", "Placeholder", attr("dtype", 6, 1), attr("shape", 7, shapeOf([-1, 2]))),
    constantOf("w", [2, 2], [1, -2, 3, -4]),
    constantOf("b", [2], [1, 1]),
    nodeOf("dense/MatMul", "MatMul", [3, "x"], [3, "w"]),
    nodeOf("dense/BiasAdd", "BiasAdd", [3, "dense/MatMul"], [3, "b"]),
    nodeOf("y", "Relu", [3, "dense/BiasAdd"]),
  );
}

export const BINARY = binaryGraph(true);
