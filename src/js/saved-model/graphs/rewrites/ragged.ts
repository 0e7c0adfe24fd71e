// Ragged tensors, as the dense tensors that they are made of: values, and a partition for each level.
import {
  concat,
  type DType,
  range,
  scatterUpdate,
  shape,
  stack,
  type Tensor,
  where,
} from "../../../index.js";
import { Malformed } from "../../format/limits.js";
import { text } from "../../format/protobuf.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";
import {
  type Cells,
  cellsOf,
  cellsOfRows,
  coordinatesOf,
  countsOf,
  largest,
  lengthOf,
  lengthsOf,
  long,
  splitsOf,
  truePositions,
  withColumn,
} from "./rows.js";

export interface Ragged {
  /** Outermost first. */
  splits: readonly Tensor[];
  values: Tensor;
}

export const splitsType = (node: ImportedNode): DType => node.dtype("Tsplits", "int64");

/** The ragged tensor at the start of `inputs`, which the attribute `rank` gives the levels of. */
export function raggedIn(
  node: ImportedNode,
  rank: string,
  inputs: readonly Tensor[],
  others = 0,
): Ragged {
  const levels = node.int(rank, 0);
  if (levels < 0 || inputs.length !== levels + 1 + others)
    throw new Malformed(`its inputs do not match ${rank}`);
  return { splits: inputs.slice(0, levels), values: inputs[levels] };
}

export const raggedOutputs = (node: ImportedNode, { splits, values }: Ragged) => ({
  output_nested_splits: splits.map((level) => level.cast(splitsType(node))),
  output_dense_values: values,
});

/** The rows at a vector of positions. It costs their size, whatever that of the rest. */
export function gatherRows({ splits, values }: Ragged, positions: Tensor): Ragged {
  let picked = long(positions);
  const levels = splits.map((level) => {
    const starts = long(level.gather(picked));
    const lengths = long(level.gather(picked.add(1))).sub(starts);
    const { rows, columns } = cellsOf(lengths);
    picked = starts.gather(rows).add(columns);
    return splitsOf(lengths);
  });
  return { splits: levels, values: values.gather(picked) };
}

const gather: Rewrite = (node, ...inputs) => {
  const source = raggedIn(node, "PARAMS_RAGGED_RANK", inputs, 1);
  const indices = inputs.at(-1)!;
  const { splits, values } = gatherRows(source, indices.reshape([-1]));
  const added = node.count("OUTPUT_RAGGED_RANK") - splits.length;
  if (added < 0) return raggedOutputs(node, { splits: splits.slice(1), values });
  // Each axis of the indices after the first is a level whose rows are of one length.
  const sizes = long(shape(indices));
  const uniform = Array.from({ length: added }, (_, axis) =>
    range(
      sizes
        .slice([0], [axis + 1])
        .prod()
        .add(1),
    ).mul(sizes.gather(axis + 1)),
  );
  return raggedOutputs(node, { splits: [...uniform, ...splits], values });
};

const raggedRange: Rewrite = (node, first, last, step) => {
  const isFloat = first.dtype.startsWith("float");
  const given = [first, last, step].map((x) => (isFloat ? x : long(x)).reshape([-1]));
  const common = shape(given[0].add(given[1]).add(given[2]));
  const [starts, limits, deltas] = given.map((x) => x.broadcastTo(common));
  addAssert(deltas.notEqual(0), "ragged range: a delta is 0");
  const counts = isFloat
    ? limits.sub(starts).div(deltas).ceil()
    : starts.sub(limits).floorDiv(deltas).neg();
  const lengths = where(counts.less(0), 0, counts);
  addAssert(
    lengths
      .cast("float64")
      .sum()
      .less(2 ** 31),
    "ragged range: there are too many values",
  );
  const { rows, columns } = cellsOf(long(lengths));
  const values = starts.gather(rows).add(columns.cast(starts.dtype).mul(deltas.gather(rows)));
  return {
    rt_nested_splits: splitsOf(long(lengths)).cast(splitsType(node)),
    rt_dense_values: values.cast(first.dtype),
  };
};

/** Where each value lies along the ragged axes, and the least sizes that hold them all. */
function layOut(count: Tensor, levels: readonly { partition: Tensor; isSplits: boolean }[]) {
  const sizes = [count];
  let indices = range(count).expandDims(1);
  for (const { partition, isSplits } of levels) {
    const lengths = isSplits ? lengthsOf(partition) : countsOf(long(partition), lengthOf(indices));
    const cells: Cells = isSplits ? cellsOf(lengths) : cellsOfRows(long(partition), lengths);
    indices = withColumn(indices.gather(cells.rows), cells.columns);
    sizes.push(largest(lengths));
  }
  return { indices, sizes: stack(sizes) };
}

const innerShape = (values: Tensor) => long(shape(values).slice([1]));

const toTensor: Rewrite = (node, wanted, values, fallback, ...partitions) => {
  const kinds = node.attr("row_partition_types").list?.s.map((kind) => text(kind)) ?? [];
  if (kinds.length === 0 || kinds.length !== partitions.length) {
    throw new Malformed("its row partitions do not match their types");
  }
  const levels = partitions.map((partition, i) => ({
    partition,
    isSplits: kinds[i] === "ROW_SPLITS",
  }));
  const count =
    kinds[0] === "FIRST_DIM_SIZE"
      ? long(levels.shift()!.partition)
      : lengthOf(partitions[0]).sub(1);
  const { indices, sizes: natural } = layOut(count, levels);
  const sizes = where(wanted.less(0), concat([natural, innerShape(values)], 0), long(wanted));
  const kept = truePositions(indices.less(sizes.slice([0], [levels.length + 1])).all(1));
  return scatterUpdate(fallback.broadcastTo(sizes), indices.gather(kept), values.gather(kept));
};

const toSparse: Rewrite = (node, ...inputs) => {
  const { splits, values } = raggedIn(node, "RAGGED_RANK", inputs);
  const levels = splits.map((partition) => ({ partition, isSplits: true }));
  const { indices, sizes } = layOut(lengthOf(inputs[0]).sub(1), levels);
  addAssert(
    lengthOf(indices).equal(lengthOf(values)),
    "row splits must end at the number of values",
  );
  const inner = innerShape(values);
  const entries = range(lengthOf(values).mul(inner.prod()));
  const outer = indices.gather(entries.floorDiv(inner.prod().maximum(1)));
  return {
    sparse_indices: concat([outer, coordinatesOf(entries, inner)], 1),
    sparse_values: values.reshape([-1]),
    sparse_dense_shape: concat([sizes, inner], 0),
  };
};

export const ragged: Rewrites = {
  RaggedGather: gather,
  RaggedRange: raggedRange,
  RaggedTensorToSparse: toSparse,
  RaggedTensorToTensor: toTensor,
};
