// Layers that bring features to a mean of 0 and a variance of 1, and then scale and shift them.
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import { checkOptions, flag, toTensor } from "../../internal.js";
import { type CallOptions, Layer, type Settled } from "../module.js";
import { fix, fraction, positive } from "../settings.js";
import { featureCount, floatInput, plusBias, weight, withFeatures } from "./weights.js";

export interface NormOptions {
  /** Added to the variance; 0.001 by default. */
  epsilon?: number;
  /** Whether it learns a factor, `gamma`. True by default. */
  scale?: boolean;
  /** Whether it learns an offset, `beta`. True by default. */
  center?: boolean;
}

export abstract class Normalization extends Layer {
  declare readonly epsilon: number;
  declare readonly scale: boolean;
  declare readonly center: boolean;
  declare gamma: Variable | undefined;
  declare beta: Variable | undefined;
  readonly #label: string;
  #features = 0;

  /** @internal */
  constructor(label: string, options: NormOptions, others: readonly string[]) {
    super();
    this.#label = label;
    checkOptions(label, options, [...others, "epsilon", "scale", "center"]);
    fix<Normalization>(this, {
      epsilon: positive(label, "epsilon", options.epsilon ?? 1e-3),
      scale: flag(label, "scale", options.scale ?? true),
      center: flag(label, "center", options.center ?? true),
    });
  }

  protected override build(x: TensorLike): void {
    const input = floatInput(this.#label, x);
    this.#features = featureCount(this.#label, input);
    if (this.scale) this.gamma = weight("gamma", [this.#features], input.dtype, df.ones);
    if (this.center) this.beta = weight("beta", [this.#features], input.dtype, df.zeros);
  }

  /** @internal */
  protected abstract moments(x: Tensor, training: boolean): { mean: Tensor; variance: Tensor };

  protected override forward(x: TensorLike, { training }: Settled<CallOptions>): Tensor {
    const input = withFeatures(this.#label, floatInput(this.#label, x), this.#features);
    const { mean, variance } = this.moments(input, training);
    const unit = input.sub(mean).mul(variance.add(this.epsilon).rsqrt());
    return plusBias(this.gamma ? unit.mul(this.gamma) : unit, this.beta);
  }
}

/** Normalizes each vector along the last axis. */
export class LayerNorm extends Normalization {
  constructor(options: NormOptions = {}) {
    super("LayerNorm", options, []);
  }

  /** @internal */
  protected moments(x: Tensor) {
    return df.moments(x, -1, { keepDims: true });
  }
}

export interface BatchNormOptions extends NormOptions {
  /** How much of the moving averages is kept at each step; 0.99 by default. */
  momentum?: number;
}

/** Normalizes each feature: by the batch in training, and otherwise by moving averages. */
export class BatchNorm extends Normalization {
  declare readonly momentum: number;
  declare movingMean: Variable;
  declare movingVariance: Variable;

  constructor(options: BatchNormOptions = {}) {
    super("BatchNorm", options, ["momentum"]);
    fix<BatchNorm>(this, { momentum: fraction("BatchNorm", "momentum", options.momentum ?? 0.99) });
  }

  protected override build(x: TensorLike): void {
    super.build(x);
    const { dims, dtype } = toTensor(x, "BatchNorm");
    this.movingMean = weight("movingMean", dims!.slice(-1), dtype, df.zeros, false);
    this.movingVariance = weight("movingVariance", dims!.slice(-1), dtype, df.ones, false);
  }

  /** An empty batch has NaN for its moments, which would stay in the average for ever. */
  #follow(average: Variable, value: Tensor, hasRows: Tensor): void {
    const change = value.sub(average).mul(1 - this.momentum);
    average.assignAdd(df.where(hasRows, change, 0).stopGradient());
  }

  /** @internal */
  protected moments(x: Tensor, training: boolean) {
    if (!training || this.trainable === false)
      return { mean: this.movingMean, variance: this.movingVariance };
    const batch = df.moments(x, [...x.dims!.keys()].slice(0, -1));
    const hasRows = df.size(x).greater(0);
    this.#follow(this.movingMean, batch.mean, hasRows);
    this.#follow(this.movingVariance, batch.variance, hasRows);
    return batch;
  }
}
