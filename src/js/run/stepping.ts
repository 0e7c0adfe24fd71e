// Running a graph one node at a time.
import type { Node } from "../graph/node.js";
import type { Tensor } from "../values/tensor.js";
import { check, core } from "../wasm/runtime.js";
import { frameStruct, runStruct, stepStruct } from "../wasm/structs.js";
import type { Run } from "./run.js";

/** A node that has just run. */
export interface Step {
  readonly node: Node;
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  /** The calls, branches and loops that it is in, outermost first. */
  readonly stack: readonly Node[];
}

/** A run, node by node. With `for await`, its host callbacks may be async. */
export interface Steps<Result> extends Generator<Step, Result, undefined> {
  [Symbol.asyncIterator](): AsyncGenerator<Step, Result, undefined>;
}

/** Makes a run pause after each node. */
export function stepThrough(run: Run, withValues: boolean): void {
  check(core.stepThrough(run.pointer, withValues));
}

/** The node that such a run has paused after; undefined if it paused for another reason. */
function takeStep(run: Run): Node | undefined {
  const pointer = core.takeStep(run.pointer);
  return pointer ? run.graph.reachNode(pointer) : undefined;
}

/** How many calls, branches and loops that node is in. */
export const depthOf = (run: Run): number => runStruct.depth(run.pointer) - 1;

function stackOf(run: Run): Node[] {
  const stack = [];
  let frame = runStruct.top(run.pointer);
  while ((frame = frameStruct.caller(frame))) {
    stack.push(run.graph.reachNode(stepStruct.node(frameStruct.step(frame))));
  }
  return stack.reverse();
}

/** Undefined if the run has paused for another reason than the end of a node. */
function stepOf(run: Run): Step | undefined {
  const node = takeStep(run);
  if (!node) return undefined;
  const { length } = node.inputs;
  const [inputs, outputs] = [run.tensors.slice(0, length), run.tensors.slice(length)];
  return { node, inputs, outputs, stack: stackOf(run) };
}

// A run that is left half way is ended when its steps are collected.
const abandoned = new FinalizationRegistry<Run>((run) => run.end());

/** Starts a run at the first step that is asked for, and ends it after the last. */
export function stepsOf<Result>(
  start: () => Run,
  resultOf: (tensors: Tensor[]) => Result,
): Steps<Result> {
  // The two ways to iterate share one walk. Under `for await` it hands up what a callback returned.
  let waits = false;
  function* walk(): Generator<Step | PromiseLike<unknown>, Result, unknown> {
    const run = start();
    abandoned.register(steps, run, run);
    try {
      stepThrough(run, true);
      while (!run.resume(0)) {
        const { host } = run;
        const step = host ? undefined : stepOf(run);
        if (step) yield step;
        else if (host && waits) run.reply(host, yield Promise.resolve(run.ask(host)));
        else if (host) run.serve(host);
        else if (waits) yield Promise.resolve(run.waiter?.waitAsync());
        else run.waiter?.wait(run.pointer);
      }
      return resultOf(run.tensors);
    } finally {
      abandoned.unregister(run);
      run.end();
    }
  }
  async function* walkAsync(): AsyncGenerator<Step, Result, undefined> {
    try {
      for (let reply: unknown; ; ) {
        waits = true;
        const { done, value } = steps.next(reply);
        waits = false;
        if (done) return value;
        reply = value instanceof Promise ? await value : yield value as Step;
      }
    } finally {
      steps.return(undefined as never);
    }
  }
  const steps = walk();
  return Object.assign(steps as Generator<Step, Result>, { [Symbol.asyncIterator]: walkAsync });
}
