// Examples in batches, as `fit`, `evaluate` and `predict` go over them: from tensors or from a dataset.
import * as df from "../index.js";
import type { Specs, Tensor, Variable } from "../index.js";
import {
  describe,
  flatten,
  invalid,
  isPlainObject,
  isTypedArray,
  leafPaths,
  markWeak,
  shapesAgree,
  type Structure,
  toValue,
  unflatten,
} from "../internal.js";
import { maskOf, setMask } from "./layers/masking.js";

/** Inputs and labels. Each is a tensor or a plain array with a row for each example, or a structure of those. */
export interface Examples {
  readonly x: unknown;
  readonly y: unknown;
  /** A number for each example, or for each of its steps, which the loss there is multiplied by. */
  readonly weights?: unknown;
}

/** A `Dataset` whose elements are batches. */
export interface Batched<T = Examples> extends Iterable<T>, AsyncIterable<T> {
  readonly elementSpec: unknown;
}

export const isDataset = (data: unknown): data is Batched<unknown> =>
  Object(data) === data && "elementSpec" in (data as object);

/** A batch as a step is passed it, and how many examples it has. */
type Batch = readonly [argument: unknown, size: number];

export interface Batches {
  /** What a step is passed. The size of a batch is left open, so that a short one needs no trace of its own. */
  readonly spec: Specs;
  /** How many there are in a pass, if that is known. */
  readonly count?: number;
  /** Inside a step, the examples that its argument stands for. */
  read(argument: unknown): Examples;
  pass(): Iterable<Batch> | AsyncIterable<Batch>;
}

const innermost = (value: unknown): unknown => (Array.isArray(value) ? innermost(value[0]) : value);

const isPlainArray = (value: unknown): boolean =>
  Array.isArray(value) && Object(innermost(value)) !== innermost(value);

/** Arrays of numbers or of typed arrays are one tensor, as they are to `tensor` and to a layer. */
const isOneTensor = (value: unknown): boolean =>
  isPlainArray(value) || isTypedArray(innermost(value));

const isWhole = (x: Tensor) =>
  x.dtype === "float32" && x.view<Float32Array>().every(Number.isInteger);

/** Tensors with a first axis of one size. They are kept in the core, where a step gathers its batch. */
export class Rows {
  readonly count: number;
  readonly #structure: Structure;
  readonly #columns: readonly Variable[];
  readonly #masks: readonly (Variable | undefined)[];
  // Whole numbers in a plain array may be classes or ids as well as floats, so their use decides.
  readonly #isWeak: readonly boolean[];

  constructor(label: string, name: string, value: unknown) {
    const { structure, leaves } = flatten(value, "constants", label, name, isOneTensor);
    const paths = leafPaths(structure, name);
    const tensors = leaves.map((leaf, i) => toValue(leaf, `${label}: ${paths[i]}`));
    if (tensors.length === 0) {
      throw invalid(`${label}: ${name} must be tensors or arrays, got ${describe(value)}`);
    }
    this.count = tensors[0].shape[0];
    const odd = tensors.findIndex((x) => x.rank === 0 || x.shape[0] !== this.count);
    if (odd >= 0) {
      const given = [...new Set([0, odd])].map((i) => `${paths[i]} is ${describe(tensors[i])}`);
      const mayBeSeveral =
        Array.isArray(leaves[0]) && tensors[0].shape[1] === tensors[odd].shape[0];
      const hint =
        odd > 0 && mayBeSeveral
          ? ". Nested arrays are one tensor: give several as tensors, or in an object"
          : "";
      throw invalid(
        `${label}: each tensor must have a row for each example, but ${given.join(" and ")}${hint}`,
      );
    }
    this.#structure = structure;
    this.#isWeak = tensors.map((x, i) => isPlainArray(leaves[i]) && isWhole(x));
    const kept = (x: Tensor) => df.variable(x, { trainable: false });
    this.#columns = tensors.map(kept);
    this.#masks = leaves.map((leaf) => maskOf(leaf as Tensor)).map((mask) => mask && kept(mask));
  }

  /** Those at `indices`, in the structure that they were given in. */
  gather(indices: Tensor): unknown {
    const batch = this.#columns.map((column, i) => {
      const rows = column.gather(indices);
      if (this.#isWeak[i]) return markWeak(rows, "whole");
      return setMask(rows, this.#masks[i]?.gather(indices));
    });
    return unflatten(this.#structure, batch);
  }

  dispose(): void {
    for (const column of [...this.#columns, ...this.#masks]) column?.dispose();
  }
}

export const allIndices = ({ count }: Rows): Int32Array => new Int32Array(count).map((_, i) => i);

/** As `random.shuffle`, which sorts, but in linear time. */
export function shuffled(indices: Int32Array, seed?: Tensor | number): Int32Array {
  const draws = df.random
    .uniform([indices.length], { dtype: "float64", seed })
    .view<Float64Array>();
  const order = new Int32Array(indices.length);
  for (let i = 0; i < order.length; i++) {
    const place = Math.floor(draws[i] * (i + 1));
    order[i] = order[place];
    order[place] = indices[i];
  }
  return order;
}

export const BATCH_SIZE = 32;

export const INDICES = df.spec([null], "int32");

/** Batches of the rows that `order` lists anew for each pass. */
export function batchesOfRows(
  rows: Rows,
  count: number,
  batchSize: number,
  order: () => Int32Array,
): Batches {
  return {
    spec: INDICES,
    count: Math.ceil(count / batchSize),
    read: (indices) => rows.gather(indices as Tensor) as Examples,
    *pass() {
      const all = order();
      for (let start = 0; start < count; start += batchSize) {
        const indices = all.subarray(start, start + batchSize);
        yield [df.tensor(indices, { copy: false }), indices.length];
      }
    },
  };
}

// The last two are the names that `toExamples` gives beside the tensors.
const KEYS = ["x", "y", "weights", "features", "classes"];

export const isExamples = (data: unknown): data is Examples =>
  isPlainObject(data) &&
  "x" in data &&
  "y" in data &&
  Object.keys(data).every((key) => KEYS.includes(key));

/** The parts of `data` that have a row for each example. */
export function examplesIn(label: string, name: string, data: unknown): Examples {
  if (!isExamples(data)) {
    const got = isPlainObject(data) ? `{${Object.keys(data).sort().join(", ")}}` : describe(data);
    throw invalid(`${label}: ${name} must be {x, y}, got ${got}; it may also have weights`);
  }
  const { x, y, weights } = data;
  const examples = weights === undefined ? { x, y } : { x, y, weights };
  for (const [key, part] of Object.entries(examples)) {
    if (flatten(part, "constants", label, key, isOneTensor).leaves.length > 0) continue;
    throw invalid(`${label}: ${name}.${key} must be tensors or arrays, got ${describe(part)}`);
  }
  return examples;
}

/** The first tensor or spec among the labels, whose rows are the examples of a batch. */
export const firstLeaf = (y: unknown): Tensor =>
  y instanceof df.Tensor ? y : (flatten(y, "leaves", "fit", "y").leaves[0] as Tensor);

/** Only a lone `x` tells, since a batch of graphs has more nodes than labels. */
function isUnbatched({ x, y }: Examples): boolean {
  const [inputs, labels] = [(x as Tensor).dims, firstLeaf(y).dims];
  if (inputs?.length === 0 || labels?.length === 0) return true;
  return !!inputs && !!labels && !shapesAgree([inputs[0]], [labels[0]]);
}

export const NO_BATCHES =
  "a dataset has no batches. If it had some before, its generator is used up: give fromGenerator " +
  "a function that makes a new one for each pass";

export function batchesOfDataset(label: string, name: string, dataset: Batched<unknown>): Batches {
  const spec = dataset.elementSpec as Examples;
  examplesIn(label, `${name}[i]`, spec);
  if (isUnbatched(spec)) {
    throw invalid(
      `${label}: the elements of ${name} must be batches, with a row of x and of y for each example; call batch(size) on it`,
    );
  }
  return {
    spec,
    read: (batch) => batch as Examples,
    async *pass() {
      for await (const batch of dataset) {
        const size = firstLeaf((batch as Examples).y).shape[0];
        if (size > 0) yield [batch, size];
      }
    },
  };
}
