// Noticing that a model has weights that get no gradient, or are not saved.
import { className } from "../../base/errors.js";
import { userLine } from "../../base/source.js";
import { specText } from "../../base/spec.js";
import { warnOnce } from "../../base/warnings.js";
import { type Inspectable, UNTRAINED, type Usage } from "../../dispatch/usage.js";
import { Variable } from "../../dispatch/variable.js";
import type { Tensor } from "../../values/tensor.js";

/** Warns that `model` uses `variables` that are not `outcome`, such as "trained". */
export function warnOfUntracked(
  model: object,
  variables: readonly Variable[],
  outcome: string,
): void {
  if (variables.length === 0) return;
  const names = variables.slice(0, 4).map((v) => `${v.name} (${specText(v)}, made at ${v.source})`);
  const more =
    variables.length > names.length ? ` and ${variables.length - names.length} more` : "";
  warnOnce(
    `${className(model)} uses variables that are not ${outcome}: ${names.join(", ")}${more}. A module ` +
      "finds variables in its public fields, through modules, arrays, Maps and plain objects; not in " +
      "#private fields, closures or instances of other classes. Keep the layer in such a field too.",
    userLine(),
  );
}

const isInspectable = (value: object): value is Inspectable => UNTRAINED in value;

/**
 * `usage` is that of a function that was differentiated by the arguments `leaves`, which come to
 * `sources`. It may well use other models, as a GAN's loss does: only a model's own weights count.
 */
export function warnOfUntrained(
  usage: Usage,
  leaves: readonly object[],
  sources: readonly Tensor[],
): void {
  const trained = new Set<unknown>(sources.map((x) => x instanceof Variable && x.resource.owner));
  if ([...usage.variables].every((v) => !v.isInitiallyTrainable || trained.has(v))) return;
  for (const model of new Set([...leaves.filter(isInspectable), ...usage.models])) {
    const missed = model[UNTRAINED](usage, trained, leaves.includes(model));
    const untrained = missed.filter((variable) => variable.trainable);
    if (untrained.length === 0) continue;
    warnOfUntracked(model, untrained, "trained");
    return;
  }
}
