// Ops that read and write elements by their indices. An index out of range is an error.
import { invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import { Variable } from "../dispatch/variable.js";
import type { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import {
  type AxisOptions,
  fixedInteger,
  type Index,
  type Indices,
  numbers,
  refuseExtra,
  type Settings,
  settings,
  toInt32,
  toVector,
  unary,
  widened,
} from "./arguments.js";
import { QuantizedWeights } from "./quantized.js";

type Positions = TensorLike | Indices | readonly (readonly Index[])[];

interface GatherOptions extends AxisOptions {
  /** How many leading axes `x` and `indices` share. Each position along them has its own indices. */
  batchDims?: number;
}

/**
 * The slices of `x` at `indices` along an axis, by default the first that is not a batch axis. The
 * axes of `indices` take the place of that one.
 */
export function gather(
  x: TensorLike | QuantizedWeights,
  indices: Positions,
  ...rest: Settings<Index, GatherOptions>
): Tensor {
  const given = settings<GatherOptions>("gather", rest, ["axis", "batchDims"]);
  const positions = toIndices(indices, "gather");
  let batchDims = fixedInteger("gather", "batchDims", given.batchDims ?? 0);
  if (batchDims < 0 && -batchDims <= (positions.dims?.length ?? 0))
    batchDims += positions.dims!.length;
  const takesRows = batchDims === 0 && (given.axis ?? 0) === 0;
  if (x instanceof QuantizedWeights) {
    if (takesRows) return x.rows(positions);
    throw invalid("gather: quantized weights give only rows, with axis 0; dequantize() them");
  }
  if (x instanceof Variable && takesRows) {
    return apply(ops.ResourceGather, [x.handle, positions], { dtype: x.dtype });
  }
  const axis = toIndices(given.axis ?? batchDims, "gather");
  return apply(ops.GatherV2, [toTensor(x, "gather"), positions, axis], { batch_dims: batchDims });
}

/** The elements or slices of `x` at the coordinates that lie along the last axis of `indices`. */
export const gatherNd = (x: TensorLike, indices: Positions): Tensor =>
  apply(ops.GatherNd, [toTensor(x, "gatherNd"), toIndices(indices, "gatherNd")]);

/** The coordinates of the elements that are true or not zero, as the rows of an int32 matrix. */
export const argWhere = (x: TensorLike): Tensor => toInt32(unary(ops.Where, x));

/** Zeros of `shape`, with `updates` added at the coordinates along the last axis of `indices`. */
export function scatterNd(indices: Positions, updates: TensorLike, shape: Indices): Tensor {
  const [positions, sizes] = widened(toIndices(indices, "scatterNd"), toVector(shape, "scatterNd"));
  return apply(ops.ScatterNd, [positions, ...numbers([updates], "scatterNd"), sizes]);
}

/** A copy of `x` with `updates` added at the coordinates along the last axis of `indices`. */
export function scatterAdd(x: TensorLike, indices: Positions, updates: TensorLike): Tensor {
  const [target, values] = numbers([x, updates], "scatterAdd");
  return apply(ops.TensorScatterAdd, [target, toIndices(indices, "scatterAdd"), values]);
}

function scatterWith(op: Op, x: TensorLike, indices: Positions, updates: TensorLike): Tensor {
  const [target, values] = alike([x, updates], op.label);
  return apply(op, [target, toIndices(indices, op.label), values]);
}

/** A copy of `x` in which each element is the largest of itself and its `updates`. */
export function scatterMax(
  x: TensorLike,
  indices: Positions,
  updates: TensorLike,
  ...rest: []
): Tensor {
  refuseExtra("scatterMax", rest);
  return scatterWith(ops.TensorScatterMax, x, indices, updates);
}

/** A copy of `x` in which each element is the smallest of itself and its `updates`. */
export function scatterMin(
  x: TensorLike,
  indices: Positions,
  updates: TensorLike,
  ...rest: []
): Tensor {
  refuseExtra("scatterMin", rest);
  return scatterWith(ops.TensorScatterMin, x, indices, updates);
}

/** A copy of `x` with `updates` written at the coordinates in `indices`. Where one repeats, the last stays. */
export const scatterUpdate = (x: TensorLike, indices: Positions, updates: TensorLike): Tensor =>
  scatterWith(ops.TensorScatterUpdate, x, indices, updates);
