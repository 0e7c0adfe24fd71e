// Small ops on indices, and the assertion that rewrites check their inputs with.
import { range, type Tensor, tensor, where } from "../../../index.js";
import { applyAll, ops, toInt32 } from "../../../internal.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { wrappingCast } from "../narrow/carriers.js";

/** Stops the run unless all of `condition` is true. */
export function addAssert(condition: Tensor, message: string): void {
  applyAll(ops.Assert, [condition.all(), tensor(message)]);
}

const reverseSequence: Rewrite = (node, input, lengths) => {
  const [batch, axis] = [node.int("batch_dim", 0), node.int("seq_dim", 1)];
  const x = node.ranked(input);
  const order = [...new Set([batch, axis, ...x.dims!.keys()])];
  const steps = range(x.dim(axis));
  const ends = toInt32(lengths).expandDims(1);
  const from = where(steps.less(ends), ends.sub(1).sub(steps), steps);
  const reversed = x.transpose(order).gather(from, { axis: 1, batchDims: 1 });
  return reversed.transpose(order.map((_, i) => order.indexOf(i)));
};

export const indexed: Rewrites = {
  Bucketize(node, x) {
    // TensorFlow compares an integer as a float32.
    const dtype = x.dtype === "float64" ? x.dtype : "float32";
    const boundaries = tensor(Float32Array.from(node.attr("boundaries").list?.f ?? []));
    return boundaries.cast(dtype).searchSorted(x.cast(dtype), "right");
  },
  UniqueWithCounts(node, x) {
    const [y, idx] = node.lowerTo(ops.Unique, [x]);
    return { y, idx, count: idx.onesLike().segmentSum(idx, y.dim(0)) };
  },
  // TensorFlow keeps only the low 32 bits of a shift.
  Roll: (_, x, shifts, axes) => x.roll(wrappingCast(shifts, "int32"), axes),
  ReverseSequence: reverseSequence,
};
