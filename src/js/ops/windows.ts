// Reading the options of ops that slide a window along one, two or three axes.
import { invalid } from "../base/errors.js";
import type { Tensor } from "../values/tensor.js";
import { choice, fixedIntegers } from "./arguments.js";
import { ensureShape } from "./values.js";

/** One number for all the axes that a window moves along, or one for each. */
export type Extent = number | readonly number[];

export interface WindowOptions {
  /** How far the window moves at each step: by default, 1 for a convolution and its size for a pool. */
  strides?: Extent;
  /**
   * "valid", the default, adds none, and "same" keeps the size at a stride of 1. Or how much to add:
   * on every side, along each axis, or for each axis as [before, after].
   */
  padding?: "valid" | "same" | Extent | readonly (readonly number[])[];
}

/** Padding by name, or as [before, after] for each axis, also the batch and the channels. */
export type Padding = "VALID" | "SAME" | number[][];

const axisNames = (axes: number) => ["depth", "height", "width"].slice(-axes).join(", ");

/** An extent as TensorFlow has it, with a number for the batch and the channels too. */
export function readExtent(label: string, name: string, extent: unknown, axes: number): number[] {
  const items = fixedIntegers(label, name, extent);
  if (items.length === axes + 2) return items;
  if (items.length === axes) return [1, ...items, 1];
  if (items.length === 1) return [1, ...Array(axes).fill(items[0]), 1];
  throw invalid(
    `${label}: ${name} must be a number or [${axisNames(axes)}], got ${items.length} numbers`,
  );
}

export function readPadding(
  label: string,
  padding: WindowOptions["padding"],
  axes: number,
): Padding {
  if (typeof padding !== "number" && !Array.isArray(padding)) {
    return choice(label, "padding", padding, ["valid", "same"]) === "same" ? "SAME" : "VALID";
  }
  const given: unknown[] = typeof padding === "number" ? Array(axes).fill(padding) : padding;
  const pairs = given.map((sides) =>
    fixedIntegers(label, "padding", Array.isArray(sides) ? sides : [sides, sides]),
  );
  if (pairs.every((pair) => pair.length === 2)) {
    if (pairs.length === axes) return [[0, 0], ...pairs, [0, 0]];
    if (pairs.length === axes + 2 && given.every(Array.isArray)) return pairs;
  }
  const quoted = pairs.map((pair, i) => (Array.isArray(given[i]) ? pair : pair[0]));
  throw invalid(
    `${label}: padding must be [${axisNames(axes)}], each a number or [before, after], got ${JSON.stringify(quoted)}`,
  );
}

export const paddingAttrs = (padding: Padding) =>
  Array.isArray(padding) ? { padding: "EXPLICIT", explicit_paddings: padding.flat() } : { padding };

/** A list with an item for each axis of a sequence, as that of an image whose height is 1. */
export const withHeight = <T>([batch, ...rest]: readonly T[], item: T): T[] => [
  batch,
  item,
  ...rest,
];

/** Takes that height out of each shape in a message: the first 1, of images and of filters alike. */
export const withoutHeight = (message: string): string =>
  message.replace(/\[([^,\]]+,)??1,/g, "[$1");

/** `x`, known to have a batch, `axes` more axes, and channels. */
export function withAxes(label: string, name: string, x: Tensor, axes: number): Tensor {
  const rank = axes + 2;
  if (!x.dims) return ensureShape(x, Array(rank).fill(null));
  if (x.dims.length === rank) return x;
  throw invalid(`${label}: ${name} must have rank ${rank}, got rank ${x.dims.length}`);
}
