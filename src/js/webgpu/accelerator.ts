// The GPU as the rest of defun sees it: which calls go there, and what other runs must wait for.
import type { FallbackEvent, Graph, Tensor } from "../index.js";
import {
  type Accelerator,
  type CompileListener,
  checked,
  core,
  coreError,
  emit,
  marshalArea,
  marshalling,
  observed,
  Run,
  since,
} from "../internal.js";
import type { Driver } from "./driver.js";
import { compiler, type PlanDescription, readJson } from "./module.js";
import { allSteps, readPlan } from "./plan.js";
import { GpuRun } from "./run.js";
import { Turns } from "./turns.js";

const placed = new WeakMap<Graph, boolean>();

/** Whether `device("gpu:0", ...)` has placed a part of it. */
function isPlaced(graph: Graph): boolean {
  let found = placed.get(graph);
  if (found === undefined) {
    const answer = compiler.hasGpuNode(graph.pointer);
    if (answer < 0) throw coreError();
    placed.set(graph, (found = answer > 0));
  }
  return found;
}

function tellOfFallback(graph: Graph, start: number, op: string, source: string, reason: string) {
  emit<FallbackEvent>({ type: "fallback", name: graph.name, op, source, reason, ...since(start) });
}

function tellOfCompiling(graph: Graph, start: number, onCompile: CompileListener | undefined) {
  const time = since(start);
  const description = readJson<PlanDescription>(compiler.describePlan(compiler.lastVersion()));
  const plan = readPlan(graph, graph, description);
  const steps = allSteps(plan);
  const codeBytes = steps.reduce((sum, { wgsl = "" }) => sum + wgsl.length, 0);
  onCompile?.({ plan, codeBytes, ...time });
  for (const { op, nodes, reason } of steps) {
    if (reason) tellOfFallback(graph, start, op, nodes[0]?.source ?? "", reason);
  }
}

export class GpuAccelerator implements Accelerator {
  readonly turns = new Turns();

  constructor(readonly driver: Driver) {}

  start(
    graph: Graph,
    inputs: readonly Tensor[],
    onCompile: CompileListener | undefined,
    isOnGpu: boolean,
  ): Run | undefined {
    if (!isOnGpu && !isPlaced(graph)) {
      // A short run would otherwise end before `prepare` is asked.
      return this.#mayHoldVariables ? Run.of(graph, inputs, onCompile) : undefined;
    }
    this.driver.checkAlive();
    const start = performance.now();
    let refusal: string | undefined;
    const pointer = marshalling(() => {
      for (const input of inputs) input.marshal();
      const started = checked(compiler.startCall(graph.pointer, marshalArea(), isOnGpu));
      if (!compiler.lastVersion()) refusal = coreError().message;
      return started;
    });
    const run = refusal
      ? new Run(graph, pointer)
      : new GpuRun(graph, pointer, this.driver, this.turns);
    try {
      if (observed && refusal) tellOfFallback(graph, start, "StatefulPartitionedCall", "", refusal);
      else if (observed && compiler.hasCompiled()) tellOfCompiling(graph, start, onCompile);
    } catch (error) {
      run.end();
      throw error;
    }
    return run;
  }

  get #mayHoldVariables(): boolean {
    return this.driver.hasRemoteTensors || this.turns.isBusy;
  }

  prepare(run: Run): Promise<unknown> | undefined {
    if (run instanceof GpuRun) return run.ready;
    if (!this.#mayHoldVariables) return undefined;
    // An abort may end the run meanwhile.
    const pointer = core.retain(run.pointer);
    const fetch = () => this.driver.fetch(readJson(compiler.describeRemoteFeeds(pointer)));
    return this.turns.during(fetch).finally(() => core.release(pointer));
  }

  sync(): Promise<void> {
    return this.turns.during(() => this.driver.fetch());
  }

  withVariables<T>(use: () => T): T | Promise<T> {
    if (!this.#mayHoldVariables) return use();
    return this.turns.during(() => this.driver.fetch().then(use));
  }
}
