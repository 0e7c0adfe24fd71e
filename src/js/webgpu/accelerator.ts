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
  nestedCallbacks,
  observed,
  type Pointer,
  Run,
  readString,
  since,
} from "../internal.js";
import { marshalCall } from "./arguments.js";
import type { Driver } from "./driver.js";
import { compiler, type PlanDescription, readJson } from "./module.js";
import { allSteps, readPlan } from "./plan.js";
import { GpuRun } from "./run.js";
import { Turns } from "./turns.js";

/** A fact about a graph that the compiler finds, once. */
function fact(find: (graph: Pointer) => number): (graph: Graph) => boolean {
  const known = new WeakMap<Graph, boolean>();
  return (graph) => {
    if (!known.has(graph)) {
      const answer = find(graph.pointer);
      if (answer < 0) throw coreError();
      known.set(graph, answer > 0);
    }
    return known.get(graph)!;
  };
}

/** Whether `device("gpu:0", ...)` has placed a part of it. */
const isPlaced = fact((graph) => compiler.hasGpuNode(graph));
const writesVariables = fact((graph) => compiler.writesVariables(graph));

function tellOfFallback(graph: Graph, start: number, op: string, source: string, reason: string) {
  emit<FallbackEvent>({ type: "fallback", name: graph.name, op, source, reason, ...since(start) });
}

function tellOfCompiling(
  graph: Graph,
  version: Pointer,
  start: number,
  onCompile?: CompileListener,
) {
  const refusal = readString(compiler.refusalOf(version));
  if (refusal) return tellOfFallback(graph, start, "StatefulPartitionedCall", "", refusal);
  const time = since(start);
  const description = readJson<PlanDescription>(compiler.describePlan(version));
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
  /**
   * The calls that have not begun, or whose caller has not yet yielded. One that is further on sees an
   * assignment, as a long run on the CPU does.
   */
  readonly #upcoming = new Set<Run>();

  constructor(readonly driver: Driver) {}

  start(
    graph: Graph,
    inputs: readonly Tensor[],
    onCompile: CompileListener | undefined,
    isOnGpu: boolean,
  ): Run | undefined {
    if (!isOnGpu && !isPlaced(graph)) {
      // A short run would otherwise end before `resume` is asked.
      return this.#mayHoldVariables ? this.#expect(Run.of(graph, inputs, onCompile)) : undefined;
    }
    const { driver } = this;
    driver.checkAlive();
    const start = performance.now();
    const turns = writesVariables(graph) ? this.turns : undefined;
    const { version, isNew, pointer } = marshalling(() => {
      const version = marshalCall(graph, inputs, isOnGpu, driver.queue.residents);
      const isNew = compiler.isNew(version);
      return {
        version,
        isNew,
        pointer: checked(compiler.startCall(version, graph.pointer, marshalArea())),
      };
    });
    const run = compiler.refusalOf(version)
      ? new Run(graph, pointer)
      : new GpuRun(graph, pointer, driver, turns);
    try {
      if (observed && isNew) tellOfCompiling(graph, version, start, onCompile);
    } catch (error) {
      run.end();
      throw error;
    }
    return this.#expect(run);
  }

  #expect(run: Run): Run {
    this.#upcoming.add(run);
    return run;
  }

  get #mayHoldVariables(): boolean {
    return this.driver.queue.residents.count > 0 || this.turns.isBusy;
  }

  resume(run: Run, resume: () => boolean): boolean | Promise<boolean> {
    const isOnGpu = run instanceof GpuRun;
    const goOn = () => {
      if (run.hasEnded || !isOnGpu) this.#upcoming.delete(run);
      else if (this.#upcoming.has(run)) queueMicrotask(() => this.#upcoming.delete(run));
      // An abort may have ended it while it waited.
      if (run.hasEnded) return true;
      if (isOnGpu) this.driver.checkAlive();
      return resume();
    };
    if (isOnGpu && run.turns) return run.awaitTurn()?.then(goOn) ?? goOn();
    const mayWait = isOnGpu ? this.turns.isBusy : this.#mayHoldVariables;
    const tagsOfVariables = () => readJson<number[]>(compiler.describeVariables(run.pointer));
    const tags = mayWait ? tagsOfVariables() : [];
    const mustWait = this.turns.isBusy ? tags.length > 0 : tags.some(compiler.isRemote);
    if (!mustWait) return goOn();
    return this.turns.during(async () => {
      if (!run.hasEnded && !isOnGpu) await this.driver.fetch(tagsOfVariables());
      return goOn();
    });
  }

  afterCalls<T>(handle: Pointer, assign: () => T): T {
    // A callback is a part of its own call, and so comes before those that wait.
    if (this.#upcoming.size === 0 || nestedCallbacks > 0) return assign();
    const shadow = checked(compiler.shadowOf(handle));
    try {
      const result = assign();
      compiler.moveClaim(shadow);
      for (const run of this.#upcoming)
        if (!run.hasEnded) compiler.useShadow(run.pointer, handle, shadow);
      return result;
    } finally {
      core.release(shadow);
    }
  }

  sync(): Promise<void> {
    return this.turns.during(() => this.driver.fetch());
  }

  withVariables<T>(use: () => T): T | Promise<T> {
    if (!this.turns.isBusy && this.driver.queue.residents.remote().length === 0) return use();
    return this.turns.during(async () => {
      await this.driver.fetch();
      return use();
    });
  }
}
