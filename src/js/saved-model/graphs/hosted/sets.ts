// Sets that lie along the last axis of dense or sparse tensors.
import type { DType, Spec } from "../../../index.js";
import { invalid, sizeOf } from "../../../internal.js";
import { byteString, fromByteString } from "../../format/table.js";
import type { RawTensor } from "../../format/values.js";
import {
  checkCount,
  type Element,
  elementsOf,
  integersOf,
  longest,
  rawTensor,
  sparseSpecs,
  sparseTensor,
  specWith,
} from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";

/** An element in a form that JavaScript compares by value. */
type Member = number | bigint | string;

interface Sets {
  /** Without the last axis. */
  shape: readonly number[];
  /** Those that are not empty, by their row-major positions. */
  sets: Map<number, Set<Member>>;
}

function gathered(
  fullShape: readonly number[],
  values: RawTensor,
  positionOf: (entry: number, shape: readonly number[]) => number,
): Sets {
  if (fullShape.length < 2) throw invalid(`sets need a rank of 2 or more, got [${fullShape}]`);
  const shape = fullShape.slice(0, -1);
  if (!Number.isSafeInteger(sizeOf(shape))) throw invalid(`[${shape}] is too many sets`);
  const sets = new Map<number, Set<Member>>();
  for (const [i, value] of elementsOf(values).entries()) {
    const position = positionOf(i, shape);
    const member = typeof value === "object" ? byteString(value) : value;
    sets.set(position, (sets.get(position) ?? new Set<Member>()).add(member));
  }
  return { shape, sets };
}

/** A form that sets come in: its inputs, and how to read them. */
interface Form {
  specs(dtype: DType): Spec[];
  read(...inputs: RawTensor[]): Sets;
}

const DENSE: Form = {
  specs: (dtype) => [specWith(dtype)],
  read: (x) => gathered(x.shape, x, (entry) => Math.floor(entry / x.shape.at(-1)!)),
};

const SPARSE: Form = {
  specs: sparseSpecs,
  read(indices, values, sizes) {
    const [count, rank] = indices.shape;
    if (count !== values.shape[0] || rank !== sizes.shape[0]) {
      throw invalid("the indices, values and shape of a sparse tensor do not match");
    }
    const coordinates = integersOf(indices);
    return gathered(integersOf(sizes), values, (entry, shape) =>
      shape.reduce((position, size, axis) => {
        const index = coordinates[entry * rank + axis];
        if (index >= 0 && index < size) return position * size + index;
        throw invalid(`index ${index} is out of range for axis ${axis}, of size ${size}`);
      }, 0),
    );
  },
};

/** Whether the result has a member, given which operands do. */
const OPERATIONS = new Map<string, (inA: boolean, inB: boolean) => boolean>([
  ["a-b", (_, inB) => !inB],
  ["b-a", (inA) => !inA],
  ["intersection", (inA, inB) => inA && inB],
  ["union", () => true],
]);

const ascending = (a: Member, b: Member) => (a < b ? -1 : Number(a > b));

function coordinatesOf(position: number, shape: readonly number[]): number[] {
  return shape.map((size, axis) => Math.floor(position / sizeOf(shape.slice(axis + 1))) % size);
}

const setOperation =
  (first: Form, second: Form): HostedOp =>
  (node, x) => {
    const keeps = OPERATIONS.get(node.text("set_operation").toLowerCase());
    if (!keeps) throw invalid(`the operation must be one of ${[...OPERATIONS.keys()].join(", ")}`);
    const dtype = node.dtype("T");
    const split = first.specs(dtype).length;
    const rank = (first === DENSE ? x.dims?.length : x.dims?.[1]) ?? -1;
    const [result_indices, result_values, result_shape] = sparseSpecs(dtype, rank);
    return {
      inputs: [...first.specs(dtype), ...second.specs(dtype)],
      outputs: { result_indices, result_values, result_shape },
      kernel(...inputs) {
        const [a, b] = [first.read(...inputs.slice(0, split)), second.read(...inputs.slice(split))];
        if (String(a.shape) !== String(b.shape))
          throw invalid(`the sets are of shapes [${a.shape}] and [${b.shape}]`);
        const positions = [...new Set([...a.sets.keys(), ...b.sets.keys()])].sort(ascending);
        const rows = positions.map((position) => {
          const [left, right] = [a, b].map(({ sets }) => sets.get(position) ?? new Set<Member>());
          return [...new Set([...left, ...right])]
            .filter((item) => keeps(left.has(item), right.has(item)))
            .sort(ascending);
        });
        const indices = rows.flatMap((row, i) => {
          const coordinates = coordinatesOf(positions[i], a.shape);
          return row.flatMap((_, column) => [...coordinates, column]);
        });
        const values = rows
          .flat()
          .map((item): Element => (typeof item === "string" ? fromByteString(item) : item));
        return sparseTensor(dtype, indices, values, [...a.shape, longest(rows)]);
      },
    };
  };

export const sets: HostedOps = {
  DenseToDenseSetOperation: setOperation(DENSE, DENSE),
  DenseToSparseSetOperation: setOperation(DENSE, SPARSE),
  SparseToSparseSetOperation: setOperation(SPARSE, SPARSE),
  SetSize: (node, indices) => ({
    inputs: SPARSE.specs(node.dtype("T")),
    outputs: {
      size: specWith(
        "int32",
        indices.dims && indices.dims[1] > 0 ? new Array(indices.dims[1] - 1).fill(-1) : null,
      ),
    },
    kernel(...inputs) {
      const { shape, sets } = SPARSE.read(...inputs);
      checkCount(sizeOf(shape));
      const sizes = Array.from({ length: sizeOf(shape) }, (_, i) => sets.get(i)?.size ?? 0);
      return [rawTensor("int32", sizes, shape)];
    },
  }),
};
