// Random ops that draw from state, and the keys and narrow dtypes of the stateless ones.
import {
  concat,
  random,
  range,
  shape,
  size,
  stack,
  type Tensor,
  tensor,
  where,
  zeros,
} from "../../../index.js";
import { apply, applyAll, nextSeed, type Op, ops, toIndices, toInt32 } from "../../../internal.js";
import { typeName } from "../../format/dtypes.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { reordered } from "../narrow/unsigned.js";
import { addAssert } from "./indexed.js";
import { alignedWith } from "./math.js";
import {
  AUTO_SELECT,
  BLOCKS_PER_SAMPLE,
  isSeeded,
  PHILOX,
  philox,
  reserve,
  seedFor,
} from "./streams.js";

const by =
  (op: Op): Rewrite =>
  (node, ...inputs) =>
    node.lowerTo(op, inputs);

/** An op whose inputs are a shape and any bounds, by its stateless forms with a seed and with a key. */
const stateful =
  (withSeed: Rewrite, withKey: Rewrite): Rewrite =>
  (node, sizes, ...bounds) => {
    if (!isSeeded(node)) return withSeed(node, sizes, nextSeed(), ...bounds);
    const stream = reserve(node, sizes.cast("int64").prod().mul(BLOCKS_PER_SAMPLE));
    return withKey(node, sizes, ...stream, ...bounds);
  };

const shuffle: Rewrite = (node, x) => {
  if (x.dims?.length === 0) return x;
  if (!isSeeded(node)) return random.shuffle(x);
  // Each row but the last takes a word, and a block has four.
  const stream = reserve(node, x.dim(0).minimum(size(x)).add(2).floorDiv(4));
  return x.gather(apply(ops.StatelessShuffle, [range(x.dim(0)), ...stream]));
};

/** The core's op has no keyed form. A class whose logit is not finite is never drawn. */
const multinomial: Rewrite = (node, logits, count) => {
  if (!isSeeded(node)) return node.lowerTo(ops.StatelessMultinomial, [logits, count, nextSeed()]);
  const x = logits.ensureShape([null, null]).cast("float64");
  const usable = x.isFinite();
  addAssert(usable.any(1), "a row of logits has none that is finite, so no class can be drawn");
  const finite = where(usable, x, -Infinity);
  const totals = finite
    .sub(finite.max(1, { keepDims: true }))
    .exp()
    .cumsum(1);
  // A sample counts twice, since it is a float64, and a row is rounded up to four samples.
  const samples = count.cast("int64").add(3).floorDiv(4).mul(8).mul(x.dim(0).cast("int64"));
  const inputs = [stack([x.dim(0), count]), ...reserve(node, samples.mul(BLOCKS_PER_SAMPLE))];
  const targets = apply(ops.StatelessRandomUniformV2, inputs, { dtype: "float64" });
  return totals
    .searchSorted(targets.mul(totals.max(1, { keepDims: true })), "right")
    .cast(node.dtype("output_dtype", "int64"));
};

/** Their shape leaves out that of their parameter. */
const statefulForEach = (op: Op, node: ImportedNode, sizes: Tensor, x: Tensor, attrs = {}) =>
  node.lowerTo(op, [concat([toInt32(sizes), shape(x)]), seedFor(node), x], attrs);

const poisson = (node: ImportedNode, sizes: Tensor, rate: Tensor) =>
  statefulForEach(ops.StatelessRandomPoisson, node, sizes, rate, {
    dtype: node.dtype("dtype", "int64"),
  });

/** Its parameters run along the first axis, and those of the stateless op along the last. */
const parameterizedTruncatedNormal: Rewrite = (node, sizes, ...parameters) => {
  const model = zeros(sizes, "bool");
  const spread = parameters.map((x) => alignedWith(x, model).broadcastTo(sizes));
  return node.lowerTo(ops.StatelessParameterizedTruncatedNormal, [sizes, seedFor(node), ...spread]);
};

/** A seed is a counter under a fixed key, whose first block is the key and the counter's top half. */
function keyAndCounter(_: ImportedNode, seed: Tensor) {
  const inputs = [toIndices([2], "random"), tensor([0x02461e293ec8f720n]), seed.cast("int64")];
  const [key, nonce] = apply(ops.StatelessRandomUniformFullIntV2, [...inputs, philox()], {
    dtype: "int64",
  });
  return { key: stack([key]), counter: stack([0n, nonce]) };
}

const resultType = (node: ImportedNode, usual: string) => {
  const { type } = node.attr("dtype");
  return type === undefined ? usual : typeName(type);
};

/** The low `count` bits of each word of a stream. */
const lowBits = (node: ImportedNode, op: Op, inputs: Tensor[], count: number) =>
  node
    .lowerTo(op, inputs, { dtype: "int32" })[0]
    .cast("int64")
    .bitwiseAnd(2 ** count - 1);

const fullIntegers =
  (op: Op): Rewrite =>
  (node, ...inputs) =>
    resultType(node, "uint64") === "uint32"
      ? lowBits(node, op, inputs, 32)
      : node.lowerTo(op, inputs, { dtype: node.dtype("dtype", "int64") });

const MANTISSA_BITS = new Map([
  ["float16", 10],
  ["bfloat16", 7],
]);

/** A half is the mantissa that one word gives; a rounded float32 could reach 1. */
const fractions =
  (op: Op, bits: Op): Rewrite =>
  (node, ...inputs) => {
    const count = MANTISSA_BITS.get(resultType(node, "float32"));
    if (!count) return node.lowerTo(op, inputs);
    return lowBits(node, bits, inputs, count)
      .cast("float32")
      .mul(2 ** -count);
  };

/** A generator's state is a counter of two words and a key. */
const readAndSkip: Rewrite = (_, handle, algorithm, samples) => {
  addAssert(
    algorithm.equal(PHILOX).logicalOr(algorithm.equal(AUTO_SELECT)),
    "a generator's algorithm must be Philox",
  );
  const state = apply(ops.ReadVariableOp, [handle], { dtype: "int64" }).ensureShape([3]);
  const [low, high, key] = state;
  const moved = low.add(samples.mul(BLOCKS_PER_SAMPLE));
  const carry = reordered(moved).less(reordered(low)).cast("int64");
  applyAll(ops.AssignVariableOp, [handle, stack([moved, high.add(carry), key])]);
  return state;
};

const uniform = fractions(ops.StatelessRandomUniform, ops.StatelessRandomUniformFullInt);
const keyedUniform = fractions(ops.StatelessRandomUniformV2, ops.StatelessRandomUniformFullIntV2);

export const randomOps: Rewrites = {
  Multinomial: multinomial,
  NonDeterministicInts: (node, sizes) =>
    fullIntegers(ops.StatelessRandomUniformFullInt)(node, sizes, nextSeed()),
  ParameterizedTruncatedNormal: parameterizedTruncatedNormal,
  RandomGamma: (node, sizes, alpha) =>
    statefulForEach(ops.StatelessRandomGammaV2, node, sizes, alpha),
  RandomPoisson: poisson,
  RandomPoissonV2: poisson,
  RandomShuffle: shuffle,
  RandomStandardNormal: stateful(by(ops.StatelessRandomNormal), by(ops.StatelessRandomNormalV2)),
  RandomUniform: stateful(uniform, keyedUniform),
  RandomUniformInt: stateful(
    by(ops.StatelessRandomUniformInt),
    by(ops.StatelessRandomUniformIntV2),
  ),
  TruncatedNormal: stateful(by(ops.StatelessTruncatedNormal), by(ops.StatelessTruncatedNormalV2)),

  RngReadAndSkip: readAndSkip,
  StatelessRandomGetAlg: philox,
  StatelessRandomGetKeyCounter: keyAndCounter,
  StatelessRandomGetKeyCounterAlg: (node, seed) => ({
    ...keyAndCounter(node, seed),
    alg: philox(),
  }),
  StatelessRandomUniform: uniform,
  StatelessRandomUniformV2: keyedUniform,
  StatelessRandomUniformFullInt: fullIntegers(ops.StatelessRandomUniformFullInt),
  StatelessRandomUniformFullIntV2: fullIntegers(ops.StatelessRandomUniformFullIntV2),
};
