// Ops on string tensors. A string is any bytes; JavaScript's strings go in and out as UTF-8.
import type { DType } from "../../base/dtype.js";
import { checkType, describe, invalid } from "../../base/errors.js";
import { apply, applyAll } from "../../dispatch/apply.js";
import { type TensorLike, toDType, toIndices, toTensor } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import {
  choice,
  everyAxis,
  fixedInteger,
  flag,
  type Indices,
  type Settings,
  settings,
  toInt32,
  widened,
} from "../arguments.js";
import { broadcastTo, expandDims, reverse } from "../layout.js";
import { shape } from "../sizes.js";
import { slice } from "../slicing.js";
import { SparseTensor } from "../sparse/sparse-tensor.js";

export { equal } from "../logic.js";

const toStrings = (x: TensorLike, label: string): Tensor => toDType(x, "string", label);

interface UnitOptions {
  /** What is counted: bytes, by default, or the code points of UTF-8. */
  unit?: "byte" | "character";
}

const unitOf = (label: string, unit: unknown) =>
  choice(label, "unit", unit, ["byte", "character"]) === "byte" ? "BYTE" : "UTF8_CHAR";

/** The length of each string, as int32. */
export function length(x: TensorLike, ...rest: [options?: UnitOptions]): Tensor {
  const label = "strings.length";
  const { unit } = settings<UnitOptions>(label, rest, ["unit"]);
  return apply(ops.StringLength, [toStrings(x, label)], { unit: unitOf(label, unit) });
}

/** Changes the ASCII letters to lower case. */
export const lower = (x: TensorLike): Tensor =>
  apply(ops.StringLower, [toStrings(x, "strings.lower")]);

/** Changes the ASCII letters to upper case. */
export const upper = (x: TensorLike): Tensor =>
  apply(ops.StringUpper, [toStrings(x, "strings.upper")]);

/** Drops the white space at both ends. */
export const strip = (x: TensorLike): Tensor =>
  apply(ops.StringStrip, [toStrings(x, "strings.strip")]);

/** Up to `count` bytes from `start` on, which counts from the end if it is negative. */
export function substr(
  x: TensorLike,
  start: Indices,
  count: Indices,
  ...rest: [options?: UnitOptions]
): Tensor {
  const label = "strings.substr";
  const { unit } = settings<UnitOptions>(label, rest, ["unit"]);
  const bounds = widened(toIndices(start, label), toIndices(count, label));
  // The op wants both in one shape.
  const [from, size] = bounds.map((bound, i) =>
    bound.dims?.length === 0 && bounds[1 - i].dims?.length !== 0
      ? broadcastTo(bound, shape(bounds[1 - i]))
      : bound,
  );
  return apply(ops.Substr, [toStrings(x, label), from, size], { unit: unitOf(label, unit) });
}

interface JoinOptions {
  /** What goes between, nothing by default. */
  separator?: string;
}

/** Joins tensors of one shape element by element. A scalar goes with every element. */
export function join(
  inputs: readonly TensorLike[],
  ...rest: Settings<string, JoinOptions>
): Tensor {
  const label = "strings.join";
  const { separator } = settings<JoinOptions>(label, rest, ["separator"]);
  checkType(label, "separator", separator, "string");
  if (!Array.isArray(inputs) || inputs.length === 0) {
    throw invalid(
      `${label}: expected an array of tensors, got ${describe(inputs)}; see reduceJoin`,
    );
  }
  return apply(
    ops.StringJoin,
    inputs.map((x) => toStrings(x, label)),
    { separator },
  );
}

interface ReduceJoinOptions extends JoinOptions {
  /** By default every axis, in the order of the elements. */
  axis?: Indices;
  /** Keeps the joined axes, with size 1. */
  keepDims?: boolean;
}

/** Joins the strings along some axes. */
export function reduceJoin(x: TensorLike, ...rest: Settings<Indices, ReduceJoinOptions>): Tensor {
  const label = "strings.reduceJoin";
  const given = settings<ReduceJoinOptions>(label, rest, ["axis", "keepDims", "separator"]);
  checkType(label, "separator", given.separator, "string");
  const input = toStrings(x, label);
  // The op joins along its first axis first.
  const axes =
    given.axis === undefined ? reverse(everyAxis(input, label), 0) : toIndices(given.axis, label);
  return apply(ops.ReduceJoin, [input, toInt32(axes)], {
    keep_dims: flag(label, "keepDims", given.keepDims),
    separator: given.separator,
  });
}

interface SplitOptions {
  /** By default, any run of white space. */
  separator?: TensorLike;
  /** The most cuts that are made in one string. */
  maxSplit?: number;
}

/** The tokens of each string of a vector, as the rows of a sparse matrix. A scalar gives a vector. */
export function split(x: TensorLike, ...rest: Settings<TensorLike, SplitOptions>): SparseTensor {
  const label = "strings.split";
  const { separator = "", maxSplit = -1 } = settings<SplitOptions>(label, rest, [
    "separator",
    "maxSplit",
  ]);
  const input = toStrings(x, label);
  const isScalar = input.dims?.length === 0;
  const [indices, values, denseShape] = applyAll(
    ops.StringSplitV2,
    [isScalar ? expandDims(input, 0) : input, toStrings(separator, label)],
    { maxsplit: fixedInteger(label, "maxSplit", maxSplit) },
  );
  if (!isScalar) return new SparseTensor(indices, values, denseShape);
  return new SparseTensor(slice(indices, [0, 1]), values, slice(denseShape, [1]));
}

/** A number below `count` for each string, as int64: TensorFlow's `to_hash_bucket_fast`. */
export function toHashBucket(x: TensorLike, count: number | bigint): Tensor {
  const label = "strings.toHashBucket";
  return apply(ops.StringToHashBucketFast, [toStrings(x, label)], { num_buckets: count });
}

/** Reads each string as a number, of float32 by default. A string that is none is an error. */
export function toNumber(x: TensorLike, ...rest: Settings<DType, { dtype?: DType }>): Tensor {
  const label = "strings.toNumber";
  const { dtype } = settings<{ dtype?: DType }>(label, rest, ["dtype"]);
  return apply(ops.StringToNumber, [toStrings(x, label)], { out_type: dtype });
}

interface FromNumberOptions {
  /** The digits after the point, for floats. By default 6. */
  precision?: number;
  /** Writes floats with an exponent. */
  scientific?: boolean;
  /** Scientific or not, whichever is shorter. */
  shortest?: boolean;
  /** Pads on the left to this length. */
  width?: number;
  /** What pads, a space or "0". */
  fill?: string;
}

/** Writes each number or bool as a string. */
export function fromNumber(x: TensorLike, ...rest: [options?: FromNumberOptions]): Tensor {
  const label = "strings.fromNumber";
  const names = ["precision", "scientific", "shortest", "width", "fill"] as const;
  return apply(ops.AsString, [toTensor(x, label)], {
    ...settings<FromNumberOptions>(label, rest, names),
  });
}
