// Isotonic regression, by pooling adjacent values that are out of order.
import { invalid } from "../../../internal.js";
import { rawTensor, specWith } from "./elements.js";
import type { HostedOps } from "./hosted-op.js";

/** The runs of a row whose means are the nearest sequence that does not rise. */
function runsOf(row: readonly number[]) {
  const runs: { sum: number; length: number }[] = [];
  for (const value of row) {
    const run = { sum: value, length: 1 };
    const mean = ({ sum, length } = run) => sum / length;
    while (runs.length > 0 && mean(runs.at(-1)) < mean()) {
      const { sum, length } = runs.pop()!;
      run.sum += sum;
      run.length += length;
    }
    runs.push(run);
  }
  return runs;
}

export const isotonic: HostedOps = {
  IsotonicRegression(node, x) {
    const dtype = node.dtype("output_dtype", "float32");
    if (!/^(float|u?int)/.test(x.dtype)) throw invalid(`it needs real numbers, got ${x.dtype}`);
    return {
      inputs: [specWith(x.dtype)],
      outputs: { output: specWith(dtype, x.dims), segments: specWith("int32", x.dims) },
      kernel({ shape, elements }) {
        const all = Array.from<unknown, number>(elements, Number);
        const [means, segments, width] = [[] as number[], [] as number[], shape.at(-1) ?? 1];
        for (let start = 0; start < all.length; start += width) {
          for (const [id, { sum, length }] of runsOf(all.slice(start, start + width)).entries()) {
            for (let i = 0; i < length; i++) {
              means.push(sum / length);
              segments.push(id);
            }
          }
        }
        return [rawTensor(dtype, means, shape), rawTensor("int32", segments, shape)];
      },
    };
  },
};
