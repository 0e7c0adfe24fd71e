// The layers for vectors of features.
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import {
  checkOptions,
  describe,
  flag,
  invalid,
  toIndices,
  toTensor,
  toValue,
} from "../../internal.js";
import { type CallOptions, Layer, type Settled } from "../module.js";
import type { Regularizer } from "../regularizers.js";
import { count, fix, fraction, type Initializer, wholes } from "../settings.js";
import { keepMask, setMask } from "./masking.js";
import {
  axisOf,
  featureCount,
  floatInput,
  type InitializerLike,
  initializerOf,
  type KernelOptions,
  type KernelSettings,
  kernelSettings,
  plusBias,
  project,
  regularizerOf,
  weight,
  withFeatures,
} from "./weights.js";

/** A layer that ends in `activation(y + bias)`, where `y` comes of its input and a kernel. */
export abstract class KernelLayer<Input = TensorLike>
  extends Layer<Input>
  implements KernelSettings
{
  declare readonly activation: (x: Tensor) => Tensor;
  declare readonly useBias: boolean;
  declare readonly initializer: Initializer;
  declare readonly biasInitializer: Initializer;
  declare readonly regularizer: Regularizer | undefined;
  declare readonly biasRegularizer: Regularizer | undefined;
  declare kernel: Variable;
  declare bias: Variable | undefined;

  /** @internal */
  constructor(settings: KernelSettings) {
    super();
    fix<KernelSettings>(this, settings);
  }

  /** @internal */
  protected newKernel(name: string, x: Tensor, shape: number[]): Variable {
    return weight(name, shape, x.dtype, this.initializer, { regularizer: this.regularizer });
  }

  /** @internal */
  protected addWeights(x: Tensor, shape: number[], units = shape.at(-1)!): void {
    this.kernel = this.newKernel("kernel", x, shape);
    if (!this.useBias) return;
    const regularizer = this.biasRegularizer;
    this.bias = weight("bias", [units], x.dtype, this.biasInitializer, { regularizer });
  }

  /** @internal */
  protected finish(y: Tensor): Tensor {
    return this.activation(plusBias(y, this.bias));
  }
}

/** `activation(x kernel + bias)` along the last axis. */
export class Dense extends KernelLayer {
  declare readonly units: number;

  constructor(units: number, options: KernelOptions = {}) {
    super(kernelSettings("Dense", options));
    fix<Dense>(this, { units: count("Dense", "units", units) });
  }

  protected override build(x: TensorLike): void {
    const input = floatInput("Dense", x);
    this.addWeights(input, [featureCount("Dense", input), this.units]);
  }

  protected override forward(x: TensorLike): Tensor {
    return keepMask(x, this.finish(this.#product(toTensor(x, "Dense"))));
  }

  #product(input: Tensor): Tensor {
    if (input.dims) return project("Dense", floatInput("Dense", input), this.kernel);
    const shape = df.concat([df.stridedSlice(df.shape(input), [0], [-1]), [this.units]]);
    return project("Dense", input.reshape([-1, input.dim(-1)]), this.kernel).reshape(shape);
  }
}

export interface EmbeddingOptions {
  /** By default, uniform between -0.05 and 0.05. */
  initializer?: InitializerLike;
  /** A penalty on the whole table. */
  regularizer?: Regularizer;
  /** Takes the integer 0 for padding, which the layers that follow skip. */
  maskZero?: boolean;
}

/** A vector of `size` for each of `rows` integers. A step of training costs only the rows it uses. */
export class Embedding extends Layer {
  declare readonly count: number;
  declare readonly size: number;
  declare readonly initializer: Initializer;
  declare readonly regularizer: Regularizer | undefined;
  declare readonly maskZero: boolean;
  declare embeddings: Variable;

  constructor(rows: number, size: number, options: EmbeddingOptions = {}) {
    super();
    const label = "Embedding";
    checkOptions(label, options, ["initializer", "regularizer", "maskZero"]);
    fix<Embedding>(this, {
      count: count(label, "count", rows),
      size: count(label, "size", size),
      initializer: initializerOf(label, "initializer", options.initializer ?? "uniform"),
      regularizer: regularizerOf(label, "regularizer", options.regularizer),
      maskZero: flag(label, "maskZero", options.maskZero),
    });
  }

  protected override build(): void {
    const { count, size, initializer, regularizer } = this;
    this.embeddings = weight("embeddings", [count, size], "float32", initializer, { regularizer });
  }

  protected override forward(ids: TensorLike): Tensor {
    const indices = toIndices(ids, "Embedding");
    const vectors = df.gather(this.embeddings, indices);
    return this.maskZero ? setMask(vectors, indices.notEqual(0)) : vectors;
  }
}

export interface DropoutOptions {
  /** For each axis, 1 to drop all along it together, or else null. `[null, 1, 1, null]` drops channels. */
  noiseShape?: readonly (1 | null)[];
}

/** In training, zeroes each element with the probability `rate`, and scales the others to make up. */
export class Dropout extends Layer {
  declare readonly rate: number;
  declare readonly noiseShape: readonly (1 | null)[] | undefined;

  constructor(rate: number, options: DropoutOptions = {}) {
    super();
    checkOptions("Dropout", options, ["noiseShape"]);
    const { noiseShape } = options;
    const isShape = Array.isArray(noiseShape) && noiseShape.every((n) => n === 1 || n === null);
    if (noiseShape !== undefined && !isShape) {
      throw invalid(
        `Dropout: noiseShape must be an array of 1 and null, got ${describe(noiseShape)}`,
      );
    }
    fix<Dropout>(this, {
      rate: fraction("Dropout", "rate", rate),
      noiseShape: noiseShape && Object.freeze([...noiseShape]),
    });
  }

  protected override forward(x: TensorLike, { training }: Settled<CallOptions>): Tensor {
    const input = toValue(x, "Dropout");
    if (!training || this.rate === 0) return input;
    const { noiseShape } = this;
    if (noiseShape) floatInput("Dropout", input, noiseShape.length);
    const shape = noiseShape?.map((size, axis) => size ?? input.dim(axis)) ?? df.shape(input);
    const isKept = df.random.uniform(shape).greaterEqual(this.rate);
    return keepMask(x, df.where(isKept, input.mul(1 / (1 - this.rate)), 0));
  }
}

export interface PReLUOptions {
  /** The axes along which one slope is shared, such as `[1, 2]` for one in each channel of images. */
  sharedAxes?: number | readonly number[];
  /** Zeros by default. */
  initializer?: InitializerLike;
  regularizer?: Regularizer;
}

/** `x` above zero, and `alpha * x` below, where each element of an example learns its `alpha`. */
export class PReLU extends Layer {
  declare readonly sharedAxes: readonly number[];
  declare readonly initializer: Initializer;
  declare readonly regularizer: Regularizer | undefined;
  declare alpha: Variable;

  constructor(options: PReLUOptions = {}) {
    super();
    checkOptions("PReLU", options, ["sharedAxes", "initializer", "regularizer"]);
    fix<PReLU>(this, {
      sharedAxes: wholes("PReLU", "sharedAxes", options.sharedAxes ?? []),
      initializer: initializerOf("PReLU", "initializer", options.initializer ?? df.zeros),
      regularizer: regularizerOf("PReLU", "regularizer", options.regularizer),
    });
  }

  #isShared(x: Tensor, axis: number): boolean {
    return axis === 0 || this.sharedAxes.some((shared) => axisOf("PReLU", x, shared) === axis);
  }

  protected override build(x: TensorLike): void {
    const input = floatInput("PReLU", x);
    const shape = input.dims!.map((_, axis) =>
      this.#isShared(input, axis) ? 1 : featureCount("PReLU", input, axis),
    );
    const { initializer, regularizer } = this;
    this.alpha = weight("alpha", shape.slice(1), input.dtype, initializer, { regularizer });
  }

  protected override forward(x: TensorLike): Tensor {
    let input = floatInput("PReLU", x, this.alpha.rank + 1);
    for (const [i, size] of this.alpha.shape.entries()) {
      if (!this.#isShared(input, i + 1)) input = withFeatures("PReLU", input, size, i + 1);
    }
    return keepMask(x, input.relu().sub(input.neg().relu().mul(this.alpha)));
  }
}
