// Layers that step through sequences of [batch, time, features]. Their weights are laid out as in Keras.
import * as df from "../../index.js";
import type { DType, Tensor, TensorLike, Variable } from "../../index.js";
import { checkFunction, checkOptions, conform, flag, toSignature } from "../../internal.js";
import { type CallOptions, Layer } from "../module.js";
import { count, fix } from "../settings.js";
import {
  featureCount,
  floatInput,
  glorotUniform,
  type Initializer,
  project,
  weight,
} from "./weights.js";

export interface RecurrentOptions<WithState extends boolean = boolean> {
  /** Gives the output of every step, and not only of the last. */
  returnSequences?: boolean;
  /** Gives an array: the output, and then each tensor of the last state. */
  returnState?: WithState;
  /** For both kernels. By default, Glorot's uniform one. */
  initializer?: Initializer;
}

export interface RecurrentCallOptions extends CallOptions {
  /** [batch, units], and for an LSTM a pair of those. Zeros by default. */
  initialState?: Tensor | readonly Tensor[];
  /** Bools of [batch, time]. A step that is false leaves the state as it was. */
  mask?: TensorLike;
}

export abstract class Recurrent<WithState extends boolean> extends Layer<
  TensorLike,
  WithState extends true ? Tensor[] : Tensor,
  RecurrentCallOptions
> {
  declare readonly units: number;
  declare readonly returnSequences: boolean;
  declare readonly returnState: boolean;
  declare readonly initializer: Initializer;
  declare kernel: Variable;
  declare recurrentKernel: Variable;
  declare bias: Variable;
  readonly #label: string;

  constructor(units: number, options: RecurrentOptions<WithState> = {}) {
    super();
    const label = new.target.name;
    this.#label = label;
    checkOptions(label, options, ["returnSequences", "returnState", "initializer"]);
    const { initializer = glorotUniform } = options;
    checkFunction(label, "initializer", initializer);
    fix<Recurrent<WithState>>(this, {
      units: count(label, "units", units),
      returnSequences: flag(label, "returnSequences", options.returnSequences),
      returnState: flag(label, "returnState", options.returnState),
      initializer,
    });
  }

  /** @internal How many tensors the state has. The first is the output. */
  protected abstract get stateCount(): number;
  /** @internal Its last axis has a run of `units` for each gate. */
  protected abstract initialBias(dtype: DType): Tensor;
  /** @internal The bias of the input, and the step from its product with the kernel. */
  protected abstract cell(): [bias: Tensor, step: (state: Tensor[], x: Tensor) => Tensor[]];

  /** @internal */
  protected override get callOptions(): readonly string[] {
    return ["initialState", "mask"];
  }

  protected override build(x: TensorLike): void {
    const input = floatInput(this.#label, x, 3);
    const { dtype } = input;
    const features = featureCount(this.#label, input);
    const bias = df.initScope(() => this.initialBias(dtype));
    const width = bias.shape.at(-1)!;
    this.kernel = weight("kernel", [features, width], dtype, this.initializer);
    this.recurrentKernel = weight("recurrentKernel", [this.units, width], dtype, this.initializer);
    this.bias = df.variable(bias, { name: "bias" });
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

  protected override forward(x: TensorLike, { initialState, mask }: RecurrentCallOptions) {
    const label = this.#label;
    const input = floatInput(label, x, 3);
    const [bias, cell] = this.cell();
    const xs = project(label, input.transpose([1, 0, 2]), this.kernel).add(bias);
    const keeps = mask === undefined ? undefined : maskOf(label, mask, input);
    const step = (state: Tensor[], [row, keep]: (Tensor | undefined)[]) => {
      const stepped = cell(state, row!);
      const next = keep ? stepped.map((value, i) => df.where(keep, value, state[i])) : stepped;
      return [next, this.returnSequences ? next[0] : undefined] as const;
    };
    const [last, outputs] = df.scan(step, this.#start(input, initialState), [xs, keeps]);
    const output = outputs?.transpose([1, 0, 2]) ?? last[0];
    return (this.returnState ? [output, ...last] : output) as WithState extends true
      ? Tensor[]
      : Tensor;
  }
}

/** As [time, batch, 1]. */
function maskOf(label: string, mask: TensorLike, input: Tensor): Tensor {
  const signature = toSignature(df.spec(input.shape.slice(0, 2), "bool"), label, "mask");
  const [checked] = conform(mask, signature, { label, root: "mask", shapes: "check" });
  return checked.transpose([1, 0]).expandDims(-1);
}

/** A gated recurrent unit. The reset gate comes after the product with the state. */
export class GRU<const WithState extends boolean = false> extends Recurrent<WithState> {
  /** @internal */
  protected get stateCount(): number {
    return 1;
  }

  /** @internal */
  protected initialBias(dtype: DType): Tensor {
    return df.zeros([2, 3 * this.units], dtype);
  }

  /** @internal */
  protected cell(): [Tensor, (state: Tensor[], x: Tensor) => Tensor[]] {
    const [inputBias, stateBias] = df.unstack(this.bias);
    const kernel = this.recurrentKernel.read();
    const step = ([h]: Tensor[], x: Tensor) => {
      const [xUpdate, xReset, xNew] = df.split(x, 3, 1);
      const [hUpdate, hReset, hNew] = df.split(h.matmul(kernel).add(stateBias), 3, 1);
      const candidate = xNew.add(xReset.add(hReset).sigmoid().mul(hNew)).tanh();
      return [candidate.add(xUpdate.add(hUpdate).sigmoid().mul(h.sub(candidate)))];
    };
    return [inputBias, step];
  }
}

/** Long short-term memory. Its state is the output and then the cell. */
export class LSTM<const WithState extends boolean = false> extends Recurrent<WithState> {
  /** @internal */
  protected get stateCount(): number {
    return 2;
  }

  /** @internal The forget gate starts open. */
  protected initialBias(dtype: DType): Tensor {
    return df.concat([0, 1, 0, 0].map((value) => df.fill([this.units], value, dtype)));
  }

  /** @internal */
  protected cell(): [Tensor, (state: Tensor[], x: Tensor) => Tensor[]] {
    const kernel = this.recurrentKernel.read();
    const step = ([h, c]: Tensor[], x: Tensor) => {
      const [input, forget, candidate, output] = df.split(x.add(h.matmul(kernel)), 4, 1);
      const next = forget.sigmoid().mul(c).add(input.sigmoid().mul(candidate.tanh()));
      return [output.sigmoid().mul(next.tanh()), next];
    };
    return [this.bias, step];
  }
}
