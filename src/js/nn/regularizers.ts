// Weight penalties. A penalty belongs to a variable, so a weight that layers share is counted once.
import * as df from "../index.js";
import { type Tensor, type TensorLike, type Trainable, Variable } from "../index.js";
import {
  addGuard,
  announceChange,
  checkFunction,
  describe,
  invalid,
  isGuarding,
  isTrainable,
  shapesAgree,
  toTensor,
} from "../internal.js";
import { nonNegative } from "./settings.js";

/** Gives the penalty of a weight, a scalar. */
export type Regularizer = (weight: Tensor) => TensorLike;

/** `factor` times the sum of the absolute values. */
export function l1(factor = 0.01): Regularizer {
  nonNegative("l1", "the factor", factor);
  return (weight) => weight.abs().sum().mul(factor);
}

/** `factor` times the sum of the squares. */
export function l2(factor = 0.01): Regularizer {
  nonNegative("l2", "the factor", factor);
  return (weight) => weight.square().sum().mul(factor);
}

/** The sum of `l1(l1Factor)` and `l2(l2Factor)`. */
export function l1l2(l1Factor: number, l2Factor: number): Regularizer {
  const absolute = l1(nonNegative("l1l2", "l1Factor", l1Factor));
  const squared = l2(nonNegative("l1l2", "l2Factor", l2Factor));
  return (weight) => df.add(absolute(weight), squared(weight));
}

const regularizers = new WeakMap<Variable, Regularizer | undefined>();

/** Gives `weight` a penalty in place of any that it had, or with `undefined`, none. Returns it. */
export function regularize(weight: Variable, regularizer: Regularizer | undefined): Variable {
  if (!(weight instanceof Variable)) {
    throw invalid(`regularize: expected a variable, got ${describe(weight)}`);
  }
  if (regularizer !== undefined) checkFunction("regularize", "regularizer", regularizer);
  regularizers.set(weight.pin(), regularizer);
  announceChange(weight.pin(), "regularizer");
  return weight;
}

function penaltiesOf(weight: Variable): Tensor[] {
  const real = weight.pin();
  const name = `the regularizer of ${real.name}`;
  const read = () => regularizers.get(real);
  if (isGuarding()) addGuard(real, "regularizer", () => ({ name, read }));
  const regularizer = read();
  if (!regularizer) return [];
  const penalty = toTensor(regularizer(weight), name);
  if (shapesAgree(penalty.dims, [])) return [penalty];
  throw invalid(`${name} must give a scalar, got ${describe(penalty)}`);
}

/**
 * The sum of the penalties of a model's trainable weights, which `fit` and `evaluate` add to the
 * loss. It has the dtype of the first, and is a float32 0 if there is none.
 */
export function regularizationLoss(model: Trainable): Tensor {
  if (!isTrainable(model)) {
    throw invalid(`regularizationLoss: expected a module, got ${describe(model)}`);
  }
  const penalties = model.trainableVariables.flatMap(penaltiesOf);
  if (penalties.length === 0) return df.tensor(0);
  return df.addN(penalties.map((penalty) => penalty.cast(penalties[0].dtype)));
}
