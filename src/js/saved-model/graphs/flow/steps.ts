// A graph with its control flow made structured: nodes in order, with branches and loops that hold
// more of them.
import { DefunError } from "../../../index.js";
import type { NodeDef } from "../definition.js";

/** A TensorArray or a stack of TensorFlow 1: a list that ops change in place, through a handle. */
export interface Cell {
  readonly maker: NodeDef;
  /** The array that this one sums the gradient of. */
  readonly forward?: Cell;
  /** By the `source` of the ops that ask for them. */
  readonly gradients: Map<string, Cell>;
}

export interface NodeStep {
  readonly kind: "node";
  readonly def: NodeDef;
  /** What its handle stands for. */
  readonly cell?: Cell;
}

/** Something for a false predicate, and then for a true one. */
export type Sides<T> = readonly [T, T];

export interface Branch {
  readonly kind: "branch";
  readonly predicate: string;
  readonly sides: Sides<readonly Step[]>;
  /** For each edge that is used after the branch, the edge that gives it on each side, if any. */
  readonly exports: ReadonlyMap<string, Sides<string | undefined>>;
  readonly writes: readonly Cell[];
}

/** Steps, and the edges that they are for. */
export interface Block {
  readonly steps: readonly Step[];
  readonly results: readonly string[];
}

/** Its outputs are the last values of its variables. */
export interface Loop {
  readonly kind: "loop";
  readonly name: string;
  /** The Merge of each variable, whose first input is its initial value. */
  readonly variables: readonly NodeDef[];
  readonly test: Block;
  readonly body: Block;
  /** Of the cells that are made outside it. */
  readonly writes: readonly Cell[];
}

/** Is reached when a value is wanted from a branch that was not taken. */
export interface Failure {
  readonly kind: "failure";
  readonly edge: string;
}

export type Step = NodeStep | Branch | Loop | Failure;

/** A step that is not yet in its place. It runs after its `inputs`, which may be control edges. */
export interface Unit {
  readonly name: string;
  readonly inputs: readonly string[];
  readonly step: NodeStep | Loop | Failure;
  readonly writes: readonly Cell[];
}

/** Dataflow that no `cond` or `while_loop` makes, and that has no structured form here. */
export class Unstructured extends DefunError {
  constructor(readonly what: string) {
    super("Unimplemented", `defun cannot run ${what}`);
  }
}

/** All the nodes in `steps`, at any depth. */
export function nodesIn(steps: readonly Step[]): NodeDef[] {
  const all = new Set(steps);
  for (const step of all) {
    if (step.kind === "branch") for (const inner of step.sides.flat()) all.add(inner);
    if (step.kind !== "loop") continue;
    for (const inner of [...step.test.steps, ...step.body.steps]) all.add(inner);
  }
  return [...all].flatMap((step) => (step.kind === "node" ? step.def : []));
}
