// The edit distance between each pair of sequences in two sparse tensors.
import { invalid, sizeOf } from "../../../internal.js";
import { byteString } from "../../format/table.js";
import type { RawTensor } from "../../format/values.js";
import { checkCount, elementsOf, integersOf, sparseSpecs, specWith } from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";

/** The sequences along the last axis of a sparse tensor, by their row-major positions in `shape`. */
function sequencesIn(indices: RawTensor, values: RawTensor, shape: readonly number[]) {
  const rank = shape.length + 1;
  if (String(indices.shape) !== String([values.shape[0], rank])) {
    throw invalid("the indices, values and shape of a sparse tensor do not match");
  }
  const coordinates = integersOf(indices);
  const sequences = new Map<number, unknown[]>();
  for (const [i, value] of elementsOf(values).entries()) {
    const at = coordinates.slice(i * rank, (i + 1) * rank - 1);
    if (at.some((index, axis) => index < 0 || index >= shape[axis])) {
      throw invalid(`the index [${at}] is outside the shape [${shape}]`);
    }
    const position = at.reduce((sum, index, axis) => sum * shape[axis] + index, 0);
    if (!sequences.has(position)) sequences.set(position, []);
    sequences.get(position)!.push(typeof value === "object" ? byteString(value) : value);
  }
  return sequences;
}

function levenshtein(a: readonly unknown[], b: readonly unknown[]): number {
  const costs = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (const item of a) {
    let diagonal = costs[0]++;
    for (let j = 1; j <= b.length; j++) {
      const replaced = diagonal + (item === b[j - 1] ? 0 : 1);
      diagonal = costs[j];
      costs[j] = Math.min(replaced, costs[j] + 1, costs[j - 1] + 1);
    }
  }
  return costs[b.length];
}

const distances: HostedOp = (node, _indices, values, sizes) => {
  const rank = sizes.dims?.[0] ?? -1;
  return {
    inputs: [...sparseSpecs(values.dtype), ...sparseSpecs(values.dtype)],
    outputs: { output: specWith("float32", rank > 0 ? Array(rank - 1).fill(-1) : null) },
    kernel(...inputs) {
      const [first, second] = [integersOf(inputs[2]), integersOf(inputs[5])];
      if (first.length !== second.length || first.length < 2 || Math.min(...first, ...second) < 0) {
        throw invalid(`it needs shapes of one rank, 2 or more, got [${first}] and [${second}]`);
      }
      const shape = first.slice(0, -1).map((size, i) => Math.max(size, second[i]));
      checkCount(sizeOf(shape));
      const [guesses, truths] = [0, 3].map((i) => sequencesIn(inputs[i], inputs[i + 1], shape));
      const elements = new Float32Array(sizeOf(shape));
      for (const row of new Set([...guesses.keys(), ...truths.keys()])) {
        const truth = truths.get(row) ?? [];
        const scale = (node.attr("normalize").b ?? true) ? truth.length : 1;
        elements[row] = levenshtein(guesses.get(row) ?? [], truth) / scale;
      }
      return [{ dtype: "float32", shape, elements }];
    },
  };
};

export const editDistance: HostedOps = { EditDistance: distances };
