// Trading time for memory in a gradient. The core does it; see grad/derivative.h.
import { checkFunction } from "../../base/errors.js";
import { flattenResult } from "../../dispatch/signature.js";
import { scope } from "../../graph/scope.js";
import type { Traced } from "../../tracing/types.js";
import { unflatten } from "../../values/nest.js";
import type { Tensor } from "../../values/tensor.js";
import { core } from "../../wasm/runtime.js";
import { callBody, callNow, consuming, derivedFrom, traceCallback } from "../callbacks.js";
import { isDifferentiating } from "./differentiator.js";

const LABEL = "recomputeGrad";

/**
 * `f`, for whose gradient only its arguments are kept: its intermediate values are computed again.
 * It may close over variables and tensors. Its effects and random draws still happen once.
 */
export function recomputeGrad<Args extends unknown[] = Tensor[], Value = Tensor>(
  f: (...args: Args) => Value,
): (...args: Args) => Traced<Value> {
  checkFunction(LABEL, "the function", f);
  return derivedFrom(f, LABEL, "recomputed", (receiver, args) => {
    const call = () => callNow(LABEL, f, receiver, args);
    if (!scope && !isDifferentiating()) {
      const { structure, leaves } = flattenResult(call(), LABEL);
      return unflatten(structure, leaves);
    }
    const body = traceCallback(LABEL, f.name, [], call);
    core.markRecomputed(body.graph.pointer);
    return consuming(body, () => callBody(body, []));
  }) as (...args: Args) => Traced<Value>;
}
