// Variables that a checkpoint holds in pieces, as it does when they are partitioned, or larger than
// a shard may be.
import type { Tensor } from "../../index.js";
import { Malformed } from "./limits.js";
import type { Message } from "./protobuf.js";
import type { RawTensor } from "./values.js";

/**
 * TensorFlow's OrderedCode for a signed number, which sorts as numbers do: a unary length, then
 * bits.
 */
function orderedNumber(number: number): string {
  const value = BigInt(number);
  let length = 1;
  while (BigInt.asIntN(7 * length, value) !== value) length++;
  const code = value ^ (((1n << BigInt(length)) - 1n) << BigInt(7 * length));
  const byteAt = (i: number) => Number(BigInt.asUintN(8, code >> BigInt(8 * (length - 1 - i))));
  return String.fromCharCode(...Array.from({ length }, (_, i) => byteAt(i)));
}

/** The key of a slice's own entry. Both keys are byte strings. */
export function sliceKey(key: string, { extents }: Message<"Slice">): string {
  const name = key.replace(/[\0\xff]/g, (byte) => (byte === "\0" ? "\0\xff" : "\xff\0"));
  const rank = extents.length ? `\x01${String.fromCharCode(extents.length)}` : "\0";
  const numbers = extents.flatMap(({ start, length = -1 }) => [start, length]);
  return `\0${name}\0\x01${rank}${numbers.map(orderedNumber).join("")}`;
}

/** Throws `Malformed` if the slice does not lie within `whole`. */
export function copySlice(
  whole: RawTensor,
  slice: Message<"Slice">,
  part: RawTensor["elements"],
): void {
  const { shape, elements } = whole;
  const parts = whole.dtype === "complex64" ? 2 : 1;
  const box = slice.extents.map(({ start, length }, axis) => ({
    start,
    length: length ?? shape[axis],
  }));
  const inside = box.every(({ start, length }, i) => start >= 0 && start + length <= shape[i]);
  const count = box.reduce((product, { length }) => product * length, 1);
  if (box.length !== shape.length || !inside || count * parts !== part.length) {
    throw new Malformed("a slice does not fit its variable");
  }
  let next = 0;
  const copy = (axis: number, position: number): void => {
    if (axis === shape.length) {
      for (let i = 0; i < parts; i++) elements[position * parts + i] = part[next++];
      return;
    }
    const { start, length } = box[axis];
    for (let i = 0; i < length; i++) copy(axis + 1, position * shape[axis] + start + i);
  };
  if (count > 0) copy(0, 0);
}

/** Applies a saver's slice spec, such as "10 3 0,5:-": the full shape, then a range for each axis. */
export function sliceOf(value: Tensor, slice: string): Tensor {
  const ranges = slice.split(" ").at(-1)!.split(":");
  const bounds = ranges.map((range) => (range === "-" ? [0, -1] : range.split(",").map(Number)));
  return value.slice(
    bounds.map(([start]) => start),
    bounds.map(([, length]) => length),
  );
}
