// Attention between sequences of [batch, time, features].
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { checkOptions, describe, flag, invalid, toTensor } from "../../internal.js";
import { AttentionCache, type AttentionCacheOptions } from "./attention-cache.js";
import { Dense, Dropout } from "./dense.js";
import { type CallOptions, Layer, type Settled } from "../module.js";
import { count, fix, fraction } from "../settings.js";
import { keepMask, maskOf } from "./masking.js";
import { featureCount, floatInput, leadingSizes } from "./weights.js";

export interface AttentionOptions {
  /** Of each head; `keySize` by default. */
  valueSize?: number;
  /** By default, as many features as the input has. */
  outputSize?: number;
  /** True by default. */
  useBias?: boolean;
  /** The probability, in training, that a weight of attention is dropped; 0 by default. */
  dropout?: number;
}

export interface AttentionCallOptions extends CallOptions {
  /** What the input attends to; itself by default. */
  value?: TensorLike;
  /** `value` by default. */
  key?: TensorLike;
  /**
   * Bools that broadcast to [batch, queries, keys]: true where a query may see a key. With a cache,
   * the keys are all the positions of its capacity. Without one, masked steps of the keys and the
   * values are hidden too.
   */
  mask?: TensorLike;
  /**
   * Lets each position see only itself and those before it. Fewer queries than keys stand for the
   * last positions. True by default with a cache.
   */
  causal?: boolean;
  /** Takes this call's keys and values, and lets the queries see those of earlier calls too. */
  cache?: AttentionCache;
}

const LABEL = "MultiHeadAttention";

// It is finite, so that a query that may see nothing gives no NaN.
const HIDDEN = -1e9;

/** True for [query, key] where the key is not later than the query. */
function causalMask(queries: Tensor, keys: Tensor): Tensor {
  const first = df.sub(keys, queries).maximum(0);
  return df.range(keys).lessEqual(df.range(queries).add(first).expandDims(1));
}

/** The user's mask, with an axis for the heads. */
function checkedMask(mask: TensorLike): Tensor {
  const given = toTensor(mask, LABEL);
  if (given.dtype !== "bool" || !given.dims || given.dims.length > 3) {
    throw invalid(
      `${LABEL}: mask must be bools for [batch, queries, keys], got ${describe(given)}`,
    );
  }
  return given.rank === 3 ? given.expandDims(1) : given;
}

/** Scaled dot-product attention with `heads` heads, each with keys of `keySize`. */
export class MultiHeadAttention extends Layer<TensorLike, Tensor, AttentionCallOptions> {
  declare readonly heads: number;
  declare readonly keySize: number;
  declare readonly valueSize: number;
  declare readonly outputSize: number | undefined;
  declare readonly query: Dense;
  declare readonly key: Dense;
  declare readonly value: Dense;
  declare readonly dropout: Dropout;
  declare output: Dense;

  constructor(heads: number, keySize: number, options: AttentionOptions = {}) {
    super();
    checkOptions(LABEL, options, ["valueSize", "outputSize", "useBias", "dropout"]);
    const { valueSize = keySize, outputSize, dropout = 0 } = options;
    const useBias = flag(LABEL, "useBias", options.useBias ?? true);
    fix<MultiHeadAttention>(this, {
      heads: count(LABEL, "heads", heads),
      keySize: count(LABEL, "keySize", keySize),
      valueSize: count(LABEL, "valueSize", valueSize),
      outputSize: outputSize === undefined ? undefined : count(LABEL, "outputSize", outputSize),
      query: new Dense(heads * keySize, { useBias }),
      key: new Dense(heads * keySize, { useBias }),
      value: new Dense(heads * valueSize, { useBias }),
      dropout: new Dropout(fraction(LABEL, "dropout", dropout)),
    });
  }

  /** @internal */
  protected override get callOptions(): readonly string[] {
    return ["value", "key", "mask", "causal", "cache"];
  }

  protected override build(x: TensorLike): void {
    const units = this.outputSize ?? featureCount(LABEL, floatInput(LABEL, x, 3));
    this.output = new Dense(units, { useBias: this.query.useBias });
  }

  /** An empty cache for decoding with this layer, with room for `capacity` positions. */
  createCache(capacity: number, options: AttentionCacheOptions = {}): AttentionCache {
    return new AttentionCache(this, capacity, options);
  }

  #checkCache(cache: unknown, training: boolean): void {
    if (!(cache instanceof AttentionCache && cache.isOf(this))) {
      const given = cache instanceof AttentionCache ? "one of another layer" : describe(cache);
      throw invalid(`${LABEL}: cache must come from this layer's createCache, got ${given}`);
    }
    if (training) throw invalid(`${LABEL}: no gradient passes through a cache; train without one`);
  }

  /** Gives [batch, time, heads, size]. */
  #split(layer: Dense, x: TensorLike): Tensor {
    const y = layer.call(floatInput(LABEL, x, 3));
    return y.reshape([...leadingSizes(y, 2), this.heads, layer.units / this.heads]);
  }

  protected override forward(x: TensorLike, options: Settled<AttentionCallOptions>): Tensor {
    return this.attend(x, options)[0];
  }

  /** @internal Gives the output, and the weights of [batch, heads, queries, keys]. */
  protected attend(x: TensorLike, options: Settled<AttentionCallOptions>): [Tensor, Tensor] {
    const { value = x, key = value, cache } = options;
    const causal = flag(LABEL, "causal", options.causal ?? cache !== undefined);
    let mask = options.mask === undefined ? undefined : checkedMask(options.mask);
    for (const keeps of new Set([key, value].flatMap((steps) => maskOf(steps) ?? []))) {
      const ofKeys = keeps.expandDims(1).expandDims(1);
      if (!cache) mask = mask?.logicalAnd(ofKeys) ?? ofKeys;
      else if (!mask) df.assert(keeps.all(), `${LABEL}: a cache keeps no padding; give a mask`);
    }
    if (cache !== undefined) this.#checkCache(cache, options.training);
    const byHead = (y: Tensor) => y.transpose([0, 2, 1, 3]);
    const queries = byHead(this.#split(this.query, x).mul(this.keySize ** -0.5));
    const given = [this.#split(this.key, key), this.#split(this.value, value)];
    const seen = cache?.write(given[0], given[1]);
    const [keys, values] = seen ? [seen.keys, seen.values] : given.map(byHead);

    let scores = df.matmul(queries, keys, { transposeB: true });
    // A single query is the last, and sees every key.
    if (causal && queries.dims![2] !== 1) {
      scores = df.where(causalMask(queries.dim(2), seen?.end ?? keys.dim(2)), scores, HIDDEN);
    }
    if (mask) scores = df.where(seen ? cache!.cut(mask, seen.end) : mask, scores, HIDDEN);
    const weights = df.softmax(scores);
    const mixed = byHead(this.dropout.call(weights).matmul(values));
    const y = this.output.call(mixed.reshape([...leadingSizes(mixed, 2), this.value.units]));
    // This comes last, so that a call that fails leaves the cache as it was.
    if (seen) cache!.position.assign(seen.end);
    return [keepMask(x, y), weights];
  }
}
