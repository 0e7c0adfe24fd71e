// `host`: JavaScript inside a graph.
import { checkFunction, checkOptions, checkType, describe, invalid } from "../base/errors.js";
import type { TensorLike } from "../dispatch/convert.js";
import { applyHost, type HostCallback, type HostGradient } from "../dispatch/host.js";
import type { Specs, Tensors } from "../dispatch/signature.js";
import type { Node } from "../graph/node.js";
import type { Tensor } from "../values/tensor.js";
import { gradientHost } from "./gradient.js";

export interface HostOptions<Upstream = never, Inputs extends readonly unknown[] = never[]> {
  /** For messages, and to bind the callback again when a saved model is loaded. */
  name?: string;
  /** By default it runs once at each call, in program order. If false, it is dropped when unused. */
  stateful?: boolean;
  /**
   * A callback that gives a gradient for each input, from that of the outputs. Or "auto", for a
   * callback that is written in ops: it is then called again, and differentiated.
   */
  gradient?: "auto" | ((upstream: Upstream, ...inputs: Inputs) => unknown);
}

/** A callback's arguments: a tensor for each tensor-like input, and the same structure otherwise. */
export type HostInputs<I> = { [K in keyof I]: I[K] extends TensorLike ? Tensor : I[K] };

/** With no outputs, the node while tracing, and undefined otherwise. */
export type HostResult<O> = O extends readonly [] ? Node | undefined : Tensors<O>;

/**
 * Calls `callback` whenever this op runs, with copies of `inputs` as eager tensors. It returns
 * tensors or plain values that fit `outputs`, a spec or a structure of specs. Under `runAsync` it
 * may be async.
 */
export function host<const I extends readonly unknown[], const O extends Specs>(
  callback: (...inputs: HostInputs<I>) => unknown,
  inputs: I,
  outputs: O,
  options: HostOptions<Tensors<O>, HostInputs<I>> = {},
): HostResult<O> {
  checkFunction("host", "the callback", callback);
  checkOptions("host", options, ["name", "stateful", "gradient"]);
  const { gradient: rule } = options;
  if (rule !== undefined && rule !== "auto" && typeof rule !== "function") {
    throw invalid(`host: gradient must be "auto" or a function, got ${describe(rule)}`);
  }
  checkType("host", "name", options.name, "string");
  checkType("host", "stateful", options.stateful, "boolean");
  if (!Array.isArray(inputs))
    throw invalid(`host: inputs must be an array, got ${describe(inputs)}`);
  if (outputs === undefined) throw invalid("host: outputs must be given; for none, give []");

  const gradient = rule && { rule: rule as HostGradient["rule"], derive: gradientHost };
  return applyHost(callback as HostCallback, inputs, outputs, {
    ...options,
    gradient,
  }) as HostResult<O>;
}
