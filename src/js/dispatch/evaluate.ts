// The bottom of the dispatch: ops and calls run now, on this thread or on another device.
import { marshalAttrs } from "../graph/attrs.js";
import { addCall, addNode } from "../graph/build.js";
import { onDevice } from "../graph/placement.js";
import { runGraph } from "../run/complete.js";
import { marshalInputs, unmarshalResults } from "../values/marshal.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import { parcelStatus, readParcel, writeParcel } from "../wasm/parcel.js";
import { check, core } from "../wasm/runtime.js";
import { traceEagerOp } from "./graph-builder.js";
import type { Dispatcher } from "./interceptors.js";
import { isLarge, selectFrom } from "./selections.js";

/** Runs the nodes that `add` makes of `inputs` as a function that is made for the purpose. */
function runNodes(
  device: string,
  inputs: readonly Tensor[],
  add: (parameters: Tensor[]) => Tensor[],
): Tensor[] {
  // The ops of a host callback that it asks for are not on the device.
  return onEagerDevice("", () => {
    const body = (parameters: Tensor[]) => onDevice(device, () => add(parameters));
    const graph = traceEagerOp(inputs, body);
    try {
      return runGraph(graph, inputs);
    } finally {
      graph.release();
    }
  });
}

const throughExecutor = (device: string): Dispatcher => ({
  apply: (op, inputs, attrs) =>
    runNodes(
      device,
      inputs,
      (parameters) => addNode(op, parameters, attrs, { source: "" }).outputs,
    ),
  call: (graph, inputs) =>
    runNodes(device, inputs, (parameters) => addCall(graph, parameters, "").outputs),
});

const local: Dispatcher = {
  apply(op, inputs, attrs) {
    // Only the executor can suspend.
    if (op.info.awaited) return throughExecutor("").apply(op, inputs, attrs);
    const first = inputs[0];
    const selected = isLarge(first) && selectFrom(op, first, inputs.slice(1), attrs, local.apply);
    if (selected) return [selected];
    const areSmall = writeParcel(inputs);
    let isCleared = 0;
    try {
      if (!areSmall) marshalInputs(op, inputs);
      marshalAttrs(op, attrs);
      if (areSmall) isCleared = core.evaluateWithParcel(op.id, inputs.length);
      if (isCleared) return readParcel(EagerTensor);
      check(areSmall ? parcelStatus() : core.evaluate(op.id, 0));
      return unmarshalResults(op, inputs);
    } finally {
      if (!isCleared) core.clear();
    }
  },
  call: runGraph,
};

export let evaluator = local;

/** Calls `callback` so that what is evaluated runs on `device`, or on this thread if that is "". */
export function onEagerDevice<T>(device: string, callback: () => T): T {
  const before = evaluator;
  evaluator = device ? throughExecutor(device) : local;
  try {
    return callback();
  } finally {
    evaluator = before;
  }
}
