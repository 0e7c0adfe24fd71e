// Feature crosses: for each row, every way to take one value from each input, joined or hashed.
import { fill, shape, stack, type Tensor, tensor, where } from "../../../index.js";
import { apply, ops } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { bitcast } from "../narrow/bitcast.js";
import { wrappingCast } from "../narrow/carriers.js";
import { remainder } from "../narrow/unsigned.js";
import { addAssert } from "./indexed.js";
import {
  type Cells,
  cellsOf,
  columnOf,
  countsOf,
  largest,
  lengthOf,
  lengthsOf,
  long,
  splitsOf,
} from "./rows.js";

/** The values of all rows in a vector, and how many each row has. */
interface Feature {
  values: Tensor;
  lengths: Tensor;
  isSparse?: boolean;
}

const denseFeature = (x: Tensor): Feature => ({
  values: x.reshape([-1]),
  lengths: fill([x.dim(0)], long(x.dim(1))),
});

/** Hands out a node's inputs, list by list. */
function listsOf(inputs: readonly Tensor[]): (count: number) => Tensor[] {
  let end = 0;
  return (count) => {
    if (end + count > inputs.length) throw new Malformed("it has too few inputs");
    return inputs.slice(end, (end += count));
  };
}

function sparseFeatures(take: (count: number) => Tensor[], count: number): Feature[] {
  const [indices, values, shapes] = [take(count), take(count), take(count)];
  return values.map((values, i) => ({
    values,
    lengths: countsOf(columnOf(indices[i], 0), shapes[i].gather(0)),
    isSparse: true,
  }));
}

interface Crossing extends Cells {
  lengths: Tensor;
  /** Given a vector for each feature's values, picks its item for each cross. */
  choose(vectors: readonly Tensor[]): Tensor[];
}

/** The last feature varies fastest. */
function crossing(features: readonly Feature[]): Crossing {
  if (features.length === 0) throw new Malformed("it crosses no features");
  const all = stack(features.map(({ lengths }) => lengths));
  addAssert(
    all
      .cast("float64")
      .prod(0)
      .sum()
      .less(2 ** 31),
    "cross: there are too many crosses",
  );
  const lengths = all.prod(0);
  const { rows, columns } = cellsOf(lengths);
  const strides = all.cumprod(0, { exclusive: true, reverse: true }).unstack();
  const picks = features.map(({ lengths }, i) =>
    splitsOf(lengths)
      .gather(rows)
      .add(columns.floorDiv(strides[i].gather(rows)).mod(lengths.gather(rows))),
  );
  return { rows, columns, lengths, choose: (vectors) => vectors.map((x, i) => x.gather(picks[i])) };
}

const textsOf = (features: readonly Feature[]) =>
  features.map(({ values }) =>
    values.dtype === "string" ? values : apply(ops.AsString, [values]),
  );

/** FarmHash's 64 bits of each item. */
const fingerprintsOf = (x: Tensor) =>
  bitcast(apply(ops.Fingerprint, [x, tensor("farmhash64")]), "uint8", "int64");

const hashOf = ({ values }: Feature) =>
  values.dtype === "string" ? fingerprintsOf(values) : long(values);

const MAX_INT64 = 2n ** 63n - 1n;
const FACTOR = BigInt.asIntN(64, 0xc6a4a7935bd1e995n);
const foldDown = (x: Tensor) => x.bitwiseXor(x.rightShift(47).bitwiseAnd(2 ** 17 - 1));

/** TensorFlow's `FingerprintCat64`. */
function combined(first: Tensor, second: Tensor): Tensor {
  const mixed = first.bitwiseXor(FACTOR).bitwiseXor(foldDown(second.mul(FACTOR)).mul(FACTOR));
  return foldDown(foldDown(mixed.mul(FACTOR)).mul(FACTOR));
}

/** A hash is unsigned. With no buckets, it is only brought into the range of an int64. */
const bucketOf = (hash: Tensor, buckets: Tensor) =>
  remainder(hash, where(buckets.greater(0), buckets, MAX_INT64));

/** The values of a node whose attributes say how to make them. */
function joinedOrHashed(
  node: ImportedNode,
  features: readonly Feature[],
  { choose }: Crossing,
): Tensor {
  if (!node.attr("hashed_output").b)
    return apply(ops.StringJoin, choose(textsOf(features)), { separator: "_X_" });
  const [key, buckets] = ["hash_key", "num_buckets"].map((name) => tensor(node.attr(name).i ?? 0n));
  return bucketOf(choose(features.map(hashOf)).reduce(combined, key), buckets);
}

/** `valuesOf` also gets the inputs that follow the features. */
const sparseCross =
  (
    others: number,
    valuesOf: (
      node: ImportedNode,
      features: Feature[],
      crosses: Crossing,
      ...rest: Tensor[]
    ) => Tensor,
  ): Rewrite =>
  (node, ...inputs) => {
    const take = listsOf(inputs);
    const features = [
      ...sparseFeatures(take, node.dtypes("sparse_types").length),
      ...take(node.dtypes("dense_types").length).map(denseFeature),
    ];
    const crosses = crossing(features);
    return {
      output_indices: stack([crosses.rows, crosses.columns], 1),
      output_values: valuesOf(node, features, crosses, ...take(others)),
      output_shape: stack([lengthOf(crosses.lengths), largest(crosses.lengths)]),
    };
  };

/** Of a sparse integer, SparseCrossHashed hashes the low four bytes. */
function keyedHashOf(feature: Feature): Tensor {
  const { values, isSparse } = feature;
  if (!isSparse || values.dtype === "string") return hashOf(feature);
  return fingerprintsOf(wrappingCast(values, "int32"));
}

const raggedCross: Rewrite = (node, ...inputs) => {
  const take = listsOf(inputs);
  const [values, splits] = ["ragged_values_types", "ragged_splits_types"].map((name) =>
    take(node.dtypes(name).length),
  );
  const kinds = new Map<string, Feature[]>([
    [
      "R",
      splits
        .slice(0, values.length)
        .map((level, i) => ({ values: values[i], lengths: lengthsOf(level) })),
    ],
    ["S", sparseFeatures(take, node.dtypes("sparse_values_types").length)],
    ["D", take(node.dtypes("dense_types").length).map(denseFeature)],
  ]);
  const features = Array.from(node.text("input_order"), (kind) => {
    const feature = kinds.get(kind)?.shift();
    if (!feature) throw new Malformed("input_order does not match its inputs");
    return feature;
  });
  const crosses = crossing(features);
  return {
    output_values: joinedOrHashed(node, features, crosses),
    output_row_splits: splitsOf(crosses.lengths).cast(node.dtype("out_row_splits_type")),
  };
};

export const crosses: Rewrites = {
  RaggedCross: raggedCross,
  SparseCross: sparseCross(0, joinedOrHashed),
  SparseCrossHashed: sparseCross(3, (_, features, { choose }, buckets, isStrong) => {
    addAssert(isStrong.logicalNot(), "defun has SparseCrossHashed only without strong_hash");
    return bucketOf(choose(features.map(keyedHashOf)).reduce(combined), buckets);
  }),
  SparseCrossV2: sparseCross(1, (_, features, { choose, rows }, separator) => {
    const separators = separator.broadcastTo(shape(rows));
    return apply(
      ops.StringJoin,
      choose(textsOf(features))
        .flatMap((part) => [separators, part])
        .slice(1),
    );
  }),
};
