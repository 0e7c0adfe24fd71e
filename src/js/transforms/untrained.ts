// Noticing that a model which is being trained has weights that get no gradient.
import { HIDDEN, type Inspectable, OWNS, type Usage, warnOfHidden } from "../dispatch/usage.js";
import { Variable } from "../dispatch/variable.js";
import type { Tensor } from "../values/tensor.js";

const isInspectable = (value: object): value is Inspectable => HIDDEN in value;

/**
 * `usage` is that of a function that was differentiated by the arguments `leaves`, which come to
 * `sources`. It may well use other models, as a GAN's loss does: only a model's own weights count.
 */
export function warnOfUntrained(
  usage: Usage,
  leaves: readonly object[],
  sources: readonly Tensor[],
): void {
  const trained = new Set(sources.map((x) => x instanceof Variable && x.resource.owner));
  const others = [...usage.variables].filter((v) => v.isWeight && !trained.has(v));
  if (others.length === 0) return;
  const isTrained = (model: Inspectable) => model[OWNS](trained);
  const models = [...leaves.filter(isInspectable), ...[...usage.models].filter(isTrained)];
  for (const model of models) {
    const hidden = model[HIDDEN](others).filter((v) => v.trainable);
    if (hidden.length > 0) return warnOfHidden(model, hidden, "trained");
  }
}
