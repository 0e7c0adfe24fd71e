// Reading the gradients that a user gives for a structure of tensors.
import { describe, invalid } from "../../base/errors.js";
import { isInexact, specOf } from "../../base/spec.js";
import { conform, type Signature } from "../../dispatch/signature.js";
import { zerosLike } from "../../ops/like.js";
import { isPlainArray } from "../../values/elements.js";
import { hasTensors, pathText, walkAlong } from "../../values/structure.js";
import type { Tensor } from "../../values/tensor.js";
import type { Gradients } from "./backprop.js";

/** A gradient for each float of `primals`. Null stands for zeros, which come back as undefined. */
export function readGradients(
  given: unknown,
  primals: Signature,
  label: string,
  root: string,
): Gradients {
  const gradients: Gradients = primals.leaves.map(() => undefined);
  walkAlong(primals.structure, given, (part, value, path, instance) => {
    if (value === null || part.kind === "constant" || !hasTensors(part)) return false;
    const name = pathText(root, path);
    const refuse = (wanted: string) =>
      invalid(`${label}: ${name} must be ${wanted}, or null for zeros; got ${describe(value)}`);
    if (part.kind === "leaf") {
      const primal = primals.leaves[part.index];
      if (!isInexact(primal)) return false;
      if (value === undefined) throw refuse(describe(primal));
      const leaf = { structure: { ...part, index: 0 }, leaves: [specOf(primal)] };
      [gradients[part.index]] = conform(value, leaf, { label, root: name, shapes: "check" });
    } else if (part.kind === "composite") {
      if (!instance) throw refuse(`a ${part.type.name}`);
    } else if (part.kind === "array") {
      const isArray = Array.isArray(value) && value.length <= part.items.length;
      if (!isArray) throw refuse(`an array of ${part.items.length}`);
    } else if (typeof value !== "object") {
      throw refuse("an object");
    }
    return true;
  });
  return gradients;
}

/** Whether `given` is the gradient of a sole argument, and not a list of one gradient. */
function isBare(given: unknown, { structure, leaves }: Signature): boolean {
  const items = structure.kind === "array" ? structure.items : [];
  if (items.length === 0 || items.slice(1).some(hasTensors)) return false;
  if (!Array.isArray(given)) return true;
  return items[0].kind === "leaf" && isPlainArray(given) && leaves[0].dims?.length !== 0;
}

/** What a callback returned for a list of arguments, as a tensor for each float among them. */
export function argumentGradients(
  given: unknown,
  args: Signature<Tensor>,
  label: string,
): Tensor[] {
  const gradients = readGradients(
    isBare(given, args) ? [given] : given,
    args,
    label,
    "the gradients",
  );
  return args.leaves.flatMap((x, i) => (isInexact(x) ? (gradients[i] ?? zerosLike(x)) : []));
}

/** `leaves` with the next of `floats` in the place of each float, and `other(leaf)` elsewhere. */
export function replaceFloats<Leaf extends Signature["leaves"][number], Other>(
  leaves: readonly Leaf[],
  floats: readonly Tensor[],
  other: (leaf: Leaf) => Other,
): (Tensor | Other)[] {
  let next = 0;
  return leaves.map((leaf) => (isInexact(leaf) ? floats[next++] : other(leaf)));
}
