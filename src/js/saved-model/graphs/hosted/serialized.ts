// Tensors as strings, each a `TensorProto`. A sparse tensor is three of those.
import type { DType } from "../../../index.js";
import { invalid, sizeOf } from "../../../internal.js";
import { typeName, typeNumber } from "../../format/dtypes.js";
import { decode, encode } from "../../format/protobuf.js";
import { extentOf, type RawTensor, readConstant, writeConstant } from "../../format/values.js";
import { narrowTypeOf } from "../narrow/rules.js";
import {
  checkCount,
  type Element,
  elementsOf,
  integersOf,
  rawTensor,
  StringMaker,
  sparseSpecs,
  sparseTensor,
  specWith,
  stringsOf,
} from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";

function serialize(x: RawTensor): Uint8Array {
  const { content, ...rest } = writeConstant(x);
  // Protocol buffers leave out what is empty.
  return encode("Tensor", content?.length ? { ...rest, content } : rest);
}

function parse(bytes: Uint8Array, type: number): RawTensor {
  const message = decode("Tensor", bytes);
  if (message.dtype !== type)
    throw invalid(`the tensor is of ${typeName(message.dtype)}, not ${typeName(type)}`);
  // A few bytes can stand for any number of equal elements.
  if (message.content.length === 0) checkCount(extentOf(message.shape).count);
  return readConstant(message);
}

interface Entries {
  indices: number[][];
  values: Element[];
  shape: number[];
}

function entriesOf(indices: RawTensor, values: RawTensor, shape: RawTensor): Entries {
  const [count, rank] = indices.shape;
  if (`${[indices, values, shape].map((x) => x.shape)}` !== `${[count, rank, count, rank]}`) {
    throw invalid("the indices, values and shape of a sparse tensor do not match");
  }
  const all = integersOf(indices);
  return {
    indices: Array.from({ length: count }, (_, i) => all.slice(i * rank, (i + 1) * rank)),
    values: elementsOf(values),
    shape: integersOf(shape),
  };
}

/** A sparse tensor for each index along the first axis. */
function unstacked({ indices, values, shape: [count, ...shape] }: Entries): Entries[] {
  if (shape.length === 0) throw invalid("the sparse tensor must have a rank of 2 or more");
  checkCount(count);
  const rows = Array.from({ length: count }, (): Entries => ({ indices: [], values: [], shape }));
  for (const [i, [row, ...rest]] of indices.entries()) {
    if (!rows[row]) throw invalid(`index ${row} is out of range for axis 0, of size ${count}`);
    rows[row].indices.push(rest);
    rows[row].values.push(values[i]);
  }
  return rows;
}

/** Sparse tensors of one rank, laid out in the shape `outer`. Each size is the largest of theirs. */
function stacked(parts: readonly Entries[], outer: readonly number[], dtype: DType): RawTensor[] {
  const shape = [...parts[0].shape];
  const indices = parts.flatMap((part, i) => {
    if (part.shape.length !== shape.length) throw invalid("the sparse tensors differ in rank");
    for (const [axis, size] of part.shape.entries()) shape[axis] = Math.max(shape[axis], size);
    const position = outer.map(
      (size, axis) => Math.floor(i / sizeOf(outer.slice(axis + 1))) % size,
    );
    return part.indices.flatMap((index) => [...position, ...index]);
  });
  return sparseTensor(
    dtype,
    indices,
    parts.flatMap((part) => part.values),
    [...outer, ...shape],
  );
}

const deserializeSparse: HostedOp = (node) => {
  const dtype = node.dtype("dtype");
  const types = ["int64", dtype, "int64"].map(typeNumber);
  const [sparse_indices, sparse_values, sparse_shape] = sparseSpecs(dtype);
  return {
    inputs: [specWith("string")],
    outputs: { sparse_indices, sparse_values, sparse_shape },
    kernel(input) {
      const strings = stringsOf(input);
      if (input.shape.at(-1) !== 3 || strings.length === 0)
        throw invalid(`needs rows of 3 strings, got [${input.shape}]`);
      let total = 0;
      const parts = Array.from({ length: strings.length / 3 }, (_, i) => {
        const [indices, values, shape] = types.map((type, j) => parse(strings[3 * i + j], type));
        checkCount(
          (total += indices.elements.length + values.elements.length + shape.elements.length),
        );
        return entriesOf(indices, values, shape);
      });
      return stacked(parts, input.shape.slice(0, -1), dtype);
    },
  };
};

export const serialized: HostedOps = {
  SerializeTensor: (node) => ({
    inputs: [specWith(node.dtype("T"))],
    outputs: { serialized: specWith("string", []) },
    kernel: (x) => [rawTensor("string", [serialize(x)], [])],
  }),
  ParseTensor: (node) => ({
    inputs: [specWith("string", [])],
    narrowOutput: narrowTypeOf(node.def),
    outputs: { output: specWith(node.dtype("out_type")) },
    kernel: (input) => [parse(stringsOf(input)[0], node.attr("out_type").type ?? 0)],
  }),
  SerializeSparse(node) {
    return {
      inputs: sparseSpecs(node.dtype("T")),
      outputs: { serialized_sparse: specWith("string", [3]) },
      kernel: (...parts) => [rawTensor("string", parts.map(serialize))],
    };
  },
  SerializeManySparse(node) {
    const dtype = node.dtype("T");
    return {
      inputs: sparseSpecs(dtype),
      outputs: { serialized_sparse: specWith("string", [-1, 3]) },
      kernel(...[indices, values, shape]) {
        const maker = new StringMaker();
        const rows = unstacked(entriesOf(indices, values, shape)).map((row) =>
          sparseTensor(dtype, row.indices.flat(), row.values, row.shape).map((part) =>
            maker.join([serialize(part)]),
          ),
        );
        return [rawTensor("string", rows.flat(), [rows.length, 3])];
      },
    };
  },
  DeserializeSparse: deserializeSparse,
  DeserializeManySparse: deserializeSparse,
};
