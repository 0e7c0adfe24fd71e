// The optimizers. Their formulas and defaults are those of Keras.
import type { Tensor } from "../index.js";
import { flag, isPlainObject } from "../internal.js";
import { Optimizer, type OptimizerOptions, type Rule, squaredSize } from "./optimizer.js";
import { fix, fraction, positive } from "./settings.js";

/** The step of a moving average that keeps `decay` of itself. */
const towards = (value: Tensor, decay: number) => (average: Tensor) =>
  average.add(value.sub(average).mul(1 - decay));

export interface SGDOptions extends OptimizerOptions {
  /** 0 by default. */
  momentum?: number;
  /** Takes the step from where the momentum leads. */
  nesterov?: boolean;
}

/** Gradient descent, at a rate of 0.01 by default. */
export class SGD extends Optimizer {
  declare readonly momentum: number;
  declare readonly nesterov: boolean;

  constructor(options: SGDOptions = {}) {
    super("SGD", options, ["momentum", "nesterov"], 0.01);
    fix<SGD>(this, {
      momentum: fraction("SGD", "momentum", options.momentum ?? 0),
      nesterov: flag("SGD", "nesterov", options.nesterov),
    });
  }

  /** @internal */
  protected rule(rate: Tensor): Rule {
    return (gradient, advance) => {
      const step = gradient.mul(rate);
      if (this.momentum === 0) return step;
      const carried = (velocity: Tensor) => velocity.mul(this.momentum).add(step);
      const velocity = advance("momentum", carried);
      return this.nesterov ? carried(velocity) : velocity;
    };
  }
}

export interface RMSPropOptions extends OptimizerOptions {
  /** How much of the mean square is kept at each step; 0.9 by default. */
  rho?: number;
  /** 0 by default. */
  momentum?: number;
  /** 1e-7 by default. */
  epsilon?: number;
  /** Divides by the variance of the gradient, and not by its mean square. */
  centered?: boolean;
}

/** Divides each gradient by the root of its moving mean square. The rate is 0.001 by default. */
export class RMSProp extends Optimizer {
  declare readonly rho: number;
  declare readonly momentum: number;
  declare readonly epsilon: number;
  declare readonly centered: boolean;

  constructor(options: RMSPropOptions = {}) {
    const label = "RMSProp";
    super(label, options, ["rho", "momentum", "epsilon", "centered"], 0.001);
    fix<RMSProp>(this, {
      rho: fraction(label, "rho", options.rho ?? 0.9),
      momentum: fraction(label, "momentum", options.momentum ?? 0),
      epsilon: positive(label, "epsilon", options.epsilon ?? 1e-7),
      centered: flag(label, "centered", options.centered),
    });
  }

  /** @internal */
  protected rule(rate: Tensor): Rule {
    const { rho, momentum } = this;
    return (gradient, advance) => {
      let spread = advance("meanSquare", towards(squaredSize(gradient), rho));
      if (this.centered) {
        // Rounding could take the difference below zero.
        spread = spread.sub(squaredSize(advance("mean", towards(gradient, rho))));
        spread = spread.real().maximum(0).cast(spread.dtype);
      }
      const step = gradient.mul(rate).div(spread.add(this.epsilon).sqrt());
      return momentum > 0 ? advance("momentum", (before) => before.mul(momentum).add(step)) : step;
    };
  }
}

export interface AdamOptions extends OptimizerOptions {
  /** How much of the mean gradient is kept at each step; 0.9 by default. */
  beta1?: number;
  /** The same for its mean square; 0.999 by default. */
  beta2?: number;
  /** 1e-7 by default. */
  epsilon?: number;
}

// Below the logarithm of any positive number, and finite, since a GPU need not have infinities.
const LOG_OF_ZERO = -1000;

/** 1 - base ** exponent, to the last digits even in float32, which is all that a GPU has. */
const oneMinusPower = (base: number, exponent: Tensor) =>
  exponent
    .mul(Math.max(Math.log(base), LOG_OF_ZERO))
    .expm1()
    .neg();

/** Kingma and Ba's Adam. The rate is 0.001 by default. */
export class Adam extends Optimizer {
  declare readonly beta1: number;
  declare readonly beta2: number;
  declare readonly epsilon: number;

  constructor(options: AdamOptions = {}) {
    const label = new.target.name;
    super(label, options, ["beta1", "beta2", "epsilon"], 0.001);
    fix<Adam>(this, {
      beta1: fraction(label, "beta1", options.beta1 ?? 0.9),
      beta2: fraction(label, "beta2", options.beta2 ?? 0.999),
      epsilon: positive(label, "epsilon", options.epsilon ?? 1e-7),
    });
  }

  /** @internal */
  protected rule(rate: Tensor): Rule {
    const { beta1, beta2 } = this;
    const steps = this.iterations.add(1).cast(rate.dtype === "float64" ? "float64" : "float32");
    const [first, second] = [beta1, beta2].map((beta) => oneMinusPower(beta, steps));
    const unbiased = rate.mul(second.sqrt().div(first).cast(rate.dtype));
    return (gradient, advance) => {
      const m = advance("m", towards(gradient, beta1));
      const v = advance("v", towards(squaredSize(gradient), beta2));
      return m.mul(unbiased).div(v.sqrt().add(this.epsilon));
    };
  }
}

/** Adam with a `weightDecay` of 0.004 by default. */
export class AdamW extends Adam {
  constructor(options: AdamOptions = {}) {
    super(
      isPlainObject(options)
        ? { ...options, weightDecay: (options as AdamOptions).weightDecay ?? 0.004 }
        : options,
    );
  }
}
