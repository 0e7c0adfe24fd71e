// Ops that order elements, or find the distinct ones. NaN counts as larger than any number.
import { invalid } from "../base/errors.js";
import { applyAll } from "../dispatch/apply.js";
import { type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { alongLastAxis } from "./along.js";
import {
  type AxisOptions,
  choice,
  type Index,
  type Settings,
  settings,
  sizeAlong,
} from "./arguments.js";
import { sub } from "./arithmetic.js";
import { reverse } from "./layout.js";

interface Found {
  values: Tensor;
  /** In int32. */
  indices: Tensor;
}

interface TopKOptions {
  /** How many to take, 1 by default. */
  k?: Index;
}

/** The `k` largest elements along the last axis, largest first, and where they are. */
export function topK(x: TensorLike, ...rest: Settings<Index, TopKOptions>): Found {
  const { k = 1 } = settings<TopKOptions>("topK", rest, ["k"]);
  const [values, indices] = applyAll(ops.TopKV2, [toTensor(x, "topK"), toIndices(k, "topK")]);
  return { values, indices };
}

interface SortOptions extends AxisOptions {
  /** Ascending by default. */
  direction?: "ascending" | "descending";
}

function ordered(
  label: string,
  part: keyof Found,
  x: TensorLike,
  rest: readonly unknown[],
): Tensor {
  const given = settings<SortOptions>(label, rest, ["axis", "direction"]);
  const direction = choice(label, "direction", given.direction, ["ascending", "descending"]);
  return alongLastAxis(label, x, given.axis, (rows) => {
    if (rows.rank === 0) throw invalid(`${label}: a scalar has no axis to sort along`);
    const length = sizeAlong(rows, -1);
    if (direction === "descending") return topK(rows, length)[part];
    // Reversing twice keeps ties in order, and unlike negating it suits every integer and NaN.
    const found = reverse(topK(reverse(rows, -1), length)[part], -1);
    return part === "values"
      ? found
      : sub(typeof length === "number" ? length - 1 : sub(length, 1), found);
  });
}

/** Sorts along an axis, the last by default. */
export const sort = (x: TensorLike, ...rest: Settings<Index, SortOptions>): Tensor =>
  ordered("sort", "values", x, rest);

/** The int32 positions that would sort an axis, the last by default. Ties keep their order. */
export const argSort = (x: TensorLike, ...rest: Settings<Index, SortOptions>): Tensor =>
  ordered("argSort", "indices", x, rest);

/** The distinct elements of a vector as they first appear, and which of them each element is. */
export function unique(x: TensorLike): Found {
  const [values, indices] = applyAll(ops.Unique, [toTensor(x, "unique")]);
  return { values, indices };
}
