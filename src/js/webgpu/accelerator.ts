// The GPU as the rest of defun sees it: which calls go there, and what other runs must wait for.
import type { FallbackEvent, Graph, Tensor } from "../index.js";
import {
  type Accelerator,
  type CompileListener,
  checked,
  emit,
  type Host,
  marshalArea,
  marshalling,
  isPromise,
  observed,
  type Pointer,
  Run,
  readString,
  since,
} from "../internal.js";
import { marshalCall } from "./arguments.js";
import type { Driver } from "./driver.js";
import { isPlaced, mayCallBack } from "./facts.js";
import { compiler, type PlanDescription, readJson } from "./module.js";
import { allSteps, readPlan } from "./plan.js";
import { GpuRun, isDriver } from "./run.js";
import { Turn, Turns } from "./turns.js";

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
  readonly #turnOf = new Map<Run, Turn>();

  constructor(readonly driver: Driver) {}

  start(
    graph: Graph,
    inputs: readonly Tensor[],
    onCompile: CompileListener | undefined,
    isOnGpu: boolean,
  ): Run | undefined {
    if (!isOnGpu && !isPlaced(graph)) {
      // A short run would otherwise end before `resume` is asked.
      const mayWait = this.driver.queue.residents.count > 0 || !this.turns.isEmpty;
      return mayWait ? Run.of(graph, inputs, onCompile) : undefined;
    }
    const { driver } = this;
    driver.checkAlive();
    const start = performance.now();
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
      : new GpuRun(graph, pointer, driver);
    try {
      if (observed && isNew) tellOfCompiling(graph, version, start, onCompile);
    } catch (error) {
      run.end();
      throw error;
    }
    return run;
  }

  #turnFor(run: Run): Turn {
    const known = this.#turnOf.get(run);
    if (known) return known;
    // It may have begun under a device that has since been stopped, and have a turn there to end.
    if (run instanceof GpuRun) run.driver.checkAlive();
    const turn = new Turn(run);
    run.onEnd?.();
    this.#turnOf.set(run, turn);
    run.onEnd = () => {
      this.#turnOf.delete(run);
      this.turns.leave(turn);
      turn.dispose();
    };
    return turn;
  }

  resume(run: Run, resume: () => boolean): boolean | Promise<boolean> {
    const turn = this.#turnFor(run);
    if (turn.hasBegun || !turn.usesVariables) return this.#resume(turn, resume);
    turn.reserve();
    const fetch = () => (turn.isOnGpu || run.hasEnded ? undefined : this.#fetchFor(run));
    const waiting = this.turns.join(turn)?.then(fetch) ?? fetch();
    const begin = () => {
      turn.begin(waiting !== undefined);
      return this.#resume(turn, resume);
    };
    // An abort may end it while it waits.
    return waiting?.then(() => run.hasEnded || begin()) ?? begin();
  }

  #fetchFor(run: Run): Promise<void> | undefined {
    const tags = readJson<number[]>(compiler.describeVariables(run.pointer));
    return tags.some(compiler.isRemote) ? this.driver.fetch(tags) : undefined;
  }

  #resume(turn: Turn, resume: () => boolean): boolean {
    const { run } = turn;
    if (turn.isOnGpu) this.driver.checkAlive();
    turn.borrow();
    if (resume()) return true;
    // Its tasks go on using the variables, and their callbacks may wait for calls of their own.
    if (run.waiter && mayCallBack(run.graph)) this.#stepAside(turn);
    else turn.pause();
    return false;
  }

  #stepAside(turn: Turn): void {
    turn.stepAside();
    this.turns.leave(turn);
  }

  ask(run: Run, host: Host): unknown {
    const turn = this.#turnOf.get(run);
    if (!turn || isDriver(host)) return run.ask(host);
    const returned = turn.calling(() => run.ask(host));
    // All that came before the callback is assigned, and it may be waiting for calls of its own.
    if (isPromise(returned)) this.#stepAside(turn);
    return returned;
  }

  afterCalls<T>(handle: Pointer, write: () => T, replaces: boolean): T {
    if (this.turns.isEmpty) return write();
    // A value that is replaced is not read, so it does not matter who has still to write it.
    const loan = Number(replaces);
    compiler.lend(handle, loan);
    try {
      return this.turns.afterCalls(handle, write);
    } finally {
      compiler.lend(handle, -loan);
    }
  }

  sync(): Promise<void> {
    return this.turns.afterWriters(async () => this.driver.fetch());
  }

  withVariables<T>(use: () => T): T | Promise<T> {
    const { turns, driver } = this;
    if (!turns.hasWriters && driver.queue.residents.remote().length === 0) return use();
    return turns.afterWriters(async () => {
      await driver.fetch();
      return turns.aheadOfWaiting(use);
    });
  }
}
