// Runs a trace again on the arguments of its latest call: to step through it, time it or compile it.
import * as df from "defun";
import type { Line, Report, Stride } from "../protocol.ts";
import { CallStack } from "./activations.ts";
import { toFailure } from "./failure.ts";
import { toParts } from "./preview.ts";
import { recorded, recordPlan } from "./recorder.ts";
import { addressOf } from "./snapshot.ts";

// A browser's clock ticks far more slowly than a small op runs, so it takes many runs to time one.
const PROFILE_MS = 200;
const MAX_PROFILED_NODES = 50_000;

/** The latest call of a trace, and a function that undoes what a rerun does to variables. */
function latestCall(trace: number) {
  const { concrete, call } = recorded[trace];
  const variables = [...concrete.captures, ...call!.tensors].filter(
    (x) => x instanceof df.Variable,
  );
  const saved = variables.map((variable) => [variable, variable.read()] as const);
  const restore = () => {
    for (const [variable, value] of saved) variable.assign(value);
  };
  return { graph: concrete.graph, call: call!, restore };
}

export class Stepper {
  readonly #steps: AsyncGenerator<df.Step, unknown, undefined>;
  readonly #restore: () => void;
  readonly #stack: CallStack;
  #depth = 0;
  #count = 0;

  constructor(trace: number) {
    const { graph, call, restore } = latestCall(trace);
    this.#steps = call.debug()[Symbol.asyncIterator]();
    this.#restore = restore;
    this.#stack = new CallStack(graph, call.tensors);
  }

  /** A run that fails ends there, and keeps the values that led to it. */
  async advance(stride: Stride): Promise<Report> {
    const stop = await this.#run(stride).catch((error) => ({ failure: toFailure(error) }));
    return { type: "stepped", node: -1, ...stop, ...this.#stack.report(), count: this.#count };
  }

  async #run(stride: Stride): Promise<{ node: number } | { result: Line["parts"] }> {
    const stopDepth = { into: Infinity, over: this.#depth, out: this.#depth - 1, end: -1 }[stride];
    for (;;) {
      const { done, value } = await this.#steps.next();
      if (done) return { result: toParts([value]) };
      this.#stack.add(value);
      const address = addressOf(value.node);
      if (!address) continue;
      this.#count++;
      if (value.stack.length > stopDepth) continue;
      this.#depth = value.stack.length;
      return { node: address.node };
    }
  }

  async leave(): Promise<void> {
    await this.#steps.return(undefined);
    this.#restore();
  }
}

/** Compiles it now, hot or not. */
export async function compileTrace(trace: number): Promise<Report> {
  const { call, restore } = latestCall(trace);
  const { compile } = df.configure({ compile: "always" });
  const stop = df.observe((event) => event.type === "compile" && recordPlan(event));
  try {
    await call.runAsync();
    return { type: "compileEnded" };
  } finally {
    stop();
    df.configure({ compile });
    restore();
  }
}

export async function profileTrace(trace: number): Promise<Report> {
  const { graph, call, restore } = latestCall(trace);
  const maxRuns = MAX_PROFILED_NODES / Math.max(1, graph.nodes.length);
  let runs = 0;
  const profile = await df.profile(async () => {
    const end = performance.now() + PROFILE_MS;
    // Each run starts from the same state, so that all do the same work.
    do await call.runAsync().finally(restore);
    while (++runs < maxRuns && performance.now() < end);
  });
  const times = profile.nodes.flatMap(({ node, calls, selfTime, totalTime }) => {
    const address = addressOf(node);
    return address ? [{ ...address, calls, selfTime, totalTime }] : [];
  });
  const chromeTrace = JSON.stringify(profile.toChromeTrace());
  return { type: "profiled", trace, runs, times, chromeTrace };
}
