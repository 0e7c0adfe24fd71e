// The weights that `fit` can go back to: those of the best epoch, or without early stopping, of the last.
import * as df from "../index.js";
import type { Tensor, Variable } from "../index.js";
import { invalid, isFloat } from "../internal.js";
import type { Module } from "./module.js";
import type { Optimizer } from "./optimizer.js";

function areFinite(numbers: ArrayLike<number>): boolean {
  for (let i = 0; i < numbers.length; i++) if (!Number.isFinite(numbers[i])) return false;
  return true;
}

/** The values of all of a model's variables after an epoch, with moving averages and frozen weights. */
export class Checkpoint {
  readonly #values: readonly (readonly [Variable, Tensor])[];

  constructor(
    model: Module<never, unknown>,
    readonly epoch: number,
  ) {
    this.#values = model.variables.map((variable) => [variable, variable.read()]);
  }

  /** The first trainable weight that holds NaN or an infinity. */
  get spoiltWeight(): Variable | undefined {
    const isSpoilt = (value: Tensor) => isFloat(value) && !areFinite(value.view<Float32Array>());
    return this.#values.find(([{ trainable }, value]) => trainable && isSpoilt(value))?.[0];
  }

  restore(): void {
    for (const [variable, value] of this.#values) variable.assign(value);
  }

  /** Undoes training that has diverged, and gives the error that says so. */
  rollBack(optimizer: Optimizer, cause: string): Error {
    this.restore();
    // Its moments have taken in the same gradients, and would spoil the next step.
    for (const [variable] of this.#values) {
      for (const slot of optimizer.slotsOf(variable).values()) slot.assign(df.zerosLike(slot));
    }
    const when = this.epoch > 0 ? `after epoch ${this.epoch}` : "before training";
    return invalid(
      `fit: ${cause}. The weights are back to what they were ${when}. Look for NaN in the data, ` +
        "scale the inputs, or lower the learning rate",
    );
  }
}
