// What a stateful random op draws from. With a seed it has a counter of its own, as its kernel has in
// TensorFlow. Without, it draws from defun's state, which `random.setSeed` sets.
import { stack, type Tensor, tensor } from "../../../index.js";
import { apply, nextSeed, ops, toIndices } from "../../../internal.js";
import type { ImportedNode } from "../imported-node.js";

/** TensorFlow's numbers for the algorithms. On a CPU it selects Philox. */
export const [PHILOX, AUTO_SELECT] = [1, 3];
export const philox = (): Tensor => toIndices(PHILOX, "random");

/** How many blocks of a stream TensorFlow sets aside for each sample. */
export const BLOCKS_PER_SAMPLE = 256;

export const seedsOf = (node: ImportedNode): bigint[] =>
  ["seed", "seed2"].map((name) => BigInt(node.attr(name).i ?? 0));

export const isSeeded = (node: ImportedNode): boolean => seedsOf(node).some((seed) => seed !== 0n);

const counting = (node: ImportedNode, start: bigint[], step: Tensor) =>
  apply(ops._ReadAndAddVariable, [node.library.counter(start).handle, step]);

/** Takes the next `blocks` of a seeded node's stream, as the key, counter and algorithm of a keyed op. */
export function reserve(node: ImportedNode, blocks: Tensor): Tensor[] {
  const [key, nonce] = seedsOf(node);
  const counter = counting(node, [0n, nonce], stack([blocks.cast("int64").maximum(0), 0n]));
  return [tensor([key]), counter, philox()];
}

/** 2^64 over the golden ratio. A step of 1 would lead to the seeds of the graph's other nodes. */
const SEED_STEP = BigInt.asIntN(64, 0x9e3779b97f4a7c15n);

/** A new seed at each run, for an op whose numbers are not TensorFlow's. */
export const seedFor = (node: ImportedNode): Tensor =>
  isSeeded(node) ? counting(node, seedsOf(node), tensor([0n, SEED_STEP])) : nextSeed();
