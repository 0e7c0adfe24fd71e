// Ops that cut parts out of a tensor.
import { describe, invalid } from "../base/errors.js";
import { apply, applyAll } from "../dispatch/apply.js";
import { type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import {
  type AxisOptions,
  fixedInteger,
  type Index,
  type Indices,
  normalAxis,
  type Settings,
  settings,
  sizeAlong,
  toInt32,
  toVector,
  widened,
} from "./arguments.js";
import { maximum, sub } from "./arithmetic.js";
import { pad } from "./layout.js";
import { onesLike } from "./like.js";
import { rank } from "./sizes.js";

/** `given` with an entry for each axis of `x`, where `missing` stands for those left off its end. */
function forEachAxis(x: Tensor, given: Indices, missing: number): Tensor {
  const list = typeof given === "number" ? [given] : given;
  if (x.dims && Array.isArray(list)) {
    return toIndices([...list, ...x.dims.slice(list.length).fill(missing)], "slice");
  }
  const vector = toVector(list, "slice");
  if (x.dims && vector.dims?.[0] === x.dims.length) return vector;
  return pad(vector, [[0, maximum(sub(rank(x), sizeAlong(vector, 0)), 0)]], missing);
}

interface SliceOptions {
  /** The size along each axis, where -1 is all that remains. */
  size?: Indices;
}

/**
 * The box of `size` that starts at `begin`. Axes left off the end of `begin` start at 0, and those
 * left off `size` run to their end.
 */
export function slice(
  x: TensorLike,
  begin: Indices,
  ...rest: Settings<Indices, SliceOptions>
): Tensor {
  const input = toTensor(x, "slice");
  const { size = [] } = settings<SliceOptions>("slice", rest, ["size"]);
  return apply(ops.Slice, [
    input,
    ...widened(forEachAxis(input, begin, 0), forEachAxis(input, size, -1)),
  ]);
}

/** Bit i of a mask bears on entry i of `begin`, `end` and `strides`. */
interface StridedSliceOptions {
  /** The step along each axis, 1 by default. A negative one goes backwards. */
  strides?: Indices;
  /** Starts from the edge, as a `begin` of null does. */
  beginMask?: number;
  /** Runs to the edge, as an `end` of null does. */
  endMask?: number;
  /** The entry stands for all the axes that have none. */
  ellipsisMask?: number;
  /** The entry inserts an axis of size 1. */
  newAxisMask?: number;
  /** The entry takes the one position `begin`, and drops the axis. */
  shrinkAxisMask?: number;
}

type Bounds = Indices | readonly (Index | null)[];

/** The bounds as a vector, and a mask of those that are open. */
function readBounds(bounds: Bounds): [Tensor, number] {
  if (!Array.isArray(bounds)) return [toVector(bounds as Indices, "stridedSlice"), 0];
  const vector = toVector(
    bounds.map((bound) => (bound === null ? 0 : bound)),
    "stridedSlice",
  );
  return [vector, bounds.reduce((mask, bound, i) => (bound === null ? mask | (1 << i) : mask), 0)];
}

/**
 * Python's `x[begin:end:stride, ...]`. A negative bound counts from the end, one past the edge
 * stops there, and null leaves that side open.
 */
export function stridedSlice(
  x: TensorLike,
  begin: Bounds,
  end: Bounds,
  ...rest: Settings<Indices, StridedSliceOptions>
): Tensor {
  const label = "stridedSlice";
  const masks = ["beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask"] as const;
  const given = settings<StridedSliceOptions>(label, rest, ["strides", ...masks]);
  const mask = (name: (typeof masks)[number]) => fixedInteger(label, name, given[name] ?? 0);
  const [from, openFrom] = readBounds(begin);
  const [to, openTo] = readBounds(end);
  const usual = () => (Array.isArray(begin) ? begin.map(() => 1) : onesLike(from));
  const strides = toVector(given.strides ?? usual(), label);
  return apply(ops.StridedSlice, [toTensor(x, label), ...widened(from, to, strides)], {
    begin_mask: mask("beginMask") | openFrom,
    end_mask: mask("endMask") | openTo,
    ellipsis_mask: mask("ellipsisMask"),
    new_axis_mask: mask("newAxisMask"),
    shrink_axis_mask: mask("shrinkAxisMask"),
  });
}

/**
 * Cuts `x` along an axis, the first by default: into a number of equal parts, or into parts of the
 * given sizes, of which one may be -1.
 */
export function split(
  x: TensorLike,
  parts: Indices,
  ...rest: Settings<Index, AxisOptions>
): Tensor[] {
  const input = toTensor(x, "split");
  const axis = toInt32(
    toIndices(settings<AxisOptions>("split", rest, ["axis"]).axis ?? 0, "split"),
  );
  if (typeof parts !== "object" || (parts instanceof Tensor && parts.rank === 0)) {
    return applyAll(ops.Split, [axis, input], {
      num_split: fixedInteger("split", "the number of parts", parts),
    });
  }
  const sizes = toVector(parts, "split");
  const count = sizes.dims?.[0] ?? -1;
  if (count < 0)
    throw invalid(`split: the number of sizes must be known while tracing, got ${describe(sizes)}`);
  return applyAll(ops.SplitV, [input, sizes, axis], { num_split: count });
}

interface UnstackOptions extends AxisOptions {
  /** The size of the axis, where a trace does not know it. */
  count?: number;
}

/** The slices of `x` along an axis, the first by default, each without that axis. */
export function unstack(x: TensorLike, ...rest: Settings<Index, UnstackOptions>): Tensor[] {
  const input = toTensor(x, "unstack");
  const given = settings<UnstackOptions>("unstack", rest, ["axis", "count"]);
  const axis = fixedInteger("unstack", "axis", given.axis ?? 0);
  const size = input.dims?.[normalAxis("unstack", axis, input.dims.length)] ?? -1;
  if (given.count === undefined && size < 0) {
    throw invalid(
      `unstack: axis ${axis} of ${describe(input)} has no known size; give its count, or use mapFn`,
    );
  }
  return applyAll(ops.Unpack, [input], {
    axis,
    num: fixedInteger("unstack", "count", given.count ?? size),
  });
}
