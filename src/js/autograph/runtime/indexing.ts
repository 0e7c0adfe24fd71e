// `x[i]` and `x.length`.
import { plainValue } from "./conditions.js";
import { describe, df, isTypedArray, markWeak, Tensor, toWhole, Variable } from "./defun.js";
import { convert, isNumeric, isScalar, stacked } from "./operands.js";
import { refuse } from "./refusal.js";
import { lookInside } from "./watch.js";

/** Whether only the graph will know this tensor's elements. */
export const isLate = (x: Tensor): boolean =>
  !df.executingEagerly() && (x.node !== undefined || x instanceof Variable);

/** An index as an integer. As in JavaScript, any number that is whole will do. */
export function toIndex(key: Tensor | number | bigint): df.Index {
  if (!(key instanceof Tensor) || key.dtype.includes("int")) return key;
  if (isNumeric(key.dtype)) return toWhole(key, "int32", "an index");
  refuse(`an index must be a number, got ${describe(key)}; use ?: to choose by a condition`);
}

export const isIndex = (key: unknown): key is Tensor | number | bigint =>
  key instanceof Tensor || typeof key === "number" || typeof key === "bigint";

function gather(x: Tensor, key: Tensor | number | bigint): Tensor {
  const item = x.gather(toIndex(key));
  return x.weak ? markWeak(item, x.weak) : item;
}

export function at(object: unknown, key: unknown): unknown {
  if (object instanceof Tensor && isIndex(key)) return gather(object, key);
  if (key instanceof Tensor && (isLate(key) || !isScalar(key))) {
    const table = (Array.isArray(object) || isTypedArray(object)) && stacked(object);
    if (table) return gather(table, key);
    refuse(
      `a tensor can index only a tensor, or an array of numbers or tensors, got ` +
        `${describe(object)}; use if or switch to choose`,
    );
  }
  const item = (object as Record<string, unknown>)[plainValue(key) as string];
  if (typeof item === "object") lookInside(object);
  return item;
}

/** A size that is unknown while tracing is a tensor that acts as a plain number. */
export function length(object: unknown): unknown {
  if (!(object instanceof Tensor)) return (object as unknown[]).length;
  if (isScalar(object)) {
    if (object.dtype !== "string") return undefined;
    return (plainValue(object, "use df.strings.length") as string).length;
  }
  const size = object.dims?.[0] ?? -1;
  return size < 0 ? convert(object.dim(0), "whole") : size;
}
