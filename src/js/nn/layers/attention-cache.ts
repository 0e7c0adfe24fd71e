// The keys and values that a layer of attention has seen, for decoding a few positions at a time.
import * as df from "../../index.js";
import type { Tensor, Variable } from "../../index.js";
import {
  checkOptions,
  describe,
  DISPOSE,
  Identified,
  invalid,
  seeThroughProxies,
  unproxied,
} from "../../internal.js";
import { count, fix } from "../settings.js";

export interface AttentionCacheOptions {
  /** How many sequences are decoded side by side; 1 by default. */
  batchSize?: number;
  /** That of the layer's input; "float32" by default. */
  dtype?: "float32" | "float64";
}

interface Heads {
  readonly heads: number;
  readonly keySize: number;
  readonly valueSize: number;
}

const LABEL = "MultiHeadAttention";

/** What `createCache` of a `MultiHeadAttention` gives. Its state is in three variables. */
export class AttentionCache extends Identified {
  declare readonly capacity: number;
  /** An int32 scalar: how many positions are filled. Assigning less takes the last ones back. */
  declare readonly position: Variable;
  /** [capacity, batch, heads, keySize] */
  declare readonly keys: Variable;
  /** [capacity, batch, heads, valueSize] */
  declare readonly values: Variable;
  readonly #layer: Heads;

  static {
    seeThroughProxies(AttentionCache);
  }

  /** @internal */
  constructor(layer: Heads, capacity: number, options: AttentionCacheOptions) {
    super();
    const label = `${LABEL}.createCache`;
    checkOptions(label, options, ["batchSize", "dtype"]);
    const { batchSize = 1, dtype = "float32" } = options;
    const sizes = [count(label, "capacity", capacity), count(label, "batchSize", batchSize)];
    if (dtype !== "float32" && dtype !== "float64") {
      throw invalid(`${label}: dtype must be "float32" or "float64", got ${describe(dtype)}`);
    }
    const rows = (name: string, size: number) =>
      df.variable(() => df.zeros([...sizes, layer.heads, size], { dtype }), {
        name,
        trainable: false,
      });
    this.#layer = unproxied(layer);
    fix<AttentionCache>(this, {
      capacity,
      position: df.variable(0, { name: "position", dtype: "int32" }),
      keys: rows("keys", layer.keySize),
      values: rows("values", layer.valueSize),
    });
  }

  /** Empties it, for a new sequence. */
  reset(): void {
    this.position.assign(0);
  }

  /** Frees it now, without waiting for the garbage collector. */
  dispose(): void {
    for (const variable of [this.position, this.keys, this.values]) variable.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  /** @internal */
  isOf(layer: Heads): boolean {
    return this.#layer === unproxied(layer);
  }

  /**
   * @internal Writes keys and values of [batch, time, heads, size] after the filled positions, and
   * gives all up to their `end` as [batch, heads, time, size]. They count once `position` is `end`.
   */
  write(keys: Tensor, values: Tensor): { keys: Tensor; values: Tensor; end: Tensor } {
    const [, batchSize] = this.keys.dims;
    if (keys.dtype !== this.keys.dtype || ![batchSize, -1].includes(keys.dims![0])) {
      const given = df.spec(keys.shape.slice(0, 2), keys.dtype);
      throw invalid(
        `${LABEL}: the cache is for ${this.keys.dtype} and a batch of ${batchSize}, and ` +
          `[batch, time] is ${given}; give createCache the batchSize and dtype`,
      );
    }
    const [start, added] = [this.position.read(), keys.dim(1)];
    const end = start.add(added);
    df.assert(
      end.lessEqual(this.capacity),
      `${LABEL}: the cache is full: its capacity is ${this.capacity}, and this call needs`,
      df.strings.fromNumber(end),
      "positions. Reset it, or create a larger one.",
    );
    const positions = df.range(added).add(start);
    const size = df.stack([end, -1, -1, -1]);
    const filled = (rows: Variable, fresh: Tensor) => {
      rows.scatterAssign(positions, fresh.transpose([1, 0, 2, 3]));
      return df.slice(rows, 0, size).transpose([1, 2, 0, 3]);
    };
    return { keys: filled(this.keys, keys), values: filled(this.values, values), end };
  }

  /** @internal The columns before `end` of a mask that has one for each position, or one for all. */
  cut(mask: Tensor, end: Tensor): Tensor {
    const columns = mask.dims!.at(-1) ?? 1;
    if (columns === 1) return mask;
    if (columns !== this.capacity && columns !== -1) {
      throw invalid(
        `${LABEL}: with a cache, a mask has a column for each of its ${this.capacity} positions, ` +
          `got ${columns}`,
      );
    }
    const checked = df.ensureShape(mask, [...mask.shape.slice(0, -1), this.capacity]);
    return df.slice(checked, 0, [...Array(mask.rank - 1).fill(-1), end]);
  }
}
