// What the interceptors that differentiate eager code have in common: the tape, and forward mode.
import { CODES, isInexactCode } from "../../base/dtype.js";
import type { Shaped } from "../../base/spec.js";
import { applyAll } from "../../dispatch/apply.js";
import { findInterceptor, type Interceptor, interceptor } from "../../dispatch/interceptors.js";
import type { Attrs } from "../../graph/attrs.js";
import type { Graph } from "../../graph/graph.js";
import { scope } from "../../graph/scope.js";
import { EagerTensor, type Tensor } from "../../values/tensor.js";
import { type Op, ops } from "../../wasm/op.js";

/** From a gradient for each result of a function, gives one for each of its arguments. */
export type Rule = (upstream: Tensor[]) => Tensor[];

export interface Step {
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  readonly source?: string;
}

/** Whether it can have a gradient: floats, or a handle to floats or to lists. */
export const holdsFloats = (x: Shaped): boolean =>
  isInexactCode(x.held || x.code) || x.held === CODES.variant;

export abstract class Differentiator implements Interceptor {
  readonly outer = interceptor;
  /** Set while the code that runs gets its gradient from elsewhere, so that it may compute as it likes. */
  allowsCoercion = false;

  abstract apply(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[];
  abstract call(graph: Graph, inputs: readonly Tensor[]): Tensor[];
  abstract forbidsCoercion(x: Tensor): boolean;

  /**
   * Told of outputs that are aliases of the first inputs, and so have bypassed the dispatch. With a
   * `rule` those inputs are the results of a function, and the others its arguments.
   */
  abstract noteAlias(step: Step, rule?: Rule): void;
}

/** Those that are at work, from the innermost out. */
function differentiators(): Differentiator[] {
  const found = [];
  let next = findInterceptor(Differentiator, interceptor);
  for (; next; next = findInterceptor(Differentiator, next.outer)) found.push(next);
  return found;
}

export const isDifferentiating = (): boolean => !!findInterceptor(Differentiator, interceptor);

/** Calls `callback` so that it may coerce what is being differentiated now. */
export function allowingCoercion<T>(callback: () => T): T {
  const strict = differentiators().filter((each) => !each.allowsCoercion);
  for (const each of strict) each.allowsCoercion = true;
  try {
    return callback();
  } finally {
    for (const each of strict) each.allowsCoercion = false;
  }
}

/** Other tensors on the storage of the first `count` of `inputs`, which are eager; see `noteAlias`. */
export function aliasesOf(
  inputs: readonly Tensor[],
  count: number,
  rule?: Rule,
  source?: string,
): Tensor[] {
  const outputs = inputs.slice(0, count).map((x) => {
    const { code, dims, storage } = x.concrete("grad");
    return new EagerTensor(code, dims, storage);
  });
  for (const each of differentiators()) each.noteAlias({ inputs, outputs, source }, rule);
  return outputs;
}

/** An identity of `x`, so that gradients through it are kept apart from other uses of `x`. */
export const fresh = (x: Tensor): Tensor =>
  (scope ? applyAll(ops.Identity, [x]) : aliasesOf([x], 1))[0];
