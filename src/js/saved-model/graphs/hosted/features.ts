// The features of `tf.Example` and `tf.SequenceExample`, gathered over a batch into tensors.
import type { DType } from "../../../index.js";
import { invalid, sizeOf } from "../../../internal.js";
import type { Message } from "../../format/protobuf.js";
import type { RawTensor } from "../../format/values.js";
import {
  checkCount,
  type Element,
  elementsOf,
  longest,
  NO_BYTES,
  padded,
  rawTensor,
  rowSplits,
  sparseTensor,
} from "./elements.js";

export type Example = Message<"Example">;

/** A feature to read. */
export interface Column {
  key: string;
  dtype: DType;
}

/** The examples, and the shape that they came in: a vector, or a scalar. */
export interface Batch {
  examples: readonly Example[];
  shape: readonly number[];
}

const KINDS = { string: "strings", float32: "floats", int64: "longs" } as const;

export const isFeatureDType = (dtype: DType): boolean => dtype in KINDS;

const refuse = ({ key }: Column, example: number, cause: string) =>
  invalid(`the feature ${JSON.stringify(key)} of example ${example} ${cause}`);

/** Undefined if the feature is absent, or is of no kind. */
function valuesOf(
  feature: Message<"Feature"> | undefined,
  column: Column,
  example: number,
): Element[] | undefined {
  const found = Object.entries(KINDS).find(([, kind]) => feature?.[kind]);
  if (!found) return undefined;
  const [dtype, kind] = found;
  if (dtype !== column.dtype) throw refuse(column, example, `is ${dtype}, not ${column.dtype}`);
  return feature![kind]!.values;
}

/** Messages that were concatenated count as one, in which the last value of a key stands. */
function lastEntry<T>(maps: readonly { entries: Map<string, T> }[], key: string): T | undefined {
  return maps.reduce<T | undefined>((found, { entries }) => entries.get(key) ?? found, undefined);
}

const contextRows = ({ examples }: Batch, column: Column) =>
  examples.map(({ features }, i) => valuesOf(lastEntry(features, column.key), column, i));

/** For each example that has the list, the values at each step. */
const listRows = ({ examples }: Batch, column: Column) =>
  examples.map(({ lists }, i) =>
    lastEntry(lists, column.key)?.steps.map((step) => valuesOf(step, column, i) ?? []),
  );

const orEmpty = <T>(rows: readonly (T[] | undefined)[]): T[][] => rows.map((row) => row ?? []);

/** A sparse tensor of arrays that are nested `depth` deep, without the first axis of a lone example. */
function sparseOf(
  batch: Batch,
  rows: readonly unknown[],
  depth: number,
  dtype: DType,
): RawTensor[] {
  const rank = depth - 1 + batch.shape.length;
  const [indices, values]: Element[][] = [[], []];
  const shape = new Array<number>(rank).fill(0);
  function visit(items: readonly unknown[], path: number[]): void {
    shape[path.length] = Math.max(shape[path.length], items.length);
    for (const [i, item] of items.entries()) {
      if (path.length + 1 < rank) visit(item as unknown[], [...path, i]);
      else {
        indices.push(...path, i);
        values.push(item as Element);
      }
    }
    checkCount(values.length);
  }
  visit(batch.shape.length > 0 ? rows : (rows[0] as unknown[]), []);
  return sparseTensor(dtype, indices, values, shape);
}

export const sparseFeature = (batch: Batch, column: Column): RawTensor[] =>
  sparseOf(batch, orEmpty(contextRows(batch, column)), 2, column.dtype);

export const sparseList = (batch: Batch, column: Column): RawTensor[] =>
  sparseOf(batch, orEmpty(listRows(batch, column)), 3, column.dtype);

/** Its values and its row splits. */
export function raggedFeature(batch: Batch, column: Column, splits: DType): RawTensor[] {
  const rows = orEmpty(contextRows(batch, column));
  return [rawTensor(column.dtype, rows.flat()), rowSplits(splits, rows)];
}

/** Its values, and its outer and inner row splits. */
export function raggedList(batch: Batch, column: Column, splits: DType): RawTensor[] {
  const rows = orEmpty(listRows(batch, column));
  return [
    rawTensor(column.dtype, rows.flat(2)),
    rowSplits(splits, rows),
    rowSplits(splits, rows.flat()),
  ];
}

/** A feature whose first size is left open, and which is padded to the longest in the batch. */
function paddedFeature(
  batch: Batch,
  column: Column,
  inner: readonly number[],
  filler: RawTensor,
): RawTensor {
  if (filler.elements.length !== 1)
    throw invalid(`${JSON.stringify(column.key)} needs one value to pad with`);
  const rows = orEmpty(contextRows(batch, column));
  const width = sizeOf(inner);
  const odd = rows.findIndex(({ length }) => length % width);
  if (odd >= 0)
    throw refuse(column, odd, `has ${rows[odd].length} values, which is no multiple of ${width}`);
  const shape = [...batch.shape, width && longest(rows) / width, ...inner];
  return padded(column.dtype, rows, shape, filler.elements[0]);
}

/** An empty `fallback` means that the feature is required. */
export function denseFeature(
  batch: Batch,
  column: Column,
  dims: readonly number[],
  fallback: RawTensor,
): RawTensor {
  if (dims[0] < 0) return paddedFeature(batch, column, dims.slice(1), fallback);
  const usual = fallback.elements.length > 0 ? elementsOf(fallback) : undefined;
  const rows = contextRows(batch, column).map((found, i) => {
    const row = found ?? usual;
    if (!row) throw refuse(column, i, "is missing, and has no default");
    if (row.length !== sizeOf(dims))
      throw refuse(column, i, `has ${row.length} values, for the shape [${dims}]`);
    return row;
  });
  return padded(column.dtype, rows, [...batch.shape, ...dims], 0);
}

/** Its values, padded to the most steps, and the number of steps of each example. */
export function denseList(
  batch: Batch,
  column: Column,
  dims: readonly number[],
  mayLack: boolean,
): RawTensor[] {
  const rows = listRows(batch, column).map((steps, i) => {
    if (!steps && !mayLack) throw refuse(column, i, "is missing, and allow_missing is not set");
    const odd = steps?.find(({ length }) => length !== sizeOf(dims));
    if (odd) throw refuse(column, i, `has a step of ${odd.length} values, for the shape [${dims}]`);
    return steps ?? [];
  });
  const shape = [...batch.shape, longest(rows), ...dims];
  return [
    padded(
      column.dtype,
      rows.map((steps) => steps.flat()),
      shape,
      column.dtype === "string" ? NO_BYTES : 0,
    ),
    rawTensor(
      "int64",
      rows.map(({ length }) => length),
      batch.shape,
    ),
  ];
}
