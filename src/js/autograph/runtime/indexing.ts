// `x[i]` and `x.length`.
import { plainValue } from "./conditions.js";
import { describe, df, isTypedArray, Tensor, toWhole, Variable } from "./defun.js";
import { convert, isNumeric, isScalar, stacked } from "./operands.js";
import { refuse } from "./refusal.js";
import { lookInside } from "./watch.js";

/** Whether only the graph will know this tensor's elements. */
export const isSymbolic = (x: Tensor): boolean =>
  !df.executingEagerly() && (x.node !== undefined || x instanceof Variable);

/** An index as an integer. As in JavaScript, any number that is whole will do. */
export function toIndex(key: Tensor | number | bigint): df.Index {
  if (!(key instanceof Tensor) || key.dtype.includes("int")) return key;
  if (isNumeric(key.dtype)) return toWhole(key, "int32", "an index");
  refuse(`an index must be a number, got ${describe(key)}; use ?: to choose by a condition`);
}

export const isIndex = (key: unknown): key is Tensor | number | bigint =>
  key instanceof Tensor || typeof key === "number" || typeof key === "bigint";

export function at(object: unknown, key: unknown): unknown {
  if (object instanceof Tensor && isIndex(key)) return object.gather(toIndex(key));
  if (key instanceof Tensor && (isSymbolic(key) || !isScalar(key))) {
    const table = (Array.isArray(object) || isTypedArray(object)) && stacked(object);
    if (table) return table.gather(toIndex(key));
    refuse(
      `a tensor can index only a tensor, or an array of numbers or tensors, got ` +
        `${describe(object)}; use if or switch to choose`,
    );
  }
  const item = (object as Record<string, unknown>)[plainValue(key) as string];
  if (typeof item === "object") lookInside(object);
  return item;
}

const lateSizes = new WeakSet<object>();

/** Whether a value is a size that the trace does not know. */
export const isUnknown = (value: unknown): boolean =>
  value === df.unknown || lateSizes.has(value as object);

/** A size that is unknown while tracing is a tensor that acts as a plain number. */
function lateSize(x: Tensor, axis: number): Tensor {
  const size = convert(x.dim(axis), "whole");
  lateSizes.add(size);
  return size;
}

/** `x.shape[axis]`. */
export function sizeAt(object: unknown, axis: unknown): unknown {
  const isLateSize =
    object instanceof Tensor &&
    typeof axis === "number" &&
    (object.dims ? object.dims[axis] < 0 : axis >= 0);
  return isLateSize ? lateSize(object, axis) : at((object as Tensor).shape, axis);
}

export function length(object: unknown): unknown {
  if (!(object instanceof Tensor)) return (object as unknown[]).length;
  if (isScalar(object)) {
    if (object.dtype !== "string") return undefined;
    return (plainValue(object, "use df.strings.length") as string).length;
  }
  const size = object.dims?.[0] ?? -1;
  return size < 0 ? lateSize(object, 0) : size;
}
