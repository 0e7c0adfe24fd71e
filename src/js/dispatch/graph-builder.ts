// The interceptor that makes nodes of ops, and the ways into and out of it.
import { CODES } from "../base/dtype.js";
import { checkFunction } from "../base/errors.js";
import { located } from "../base/source.js";
import type { Shaped } from "../base/spec.js";
import type { Attrs } from "../graph/attrs.js";
import { addCall, addNode, addParameter, finish, markLine } from "../graph/build.js";
import { Graph } from "../graph/graph.js";
import type { SymbolicTensor } from "../graph/node.js";
import { withControl } from "../graph/placement.js";
import { openGraph, type Scope, scope, withGraphsHidden } from "../graph/scope.js";
import type { Tensor } from "../values/tensor.js";
import type { Op } from "../wasm/op.js";
import {
  findInterceptor,
  type Interceptor,
  interceptor,
  setInterceptor,
  withInterceptor,
} from "./interceptors.js";

const isBool = (x: Tensor) => x.code === CODES.bool;
const areBools = (outputs: readonly Tensor[]) => outputs.length > 0 && outputs.every(isBool);

/** Whether a bool `output` comes of a comparison or of logic, or is one element of such a result. */
function computesCondition({ info }: Op, inputs: readonly Tensor[], output: Tensor): boolean {
  if (info.kind === "elementwise" || info.kind === "reduction") return true;
  const isElement = info.kind === "gather" || info.kind === "movement";
  return isElement && output.dims?.length === 0 && inputs[0].node !== undefined;
}

class GraphBuilder implements Interceptor {
  /** What gets the ops of an `initScope` inside it. It passes on none itself. */
  readonly outer: Interceptor | undefined = eagerInterceptor();

  apply(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[] {
    const node = addNode(op, inputs, attrs);
    const { outputs } = node;
    if (areBools(outputs) && computesCondition(op, inputs, outputs[0])) scope!.onCondition?.(node);
    return outputs;
  }

  call(graph: Graph, inputs: readonly Tensor[]): Tensor[] {
    const node = addCall(graph, inputs);
    const { outputs } = node;
    if (areBools(outputs) && graph.targets.length === 0) scope!.onCondition?.(node);
    return outputs;
  }
}

/** The innermost one that is outside every open scope. */
const eagerInterceptor = (): Interceptor | undefined =>
  scope ? findInterceptor(GraphBuilder, interceptor)?.outer : interceptor;

/**
 * Calls `callback` so that its ops become nodes of `graph`. This is one frame, with no helper that
 * takes a callback: scopes nest 400 deep, and all must fit on JavaScript's stack.
 */
export function inScope<T>(graph: Graph, kind: Scope["kind"], callback: (scope: Scope) => T): T {
  const builder = new GraphBuilder();
  const close = openGraph(graph, kind);
  const before = setInterceptor(builder);
  try {
    return callback(scope!);
  } catch (error) {
    throw located(error, graph.name);
  } finally {
    setInterceptor(before);
    close();
  }
}

/** Calls `callback` eagerly, even inside a trace: its ops run now, once, and are not recorded. */
export function initScope<T>(callback: () => T): T {
  checkFunction("initScope", "the callback", callback);
  if (!scope) return callback();
  const eager = eagerInterceptor();
  return withGraphsHidden(() => withInterceptor(eager, callback));
}

/**
 * A function with a parameter for each of `specs`, whose results are what `body` returns. It may
 * capture from the scopes around it. The caller releases it.
 */
export function traceGraph(
  name: string,
  specs: readonly Shaped[],
  body: (parameters: SymbolicTensor[], scope: Scope) => readonly Tensor[],
  source = markLine(),
  names: readonly string[] = [],
): Graph {
  const graph = Graph.newFunction(name);
  try {
    inScope(graph, "body", (scope) => {
      const parameters = specs.map((spec, i) => addParameter(spec, names[i] ?? "arg", source));
      finish(body(parameters, scope), source);
    });
    return graph;
  } catch (error) {
    graph.release();
    throw error;
  }
}

/**
 * The same, for the nodes of an eager op that needs the executor. It has no name or line for errors
 * to show, and is neither compiled nor profiled.
 */
export function traceEagerOp(
  specs: readonly Shaped[],
  body: (parameters: SymbolicTensor[]) => readonly Tensor[],
): Graph {
  const graph = traceGraph("", specs, body, "");
  graph.markEagerOp();
  return graph;
}

/**
 * Replaces the results of a traced function that nothing calls yet. `results` may add nodes that
 * write nothing; they come after the function's own writes.
 */
export function replaceOutputs(
  graph: Graph,
  results: () => readonly Tensor[],
  source: string,
): void {
  inScope(graph, "body", () => withControl(graph.targets, () => finish(results(), source)));
}
