// Runs a trace again as at its latest call: to step through it, time it or compile it. The program may
// still be running, and a rerun has variables of its own.
import * as df from "defun";
import type { Answer, Line, StepTime, Stride } from "../protocol.ts";
import { CallStack } from "./activations.ts";
import { effectsOf } from "./effects.ts";
import { toFailure } from "./failure.ts";
import { lineIn } from "./places.ts";
import { toParts } from "./preview.ts";
import { MAX_VARIABLE_SIZE, recorded } from "./recorder.ts";
import { addressOf } from "./snapshot.ts";

// A browser's clock ticks far more slowly than a small op runs, so it takes many runs to time one.
const PROFILE_MS = 200;
const LISTEN_EVERY_MS = 50;

function latestCall(trace: number) {
  const { concrete, call } = recorded[trace];
  return { graph: concrete.graph, call: call! };
}

/** What the user must know of a rerun. */
export function caveatsOf(trace: number, purpose: "debug" | "profile" | "compile"): string[] {
  const { graph, call } = latestCall(trace);
  const { hasRunOnGpu } = recorded[trace];
  const effects = new Intl.ListFormat("en").format(effectsOf(graph));
  const limit = MAX_VARIABLE_SIZE.toLocaleString("en");
  const why = `${hasRunOnGpu ? "were on the GPU or " : ""}have over ${limit} elements`;
  const onCpu = purpose === "profile" ? "the times are the CPU's" : "the last digits may differ";
  return [
    hasRunOnGpu && `It ran on the GPU, but this runs it again on the CPU, so ${onCpu}.`,
    effects && `This runs the call once more, and so it ${effects}. That is not undone.`,
    effects && purpose === "profile" && "The times are of that one run, uncompiled.",
    !call.hasVariableValues &&
      `Its variables ${why}, so they are as they are now, not as at the call.`,
  ].filter((caveat): caveat is string => !!caveat);
}

export class Stepper {
  readonly #steps: AsyncGenerator<df.Step, unknown, undefined>;
  readonly #stack: CallStack;
  #depth = 0;
  #count = 0;
  #isLeft = false;

  constructor(trace: number) {
    const { graph, call } = latestCall(trace);
    this.#steps = call.debug()[Symbol.asyncIterator]();
    this.#stack = new CallStack(graph, call.tensors);
  }

  /** A run that fails ends there, and keeps the values that led to it. */
  async advance(stride: Stride): Promise<Answer> {
    const stop = await this.#run(stride).catch((error) => ({ failure: toFailure(error) }));
    return { type: "stepped", node: -1, ...stop, ...this.#stack.report(), count: this.#count };
  }

  async #run(stride: Stride): Promise<{ node: number } | { result: Line["parts"] }> {
    const stopDepth = { into: Infinity, over: this.#depth, out: this.#depth - 1, end: -1 }[stride];
    let listenAt = performance.now() + LISTEN_EVERY_MS;
    while (!this.#isLeft) {
      // The run may never end, and the page's word to leave it must get through.
      if (performance.now() > listenAt) {
        await new Promise((resolve) => setTimeout(resolve));
        listenAt = performance.now() + LISTEN_EVERY_MS;
      }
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
    return { node: -1 };
  }

  /** Not waited for: a step may be in a host callback that never ends. */
  leave(): void {
    this.#isLeft = true;
    void this.#steps.return(undefined);
  }
}

/** Compiles it now, hot or not. The recorder hears of that. */
export async function compileTrace(trace: number): Promise<Answer> {
  const { call } = latestCall(trace);
  // A run is compiled at its start, so the program's own runs never meet this setting.
  const { compile } = df.configure({ compile: "always" });
  const running = call.runAsync();
  df.configure({ compile });
  await running;
  return { type: "compileEnded" };
}

function timeSteps(call: df.CallSnapshot): StepTime[] {
  return df
    .profile(() => void call.run(), { compiled: true })
    .steps.map(({ op, nodes, sources, calls, selfTime }) => ({
      op,
      ops: nodes.map((node) => node.op).filter((name) => name !== "Const"),
      lines: [...new Set(sources.map(lineIn))].filter(Boolean).sort((a, b) => a - b),
      calls,
      selfTime,
    }));
}

export async function profileTrace(trace: number): Promise<Answer> {
  const { graph, call } = latestCall(trace);
  const hasEffects = effectsOf(graph).length > 0;
  // The repeated runs never yield to the program, whose calls would be timed with them.
  const steps = hasEffects ? [] : timeSteps(call);
  const profile = hasEffects
    ? await df.profile(() => call.runAsync())
    : df.profile(() => void call.run(), { repeatFor: PROFILE_MS });
  const times = profile.nodes.flatMap(({ node, calls, selfTime, totalTime }) => {
    const address = addressOf(node);
    return address ? [{ ...address, calls, selfTime, totalTime }] : [];
  });
  const chromeTrace = JSON.stringify(profile.toChromeTrace());
  return { type: "profiled", trace, times, steps, chromeTrace };
}
