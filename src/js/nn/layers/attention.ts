// Attention between sequences of [batch, time, features].
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { checkOptions, describe, flag, invalid, toTensor } from "../../internal.js";
import { Dense, Dropout } from "./dense.js";
import { type CallOptions, Layer } from "../module.js";
import { count, fix, fraction } from "../settings.js";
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
  /** Bools that broadcast to [batch, queries, keys]: true where a query may see a key. */
  mask?: TensorLike;
  /** Lets each position see only itself and those before it. */
  causal?: boolean;
}

const LABEL = "MultiHeadAttention";

// It is finite, so that a query that may see nothing gives no NaN.
const HIDDEN = -1e9;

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
    return ["value", "key", "mask", "causal"];
  }

  protected override build(x: TensorLike): void {
    const units = this.outputSize ?? featureCount(LABEL, floatInput(LABEL, x, 3));
    this.output = new Dense(units, { useBias: this.query.useBias });
  }

  /** Gives [batch, heads, time, size]. */
  #split(layer: Dense, x: TensorLike): Tensor {
    const y = layer.call(floatInput(LABEL, x, 3));
    return y
      .reshape([...leadingSizes(y, 2), this.heads, layer.units / this.heads])
      .transpose([0, 2, 1, 3]);
  }

  protected override forward(x: TensorLike, options: AttentionCallOptions): Tensor {
    const { value = x, key = value, mask } = options;
    const queries = this.#split(this.query, x).mul(this.keySize ** -0.5);
    const keys = this.#split(this.key, key);
    let scores = df.matmul(queries, keys, { transposeB: true });
    if (flag(LABEL, "causal", options.causal)) {
      const isEarlier = df.range(keys.dim(2)).lessEqual(df.range(queries.dim(2)).expandDims(1));
      scores = df.where(isEarlier, scores, HIDDEN);
    }
    if (mask !== undefined) {
      const given = toTensor(mask, LABEL);
      if (given.dtype !== "bool" || !given.dims || given.dims.length > 3) {
        throw invalid(
          `${LABEL}: mask must be bools for [batch, queries, keys], got ${describe(given)}`,
        );
      }
      scores = df.where(given.rank === 3 ? given.expandDims(1) : given, scores, HIDDEN);
    }
    const mixed = this.dropout
      .call(df.softmax(scores))
      .matmul(this.#split(this.value, value))
      .transpose([0, 2, 1, 3]);
    return this.output.call(mixed.reshape([...leadingSizes(mixed, 2), this.value.units]));
  }
}
