// Reading the arguments of the public ops: settings, axes and sizes, and the rules on dtypes that
// are stricter than those of the graph ops.
import { checkOptions, DefunError, describe, invalid } from "../base/errors.js";
import { isInexact } from "../base/spec.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Attrs } from "../graph/attrs.js";
import { EagerTensor, Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";

/** A size, an axis or a position: a whole number, or an integer scalar such as `x.dim(0)`. */
export type Index = number | bigint | Tensor;

/** A shape or a list of axes: an integer vector, or an array that mixes numbers and scalars. */
export type Indices = Index | readonly Index[] | Int32Array | BigInt64Array;

/** An op's last arguments: its options, of which the first may also be given by position. */
export type Settings<First, Options> =
  [options?: Options] | [first: First | null | undefined, options?: Options];

/** The option of an op that works along one axis. */
export interface AxisOptions {
  /** Counted from the end if it is negative. */
  axis?: Index;
}

export function isOptions(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  return !(value instanceof Tensor || Array.isArray(value) || ArrayBuffer.isView(value));
}

/**
 * Merges an op's last arguments into one object. Those before the options take `names` in order,
 * and null stands for the default.
 */
export function settings<Options extends object>(
  label: string,
  given: readonly unknown[],
  names: readonly (keyof Options & string)[],
): Options {
  const merged: Record<string, unknown> = {};
  let count = given.length;
  while (count > 0 && given[count - 1] == null) count--;
  const last = given[count - 1];
  if (isOptions(last)) {
    checkOptions(label, last, names);
    for (const name of names) merged[name] = (last as Options)[name] ?? undefined;
    count--;
  }
  if (count > names.length)
    throw invalid(`${label}: too many arguments, ${describe(given[count - 1])}`);
  for (let i = 0; i < count; i++) {
    if (given[i] == null) continue;
    if (merged[names[i]] !== undefined) throw invalid(`${label}: ${names[i]} is given twice`);
    merged[names[i]] = given[i];
  }
  return merged as Options;
}

/**
 * For an op with no settings, where NumPy's may have some. The index and the array that `map` and
 * `reduce` add are let through.
 */
export function refuseExtra(label: string, rest: readonly unknown[]): void {
  const isCallback = typeof rest[0] === "number" && Array.isArray(rest[1]) && rest[0] in rest[1];
  if (rest.length > 0 && !isCallback) settings(label, rest, []);
}

/** A setting that is true or false, and false by default. */
export function flag(label: string, name: string, value: unknown = false): boolean {
  if (typeof value === "boolean") return value;
  throw invalid(`${label}: ${name} must be true or false, got ${describe(value)}`);
}

/** A setting that is one of some words, in either case, and the first by default. */
export function choice<const Word extends string>(
  label: string,
  name: string,
  value: unknown,
  words: readonly Word[],
): Word {
  const wanted = typeof value === "string" ? value.toLowerCase() : (value ?? words[0]);
  const word = words.find((word) => word === wanted);
  if (word) return word;
  const list = words.map((word) => `"${word}"`).join(" or ");
  throw invalid(`${label}: ${name} must be ${list}, got ${describe(value)}`);
}

/** An integer that is fixed in the node, so that a symbolic tensor cannot stand for it. */
export function fixedInteger(label: string, name: string, value: unknown): number {
  const isIndex = value instanceof EagerTensor && value.rank === 0 && value.dtype.startsWith("int");
  const item = isIndex ? value.item() : value;
  if (typeof item === "bigint" || Number.isInteger(item)) return Number(item);
  const when = value instanceof Tensor ? " that is known while tracing" : "";
  throw invalid(`${label}: ${name} must be a whole number${when}, got ${describe(value)}`);
}

/** The same for a list, or for one integer in the place of a list. */
export function fixedIntegers(label: string, name: string, value: unknown): number[] {
  const isVector =
    value instanceof EagerTensor && value.rank === 1 && value.dtype.startsWith("int");
  const list = isVector ? value.toArray() : value;
  const items = Array.isArray(list) || ArrayBuffer.isView(list) ? (list as unknown[]) : [list];
  return Array.from(items, (item) => fixedInteger(label, name, item));
}

/** An integer vector. A single integer is a vector of one. */
export function toVector(value: Indices, label: string): Tensor {
  const indices = toIndices(typeof value === "number" ? [value] : value, label);
  if (indices.dims?.length) return indices;
  return apply(ops.Reshape, [indices, toIndices([indices.dims ? 1 : -1], label)]);
}

/** For the inputs that TensorFlow takes only as int32. */
export function toInt32(indices: Tensor): Tensor {
  return indices.dtype === "int64" ? apply(ops.Cast, [indices], { DstT: "int32" }) : indices;
}

/** Integer inputs that must share a dtype: int64 if any of them is. */
export function widened(...inputs: Tensor[]): Tensor[] {
  if (inputs.every((input) => input.dtype !== "int64")) return inputs;
  return inputs.map((x) => (x.dtype === "int32" ? apply(ops.Cast, [x], { DstT: "int64" }) : x));
}

/** The shape of `x`, if every size is known. */
export function knownShape(x: Tensor): readonly number[] | undefined {
  return x.dims && !x.dims.includes(-1) ? x.dims : undefined;
}

/** The size along an axis: a number where it is known, so that shapes made from it are. */
export function sizeAlong(x: Tensor, axis: number): number | Tensor {
  const size = x.dims?.at(axis) ?? -1;
  return size < 0 ? x.dim(axis) : size;
}

/** An axis counted from the front. */
export function normalAxis(label: string, axis: number, rank: number): number {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw invalid(`${label}: axis ${axis} is out of range for rank ${rank}`);
}

/** 0, 1, ... for each axis of `x`. */
export function everyAxis(x: Tensor, label: string): Tensor {
  if (x.dims) return toIndices([...x.dims.keys()], label);
  return apply(ops.Range, [toIndices(0, label), apply(ops.Rank, [x]), toIndices(1, label)]);
}

/** The operands of arithmetic. Bytes would wrap at 256, which nobody who adds pixels means. */
export function numbers(values: readonly TensorLike[], label: string): Tensor[] {
  const operands = alike(values, label);
  if (operands[0].dtype !== "uint8") return operands;
  throw invalid(
    `${label}: arithmetic on uint8 would wrap at 256, got ${describe(operands[0])}; cast it to int32 or float32`,
  );
}

/** The operands of an op whose results are fractions. */
export function floats(values: readonly TensorLike[], label: string, cure = ""): Tensor[] {
  const operands = alike(values, label);
  if (operands[0].dtype.startsWith("float")) return operands;
  const remedy = operands[0].dtype === "complex64" ? "take its real, imag or abs" : "cast it";
  throw invalid(
    `${label}: needs float32 or float64, got ${describe(operands[0])}; ${remedy}${cure}`,
  );
}

/** The same for an op that also takes complex numbers. */
export function inexact(values: readonly TensorLike[], label: string, cure = ""): Tensor[] {
  const operands = alike(values, label);
  return isInexact(operands[0]) ? operands : floats(operands, label, cure);
}

/** Applies an op as a step of `label`. In its error, `reword` puts back what the user gave. */
export function applyAs(
  label: string,
  reword: (message: string) => string,
  op: Op,
  inputs: readonly Tensor[],
  attrs?: Attrs,
): Tensor {
  try {
    return apply(op, inputs, attrs);
  } catch (error) {
    if (!(error instanceof DefunError)) throw error;
    throw new DefunError(error.code, reword(error.message).replace(op.label, label));
  }
}

/** Applies an op that takes one tensor and nothing else. */
export const unary = (op: Op, x: TensorLike): Tensor => apply(op, [toTensor(x, op.label)]);
