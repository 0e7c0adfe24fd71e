// Making tensors of JavaScript's values.
import { checkDType, CODES, type Complex, type DType } from "../base/dtype.js";
import { checkOptions, checkType, describe, invalid } from "../base/errors.js";
import { type Shape, sizeOf, toDims } from "../base/spec.js";
import { maxRank } from "../generated/schema.js";
import { scope } from "../graph/scope.js";
import {
  type AnyTypedArray,
  firstTensor,
  fromNested,
  fromScalar,
  fromTypedArray,
  isTypedArray,
} from "../values/elements.js";
import { type EagerTensor, type Scalar, Tensor } from "../values/tensor.js";
import { isNarrow, markWeak } from "../values/weak.js";
import { ops } from "../wasm/op.js";
import { apply } from "./apply.js";
import { strengthen, weakNumber, widenWeak } from "./weak.js";

/** Whatever an op takes in the place of a tensor. */
export type TensorLike = Tensor | Scalar | Complex | AnyTypedArray | readonly TensorLike[];

export interface TensorOptions {
  /** By default, numbers are float32, bigints int64, and a typed array keeps its type. */
  dtype?: DType;
  /** By default, that of the nested arrays. One size may be -1. */
  shape?: Shape;
  /** True by default. If false, a typed array is adopted, and must not change while in use. */
  copy?: boolean;
}

/** Stacks nested arrays that have tensors among their items. */
function pack(items: readonly unknown[], label: string, depth = 0): Tensor {
  const { dtype: common, weak } = firstTensor(items)!;
  if (depth === maxRank) throw invalid(`${label}: the arrays are cyclic, or nested too deep`);
  if (weak) {
    const rows = Array.from(items, (item) =>
      firstTensor(item) ? pack(item as unknown[], label, depth + 1) : item,
    );
    return apply(ops.Pack, alike(rows, label));
  }
  const rows = Array.from(items, (item) =>
    firstTensor(item) ? pack(item as unknown[], label, depth + 1) : convert(item, common, label),
  );
  const odd = rows.find((row) => row.dtype !== common);
  if (!odd) return apply(ops.Pack, rows);
  throw invalid(`${label}: an array holds both ${common} and ${describe(odd)}; cast one of them`);
}

/** A tensor keeps its dtype, unless it is weak and `dtype` is for numbers. */
function adapt(x: Tensor, dtype: DType | undefined, label: string): Tensor {
  const stays = !x.weak || !dtype || dtype === x.dtype || dtype === "bool" || dtype === "string";
  return stays ? x : strengthen(x, dtype, label);
}

/** Tensors and typed arrays keep their dtype; other values take `dtype`, if that is given. */
function convert(value: unknown, dtype: DType | undefined, label: string): Tensor {
  if (value instanceof Tensor) return adapt(value, dtype, label);
  let result: EagerTensor;
  if (typeof value !== "object") result = fromScalar(value, dtype, label);
  else if (isTypedArray(value))
    result = fromTypedArray(
      value,
      dtype === "string" || dtype === "bool" ? dtype : undefined,
      true,
      label,
    );
  else if (firstTensor(value)) return adapt(pack(value as unknown[], label), dtype, label);
  else result = fromNested(value, dtype, label);
  result.literal = scope !== undefined;
  return result;
}

/** `label` starts the message of an error. */
export const toTensor = (value: unknown, label: string): Tensor =>
  value instanceof Tensor ? value : convert(value, undefined, label);

/** A plain value in `dtype`, if it fits. A tensor or a typed array keeps its own. */
export function toDType(value: unknown, dtype: DType, label: string): Tensor {
  if (value instanceof Tensor && !value.weak) return value;
  checkDType(label, dtype);
  return convert(value, dtype, label);
}

/**
 * The same, for a caller that casts the result: a number in a float32 is left to that cast, and
 * no imaginary part is dropped by it.
 */
export function beforeCast(value: unknown, dtype: DType, label: string): Tensor {
  const first = value instanceof Tensor ? value : firstTensor(value);
  if (first?.dtype === "complex64" && dtype !== "complex64") {
    throw invalid(`${label}: needs ${dtype}, got ${describe(first)}; take its real, imag or abs`);
  }
  return first && isNarrow(first) ? toTensor(value, label) : toDType(value, dtype, label);
}

const isWeak = (value: unknown): value is Tensor =>
  value instanceof Tensor && value.weak !== undefined;

/** Operands of which none has a dtype of its own, and some are weak. */
function weakAlike(values: readonly unknown[], label: string): Tensor[] {
  const dtype = values.some((value) => isWeak(value) && value.dtype === "float64")
    ? "float64"
    : "float32";
  return values.map((value) => {
    if (isWeak(value)) return dtype === "float64" ? widenWeak(value) : value;
    return typeof value === "number"
      ? weakNumber(value, dtype)
      : markWeak(convert(value, dtype, label), "real");
  });
}

/** The operands of one op: plain values take the dtype of the first tensor among them. */
export function alike(values: readonly unknown[], label: string): Tensor[] {
  let lead = values.findIndex((value) => value instanceof Tensor && !value.weak);
  if (lead < 0) lead = values.findIndex((value) => isTypedArray(value) || firstTensor(value));
  if (lead < 0 && values.some(isWeak)) return weakAlike(values, label);
  if (lead < 0) lead = 0;
  const model = toTensor(values[lead], label);
  const tensors = [];
  for (let i = 0; i < values.length; i++) {
    const tensor = i === lead ? model : convert(values[i], model.dtype, label);
    if (tensor.code !== model.code) {
      const [a, b] = i < lead ? [tensor, model] : [model, tensor];
      throw invalid(`${label}: dtypes differ, ${describe(a)} and ${describe(b)}; cast one of them`);
    }
    tensors.push(tensor);
  }
  return tensors;
}

/** Indices, sizes or axes. Bare numbers are int32. */
export function toIndices(value: unknown, label: string): Tensor {
  const tensor = convert(value, "int32", label);
  if (tensor.code === CODES.int32 || tensor.code === CODES.int64) return tensor;
  if (tensor.code === CODES.uint8) return apply(ops.Cast, [tensor], { DstT: "int32" });
  throw invalid(
    `${label}: indices, sizes and axes must be integers, got ${describe(tensor)}; cast it`,
  );
}

/** The usual case, quickly: whole sizes above zero that multiply to `count`. */
function isShapeOf(shape: Shape, count: number): boolean {
  if (!Array.isArray(shape) || shape.length > maxRank) return false;
  let size = 1;
  for (let i = 0; i < shape.length; i++) {
    if (!Number.isInteger(shape[i]) || shape[i] < 1) return false;
    size *= shape[i];
  }
  return size === count;
}

/** The sizes that `shape` gives to `count` elements. */
function resolveShape(shape: Shape, count: number): readonly number[] {
  if (isShapeOf(shape, count)) return shape.slice();
  const open = Array.isArray(shape) ? shape.indexOf(-1) : -1;
  const dims = toDims("tensor", open < 0 ? shape : shape.map((n, i) => (i === open ? 1 : n)));
  if (!dims || dims.includes(-1)) throw invalid("tensor: every size of the shape must be known");
  const size = sizeOf(dims);
  if (open < 0 && size === count) return dims;
  if (open >= 0 && count % size === 0) return dims.map((n, i) => (i === open ? count / size : n));
  throw invalid(`tensor: ${count} elements do not make the shape [${shape}]`);
}

function fromTensor(given: Tensor, { dtype, shape }: TensorOptions): Tensor {
  const value = given.weak ? strengthen(given, dtype ?? "float32", "tensor") : given;
  if (dtype && dtype !== value.dtype) {
    throw invalid(`tensor: expected ${dtype}, got ${describe(value)}; cast it`);
  }
  if (shape) return apply(ops.Reshape, [value, toIndices(shape, "tensor")]);
  return value.operand();
}

const OPTIONS = ["dtype", "shape", "copy"];

/**
 * A tensor of a number, bigint, boolean or string, of nested arrays of those, or of a typed array.
 * The bytes of a string can be given as a `Uint8Array`, with the dtype "string". A complex number is
 * `{re, im}`, or with the dtype "complex64", two items of a typed array.
 */
export function tensor(values: TensorLike, options: TensorOptions = {}): Tensor {
  checkOptions("tensor", options, OPTIONS);
  const { dtype, shape, copy } = options;
  if (dtype !== undefined) checkDType("tensor", dtype);
  checkType("tensor", "copy", copy, "boolean");
  let result: EagerTensor;
  if (isTypedArray(values)) result = fromTypedArray(values, dtype, copy !== false, "tensor");
  else if (values instanceof Tensor || firstTensor(values)) {
    return fromTensor(convert(values, dtype, "tensor"), options);
  } else result = fromNested(values, dtype, "tensor");
  // Nobody has seen the tensor yet.
  if (shape !== undefined) (result as { dims: Shape }).dims = resolveShape(shape, result.count);
  if (!scope) return result;
  // In graph mode it may be fetched, and under control dependencies it must wait: it needs its node now.
  const isNode = scope.kind === "graph" || scope.control.length > 0;
  result.literal = true;
  return isNode ? apply(ops.Const, [], { value: result }) : result;
}
