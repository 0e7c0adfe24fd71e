// Rolling and repeating: ops that take the slices along an axis in another order, or more than once.
import { describe, invalid } from "../base/errors.js";
import { type TensorLike, toDType, toIndices, toTensor } from "../dispatch/convert.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import {
  type AxisOptions,
  fixedInteger,
  type Index,
  type Indices,
  knownShape,
  normalAxis,
  type Settings,
  settings,
  toInt32,
} from "./arguments.js";
import { floorDiv, maximum, mod, mul, sub } from "./arithmetic.js";
import { requireCounts } from "./counts.js";
import { range } from "./creation.js";
import { gather } from "./indexing.js";
import { concat } from "./joining.js";
import { broadcastTo, reshape, tile } from "./layout.js";
import { cumsum, sum } from "./reduce.js";
import { dim, rank, shape } from "./sizes.js";
import { split, unstack } from "./slicing.js";
import { searchSorted } from "./sorting.js";
import { cast } from "./values.js";

function lengthAlong(label: string, x: Tensor, axis: Index): Tensor {
  if (typeof axis === "object") return gather(shape(x), mod(toInt32(axis), rank(x)));
  const at = fixedInteger(label, "axis", axis);
  return dim(x, x.dims ? normalAxis(label, at, x.dims.length) : at);
}

/** The items of an integer or a list of them. */
function itemsOf(label: string, list: Indices): Index[] {
  if (typeof list !== "object") return [list];
  if (Array.isArray(list)) return list;
  const indices = toIndices(list, label);
  return indices.dims?.length ? unstack(indices) : [indices];
}

function rollAlong(x: Tensor, shift: Index, axis: Index): Tensor {
  const length = lengthAlong("roll", x, axis);
  const period = maximum(length, 1);
  const wide = toIndices(toDType(shift, "int64", "roll"), "roll");
  if (wide.dims?.length) throw invalid(`roll: a shift is one integer, got ${describe(wide)}`);
  const steps = toInt32(mod(wide, cast(period, wide.dtype)));
  // Two block copies are quickest. A gather keeps the static shape, and lets `vmap` vary the shift.
  return wide instanceof EagerTensor && length instanceof EagerTensor && typeof axis === "number"
    ? concat(split(x, [sub(length, steps), steps], { axis }).reverse(), axis)
    : gather(x, mod(sub(range(length), steps), period), { axis });
}

interface RollOptions {
  /** One axis or several. By default all elements move, as if `x` were flat. */
  axis?: Indices;
}

/**
 * Moves the elements `shift` places on along an axis; those that leave at one end come in at the
 * other. Several axes take one shift for all, or one for each.
 */
export function roll(
  x: TensorLike,
  shift: Indices,
  ...rest: Settings<Indices, RollOptions>
): Tensor {
  const input = toTensor(x, "roll");
  const { axis } = settings<RollOptions>("roll", rest, ["axis"]);
  if (axis === undefined) return reshape(roll(reshape(input, [-1]), shift, 0), shape(input));
  const [shifts, axes] = [shift, axis].map((list) => itemsOf("roll", list));
  if (shifts.length !== 1 && shifts.length !== axes.length) {
    throw invalid(`roll: got ${shifts.length} shifts for ${axes.length} axes`);
  }
  return axes.reduce<Tensor>(
    (y, along, i) => rollAlong(y, shifts[i] ?? shifts[0], along),
    input.operand(),
  );
}

/**
 * Repeats each slice along an axis, by default each element of `x` made flat. `repeats` is one count
 * for all, or a vector with one for each.
 */
export function repeat(
  x: TensorLike,
  repeats: Indices,
  ...rest: Settings<Index, AxisOptions>
): Tensor {
  const label = "repeat";
  const { axis } = settings<AxisOptions>(label, rest, ["axis"]);
  if (axis === undefined) return repeat(reshape(toTensor(x, label), [-1]), repeats, 0);
  const input = toTensor(x, label);
  const length = cast(lengthAlong(label, input, axis), "int64");
  // In int64, so that a total past the limit on sizes is refused and does not wrap.
  const counts = cast(toInt32(requireCounts(label, "repeats", repeats)), "int64");
  const sizes = knownShape(input);
  if (sizes && typeof repeats === "number" && typeof axis === "number") {
    const at = normalAxis(label, axis, sizes.length);
    const count = (part: readonly number[]) => part.reduce((a, b) => a * b, 1);
    const slices = reshape(input, [count(sizes.slice(0, at + 1)), 1, count(sizes.slice(at + 1))]);
    const result = sizes.map((size, i) => (i === at ? size * repeats : size));
    return reshape(tile(slices, [1, repeats, 1]), result);
  }
  if (counts.dims?.length === 0) {
    return gather(input, floorDiv(range(mul(length, counts)), maximum(counts, 1)), { axis });
  }
  const [given = -1, slices = -1] = [
    counts.dims?.[0],
    typeof axis === "number" ? input.dims?.at(axis) : -1,
  ];
  if (given !== 1 && given !== slices && given >= 0 && slices >= 0) {
    throw invalid(`repeat: got ${given} counts for ${slices} slices`);
  }
  const each = broadcastTo(counts, [length]);
  return gather(input, searchSorted(cumsum(each), range(sum(each)), { side: "right" }), { axis });
}
