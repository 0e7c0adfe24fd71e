// Snapshots of calls. Each run of one has variables of its own, so the program never sees it assign them.
import { checkOptions, describe, invalid, precondition } from "../base/errors.js";
import { PackedStrings } from "../base/packed-strings.js";
import { Variable } from "../dispatch/variable.js";
import { scope } from "../graph/scope.js";
import { signalOf } from "../run/abort.js";
import { accelerator } from "../run/accelerator.js";
import { complete, completeAsync } from "../run/complete.js";
import { isProfiling } from "../run/profile.js";
import { Run } from "../run/run.js";
import { stepsOf } from "../run/stepping.js";
import { marshalAside, readTensor } from "../values/marshal.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalling } from "../wasm/marshal.js";
import { checked, core } from "../wasm/runtime.js";
import { tensorDims } from "../wasm/transfer.js";
import type { Trace } from "./trace.js";
import type { CallSnapshot, SnapshotOptions } from "./types.js";

/** A tensor may have adopted a typed array, which its owner can write after the call. */
function copyOf(leaf: Tensor): Tensor {
  if (!(leaf instanceof EagerTensor) || leaf.storage instanceof PackedStrings) return leaf;
  return new EagerTensor(leaf.code, leaf.dims, leaf.storage.slice());
}

/**
 * The handles of the variables that a call is passed or has captured, by serial. They are the core's,
 * since a captured variable outlives its `dispose`.
 */
function variablesOf({ graph }: Trace, leaves: readonly Tensor[]): Map<number, Pointer> {
  const passed = leaves.filter((leaf) => leaf instanceof Variable);
  const variables = new Map(passed.map(({ serial, resource }) => [serial, resource.pointer]));
  for (const pointer of graph.capturedPointers) {
    const serial = core.variableSerial(pointer);
    if (serial) variables.set(serial, pointer);
  }
  return variables;
}

/** Copies, and not shared tensors: those would make the next update copy, and wait for a finalizer. */
function valuesOf(variables: Map<number, Pointer>): Map<number, Tensor> {
  const read = (handle: Pointer) =>
    marshalling(() => readTensor(checked(core.marshalVariable(handle))));
  return new Map(Array.from(variables, ([serial, handle]) => [serial, read(handle)]));
}

/** Starts a run on new variables, which hold the `saved` values, or else the present ones. */
function startOnCopies(
  trace: Trace,
  leaves: readonly Tensor[],
  saved: Map<number, Tensor> | undefined,
  watched: boolean,
): Run {
  const variables = variablesOf(trace, leaves);
  const copies = new Map<number, Pointer>();
  const feedOf = (pointer: Pointer) => ({
    marshal: () =>
      checked(core.marshalExisting(copies.get(core.variableSerial(pointer)) ?? pointer)),
  });
  try {
    for (const [serial, value] of saved ?? valuesOf(variables)) {
      const copy = () => checked(core.copyVariable(variables.get(serial)!, marshalAside(value)));
      copies.set(serial, marshalling(copy));
    }
    const feeds = leaves.map((leaf) =>
      leaf instanceof Variable ? feedOf(leaf.resource.pointer) : leaf.passed(),
    );
    const { graph, onCompile } = trace;
    return Run.of(graph, [...feeds, ...graph.capturedPointers.map(feedOf)], onCompile, watched);
  } finally {
    for (const copy of copies.values()) core.release(copy);
  }
}

export function snapshotOf(
  trace: Trace,
  leaves: readonly Tensor[],
  options: SnapshotOptions = {},
): CallSnapshot {
  checkOptions("snapshot", options, ["maxVariableSize"]);
  const { maxVariableSize = Infinity } = options;
  if (typeof maxVariableSize !== "number" || !(maxVariableSize >= 0)) {
    const got = describe(maxVariableSize);
    throw invalid(`snapshot: maxVariableSize must be a number of elements, got ${got}`);
  }
  const tensors = Object.freeze(leaves.map(copyOf));
  const variables = variablesOf(trace, leaves);
  let size = 0;
  for (const handle of variables.values()) size += tensorDims(handle).reduce((a, b) => a * b, 1);
  const areHere = [...variables.values()].every((handle) => core.checkVariable(handle) === 0);
  const saved = areHere && size <= maxVariableSize ? valuesOf(variables) : undefined;

  const start = (watched: boolean) => startOnCopies(trace, tensors, saved, watched);
  const checkEager = (method: string) => {
    if (scope) throw precondition(`${trace.name}.${method} cannot be traced`);
  };
  return {
    tensors,
    hasVariableValues: saved !== undefined,
    run() {
      checkEager("run");
      return trace.resultOf(complete(start(isProfiling())));
    },
    async runAsync(options) {
      checkEager("runAsync");
      const signal = signalOf(options);
      if (!saved) await accelerator?.sync();
      return trace.resultOf(await completeAsync(start(isProfiling()), signal));
    },
    debug() {
      checkEager("debug");
      return stepsOf(
        () => start(true),
        (results) => trace.resultOf(results),
      );
    },
  };
}
