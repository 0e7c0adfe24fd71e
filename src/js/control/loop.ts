// Loops: eagerly a JavaScript loop, and in a trace one node whose condition and body are functions.
import { checkFunction, checkOptions, describe, invalid } from "../base/errors.js";
import { parameterName, parametersOf } from "../base/parameters.js";
import { located } from "../base/source.js";
import {
  fits,
  join,
  type PartialShape,
  type Shaped,
  shapesAgree,
  Spec,
  specText,
  toDims,
} from "../base/spec.js";
import { type TensorLike, toIndices } from "../dispatch/convert.js";
import { traceGraph } from "../dispatch/graph-builder.js";
import { type Signature, toValue } from "../dispatch/signature.js";
import { adopting, build, markLine } from "../graph/build.js";
import type { Graph } from "../graph/graph.js";
import { scope } from "../graph/scope.js";
import { add } from "../ops/arithmetic.js";
import { constantOf } from "../ops/constants.js";
import { less, logicalAnd } from "../ops/logic.js";
import type { Traced } from "../tracing/types.js";
import { flatten, unflatten } from "../values/nest.js";
import { leafPaths, type Root, walkAlong } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";
import { core } from "../wasm/runtime.js";
import { toPredicate } from "./branch.js";
import { LoopState } from "./state.js";

export function flattenState(state: unknown, label: string, root: Root): Signature<Tensor> {
  const { structure, leaves } = flatten(state, "leaves", label, root);
  return { structure, leaves: leaves.map((leaf) => toValue(leaf, label)) };
}

/** Names the leaves of a state that `callback` takes first: by its parameter, or else as `usual`. */
export const stateNames = (callback: object, { structure }: Signature, usual: string): string[] =>
  leafPaths(structure, parametersOf(callback).names[0] ?? usual);

/**
 * Widens each of `specs` that is not fixed, so that it takes in the result that a loop's body gives
 * for it. If any has changed it gives true, and the body must be built again.
 */
export function widenState(
  specs: Shaped[],
  results: readonly Shaped[],
  isFixed: (index: number) => unknown,
): boolean {
  let widened = false;
  for (const [i, spec] of specs.entries()) {
    if (!results[i] || isFixed(i)) continue;
    const wider = join(spec, results[i]);
    if (fits(wider, spec)) continue;
    specs[i] = wider;
    widened = true;
  }
  return widened;
}

/** Traces a loop's body until its state needs no more widening, and leaves that state in `specs`. */
export function traceBody(
  name: string,
  specs: Shaped[],
  body: (state: Tensor[]) => readonly Tensor[],
  source: string,
  names: readonly string[],
  fixed: readonly unknown[] = [],
): Graph {
  for (;;) {
    const graph = traceGraph(name, specs, body, source, names);
    if (!widenState(specs, graph.results, (i) => fixed[i])) return graph;
    graph.release();
  }
}

/** Adds the loop of a traced `body`, which it takes over, and gives the final state. */
export function addLoop(
  body: Graph,
  test: (state: Tensor[]) => Tensor,
  initial: () => readonly Tensor[],
  source: string,
): Tensor[] {
  const graphs = [body];
  const { parameters } = body;
  const node = adopting(graphs, () => {
    const name = body.name.replace(/body$/, "cond");
    const names = parameters.map(({ node }) => node.name);
    const cond = traceGraph(name, parameters, (state) => [test(state)], source, names);
    graphs.push(cond);
    return build(
      initial(),
      (builder) => core.addWhile(builder, cond.pointer, body.pointer),
      source,
    );
  });
  return node.outputs.slice(0, parameters.length);
}

/** The invariant of each leaf of the state, or undefined where none is given. */
function readInvariants(given: unknown, { structure, leaves }: Signature): (Spec | undefined)[] {
  const invariants: (Spec | undefined)[] = leaves.map(() => undefined);
  const label = "whileLoop: shapeInvariants";
  walkAlong(structure, given, (part, value) => {
    if (value === undefined || part.kind === "constant") return false;
    if (part.kind === "composite") return true;
    if (part.kind === "leaf") {
      const { code, held } = leaves[part.index];
      if (value instanceof Spec && value.code !== (held || code)) {
        throw invalid(`${label} has ${value} for a value of ${specText(leaves[part.index])}`);
      }
      const dims = value instanceof Spec ? value.dims : toDims(label, value as PartialShape);
      invariants[part.index] = new Spec(code, dims, held);
    } else if (
      typeof value !== "object" ||
      value === null ||
      value instanceof Spec ||
      (Array.isArray(value) && value.length !== part.items.length)
    ) {
      throw invalid(`${label} must have the structure of the state, got ${describe(value)}`);
    }
    return true;
  });
  return invariants;
}

export interface WhileOptions {
  /**
   * For each tensor of the state, a spec or a shape that it must keep. Where none is given, a shape
   * that changes is widened.
   */
  shapeInvariants?: readonly unknown[];
  /** The loop stops after this many steps, whatever the condition says. */
  maxIterations?: TensorLike;
}

type Spread<State> = Extract<Traced<State>, unknown[]>;

/**
 * Repeats `body` while `cond` gives true. Both get the items of `state` as arguments, and `body`
 * returns the next state, of the same structure and dtypes. Gives the last state. A plain number in
 * it may be an index, and takes the dtype of the tensor that it meets.
 */
export function whileLoop<State extends unknown[]>(
  cond: (...state: Spread<State>) => TensorLike,
  body: (...state: Spread<State>) => unknown,
  state: [...State],
  options: WhileOptions = {},
): Spread<State> {
  try {
    return repeat(cond, body, state, options);
  } catch (error) {
    throw located(error, scope?.graph.name);
  }
}

function repeat<State extends unknown[]>(
  cond: (...state: Spread<State>) => TensorLike,
  body: (...state: Spread<State>) => unknown,
  state: [...State],
  options: WhileOptions,
): Spread<State> {
  const label = "whileLoop";
  checkFunction(label, "cond", cond);
  checkFunction(label, "body", body);
  checkOptions(label, options, ["shapeInvariants", "maxIterations"]);
  if (!Array.isArray(state))
    throw invalid(`${label}: state must be an array, got ${describe(state)}`);
  const initial = new LoopState(state, label, "state");
  const isSingle = state.length === 1;
  const invariants = readInvariants(options.shapeInvariants, initial);
  const limit =
    options.maxIterations === undefined ? undefined : toIndices(options.maxIterations, label);
  if (limit?.dims?.length)
    throw invalid(`${label}: maxIterations must be a scalar, got ${describe(limit)}`);

  const kept = (leaves: readonly Tensor[], when: string) => {
    // A size that is unknown here is checked when the loop runs.
    const odd = leaves.findIndex((leaf, i) => !shapesAgree(leaf.dims, invariants[i]?.dims ?? null));
    if (odd < 0) return leaves;
    const path = leafPaths(initial.structure, "state")[odd];
    throw invalid(
      `${label}: ${path} is ${specText(leaves[odd])} ${when}, and its shape invariant is ${invariants[odd]}`,
    );
  };
  const spread = (leaves: readonly Tensor[]) =>
    unflatten(initial.structure, leaves) as Spread<State>;
  const test = (leaves: readonly Tensor[]) =>
    toPredicate(cond(...spread(initial.enter(leaves))), label, "the condition");
  const step = (leaves: readonly Tensor[]) => {
    const next = body(...spread(initial.enter(leaves)));
    const whole = isSingle && !Array.isArray(next) ? [next] : next;
    return kept(initial.next(whole, "the next state"), "after the body");
  };

  let leaves = kept(initial.leaves, "at the start");
  if (!scope) {
    const most = limit?.item() ?? Infinity;
    // As in a graph, the condition runs once more than the body.
    for (let i = 0; test(leaves).item<boolean>() && i < most; i++) leaves = step(leaves);
    return spread(initial.leave(leaves));
  }

  // With a limit, the state ends with a count of the steps.
  const count = leaves.length;
  const counted = (all: Tensor[]) => [
    ...step(all.slice(0, count)),
    ...all.slice(count).map((i) => add(i, 1)),
  ];
  const bounded = (all: Tensor[]) =>
    limit ? logicalAnd(test(all), less(all[count], limit)) : test(all);
  const source = markLine();
  const parameters = parametersOf(body);
  const names = [...leafPaths(initial.structure, (i) => parameterName(parameters, i)), "iteration"];
  const last = initial.trace(() => {
    const start = limit ? [...initial.leaves, constantOf(0, limit.dtype, label)] : initial.leaves;
    const specs = start.map(
      (leaf, i) => new Spec(leaf.code, (invariants[i] ?? leaf).dims, leaf.held),
    );
    const graph = traceBody("while_body", specs, counted, source, names, invariants);
    return addLoop(graph, bounded, () => start, source);
  });
  return spread(initial.leave(last));
}
