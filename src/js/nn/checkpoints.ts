// The weights that `fit` can go back to: those of the best epoch, or without early stopping, of the last.
import * as df from "../index.js";
import { DefunError, type Tensor, type Variable } from "../index.js";
import { invalid, isFloat } from "../internal.js";
import type { Module } from "./module.js";
import type { Optimizer } from "./optimizer.js";

function areFinite(numbers: ArrayLike<number>): boolean {
  for (let i = 0; i < numbers.length; i++) if (!Number.isFinite(numbers[i])) return false;
  return true;
}

/** Whether its value went with a GPU that was lost. */
function isLost(variable: Variable): boolean {
  try {
    variable.read();
    return false;
  } catch (error) {
    return error instanceof DefunError && error.code === "DataLoss";
  }
}

type Values = readonly (readonly [Variable, Tensor])[];

const valuesOf = (variables: Variable[]): Values => variables.map((v) => [v, v.read()]);

/** The values of all of a model's variables after an epoch, with moving averages and frozen weights. */
export class Checkpoint {
  readonly #values: Values;
  readonly #optimizer: Optimizer;
  readonly #counters: Values;

  constructor(
    model: Module<never, unknown>,
    optimizer: Optimizer,
    readonly epoch: number,
  ) {
    this.#values = valuesOf(model.variables);
    this.#optimizer = optimizer;
    this.#counters = valuesOf([optimizer.iterations, optimizer.learningRate]);
  }

  /** The first trainable weight that holds NaN or an infinity. */
  get spoiltWeight(): Variable | undefined {
    const isSpoilt = (value: Tensor) => isFloat(value) && !areFinite(value.view<Float32Array>());
    return this.#values.find(([{ trainable }, value]) => trainable && isSpoilt(value))?.[0];
  }

  restore(): void {
    for (const [variable, value] of this.#values) variable.assign(value);
  }

  /** Restores it, with the optimizer's moments at zero, and gives the sentence that says so. */
  #goBack(): string {
    this.restore();
    // They have taken in the same gradients as the weights, and would spoil the next step.
    for (const [variable] of this.#values) {
      for (const slot of this.#optimizer.slotsOf(variable).values()) {
        slot.assign(df.zeros(slot.shape, slot.dtype));
      }
    }
    const when = this.epoch > 0 ? `after epoch ${this.epoch}` : "before training";
    return `The weights are back to what they were ${when}`;
  }

  /** Undoes training that has diverged, and gives the error that says so. */
  rollBack(cause: string): Error {
    return invalid(
      `fit: ${cause}. ${this.#goBack()}. Look for NaN in the data, scale the inputs, or lower ` +
        "the learning rate",
    );
  }

  /** Gives what to throw for `error`, after making good any variables that were lost with the GPU. */
  recover(error: unknown): unknown {
    if (!isLost(this.#optimizer.iterations) && !this.#values.some(([v]) => isLost(v))) return error;
    for (const [variable, value] of this.#counters) variable.assign(value);
    return new DefunError(
      "FailedPrecondition",
      `fit: gpu:0 was lost. ${this.#goBack()}. Go on with the CPU, or await startGpu() again`,
      { cause: error },
    );
  }
}
