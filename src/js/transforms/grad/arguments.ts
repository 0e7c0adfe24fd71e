// The arguments that a function is differentiated by.
import { isHandle } from "../../base/dtype.js";
import { describe, invalid } from "../../base/errors.js";
import { parameterName, parametersOf } from "../../base/parameters.js";
import { unproxied } from "../../base/proxies.js";
import { isInexact } from "../../base/spec.js";
import { type Signature, toValue } from "../../dispatch/signature.js";
import { Variable } from "../../dispatch/variable.js";
import { scope } from "../../graph/scope.js";
import { isPlainArray } from "../../values/elements.js";
import { flatten, unflatten } from "../../values/nest.js";
import type { Structure } from "../../values/structure.js";
import type { Tensor } from "../../values/tensor.js";
import { type Callback, callNow } from "../callbacks.js";
import { ownValues } from "./backprop.js";
import { fresh } from "./differentiator.js";

/** A model. Its gradient is an array with an item for each of its `trainableVariables`. */
export interface Trainable {
  readonly trainableVariables: readonly Variable[];
}

export type Argnums = number | readonly number[];

export const isTrainable = (value: unknown): value is Trainable =>
  Object(value) === value && "trainableVariables" in (value as object);

const isNumbers = (value: unknown) =>
  typeof value === "number" ||
  (isPlainArray(value) && typeof (value as unknown[]).flat(Infinity)[0] === "number");

export function readArgnums(label: string, argnums: Argnums): readonly number[] {
  const list = Array.isArray(argnums) ? [...argnums] : [argnums];
  if (list.every((n, i) => Number.isInteger(n) && n >= 0 && list.indexOf(n) === i)) return list;
  throw invalid(
    `${label}: argnums must be the index of an argument, or distinct indices, got ${describe(argnums)}`,
  );
}

/**
 * The values that stand for `x` in the open graph. A branch or a loop body may have captured a variable
 * twice: as itself, and as an argument of the function around.
 */
export function valuesFor(x: Tensor): Tensor[] {
  const { kind, graph } = scope!;
  const others = x instanceof Variable && kind === "body" ? x.parameters : [];
  const { resource } = x as Variable;
  if (others.length > 0 && graph.capturedTensors.includes(resource)) others.push(resource);
  return [...new Set(ownValues([x.passed(), ...others]))];
}

function variablesOf(model: Trainable, label: string): readonly Variable[] {
  const variables = model.trainableVariables;
  if (Array.isArray(variables) && variables.every((v) => v instanceof Variable))
    return variables.map(unproxied);
  const odd = Array.isArray(variables)
    ? variables.find((v) => !(v instanceof Variable))
    : variables;
  throw invalid(`${label}: trainableVariables must be an array of variables, got ${describe(odd)}`);
}

export class ChosenArguments {
  /** Of the array of those that are chosen. */
  readonly structure: Structure;
  /** Variables, models, and tensors, of which the inexact ones are new. */
  readonly leaves: (Tensor | Trainable)[];

  constructor(
    readonly label: string,
    readonly f: Callback,
    readonly args: readonly unknown[],
    readonly argnums: readonly number[],
  ) {
    const missing = argnums.find((i) => i >= args.length);
    if (missing !== undefined) {
      throw invalid(
        `${label}: argument ${missing} is differentiated by, and only ${args.length} were given`,
      );
    }
    const chosen = argnums.map((i) => args[i]);
    const isPart = (value: unknown) => value !== chosen && (isTrainable(value) || isNumbers(value));
    const { structure, leaves } = flatten(chosen, "constants", label, this.nameOf, isPart);
    this.structure = structure;
    this.leaves = leaves.map((leaf) => {
      if (leaf instanceof Variable || isTrainable(leaf)) return leaf;
      const x = toValue(leaf, label);
      if (isHandle(x.code))
        throw invalid(`${label}: ${describe(x)} is a handle, and has no gradient`);
      return isInexact(x) ? fresh(x) : x;
    });
    if (!this.leaves.some((leaf) => isTrainable(leaf) || isInexact(leaf))) {
      const got = chosen.map(describe).join(", ") || "no argument";
      throw invalid(`${label}: there is no float to differentiate by, in ${got}; see argnums`);
    }
  }

  readonly nameOf = (index: number): string =>
    parameterName(parametersOf(this.f), this.argnums[index]);

  /** For each leaf, the tensor or the variables that it stands for now. */
  get groups(): (readonly Tensor[])[] {
    return this.leaves.map((leaf) => (isTrainable(leaf) ? variablesOf(leaf, this.label) : [leaf]));
  }

  /** The same in the structure that their gradients have. */
  get signature(): Signature<Tensor> {
    const parts = this.groups.map((group, i) => (isTrainable(this.leaves[i]) ? group : group[0]));
    return flatten(
      unflatten(this.structure, parts),
      "constants",
      this.label,
      this.nameOf,
    ) as Signature<Tensor>;
  }

  /** Calls the function, on `leaves` and the other arguments. */
  call(receiver: unknown, leaves: readonly unknown[] = this.leaves): unknown {
    const args = this.args.slice();
    const chosen = unflatten(this.structure, leaves) as unknown[];
    for (const [i, argnum] of this.argnums.entries()) args[argnum] = chosen[i];
    return callNow(this.label, this.f, receiver, args);
  }
}
