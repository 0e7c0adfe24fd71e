// Random ops that draw from state, and the keys and narrow dtypes of the stateless ones.
import { concat, random, shape, stack, type Tensor, tensor, zeros } from "../../../index.js";
import { apply, applyAll, nextSeed, type Op, ops, toIndices, toInt32 } from "../../../internal.js";
import { typeName } from "../../format/dtypes.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { reordered } from "../narrow/unsigned.js";
import { addAssert } from "./indexed.js";
import { alignedWith } from "./math.js";

/** TensorFlow's numbers for the algorithms. On a CPU it selects Philox. */
export const [PHILOX, AUTO_SELECT] = [1, 3];
const philox = () => toIndices(PHILOX, "random");

/** Ops with hidden state draw from defun's own, which `random.setSeed` sets. */
const stateful =
  (op: Op): Rewrite =>
  (node, sizes, ...bounds) =>
    node.lowerTo(op, [sizes, nextSeed(), ...bounds]);

/** Their shape leaves out that of their parameter. */
const statefulForEach = (op: Op, node: ImportedNode, sizes: Tensor, x: Tensor, attrs = {}) =>
  node.lowerTo(op, [concat([toInt32(sizes), shape(x)]), nextSeed(), x], attrs);

const poisson = (node: ImportedNode, sizes: Tensor, rate: Tensor) =>
  statefulForEach(ops.StatelessRandomPoisson, node, sizes, rate, {
    dtype: node.dtype("dtype", "int64"),
  });

/** Its parameters run along the first axis, and those of the stateless op along the last. */
const parameterizedTruncatedNormal: Rewrite = (node, sizes, ...parameters) => {
  const model = zeros(sizes, "bool");
  const spread = parameters.map((x) => alignedWith(x, model).broadcastTo(sizes));
  return node.lowerTo(ops.StatelessParameterizedTruncatedNormal, [sizes, nextSeed(), ...spread]);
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

/** A generator's state is a counter of two words and a key. Each sample has 256 blocks set aside. */
const readAndSkip: Rewrite = (_, handle, algorithm, samples) => {
  addAssert(
    algorithm.equal(PHILOX).logicalOr(algorithm.equal(AUTO_SELECT)),
    "a generator's algorithm must be Philox",
  );
  const state = apply(ops.ReadVariableOp, [handle], { dtype: "int64" }).ensureShape([3]);
  const [low, high, key] = state;
  const moved = low.add(samples.mul(256));
  const carry = reordered(moved).less(reordered(low)).cast("int64");
  applyAll(ops.AssignVariableOp, [handle, stack([moved, high.add(carry), key])]);
  return state;
};

export const randomOps: Rewrites = {
  Multinomial: (node, logits, count) =>
    node.lowerTo(ops.StatelessMultinomial, [logits, count, nextSeed()]),
  NonDeterministicInts: (node, sizes) =>
    fullIntegers(ops.StatelessRandomUniformFullInt)(node, sizes, nextSeed()),
  ParameterizedTruncatedNormal: parameterizedTruncatedNormal,
  RandomGamma: (node, sizes, alpha) =>
    statefulForEach(ops.StatelessRandomGammaV2, node, sizes, alpha),
  RandomPoisson: poisson,
  RandomPoissonV2: poisson,
  RandomShuffle: (_, x) => (x.dims?.length === 0 ? x : random.shuffle(x)),
  RandomStandardNormal: stateful(ops.StatelessRandomNormal),
  RandomUniform: stateful(ops.StatelessRandomUniform),
  RandomUniformInt: stateful(ops.StatelessRandomUniformInt),
  TruncatedNormal: stateful(ops.StatelessTruncatedNormal),

  RngReadAndSkip: readAndSkip,
  StatelessRandomGetAlg: philox,
  StatelessRandomGetKeyCounter: keyAndCounter,
  StatelessRandomGetKeyCounterAlg: (node, seed) => ({
    ...keyAndCounter(node, seed),
    alg: philox(),
  }),
  StatelessRandomUniform: fractions(ops.StatelessRandomUniform, ops.StatelessRandomUniformFullInt),
  StatelessRandomUniformV2: fractions(
    ops.StatelessRandomUniformV2,
    ops.StatelessRandomUniformFullIntV2,
  ),
  StatelessRandomUniformFullInt: fullIntegers(ops.StatelessRandomUniformFullInt),
  StatelessRandomUniformFullIntV2: fullIntegers(ops.StatelessRandomUniformFullIntV2),
};
