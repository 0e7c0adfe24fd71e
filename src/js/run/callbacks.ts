// Calling a host callback, for a run or for a task.
import { DefunError } from "../base/errors.js";
import type { Host } from "../graph/host.js";
import type { Tensor } from "../values/tensor.js";

// Each callback that calls a function takes room on JavaScript's stack, which must not overflow
// inside the core.
const MAX_NESTED_CALLBACKS = 250;
let nestedCallbacks = 0;

/** Gives what a callback returns. `locate` may add to an error of defun's own. */
export function callHost(
  host: Host,
  inputs: Tensor[],
  locate?: (error: DefunError) => unknown,
): unknown {
  if (nestedCallbacks === MAX_NESTED_CALLBACKS) {
    const message = `${host.label}: callbacks are nested more than ${MAX_NESTED_CALLBACKS} deep`;
    const error = new DefunError("ResourceExhausted", message);
    throw locate?.(error) ?? error;
  }
  nestedCallbacks++;
  try {
    return host.call(inputs);
  } finally {
    nestedCallbacks--;
  }
}
