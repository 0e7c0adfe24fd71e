// What the transformations do with a user's function: wrapping it, calling it, and tracing it.
import { ignore, invalid, isPromise } from "../base/errors.js";
import {
  checkConverted,
  declareParameters,
  parameterName,
  parametersOf,
} from "../base/parameters.js";
import type { Shaped } from "../base/spec.js";
import { applyGraph } from "../dispatch/apply.js";
import { traceEagerOp, traceGraph } from "../dispatch/graph-builder.js";
import { flattenResult, type Signature } from "../dispatch/signature.js";
import type { Graph } from "../graph/graph.js";
import { scope } from "../graph/scope.js";
import { callWithArguments } from "../tracing/plain-arguments.js";
import { unflatten } from "../values/nest.js";
import type { Structure } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";

export type Callback = (...args: never[]) => unknown;

/** A function that has the parameters of `f`, and its name with a `suffix`. */
export function derivedFrom(
  f: Callback,
  label: string,
  suffix: string,
  body: (receiver: unknown, args: unknown[]) => unknown,
): (...args: unknown[]) => unknown {
  const parameters = parametersOf(f);
  function derived(this: unknown, ...args: unknown[]): unknown {
    checkConverted(`${label}: the function`, parameters);
    return body(this, args);
  }
  declareParameters(derived, parameters);
  return Object.defineProperty(derived, "name", { value: f.name ? `${f.name}_${suffix}` : suffix });
}

/** Calls a function that must not be async. */
export function callNow(
  label: string,
  f: Callback,
  receiver: unknown,
  args: readonly unknown[],
): unknown {
  const nameOf = (i: number) => parameterName(parametersOf(f), i);
  const returned = callWithArguments(label, f, receiver, args, nameOf);
  if (!isPromise(returned)) return returned;
  ignore(returned);
  throw invalid(`${label}: the function is async, and what it does later cannot be recorded`);
}

/** A function that was traced for one use, and the structure of its results. */
export interface Body {
  readonly graph: Graph;
  readonly structure: Structure;
}

export function traceCallback(
  label: string,
  name: string,
  specs: readonly Shaped[],
  callback: (parameters: Tensor[]) => unknown,
): Body {
  let results!: Signature<Tensor>;
  const body = (parameters: Tensor[]) =>
    (results = flattenResult(callback(parameters), label)).leaves;
  const graph = traceGraph(name || label, specs, body);
  return { graph, structure: results.structure };
}

/** Calls `use`, and then frees the graph, unless a node that has been added calls it. */
export function consuming<T>({ graph }: Pick<Body, "graph">, use: () => T): T {
  try {
    return use();
  } finally {
    graph.release(scope?.graph);
  }
}

export const callBody = ({ graph, structure }: Body, inputs: readonly Tensor[]): unknown =>
  unflatten(structure, applyGraph(graph, inputs));

/**
 * For `build`, which can only add nodes: gives the function that gives its result. Eagerly the nodes
 * are a graph of their own, which that runs.
 */
export function staged(
  label: string,
  inputs: readonly Tensor[],
  build: (inputs: readonly Tensor[]) => unknown,
): () => unknown {
  if (scope) {
    const result = build(inputs);
    return () => result;
  }
  let results!: Signature<Tensor>;
  const graph = traceEagerOp(
    inputs,
    (parameters) => (results = flattenResult(build(parameters), label)).leaves,
  );
  const body = { graph, structure: results.structure };
  return () => consuming(body, () => callBody(body, inputs));
}
