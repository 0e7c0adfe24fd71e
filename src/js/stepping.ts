// Running a graph one node at a time.
import { layout } from "./generated/schema.js";
import type { Node } from "./node.js";
import type { Run } from "./run.js";
import type { Tensor } from "./tensor.js";
import type { Pointer } from "./wasm/exports.js";
import { check, core, readInt } from "./wasm/runtime.js";

/** A node that has just run. */
export interface Step {
  readonly node: Node;
  readonly outputs: readonly Tensor[];
  /** The calls, branches and loops that it is in, outermost first. */
  readonly stack: readonly Node[];
}

const nodeOf = (run: Run, pointer: Pointer): Node =>
  run.graph.viewOf(readInt(pointer, layout.node_graph)).nodeAt(pointer);

/** Makes a run pause after each node. */
export function stepThrough(run: Run, withOutputs: boolean): void {
  check(core.stepThrough(run.strand, withOutputs));
}

/** The node that such a run has paused after; undefined if it paused for another reason. */
export function takeStep(run: Run): Node | undefined {
  const pointer = core.takeStep(run.strand);
  return pointer ? nodeOf(run, pointer) : undefined;
}

/** How many calls, branches and loops that node is in. */
export const depthOf = (run: Run): number => readInt(run.strand, layout.strand_depth) - 1;

function stackOf(run: Run): Node[] {
  const stack = [];
  let frame = readInt(run.strand, layout.strand_top);
  while ((frame = readInt(frame, layout.frame_caller))) {
    stack.push(nodeOf(run, readInt(readInt(frame, layout.frame_step), layout.step_node)));
  }
  return stack.reverse();
}

/** Yields each node of a run, and returns its results. The caller ends the run. */
export function* steps(run: Run): Generator<Step, Tensor[], undefined> {
  stepThrough(run, true);
  while (!run.resume(0)) {
    if (run.host) run.serve(run.host);
    else yield { node: takeStep(run)!, outputs: run.tensors, stack: stackOf(run) };
  }
  return run.tensors;
}
