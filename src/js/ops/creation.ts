// Ops that make a tensor from sizes and numbers.
import type { DType } from "../base/dtype.js";
import { describe, invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import { Tensor } from "../values/tensor.js";
import { wideWeakness } from "../values/weak.js";
import { ops } from "../wasm/op.js";
import {
  choice,
  type Index,
  type Indices,
  isOptions,
  type Settings,
  settings,
  sizeAlong,
} from "./arguments.js";
import { constantOf, converted, type DTypeOptions, filled } from "./constants.js";
import { broadcastTo, reshape } from "./layout.js";

/** A tensor of zeros, false or empty strings. It is float32 by default. */
export function zeros(shape: Indices, ...rest: Settings<DType, DTypeOptions>): Tensor {
  const { dtype = "float32" } = settings<DTypeOptions>("zeros", rest, ["dtype"]);
  return filled(shape, constantOf(0, dtype, "zeros"), "zeros");
}

/** A tensor of ones, or of true. It is float32 by default. */
export function ones(shape: Indices, ...rest: Settings<DType, DTypeOptions>): Tensor {
  const { dtype = "float32" } = settings<DTypeOptions>("ones", rest, ["dtype"]);
  return filled(shape, constantOf(1, dtype, "ones"), "ones");
}

/** A tensor whose every element is the scalar `value`. */
export function fill(
  shape: Indices,
  value: TensorLike,
  ...rest: Settings<DType, DTypeOptions>
): Tensor {
  const { dtype } = settings<DTypeOptions>("fill", rest, ["dtype"]);
  return filled(shape, dtype ? converted(value, dtype, "fill") : toTensor(value, "fill"), "fill");
}

interface RangeOptions extends DTypeOptions {
  /** The step, 1 by default. */
  delta?: Index;
}

/**
 * Numbers from `start` up to, but without, `limit`; `range(n)` counts from 0. The dtype is that of
 * the tensors among the arguments, else int32 if all are whole numbers, else float32.
 */
export function range(
  start: Index,
  ...rest: Settings<Index, RangeOptions> | [limit: Index, delta: Index, options?: DTypeOptions]
): Tensor {
  const given = settings<RangeOptions & { limit?: Index }>("range", rest, [
    "limit",
    "delta",
    "dtype",
  ]);
  const { limit, delta = 1 } = given;
  const bounds = limit === undefined ? [0, start, delta] : [start, limit, delta];
  const dtype = given.dtype ?? rangeDType(bounds);
  const inputs = dtype ? bounds.map((x) => converted(x, dtype, "range")) : alike(bounds, "range");
  return apply(ops.Range, inputs);
}

function rangeDType(bounds: readonly Index[]): DType | undefined {
  const isCount = (x: Index) => x instanceof Tensor && wideWeakness(x) === "whole";
  if (bounds.some((x) => x instanceof Tensor && !isCount(x))) return undefined;
  if (bounds.some((x) => typeof x === "bigint")) return "int64";
  return bounds.every((x) => Number.isInteger(x) || isCount(x)) ? "int32" : "float32";
}

/** `count` evenly spaced floats from `start` to `stop`, both included. */
export function linspace(
  start: number | Tensor,
  stop: number | Tensor,
  count: Index,
  ...rest: Settings<DType, DTypeOptions>
): Tensor {
  const { dtype } = settings<DTypeOptions>("linspace", rest, ["dtype"]);
  const ends = [start, stop].map((x) => (dtype ? converted(x, dtype, "linspace") : x));
  return apply(ops.LinSpace, [...alike(ends, "linspace"), toIndices(count, "linspace")]);
}

interface EyeOptions extends DTypeOptions {
  /** As many as the rows by default. */
  columns?: Index;
}

/** A matrix with ones on its diagonal and zeros elsewhere. */
export function eye(rows: Index, ...rest: Settings<Index, EyeOptions>): Tensor {
  const { columns = rows, dtype = "float32" } = settings<EyeOptions>("eye", rest, [
    "columns",
    "dtype",
  ]);
  const size = toIndices([rows, columns], "eye");
  return apply(ops.MatrixBandPart, [
    filled(size, constantOf(1, dtype, "eye"), "eye"),
    toIndices(0, "eye"),
    toIndices(0, "eye"),
  ]);
}

interface MeshgridOptions {
  /** With "xy", the default, the first vector runs along axis 1 and the second along axis 0. */
  indexing?: "xy" | "ij";
}

/** The coordinates of a grid: each vector, repeated along the axes of all the others. */
export function meshgrid(
  ...args: TensorLike[] | [...vectors: TensorLike[], options: MeshgridOptions]
): Tensor[] {
  const label = "meshgrid";
  const count = args.length - Number(isOptions(args.at(-1)));
  const { indexing } = settings<MeshgridOptions>(label, args.slice(count), ["indexing"]);
  const isSwapped = choice(label, "indexing", indexing, ["xy", "ij"]) === "xy" && count > 1;
  const axisOf = (i: number) => (isSwapped && i < 2 ? 1 - i : i);
  const vectors = args.slice(0, count).map((arg) => {
    const x = toTensor(arg, label);
    if (!x.dims || x.dims.length <= 1) return reshape(x, [-1]);
    throw invalid(`${label}: each argument is a vector, got ${describe(x)}`);
  });
  const sizes = vectors.map((_, axis) => sizeAlong(vectors[axisOf(axis)], 0));
  return vectors.map((x, i) => {
    const alone = sizes.map((size, axis) => (axis === axisOf(i) ? size : 1));
    return broadcastTo(reshape(x, alone), sizes);
  });
}
