// Layers that step through sequences of [batch, time, features]. Their weights are laid out as in Keras.
import * as df from "../../index.js";
import type { DType, Tensor, TensorLike, Variable } from "../../index.js";
import { checkOptions, conform, flag, toSignature } from "../../internal.js";
import { type CallOptions, Layer, type Settled } from "../module.js";
import type { Regularizer } from "../regularizers.js";
import { count, fix, fraction, type Initializer } from "../settings.js";
import { checkedMask, maskOf, setMask } from "./masking.js";
import {
  type Activation,
  activationOf,
  featureCount,
  floatInput,
  type InitializerLike,
  initializerOf,
  plusBias,
  project,
  regularizerOf,
  weight,
} from "./weights.js";

export interface RecurrentOptions<WithState extends boolean = boolean> {
  /** Gives the output of every step, and not only of the last. */
  returnSequences?: boolean;
  /** Gives an array: the output, and then each tensor of the last state. */
  returnState?: WithState;
  /** Starts at the last step. The outputs are in the order in which they were made. */
  goBackwards?: boolean;
  /** Gives zeros at a masked step, and not the state as it was. */
  zeroOutputForMask?: boolean;
  /** "tanh" by default. */
  activation?: Activation;
  /** True by default. */
  useBias?: boolean;
  /** The probability, in training, that a feature is dropped at all steps; 0 by default. */
  dropout?: number;
  /** The same for a unit of the state. */
  recurrentDropout?: number;
  /** For both kernels. By default, Glorot's uniform one. */
  initializer?: InitializerLike;
  /** Another for the recurrent kernel, such as "orthogonal". */
  recurrentInitializer?: InitializerLike;
  /** A penalty on the kernel, such as `l2(0.01)`. */
  regularizer?: Regularizer;
  recurrentRegularizer?: Regularizer;
  biasRegularizer?: Regularizer;
}

export interface GatedOptions<WithState extends boolean = boolean>
  extends RecurrentOptions<WithState> {
  /** That of the gates; "sigmoid" by default. */
  recurrentActivation?: Activation;
}

export interface GRUOptions<WithState extends boolean = boolean> extends GatedOptions<WithState> {
  /** Whether the reset gate comes after the product with the state. True by default. */
  resetAfter?: boolean;
}

export interface RecurrentCallOptions extends CallOptions {
  /** [batch, units], and for an LSTM a pair of those. Zeros by default. */
  initialState?: Tensor | readonly Tensor[];
  /**
   * Bools of [batch, time], by default the input's mask. A step that is false leaves the state as it
   * was. The output has a mask only if the input has one.
   */
  mask?: TensorLike;
}

const FLAGS = ["returnSequences", "returnState", "goBackwards", "zeroOutputForMask"] as const;
const RATES = ["dropout", "recurrentDropout"] as const;
const PENALTIES = ["regularizer", "recurrentRegularizer", "biasRegularizer"] as const;
const OTHERS = ["activation", "useBias", "initializer", "recurrentInitializer"];

/** The next state, from the last and from the product of a step with the kernel. */
type Step = (state: Tensor[], x: Tensor) => Tensor[];
/** Applies the recurrent dropout. */
type Thin = (h: Tensor) => Tensor;

/** Drops the same elements, in `shape`, of whatever it is given. */
function dropping(rate: number, shape: df.Indices, dtype: DType): Thin {
  if (rate === 0) return (x) => x;
  const factors = df.random
    .uniform(shape)
    .greaterEqual(rate)
    .cast(dtype)
    .div(1 - rate);
  return (x) => x.mul(factors);
}

export abstract class Recurrent<WithState extends boolean = boolean> extends Layer<
  TensorLike,
  WithState extends true ? Tensor[] : Tensor,
  RecurrentCallOptions
> {
  declare readonly units: number;
  declare readonly returnSequences: boolean;
  declare readonly returnState: boolean;
  declare readonly goBackwards: boolean;
  declare readonly zeroOutputForMask: boolean;
  declare readonly activation: (x: Tensor) => Tensor;
  declare readonly useBias: boolean;
  declare readonly dropout: number;
  declare readonly recurrentDropout: number;
  declare readonly initializer: Initializer;
  declare readonly recurrentInitializer: Initializer;
  declare kernel: Variable;
  declare recurrentKernel: Variable;
  /** There is none without `useBias`. */
  declare bias: Variable;
  readonly #label: string;
  readonly #options: RecurrentOptions<WithState>;

  /** @internal */
  constructor(units: number, options: RecurrentOptions<WithState>, own: readonly string[]) {
    super();
    const label = new.target.name;
    checkOptions(label, options, [...FLAGS, ...OTHERS, ...RATES, ...PENALTIES, ...own]);
    this.#label = label;
    this.#options = { ...options };
    const { initializer = "glorotUniform", recurrentInitializer = initializer } = options;
    for (const name of PENALTIES) regularizerOf(label, name, options[name]);
    fix<Recurrent<WithState>>(this, {
      units: count(label, "units", units),
      ...Object.fromEntries(FLAGS.map((name) => [name, flag(label, name, options[name])])),
      ...Object.fromEntries(RATES.map((name) => [name, fraction(label, name, options[name] ?? 0)])),
      activation: activationOf(label, "activation", options.activation ?? "tanh"),
      useBias: flag(label, "useBias", options.useBias ?? true),
      initializer: initializerOf(label, "initializer", initializer),
      recurrentInitializer: initializerOf(label, "recurrentInitializer", recurrentInitializer),
    });
  }

  /** @internal How many tensors the state has. The first is the output. */
  get stateCount(): number {
    return 1;
  }

  /** @internal Its last axis has a run of `units` for each gate. */
  protected abstract get biasShape(): number[];
  /** @internal The bias of the input, and the step. */
  protected abstract cell(thin: Thin): [bias: Tensor | undefined, step: Step];

  /** @internal */
  protected initialBias(dtype: DType): Tensor {
    return df.zeros(this.biasShape, dtype);
  }

  /** @internal A new layer with the same settings, which goes the other way. */
  reversed(): this {
    const options = { ...this.#options, goBackwards: !this.goBackwards };
    return Reflect.construct(this.constructor, [this.units, options]);
  }

  /** @internal */
  protected override get callOptions(): readonly string[] {
    return ["initialState", "mask"];
  }

  protected override build(x: TensorLike): void {
    const input = floatInput(this.#label, x, 3);
    const [features, width] = [featureCount(this.#label, input), this.biasShape.at(-1)!];
    const add = (name: string, shape: number[], first: Initializer, regularizer?: Regularizer) =>
      weight(name, shape, input.dtype, first, { regularizer });
    const { regularizer, recurrentRegularizer, biasRegularizer } = this.#options;
    this.kernel = add("kernel", [features, width], this.initializer, regularizer);
    this.recurrentKernel = add(
      "recurrentKernel",
      [this.units, width],
      this.recurrentInitializer,
      recurrentRegularizer,
    );
    if (!this.useBias) return;
    this.bias = add("bias", this.biasShape, () => this.initialBias(input.dtype), biasRegularizer);
  }

  #start(input: Tensor, given: RecurrentCallOptions["initialState"]): Tensor[] {
    const { units, stateCount } = this;
    if (given === undefined)
      return Array(stateCount).fill(df.zeros([input.dim(0), units], input.dtype));
    const leaves = Array(stateCount).fill(df.spec([input.shape[0], units], input.dtype));
    const signature = toSignature(leaves, this.#label, "initialState");
    const rules = { label: this.#label, root: "initialState", shapes: "check" } as const;
    return conform([given].flat(), signature, rules);
  }

  protected override forward(x: TensorLike, options: Settled<RecurrentCallOptions>) {
    const { initialState, mask = maskOf(x), training } = options;
    const label = this.#label;
    const input = floatInput(label, x, 3);
    const drop = (rate: number, size: number) =>
      dropping(training ? rate : 0, [input.dim(0), size], input.dtype);
    const byTime = (values: Tensor) =>
      (this.goBackwards ? values.reverse(1) : values).transpose([1, 0, 2]);

    const [bias, cell] = this.cell(drop(this.recurrentDropout, this.units));
    const steps = drop(this.dropout, this.kernel.shape[0])(byTime(input));
    const xs = plusBias(project(label, steps, this.kernel), bias);
    const checked = mask === undefined ? undefined : checkedMask(label, mask, input, 2);
    const keeps = checked && byTime(checked.expandDims(-1));
    const step = (state: Tensor[], [row, keep]: (Tensor | undefined)[]) => {
      const stepped = cell(state, row!);
      const next = keep ? stepped.map((value, i) => df.where(keep, value, state[i])) : stepped;
      return [next, this.returnSequences ? next[0] : undefined] as const;
    };
    const [last, outputs] = df.scan(step, this.#start(input, initialState), [xs, keeps]);

    let output = outputs ?? last[0];
    if (keeps && this.zeroOutputForMask) {
      output = df.where(outputs ? keeps : df.stridedSlice(keeps, [-1], [null]).all(0), output, 0);
    }
    if (outputs) output = setMask(output.transpose([1, 0, 2]), maskOf(x) && checked);
    return (this.returnState ? [output, ...last] : output) as WithState extends true
      ? Tensor[]
      : Tensor;
  }
}

/** At each step, `activation(x kernel + state recurrentKernel + bias)`. */
export class SimpleRNN<const WithState extends boolean = false> extends Recurrent<WithState> {
  constructor(units: number, options: RecurrentOptions<WithState> = {}) {
    super(units, options, []);
  }

  /** @internal */
  protected get biasShape(): number[] {
    return [this.units];
  }

  /** @internal */
  protected cell(thin: Thin): [Tensor | undefined, Step] {
    const kernel = this.recurrentKernel.read();
    return [this.bias, ([h], x) => [this.activation(x.add(thin(h).matmul(kernel)))]];
  }
}

const gateOf = (label: string, { recurrentActivation = "sigmoid" }: GatedOptions) =>
  activationOf(label, "recurrentActivation", recurrentActivation);

/** A gated recurrent unit. */
export class GRU<const WithState extends boolean = false> extends Recurrent<WithState> {
  declare readonly recurrentActivation: (x: Tensor) => Tensor;
  declare readonly resetAfter: boolean;

  constructor(units: number, options: GRUOptions<WithState> = {}) {
    super(units, options, ["recurrentActivation", "resetAfter"]);
    fix<GRU<WithState>>(this, {
      recurrentActivation: gateOf("GRU", options),
      resetAfter: flag("GRU", "resetAfter", options.resetAfter ?? true),
    });
  }

  /** @internal */
  protected get biasShape(): number[] {
    return this.resetAfter ? [2, 3 * this.units] : [3 * this.units];
  }

  /** @internal */
  protected cell(thin: Thin): [Tensor | undefined, Step] {
    const { activation, recurrentActivation: gate, resetAfter, units, bias } = this;
    const [inputBias, stateBias] = bias && resetAfter ? df.unstack(bias) : [bias];
    const kernel = this.recurrentKernel.read();
    const [early, late] = resetAfter ? [kernel] : df.split(kernel, [2 * units, units], 1);
    const step: Step = ([h], x) => {
      const [xUpdate, xReset, xNew] = df.split(x, 3, 1);
      const product = plusBias(thin(h).matmul(early), stateBias);
      const [hUpdate, hReset, hNew] = df.split(product, late ? 2 : 3, 1);
      const reset = gate(xReset.add(hReset));
      const candidate = activation(
        xNew.add(late ? reset.mul(thin(h)).matmul(late) : reset.mul(hNew)),
      );
      return [candidate.add(gate(xUpdate.add(hUpdate)).mul(h.sub(candidate)))];
    };
    return [inputBias, step];
  }
}

/** Long short-term memory. Its state is the output and then the cell. */
export class LSTM<const WithState extends boolean = false> extends Recurrent<WithState> {
  declare readonly recurrentActivation: (x: Tensor) => Tensor;

  constructor(units: number, options: GatedOptions<WithState> = {}) {
    super(units, options, ["recurrentActivation"]);
    fix<LSTM<WithState>>(this, { recurrentActivation: gateOf("LSTM", options) });
  }

  /** @internal */
  override get stateCount(): number {
    return 2;
  }

  /** @internal */
  protected get biasShape(): number[] {
    return [4 * this.units];
  }

  /** @internal The forget gate starts open. */
  protected override initialBias(dtype: DType): Tensor {
    return df.concat([0, 1, 0, 0].map((value) => df.fill([this.units], value, dtype)));
  }

  /** @internal */
  protected cell(thin: Thin): [Tensor | undefined, Step] {
    const { activation, recurrentActivation: gate } = this;
    const kernel = this.recurrentKernel.read();
    const step: Step = ([h, c], x) => {
      const [input, forget, candidate, output] = df.split(x.add(thin(h).matmul(kernel)), 4, 1);
      const next = gate(forget)
        .mul(c)
        .add(gate(input).mul(activation(candidate)));
      return [gate(output).mul(activation(next)), next];
    };
    return [this.bias, step];
  }
}
