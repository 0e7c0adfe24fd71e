// Writes ONNX models.
import proto from "onnx-proto";

const { AttributeProto, ModelProto, TensorProto } = proto.onnx;
export const { FLOAT, INT32, INT64, UINT8 } = TensorProto.DataType;
const { INT, INTS, STRING } = AttributeProto.AttributeType;

const DATA_TYPES = {
  Float32Array: FLOAT,
  Int32Array: INT32,
  BigInt64Array: INT64,
  Uint8Array: UINT8,
};

function attributeOf([name, value]) {
  if (Array.isArray(value)) return { name, type: INTS, ints: value };
  if (typeof value === "string") return { name, type: STRING, s: new TextEncoder().encode(value) };
  if (!Number.isInteger(value)) return { name, type: AttributeProto.AttributeType.FLOAT, f: value };
  return { name, type: INT, i: value };
}

/** For an op that onnxruntime adds to the standard ones. */
export const CONTRIBUTED = { domain: "com.microsoft" };

/** Builds an ONNX graph, in which a value is its name. */
export class Builder {
  node = [];
  initializer = [];

  constant({ values, shape }) {
    const name = `constant${this.initializer.length}`;
    const rawData = new Uint8Array(values.buffer);
    const dataType = DATA_TYPES[values.constructor.name];
    this.initializer.push({ name, dims: shape, dataType, rawData });
    return name;
  }

  /** A constant whose bytes go into `files`, which a session takes as its `externalData`. */
  external(weight, files) {
    const name = this.constant(weight);
    const { rawData, ...rest } = this.initializer.pop();
    const externalData = [{ key: "location", value: name }];
    this.initializer.push({
      ...rest,
      externalData,
      dataLocation: TensorProto.DataLocation.EXTERNAL,
    });
    files.push({ path: name, data: rawData });
    return name;
  }

  /** A name as it is, a number as a float, and an array as a list of integers. */
  operand(x) {
    if (typeof x === "string") return x;
    if (typeof x === "number") return this.constant({ values: Float32Array.of(x), shape: [] });
    return this.constant({ values: BigInt64Array.from(x, BigInt), shape: [x.length] });
  }

  op = (opType, operands, attributes = {}, { domain, outputs = [] } = {}) => {
    const name = `value${this.node.length}`;
    this.node.push({
      opType,
      domain,
      // The first output of a GRU is all its states.
      output: opType === "GRU" ? ["", name] : [name, ...outputs],
      input: operands.map((x) => this.operand(x)),
      attribute: Object.entries(attributes).map(attributeOf),
    });
    return name;
  };

  /** The bytes of the model. Each input is `[name, dtype, dims]`, and each output a name. */
  model(inputs, outputs) {
    const graph = {
      name: "workload",
      node: this.node,
      initializer: this.initializer,
      input: inputs.map((input) => declare(...input)),
      output: outputs.map((name) => declare(name)),
    };
    const opsetImport = [{ version: 17 }, { domain: "com.microsoft", version: 1 }];
    return ModelProto.encode({ irVersion: 8, opsetImport, graph }).finish();
  }
}

function declare(name, dtype, dims) {
  const shape = dims && { dim: dims.map((dimValue) => ({ dimValue })) };
  return { name, type: { tensorType: { elemType: dtype === "int32" ? INT32 : FLOAT, shape } } };
}
