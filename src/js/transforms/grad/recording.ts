// One run of a function that is being differentiated: on a tape, or as nodes of the open graph.
import { describe, invalid } from "../../base/errors.js";
import { userLine } from "../../base/source.js";
import { isInexact } from "../../base/spec.js";
import { warnOnce } from "../../base/warnings.js";
import { withInterceptor } from "../../dispatch/interceptors.js";
import { flattenResult, type Signature, toValue } from "../../dispatch/signature.js";
import { recordUsage, Usage } from "../../dispatch/usage.js";
import type { Variable } from "../../dispatch/variable.js";
import { markLine } from "../../graph/build.js";
import { scope } from "../../graph/scope.js";
import { addN } from "../../ops/joining.js";
import { zerosLike } from "../../ops/like.js";
import { unflatten } from "../../values/nest.js";
import { leafPaths, type Structure } from "../../values/structure.js";
import type { Tensor } from "../../values/tensor.js";
import { type ChosenArguments, isTrainable, valuesFor } from "./arguments.js";
import { backprop, type Gradients, type Seed, type Span } from "./backprop.js";
import { pullBack } from "./replay.js";
import { Tape } from "./tape.js";
import { warnOfUntrained } from "./untrained.js";

export type Unconnected = "zeros" | "error";

/** The indices of the leaves that are inside composites. */
function compositeLeaves(part: Structure, isInside = false): number[] {
  if (part.kind === "leaf") return isInside ? [part.index] : [];
  if (part.kind === "composite") return compositeLeaves(part.children, true);
  return "items" in part ? part.items.flatMap((item) => compositeLeaves(item, isInside)) : [];
}

export class Recording {
  /** The function's result, without the auxiliary value of `hasAux`. */
  value!: Signature<Tensor>;
  aux: unknown;

  readonly label: string;
  readonly #chosen: ChosenArguments;
  /** For each leaf, the tensor or variables that it stands for. */
  #groups: (readonly Tensor[])[] = [];
  /** For each float among those, the values whose gradients add up to its own. */
  #sources: Tensor[][] = [];
  readonly #usage = new Usage();
  #record: Tape | Omit<Span, "sources"> | undefined;

  constructor(chosen: ChosenArguments) {
    this.#chosen = chosen;
    this.label = chosen.label;
  }

  #call(call: () => unknown, hasAux: boolean): void {
    const { label } = this;
    let returned = recordUsage(this.#usage, call);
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

  /** Runs `call`, which calls the function. A model's variables are collected after that, since it may make them. */
  run(call: () => unknown, hasAux = false): void {
    const graph = scope?.graph;
    const first = graph?.nodeCount ?? 0;
    if (graph) {
      this.#call(call, hasAux);
    } else {
      const tensors = this.#chosen.leaves.flatMap((leaf) =>
        isTrainable(leaf) || !isInexact(leaf) ? [] : leaf.passed(),
      );
      this.#record = new Tape(tensors, this.#chosen.leaves.some(isTrainable));
      withInterceptor(this.#record, () => this.#call(call, hasAux));
    }
    this.#groups = this.#chosen.groups;
    this.#sources = this.#groups
      .flat()
      .filter(isInexact)
      .map((x) => (graph ? valuesFor(x) : [x.passed()]));
    warnOfUntrained(this.#usage, this.#chosen.leaves, this.#groups.flat());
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
    const path = leafPaths(this.#chosen.structure, this.#chosen.nameOf)[leaf];
    const name =
      this.#chosen.leaves[leaf] === x ? path : `the variable ${(x as Variable).name} of ${path}`;
    throw invalid(`${this.label}: the value does not depend on ${name}`);
  }

  /** The gradient of each chosen argument, given one for each leaf of the value. */
  pullBack(upstream: Gradients, unconnected: Unconnected): unknown[] {
    const seeds = this.value.leaves.flatMap((y, i): Seed[] =>
      upstream[i] ? [[y, upstream[i]]] : [],
    );
    const gradients = this.#gradients(seeds);
    // A composite keeps its integer leaves in its gradient, as a sparse tensor keeps its indices.
    const kept = new Set(compositeLeaves(this.#chosen.structure));
    let next = 0;
    const leaves = this.#groups.map((group, i) => {
      const each = group.map((x) => {
        if (!isInexact(x)) return kept.has(i) ? toValue(x, this.label) : zerosLike(x);
        const gradient = gradients[next++];
        return gradient ?? (unconnected === "zeros" ? zerosLike(x) : this.#refuseUnconnected(i, x));
      });
      return isTrainable(this.#chosen.leaves[i]) ? each : each[0];
    });
    return unflatten(this.#chosen.structure, leaves) as unknown[];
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
