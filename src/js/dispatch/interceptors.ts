// The stack of interceptors. The innermost gets each op and call: it builds a node of it, or does
// something and passes it on to the one around it. Below the last, ops are evaluated.
import type { Attrs } from "../graph/attrs.js";
import type { Graph } from "../graph/graph.js";
import type { CompileListener } from "../run/compiled.js";
import type { Tensor } from "../values/tensor.js";
import type { Op } from "../wasm/op.js";

export interface Dispatcher {
  apply(op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[];
  /** A call of a function on its declared parameters. */
  call(graph: Graph, inputs: readonly Tensor[], onCompile?: CompileListener): Tensor[];
}

export interface Interceptor extends Dispatcher {
  readonly outer: Interceptor | undefined;
  /** Whether it follows `x`, and would lose it if JavaScript computed with its value. */
  forbidsCoercion?(x: Tensor): boolean;
}

/** The innermost; undefined while ops are just evaluated. */
export let interceptor: Interceptor | undefined;

/** Gives the one that was innermost, which the caller must put back. */
export function setInterceptor(innermost: Interceptor | undefined): Interceptor | undefined {
  const before = interceptor;
  interceptor = innermost;
  return before;
}

/** Calls `callback` with `innermost` on top: a new interceptor, or an `outer` one to pass an op on to. */
export function withInterceptor<T>(innermost: Interceptor | undefined, callback: () => T): T {
  const before = interceptor;
  interceptor = innermost;
  try {
    return callback();
  } finally {
    interceptor = before;
  }
}

/** The first interceptor of a class, from `start` outwards. */
export function findInterceptor<T extends Interceptor>(
  Class: abstract new (...args: never[]) => T,
  start: Interceptor | undefined,
): T | undefined {
  let found = start;
  while (found && !(found instanceof Class)) found = found.outer;
  return found;
}

export function mayCoerce(x: Tensor): boolean {
  for (let next = interceptor; next; next = next.outer) if (next.forbidsCoercion?.(x)) return false;
  return true;
}
