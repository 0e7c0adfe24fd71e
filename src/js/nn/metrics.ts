// Metrics: running means that are kept in variables, so that a traced step can update them.
import * as df from "../index.js";
import type { Tensor, TensorLike, Variable } from "../index.js";
import { beforeCast, DISPOSE, Identified, isFloat, toTensor } from "../internal.js";
import { checkLabels } from "./losses.js";
import { fix } from "./settings.js";

// In float32, a count would stop growing at 2^24.
const accumulator = (name: string) => df.variable(0, { name, dtype: "float64", trainable: false });

export abstract class Metric extends Identified {
  declare readonly total: Variable;
  declare readonly count: Variable;

  constructor() {
    super();
    fix<Metric>(this, { total: accumulator("total"), count: accumulator("count") });
  }

  /** @internal */
  protected add(values: TensorLike, weights: TensorLike = 1): void {
    const label = `${this.constructor.name}.update`;
    const [terms, given] = [values, weights].map((x) =>
      beforeCast(x, "float64", label).stopGradient().cast("float64"),
    );
    const shares = given.broadcastTo(df.shape(terms));
    this.total.assignAdd(terms.mul(shares).sum());
    this.count.assignAdd(shares.sum());
  }

  /** The mean so far, as a float32 scalar; 0 before any update. */
  result(): Tensor {
    return df.divNoNan(this.total, this.count).cast("float32");
  }

  reset(): void {
    this.total.assign(0);
    this.count.assign(0);
  }

  /** Frees its variables now, without waiting for the garbage collector. */
  dispose(): void {
    this.total.dispose();
    this.count.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

/** The mean of all the elements that it has been given. */
export class Mean extends Metric {
  /** `weights` broadcast to the shape of `values`. */
  update(values: TensorLike, weights?: TensorLike): void {
    this.add(values, weights);
  }
}

/** The share of examples whose highest logit is that of their class. */
export class Accuracy extends Metric {
  /**
   * `labels` are classes or one-hot rows. `logits` may also be the classes that were predicted. A
   * lone logit for each example, beside labels of its shape, predicts class 1 if it is above 0.
   */
  update(labels: TensorLike, logits: TensorLike, weights?: TensorLike): void {
    const label = "Accuracy.update";
    const [wanted, outputs] = [labels, logits].map((x) => toTensor(x, label));
    for (const x of [wanted, outputs]) beforeCast(x, "float64", label);
    const isScored = isFloat(outputs);
    const perRow = isScored && !(wanted.dims && wanted.dims.length === outputs.dims?.length);
    checkLabels(label, wanted, outputs, perRow);
    const isOneHot = isScored && !perRow && wanted.rank > 1 && outputs.shape.at(-1) !== 1;
    const predicted =
      perRow || isOneHot ? outputs.argMax(-1) : isScored ? outputs.greater(0) : outputs;
    const classes = isOneHot ? wanted.cast("float32").argMax(-1) : wanted;
    this.add(classes.cast("float64").equal(predicted.cast("float64")), weights);
  }
}
