// Layers whose state is fitted to data before training, and not learnt.
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import {
  checkOptions,
  flag,
  invalid,
  isFloat,
  isTypedArray,
  seeThroughProxies,
  toValue,
} from "../../internal.js";
import { type Examples, isExamples } from "../batches.js";
import { Layer } from "../module.js";
import { fix, wholes } from "../settings.js";
import { keepMask } from "./masking.js";
import { FeatureAxes } from "./normalization.js";
import { otherAxes, rankedInput, weight } from "./weights.js";

export interface NormalizationOptions {
  /** The axes along which each element has its own mean and variance; the last by default. `[]` has one of each. */
  axis?: number | readonly number[];
  /** Maps normalized values back. */
  invert?: boolean;
}

const LABEL = "Normalization";

function asFloats(x: TensorLike): Tensor {
  const input = rankedInput(LABEL, x);
  return isFloat(input) ? input : input.cast("float32");
}

/** Brings each feature to a mean of 0 and a variance of 1, by those that `adapt` found in the data. */
export class Normalization extends Layer {
  declare readonly axis: readonly number[];
  declare readonly invert: boolean;
  declare mean: Variable;
  declare variance: Variable;
  #features!: FeatureAxes;

  static {
    seeThroughProxies(Normalization, { keys: ["adapt"] });
  }

  constructor(options: NormalizationOptions = {}) {
    super();
    checkOptions(LABEL, options, ["axis", "invert"]);
    fix<Normalization>(this, {
      axis: wholes(LABEL, "axis", options.axis ?? -1),
      invert: flag(LABEL, "invert", options.invert),
    });
  }

  /** Finds the moments of a tensor, or of the batches that a dataset or an iterator gives; of `{x, y}`, those of `x`. Returns the layer. */
  adapt(data: TensorLike | Examples | Iterable<TensorLike | Examples>): this {
    const isOne = data instanceof df.Tensor || Array.isArray(data) || isTypedArray(data);
    const isBatches = !isOne && typeof data === "object" && Symbol.iterator in Object(data);
    // Each batch's moments are merged in float64, as Chan, Golub and LeVeque do.
    let [count, mean, variance] = [0, df.zeros([], "float64"), df.zeros([], "float64")];
    for (const batch of (isBatches ? data : [data]) as Iterable<unknown>) {
      const given = asFloats(toValue(isExamples(batch) ? batch.x : batch, `${LABEL}.adapt`));
      if (!this.isBuilt) this.call(given);
      const x = this.#features.check(given).cast("float64");
      if (x.size === 0) continue;
      const own = df.moments(x, otherAxes(x, this.#features.of(x)));
      count += x.size;
      const [share, shift] = [x.size / count, own.mean.sub(mean)];
      mean = mean.add(shift.mul(share));
      variance = variance
        .add(shift.square().mul(share))
        .mul(1 - share)
        .add(own.variance.mul(share));
    }
    if (count === 0) throw invalid(`${LABEL}.adapt: the data is empty`);
    if (!variance.isFinite().all().item<boolean>()) {
      throw invalid(`${LABEL}.adapt: the data has NaN or infinite values; replace or remove them`);
    }
    this.mean.assign(mean.cast(this.mean.dtype));
    this.variance.assign(variance.cast(this.mean.dtype));
    return this;
  }

  protected override build(x: TensorLike): void {
    const input = asFloats(x);
    this.#features = new FeatureAxes(LABEL, this.axis, input);
    const { shape } = this.#features;
    this.mean = weight("mean", shape, input.dtype, df.zeros, { trainable: false });
    this.variance = weight("variance", shape, input.dtype, df.ones, { trainable: false });
  }

  protected override forward(x: TensorLike): Tensor {
    const input = this.#features.check(asFloats(x));
    const mean = this.#features.spread(this.mean, input);
    const spread = this.#features.spread(this.variance.sqrt().maximum(1e-7), input);
    return keepMask(x, this.invert ? input.mul(spread).add(mean) : input.sub(mean).div(spread));
  }
}
