// One run of a function that is being differentiated: on a tape, or as nodes of the open graph.
import { isHandle } from "../../base/dtype.js";
import { describe, ignore, invalid, isPromise } from "../../base/errors.js";
import { parameterName, parametersOf } from "../../base/parameters.js";
import { unproxied } from "../../base/proxies.js";
import { userLine } from "../../base/source.js";
import { isInexact } from "../../base/spec.js";
import { warnOnce } from "../../base/warnings.js";
import { withInterceptor } from "../../dispatch/interceptors.js";
import { flattenResult, type Signature, toValue } from "../../dispatch/signature.js";
import { recordUsage, Usage } from "../../dispatch/usage.js";
import { Variable } from "../../dispatch/variable.js";
import { markLine } from "../../graph/build.js";
import { scope } from "../../graph/scope.js";
import { addN } from "../../ops/joining.js";
import { zerosLike } from "../../ops/like.js";
import { callWithArguments } from "../../tracing/plain-arguments.js";
import { isPlainArray } from "../../values/elements.js";
import { flatten, unflatten } from "../../values/nest.js";
import { leafPaths, type Structure } from "../../values/structure.js";
import type { Tensor } from "../../values/tensor.js";
import { backprop, type Gradients, ownValues, type Seed, type Span } from "./backprop.js";
import { pullBack } from "./replay.js";
import { fresh, Tape } from "./tape.js";
import { warnOfUntrained } from "./untrained.js";

/** A model. Its gradient is an array with an item for each of its `trainableVariables`. */
export interface Trainable {
  readonly trainableVariables: readonly Variable[];
}

export type Unconnected = "zeros" | "error";

type Callback = (...args: never[]) => unknown;

export const isTrainable = (value: unknown): value is Trainable =>
  Object(value) === value && "trainableVariables" in (value as object);

const isNumbers = (value: unknown) =>
  typeof value === "number" ||
  (isPlainArray(value) && typeof (value as unknown[]).flat(Infinity)[0] === "number");

const isLeaf = (value: unknown) => isTrainable(value) || isNumbers(value);

/** The indices of the leaves that are inside composites. */
function compositeLeaves(part: Structure, isInside = false): number[] {
  if (part.kind === "leaf") return isInside ? [part.index] : [];
  if (part.kind === "composite") return compositeLeaves(part.children, true);
  return "items" in part ? part.items.flatMap((item) => compositeLeaves(item, isInside)) : [];
}

/**
 * The values that stand for `x` in the open graph. A branch or a loop body may have captured a variable
 * twice: as itself, and as an argument of the function around.
 */
function valuesFor(x: Tensor): Tensor[] {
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

export class Recording {
  /** The function's result, without the auxiliary value of `hasAux`. */
  value!: Signature<Tensor>;
  aux: unknown;

  readonly #structure: Structure;
  readonly #nameOf: (index: number) => string;
  readonly #leaves: (Tensor | Trainable)[];
  /** For each leaf, the tensor or variables that it stands for. */
  #groups: (readonly Tensor[])[] = [];
  /** For each float among those, the values whose gradients add up to its own. */
  #sources: Tensor[][] = [];
  readonly #usage = new Usage();
  #record: Tape | Omit<Span, "sources"> | undefined;

  constructor(
    readonly label: string,
    readonly f: Callback,
    readonly args: readonly unknown[],
    readonly argnums: readonly number[],
  ) {
    this.#nameOf = (i) => parameterName(parametersOf(f), argnums[i]);
    const chosen = argnums.map((i) => args[i]);
    const isPart = (value: unknown) => value !== chosen && isLeaf(value);
    const { structure, leaves } = flatten(chosen, "constants", label, this.#nameOf, isPart);
    this.#structure = structure;
    this.#leaves = leaves.map((leaf) => {
      if (leaf instanceof Variable || isTrainable(leaf)) return leaf;
      const x = toValue(leaf, label);
      if (isHandle(x.code))
        throw invalid(`${label}: ${describe(x)} is a handle, and has no gradient`);
      return isInexact(x) ? fresh(x) : x;
    });
    if (!this.#leaves.some((leaf) => isTrainable(leaf) || isInexact(leaf))) {
      const got = chosen.map(describe).join(", ") || "no argument";
      throw invalid(`${label}: there is no float to differentiate by, in ${got}; see argnums`);
    }
  }

  #call(receiver: unknown, hasAux: boolean): void {
    const { label } = this;
    const args = this.args.slice();
    const chosen = unflatten(this.#structure, this.#leaves) as unknown[];
    for (const [i, argnum] of this.argnums.entries()) args[argnum] = chosen[i];
    const nameOf = (i: number) => parameterName(parametersOf(this.f), i);
    let returned = recordUsage(this.#usage, () =>
      callWithArguments(label, this.f, receiver, args, nameOf),
    );
    if (isPromise(returned)) {
      ignore(returned);
      throw invalid(`${label}: the function is async, and what it does later cannot be recorded`);
    }
    if (hasAux) {
      if (!Array.isArray(returned) || returned.length !== 2) {
        throw invalid(
          `${label}: with hasAux, the function must return [value, aux], got ${describe(returned)}`,
        );
      }
      [returned, this.aux] = returned;
    }
    this.value = flattenResult(returned, label);
    const hasComputed = this.#record instanceof Tape && this.#record.entries.length > 0;
    // A function may well give 0 for some inputs.
    if (hasComputed && typeof returned === "number" && returned !== 0) {
      const cure = "return the tensor, without item()";
      warnOnce(
        `${label}: the function gave a plain number, whose gradient is zero; ${cure}.`,
        userLine(),
      );
    }
  }

  /** Runs the function. A model's variables are collected after that, since it may make them. */
  run(receiver: unknown, hasAux = false): void {
    const graph = scope?.graph;
    const first = graph?.nodeCount ?? 0;
    if (graph) {
      this.#call(receiver, hasAux);
    } else {
      const tensors = this.#leaves.flatMap((leaf) =>
        isTrainable(leaf) || !isInexact(leaf) ? [] : leaf.passed(),
      );
      this.#record = new Tape(tensors, this.#leaves.some(isTrainable));
      withInterceptor(this.#record, () => this.#call(receiver, hasAux));
    }
    this.#groups = this.#leaves.map((leaf) =>
      isTrainable(leaf) ? variablesOf(leaf, this.label) : [leaf],
    );
    this.#sources = this.#groups
      .flat()
      .filter(isInexact)
      .map((x) => (graph ? valuesFor(x) : [x.passed()]));
    warnOfUntrained(this.#usage, this.#leaves, this.#groups.flat());
    if (graph) this.#record = { graph, first, end: graph.nodeCount };
  }

  #gradients(seeds: readonly Seed[]): Gradients {
    const [record, sources] = [this.#record!, this.#sources.flat()];
    if (record instanceof Tape) return pullBack(record, sources, seeds);
    if (!scope) sources[0]?.concrete(this.label);
    const terms = backprop({ ...record, sources }, seeds, markLine());
    return this.#sources.map(({ length }) => {
      const own = terms.splice(0, length).filter((term) => term !== undefined);
      return own.length > 1 ? addN(own) : own[0];
    });
  }

  #refuseUnconnected(leaf: number, x: Tensor): never {
    const path = leafPaths(this.#structure, this.#nameOf)[leaf];
    const name =
      this.#leaves[leaf] === x ? path : `the variable ${(x as Variable).name} of ${path}`;
    throw invalid(`${this.label}: the value does not depend on ${name}`);
  }

  /** The gradient of each chosen argument, given one for each leaf of the value. */
  pullBack(upstream: Gradients, unconnected: Unconnected): unknown[] {
    const seeds = this.value.leaves.flatMap((y, i): Seed[] =>
      upstream[i] ? [[y, upstream[i]]] : [],
    );
    const gradients = this.#gradients(seeds);
    // A composite keeps its integer leaves in its gradient, as a sparse tensor keeps its indices.
    const kept = new Set(compositeLeaves(this.#structure));
    let next = 0;
    const leaves = this.#groups.map((group, i) => {
      const each = group.map((x) => {
        if (!isInexact(x)) return kept.has(i) ? toValue(x, this.label) : zerosLike(x);
        const gradient = gradients[next++];
        return gradient ?? (unconnected === "zeros" ? zerosLike(x) : this.#refuseUnconnected(i, x));
      });
      return isTrainable(this.#leaves[i]) ? each : each[0];
    });
    return unflatten(this.#structure, leaves) as unknown[];
  }

  /** Calls `callback`, and then releases the tape, which ends `pullBack`. */
  once<T>(callback: () => T): T {
    try {
      return callback();
    } finally {
      if (this.#record instanceof Tape) this.#record.release();
    }
  }
}
