// Ops that arrange the elements of one tensor in another way.
import { invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toDType, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import {
  type AxisOptions,
  choice,
  everyAxis,
  fixedIntegers,
  type Index,
  type Indices,
  normalAxis,
  type Settings,
  settings,
  toVector,
} from "./arguments.js";

/** The same elements in another shape. One size may be -1, for whatever is left. */
export const reshape = (x: TensorLike, shape: Indices): Tensor =>
  apply(ops.Reshape, [toTensor(x, "reshape"), toVector(shape, "reshape")]);

/** Inserts an axis of size 1, the first by default. -1 puts it last. */
export function expandDims(x: TensorLike, ...rest: Settings<Index, AxisOptions>): Tensor {
  const { axis = 0 } = settings<AxisOptions>("expandDims", rest, ["axis"]);
  return apply(ops.ExpandDims, [toTensor(x, "expandDims"), toIndices(axis, "expandDims")]);
}

interface AxesOptions {
  /** One axis or several, each counted from the end if it is negative. */
  axis?: Indices;
}

/** Removes the given axes, which have size 1, or else all that have size 1. */
export function squeeze(x: TensorLike, ...rest: Settings<Indices, AxesOptions>): Tensor {
  const { axis = [] } = settings<AxesOptions>("squeeze", rest, ["axis"]);
  return apply(ops.Squeeze, [toTensor(x, "squeeze")], {
    squeeze_dims: fixedIntegers("squeeze", "axis", axis),
  });
}

interface TransposeOptions {
  /** For each axis of the result, the axis of `x` that it is. */
  perm?: Indices;
}

/** Puts the axes in the order of `perm`, or else in reverse order. */
export function transpose(x: TensorLike, ...rest: Settings<Indices, TransposeOptions>): Tensor {
  const label = "transpose";
  const input = toTensor(x, label);
  let { perm = input.dims ? [...input.dims.keys()].reverse() : reverse(everyAxis(input, label)) } =
    settings<TransposeOptions>(label, rest, ["perm"]);
  if (Array.isArray(perm)) {
    perm = perm.map((axis, _, { length }) =>
      typeof axis === "number" && axis < 0 ? normalAxis(label, axis, length) : axis,
    );
  }
  return apply(ops.Transpose, [input, toVector(perm, label)]);
}

/** Reverses the order of the elements along the given axes, or else along all. */
export function reverse(x: TensorLike, ...rest: Settings<Indices, AxesOptions>): Tensor {
  const input = toTensor(x, "reverse");
  const { axis = everyAxis(input, "reverse") } = settings<AxesOptions>("reverse", rest, ["axis"]);
  return apply(ops.ReverseV2, [input, toVector(axis, "reverse")]);
}

/** Repeats the whole of `x` along each axis, as many times as `multiples` has for that axis. */
export const tile = (x: TensorLike, multiples: Indices): Tensor =>
  apply(ops.Tile, [toTensor(x, "tile"), toVector(multiples, "tile")]);

/** Repeats `x` along new leading axes, and along those of size 1, to reach `shape`. */
export const broadcastTo = (x: TensorLike, shape: Indices): Tensor =>
  apply(ops.BroadcastTo, [toTensor(x, "broadcastTo"), toVector(shape, "broadcastTo")]);

interface PadOptions {
  /** The scalar that a constant border holds, zero by default. */
  value?: TensorLike;
  /** A border may mirror `x` instead: "symmetric" repeats the edge, and "reflect" does not. */
  mode?: "constant" | "reflect" | "symmetric";
}

/** Puts a border around `x`. `paddings` has a pair of sizes, [before, after], for each axis. */
export function pad(
  x: TensorLike,
  paddings: Tensor | readonly (readonly Index[])[],
  ...rest: Settings<TensorLike, PadOptions>
): Tensor {
  const given = settings<PadOptions>("pad", rest, ["value", "mode"]);
  const mode = choice("pad", "mode", given.mode, ["constant", "reflect", "symmetric"]);
  const input = toTensor(x, "pad");
  const pairs = toIndices(paddings, "pad");
  const inputs = [input, pairs.dims?.[0] === 0 ? reshape(pairs, [0, 2]) : pairs];
  if (given.value === undefined) {
    return mode === "constant"
      ? apply(ops.Pad, inputs)
      : apply(ops.MirrorPad, inputs, { mode: mode.toUpperCase() });
  }
  if (mode !== "constant") throw invalid(`pad: the mode "${mode}" takes no value`);
  return apply(ops.PadV2, [...inputs, toDType(given.value, input.dtype, "pad")]);
}
