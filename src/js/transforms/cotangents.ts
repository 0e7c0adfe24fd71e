// Reading the gradients that a user gives for a structure of tensors.
import { isMap } from "../base/realms.js";
import { isPlainArray } from "../values/elements.js";
import { describe, invalid } from "../base/errors.js";
import { entriesOf, hasTensors, pathText, type Structure } from "../values/nest.js";
import { zerosLike } from "../ops/like.js";
import { conform, type Signature } from "../dispatch/signature.js";
import { specOf } from "../base/spec.js";
import type { Tensor } from "../values/tensor.js";
import type { Gradients } from "./backprop.js";
import { isFloat } from "./tape.js";

/** A gradient for each float of `primals`. Null stands for zeros, which come back as undefined. */
export function readGradients(
  given: unknown,
  primals: Signature,
  label: string,
  root: string,
): Gradients {
  const gradients: Gradients = primals.leaves.map(() => undefined);
  const visit = (part: Structure, value: unknown, path: unknown[]): void => {
    if (value === null || part.kind === "constant" || !hasTensors(part)) return;
    const name = pathText(root, path);
    const refuse = (wanted: string) =>
      invalid(`${label}: ${name} must be ${wanted}, or null for zeros; got ${describe(value)}`);
    if (part.kind === "leaf") {
      const primal = primals.leaves[part.index];
      if (!isFloat(primal)) return;
      if (value === undefined) throw refuse(describe(primal));
      const leaf = { structure: { ...part, index: 0 }, leaves: [specOf(primal)] };
      [gradients[part.index]] = conform(value, leaf, { label, root: name, shapes: "check" });
    } else if (part.kind === "composite") {
      if (Object.getPrototypeOf(value ?? 0) !== part.type.prototype)
        throw refuse(`a ${part.type.name}`);
      visit(part.children, part.type.flatten(value as object).children, path);
    } else {
      if (part.kind === "array" && !(Array.isArray(value) && value.length <= part.items.length)) {
        throw refuse(`an array of ${part.items.length}`);
      }
      if (typeof value !== "object") throw refuse("an object");
      for (const [key, item] of entriesOf(part)) {
        const child = isMap(value) ? value.get(key) : Reflect.get(value, key as string);
        visit(item, child, [...path, key]);
      }
    }
  };
  visit(primals.structure, given, []);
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
  return args.leaves.flatMap((x, i) => (isFloat(x) ? (gradients[i] ?? zerosLike(x)) : []));
}

/** `leaves` with the next of `floats` in the place of each float, and `other(leaf)` elsewhere. */
export function replaceFloats<Leaf extends Signature["leaves"][number], Other>(
  leaves: readonly Leaf[],
  floats: readonly Tensor[],
  other: (leaf: Leaf) => Other,
): (Tensor | Other)[] {
  let next = 0;
  return leaves.map((leaf) => (isFloat(leaf) ? floats[next++] : other(leaf)));
}
