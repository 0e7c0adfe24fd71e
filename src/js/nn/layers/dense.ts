// The layers for vectors of features.
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import {
  checkFunction,
  checkOptions,
  describe,
  invalid,
  sizeOf,
  toIndices,
  toTensor,
  toValue,
} from "../../internal.js";
import { type CallOptions, Layer, type Settled } from "../module.js";
import { count, fix, fraction } from "../settings.js";
import {
  featureCount,
  floatInput,
  type Initializer,
  type KernelOptions,
  type KernelSettings,
  kernelSettings,
  plusBias,
  project,
  weight,
} from "./weights.js";

/** A layer that ends in `activation(y + bias)`, where `y` comes of its input and a kernel. */
export abstract class KernelLayer<Input = TensorLike>
  extends Layer<Input>
  implements KernelSettings
{
  declare readonly activation: (x: Tensor) => Tensor;
  declare readonly useBias: boolean;
  declare readonly initializer: Initializer;
  declare kernel: Variable;
  declare bias: Variable | undefined;

  /** @internal */
  constructor(settings: KernelSettings) {
    super();
    fix<KernelSettings>(this, settings);
  }

  /** @internal */
  protected addWeights(label: string, x: Tensor, window: readonly number[], units: number): void {
    const shape = [...window, featureCount(label, x), units];
    this.kernel = weight("kernel", shape, x.dtype, this.initializer);
    if (this.useBias) this.bias = weight("bias", [units], x.dtype, df.zeros);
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
    this.addWeights("Dense", floatInput("Dense", x), [], this.units);
  }

  protected override forward(x: TensorLike): Tensor {
    const input = toTensor(x, "Dense");
    if (input.dims) return this.finish(project("Dense", floatInput("Dense", input), this.kernel));
    const shape = df.concat([df.stridedSlice(df.shape(input), [0], [-1]), [this.units]]);
    const rows = input.reshape([-1, input.dim(-1)]);
    return this.finish(project("Dense", rows, this.kernel).reshape(shape));
  }
}

export interface EmbeddingOptions {
  /** By default, uniform between -0.05 and 0.05. */
  initializer?: Initializer;
}

const smallUniform: Initializer = (shape) => df.random.uniform(shape, { min: -0.05, max: 0.05 });

/** A vector of `size` for each of `rows` integers. A step of training costs only the rows it uses. */
export class Embedding extends Layer {
  declare readonly count: number;
  declare readonly size: number;
  declare readonly initializer: Initializer;
  declare embeddings: Variable;

  constructor(rows: number, size: number, options: EmbeddingOptions = {}) {
    super();
    const label = "Embedding";
    checkOptions(label, options, ["initializer"]);
    const { initializer = smallUniform } = options;
    checkFunction(label, "initializer", initializer);
    fix<Embedding>(this, {
      count: count(label, "count", rows),
      size: count(label, "size", size),
      initializer,
    });
  }

  protected override build(): void {
    this.embeddings = weight("embeddings", [this.count, this.size], "float32", this.initializer);
  }

  protected override forward(ids: TensorLike): Tensor {
    return df.gather(this.embeddings, toIndices(ids, "Embedding"));
  }
}

/** Joins all axes but the first. */
export class Flatten extends Layer {
  protected override forward(x: TensorLike): Tensor {
    const input = toTensor(x, "Flatten");
    if (input.dims?.length === 0) throw invalid(`Flatten: ${describe(input)} has no batch axis`);
    const rest = input.dims?.slice(1) ?? [-1];
    const features = rest.includes(-1) ? df.shape(input).slice(1).prod() : sizeOf(rest);
    return input.reshape([input.dim(0), features]);
  }
}

/** In training, zeroes each element with the probability `rate`, and scales the others to make up. */
export class Dropout extends Layer {
  declare readonly rate: number;

  constructor(rate: number) {
    super();
    fix<Dropout>(this, { rate: fraction("Dropout", "rate", rate) });
  }

  protected override forward(x: TensorLike, { training }: Settled<CallOptions>): Tensor {
    const input = toValue(x, "Dropout");
    if (!training || this.rate === 0) return input;
    const isKept = df.random.uniform(df.shape(input)).greaterEqual(this.rate);
    return df.where(isKept, input.mul(1 / (1 - this.rate)), 0);
  }
}
