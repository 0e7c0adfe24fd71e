// Layers that bring features to a mean of 0 and a variance of 1, and then scale and shift them.
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import { checkOptions, describe, flag, invalid } from "../../internal.js";
import { type CallOptions, Layer, type Settled } from "../module.js";
import { count, fix, fraction, positive, wholes } from "../settings.js";
import { keepMask, maskOf, spreadOver } from "./masking.js";
import {
  axisOf,
  featureCount,
  floatInput,
  leadingSizes,
  otherAxes,
  plusBias,
  weight,
  withFeatures,
} from "./weights.js";

/** The axes of a layer's input along which its weights lie. */
export class FeatureAxes {
  /** The shape of each weight. */
  readonly shape: number[];

  constructor(
    readonly label: string,
    readonly given: readonly number[],
    first: Tensor,
  ) {
    this.shape = this.of(first).map((axis) => featureCount(label, first, axis));
  }

  /** Counted from the start of `x`, in order. */
  of(x: Tensor): number[] {
    return [...new Set(this.given.map((axis) => axisOf(this.label, x, axis)))].sort(
      (a, b) => a - b,
    );
  }

  /** `x`, which must have the features of the first input. */
  check(x: Tensor): Tensor {
    return this.of(x).reduce((y, axis, i) => withFeatures(this.label, y, this.shape[i], axis), x);
  }

  /** A weight in a shape that broadcasts to `x`. */
  spread(values: Tensor, x: Tensor): Tensor {
    const axes = this.of(x);
    if (axes.every((axis, i) => axis === x.rank - axes.length + i)) return values;
    return values.reshape(x.dims!.map((size, axis) => (axes.includes(axis) ? size : 1)));
  }
}

export interface NormOptions {
  /** The axis of the features, or several; the last by default. */
  axis?: number | readonly number[];
  /** Added to the variance; 0.001 by default. */
  epsilon?: number;
  /** Whether it learns a factor, `gamma`. True by default. */
  scale?: boolean;
  /** Whether it learns an offset, `beta`. True by default. */
  center?: boolean;
}

export abstract class Norm extends Layer {
  declare readonly axis: readonly number[];
  declare readonly epsilon: number;
  declare readonly scale: boolean;
  declare readonly center: boolean;
  declare gamma: Variable | undefined;
  declare beta: Variable | undefined;
  readonly #label: string;
  #features!: FeatureAxes;

  /** @internal */
  constructor(
    label: string,
    options: NormOptions,
    others: readonly string[] = [],
    defaults: NormOptions = {},
  ) {
    super();
    this.#label = label;
    checkOptions(label, options, [...others, "axis", "epsilon", "scale", "center"]);
    fix<Norm>(this, {
      axis: wholes(label, "axis", options.axis ?? -1),
      epsilon: positive(label, "epsilon", options.epsilon ?? defaults.epsilon ?? 1e-3),
      scale: flag(label, "scale", options.scale ?? true),
      center: flag(label, "center", options.center ?? defaults.center ?? true),
    });
  }

  /** @internal */
  protected get features(): FeatureAxes {
    return this.#features;
  }

  protected override build(x: TensorLike): void {
    const input = floatInput(this.#label, x);
    this.#features = new FeatureAxes(this.#label, this.axis, input);
    const { shape } = this.#features;
    if (this.scale) this.gamma = weight("gamma", shape, input.dtype, df.ones);
    if (this.center) this.beta = weight("beta", shape, input.dtype, df.zeros);
  }

  /** @internal */
  protected abstract normalize(x: Tensor, training: boolean, mask: Tensor | undefined): Tensor;

  /** @internal */
  protected standardize(x: Tensor, { mean, variance }: { mean: Tensor; variance: Tensor }): Tensor {
    return x.sub(mean).mul(variance.add(this.epsilon).rsqrt());
  }

  protected override forward(x: TensorLike, { training }: Settled<CallOptions>): Tensor {
    const input = this.#features.check(floatInput(this.#label, x));
    const unit = this.normalize(input, training, maskOf(x));
    const [gamma, beta] = [this.gamma, this.beta].map((w) => w && this.#features.spread(w, input));
    return keepMask(x, plusBias(gamma ? unit.mul(gamma) : unit, beta));
  }
}

/** Normalizes each vector of features. */
export class LayerNorm extends Norm {
  constructor(options: NormOptions = {}) {
    super("LayerNorm", options);
  }

  /** @internal */
  protected normalize(x: Tensor): Tensor {
    return this.standardize(x, df.moments(x, this.axis, { keepDims: true }));
  }
}

/** Divides each vector of features by its root mean square. By default `epsilon` is 1e-6, and `center` false. */
export class RMSNorm extends Norm {
  constructor(options: NormOptions = {}) {
    super("RMSNorm", options, [], { epsilon: 1e-6, center: false });
  }

  /** @internal */
  protected normalize(x: Tensor): Tensor {
    return x.mul(x.square().mean(this.axis, { keepDims: true }).add(this.epsilon).rsqrt());
  }
}

/** Normalizes each of `groups` runs of channels, over all of an example. With -1, each channel is one. */
export class GroupNorm extends Norm {
  declare readonly groups: number;

  constructor(groups = 32, options: NormOptions & { axis?: number } = {}) {
    super("GroupNorm", options);
    if (this.axis.length !== 1) throw invalid(`GroupNorm: expected one axis, got [${this.axis}]`);
    fix<GroupNorm>(this, { groups: groups === -1 ? groups : count("GroupNorm", "groups", groups) });
  }

  /** @internal */
  protected normalize(x: Tensor): Tensor {
    const [[axis], [channels]] = [this.features.of(x), this.features.shape];
    const groups = this.groups < 0 ? channels : this.groups;
    if (axis === 0 || channels % groups) {
      throw invalid(`GroupNorm: the channels of ${describe(x)} do not make ${groups} groups`);
    }
    const sizes = leadingSizes(x, x.rank);
    const grouped = x.reshape(
      sizes.flatMap((size, i) => (i === axis ? [groups, channels / groups] : [size])),
    );
    const moments = df.moments(grouped, otherAxes(grouped, [0, axis]), { keepDims: true });
    return this.standardize(grouped, moments).reshape(sizes);
  }
}

export interface BatchNormOptions extends NormOptions {
  /** How much of the moving averages is kept at each step; 0.99 by default. */
  momentum?: number;
}

/** Normalizes each feature: in training by the batch, without its masked steps, and otherwise by moving averages. */
export class BatchNorm extends Norm {
  declare readonly momentum: number;
  declare movingMean: Variable;
  declare movingVariance: Variable;

  constructor(options: BatchNormOptions = {}) {
    super("BatchNorm", options, ["momentum"]);
    fix<BatchNorm>(this, { momentum: fraction("BatchNorm", "momentum", options.momentum ?? 0.99) });
  }

  protected override build(x: TensorLike): void {
    super.build(x);
    const [{ dtype }, { shape }] = [floatInput("BatchNorm", x), this.features];
    this.movingMean = weight("movingMean", shape, dtype, df.zeros, { trainable: false });
    this.movingVariance = weight("movingVariance", shape, dtype, df.ones, { trainable: false });
  }

  /** An empty batch has NaN for its moments, which would stay in the average for ever. */
  #follow(average: Variable, value: Tensor, hasRows: Tensor): void {
    const change = value.sub(average).mul(1 - this.momentum);
    average.assignAdd(df.where(hasRows, change, 0).stopGradient());
  }

  /** @internal What the moving variance follows, given the variance of the batch `x`. */
  protected estimate(variance: Tensor, _x: Tensor): Tensor {
    return variance;
  }

  #maskedMoments(x: Tensor, axes: number[], mask: Tensor) {
    const keeps = spreadOver(mask, x).broadcastTo(df.shape(x));
    const kept = keeps.cast(x.dtype).sum(axes);
    const meanOf = (values: Tensor) => df.divNoNan(df.where(keeps, values, 0).sum(axes), kept);
    const mean = meanOf(x);
    return { mean, variance: meanOf(x.sub(this.features.spread(mean, x)).square()) };
  }

  #moments(x: Tensor, training: boolean, mask: Tensor | undefined) {
    if (!training || this.trainable === false)
      return { mean: this.movingMean, variance: this.movingVariance };
    const axes = otherAxes(x, this.features.of(x));
    const batch = mask ? this.#maskedMoments(x, axes, mask) : df.moments(x, axes);
    const hasRows = mask?.any() ?? df.size(x).greater(0);
    this.#follow(this.movingMean, batch.mean, hasRows);
    this.#follow(this.movingVariance, this.estimate(batch.variance, x), hasRows);
    return batch;
  }

  /** @internal */
  protected normalize(x: Tensor, training: boolean, mask: Tensor | undefined): Tensor {
    const { mean, variance } = this.#moments(x, training, mask);
    const spread = (values: Tensor) => this.features.spread(values, x);
    return this.standardize(x, { mean: spread(mean), variance: spread(variance) });
  }
}
