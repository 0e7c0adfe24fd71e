// Seeds: the pairs of integers that random ops are pure functions of.
import { describe, invalid } from "../../base/errors.js";
import { apply } from "../../dispatch/apply.js";
import { toDType, toIndices } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import { type Index, type Indices, refuseExtra, toVector } from "../arguments.js";
import { stack } from "../joining.js";
import { cast } from "../values.js";
import { nextSeed, randomState } from "./state.js";

/** An integer, or a pair of them. */
export type Seed = Index | readonly Index[];

export interface SeedOptions {
  /** Makes the op a pure function of this: it gives the same numbers at every run. */
  seed?: Seed;
}

const toInt64 = (value: Seed, label: string) =>
  cast(toIndices(toDType(value, "int64", label), label), "int64");

function toPair(seed: Seed, label: string): Tensor {
  const whole = toInt64(seed, `${label}: seed`);
  return whole.dims?.length === 0 ? stack([whole, 0n]) : whole;
}

export const seedFor = (label: string, { seed }: SeedOptions): Tensor =>
  seed === undefined ? nextSeed() : toPair(seed, label);

/** Starts the sequence of draws again, also in functions that are traced already. */
export function setSeed(seed: number | bigint): void {
  randomState().assign(toPair(seed, "random.setSeed"));
}

const randomBits = (label: string, shape: Indices, seed: Seed) =>
  apply(ops.StatelessRandomUniformFullInt, [toVector(shape, label), toPair(seed, label)], {
    dtype: "int64",
  });

/** `count` new seeds, as the rows of an int64 matrix. Draws from them are independent. */
export function split(seed: Seed, count: Index = 2, ...rest: []): Tensor {
  refuseExtra("random.split", rest);
  return randomBits("random.split", [count, 2], seed);
}

/** A new seed, which is another for each integer `data`, such as the number of a step. */
export function foldIn(seed: Seed, data: Index, ...rest: []): Tensor {
  const label = "random.foldIn";
  refuseExtra(label, rest);
  const number = toInt64(data, label);
  if (number.dims?.length) throw invalid(`${label}: needs one integer, got ${describe(number)}`);
  return stack([randomBits(label, [], seed), number]);
}
