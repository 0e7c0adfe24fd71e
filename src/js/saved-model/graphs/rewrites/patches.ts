// Where sliding windows lie, and the ops that copy them out.
import { type Index, range, type Tensor } from "../../../index.js";
import { invalid, toIndices } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

/** An attribute that has a number for each axis: those of the axes between the first and the last. */
export function spatial(node: ImportedNode, name: string, axes = 2): number[] {
  const all = node.attr(name).list?.i.map(Number) ?? Array<number>(axes + 2).fill(1);
  if (all.length === axes + 2 && all.every((n) => n > 0) && all[0] * all[axes + 1] === 1) {
    return all.slice(1, -1);
  }
  throw invalid(`${name} must be ${axes} positive numbers between two ones, got [${all}]`);
}

/** The pixel under each tap of each window, as [windows, taps]. Padding is outside `length`. */
export function windowPixels(
  node: ImportedNode,
  length: Tensor,
  taps: Index,
  stride: Index,
  rate = 1,
): Tensor {
  const span = toIndices(taps, "window").sub(1).mul(rate).add(1);
  const last = length.sub(node.text("padding") === "SAME" ? 1 : span);
  const count = last.floorDiv(stride).add(1);
  const before = count.sub(1).mul(stride).add(span).sub(length).maximum(0).floorDiv(2);
  const within = range(toIndices(taps, "window")).mul(rate).sub(before);
  return range(count).mul(stride).expandDims(1).add(within);
}

const extractPatches =
  (axes: number): Rewrite =>
  (node, input) => {
    const [sizes, strides, rates] = ["ksizes", "strides", "rates"].map((name) =>
      spatial(node, name, axes),
    );
    const x = input.ensureShape(Array(axes + 2).fill(null));
    // One zero after each axis stands for all of its padding.
    let windows = x.pad([[0, 0], ...sizes.map(() => [0, 1]), [0, 0]]);
    const counts: Tensor[] = [];
    for (let i = axes - 1; i >= 0; i--) {
      const length = x.dim(i + 1);
      const pixels = windowPixels(node, length, sizes[i], strides[i], rates[i]);
      windows = windows.gather(pixels.clip(-1, length).mod(length.add(1)), i + 1);
      counts.unshift(pixels.dim(0));
    }
    const outer = sizes.map((_, i) => 2 * i + 1);
    return windows
      .transpose([0, ...outer, ...outer.map((axis) => axis + 1), 2 * axes + 1])
      .reshape([x.dim(0), ...counts, sizes.reduce((n, size) => n.mul(size), x.dim(-1))]);
  };

export const patches: Rewrites = {
  ExtractImagePatches: extractPatches(2),
  ExtractVolumePatches: extractPatches(3),
};
