// Weighting the losses of a batch. A loss is never broadcast across the weights.
import * as df from "../index.js";
import type { Tensor } from "../index.js";
import { describe, invalid, shapesAgree } from "../internal.js";

/** A column such as [n, 1] has one weight for each example. */
const squeezed = (weights: Tensor): Tensor =>
  weights.rank > 1 && weights.dims!.at(-1) === 1 ? squeezed(weights.squeeze(-1)) : weights;

/** Each of `losses` times its weight. `given` has their leading axes, and `output` is one of the model's. */
export function weighted(label: string, losses: Tensor, given: unknown, output: Tensor): Tensor {
  if (!(given instanceof df.Tensor) || given.rank === 0) {
    throw invalid(
      `${label}: weights must be a number for each example, or for each of its steps, got ${describe(given)}`,
    );
  }
  const weights = squeezed(given);
  // A size that is fixed while that of the batch is open belongs to some other axis.
  const rows = losses.dims?.[0];
  if (losses.rank === 0 || ![-1, weights.dims![0], output?.dims?.[0]].includes(rows)) {
    throw invalid(
      `${label} must give the loss of each example when there are weights, got ${describe(losses)}; ` +
        'keep the first axis, or pass its third argument, {reduction: "none"}, on to a loss of nn',
    );
  }
  const rule = `${label}: the shape of the losses must start with that of the weights, got`;
  const leading = losses.dims!.slice(0, weights.rank);
  if (!shapesAgree(leading, weights.dims))
    throw invalid(`${rule} ${describe(losses)} and ${describe(given)}`);
  const [whole, needed] = [df.shape(losses), df.shape(weights)];
  df.assert(whole.slice([0], [weights.rank]).equal(needed), rule, whole, needed);
  let spread = weights.cast(losses.dtype);
  while (spread.rank < losses.rank) spread = spread.expandDims(-1);
  return losses.mul(spread);
}
