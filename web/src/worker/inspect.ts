// Runs a trace again on the arguments of its latest call: to step through it, time it or compile it.
import * as df from "defun";
import type { Report, ReportOf, Stride } from "../protocol.ts";
import { preview, toParts } from "./preview.ts";
import { recorded, recordPlan } from "./recorder.ts";
import { addressOf, snapshot } from "./snapshot.ts";

// A browser's clock ticks far more slowly than a small op runs, so it takes many runs to time one.
const PROFILE_MS = 200;
const MAX_PROFILED_NODES = 50_000;

function variablesIn(value: unknown): df.Variable[] {
  if (value instanceof df.Variable) return [value];
  if (value instanceof Map) return variablesIn([...value.values()]);
  const walked = Array.isArray(value) || value?.constructor === Object;
  return walked ? Object.values(value as object).flatMap(variablesIn) : [];
}

/** The latest call of a trace, and a function that undoes what a rerun does to variables. */
function latestCall(trace: number) {
  const { concrete, args = [] } = recorded[trace];
  const saved = variablesIn([concrete.captures, args]).map((v) => [v, v.read()] as const);
  const restore = () => {
    for (const [variable, value] of saved) variable.assign(value);
  };
  return { concrete, args: args as never[], restore };
}

export class Stepper {
  readonly #steps: AsyncGenerator<df.Step, unknown, undefined>;
  readonly #restore: () => void;
  readonly #root: number;
  #depth = 0;
  #count = 0;

  constructor(trace: number) {
    const { concrete, args, restore } = latestCall(trace);
    this.#steps = concrete.debug(...args)[Symbol.asyncIterator]();
    this.#restore = restore;
    this.#root = snapshot(concrete.graph);
  }

  async advance(stride: Stride): Promise<Report> {
    const stopDepth = { into: Infinity, over: this.#depth, out: this.#depth - 1, end: -1 }[stride];
    const ran = new Map<df.Node, readonly df.Tensor[]>();
    const report = (place: { path: number[]; node: number }): ReportOf<"stepped"> => ({
      type: "stepped",
      ...place,
      count: this.#count,
      values: [...ran].map(([node, outputs]) => ({
        ...addressOf(node)!,
        outputs: outputs.map(preview),
      })),
    });

    for (;;) {
      const { done, value } = await this.#steps.next();
      if (done) return { ...report({ path: [this.#root], node: -1 }), result: toParts([value]) };
      const { node, inputs, outputs, stack } = value;
      const address = addressOf(node);
      if (!address) continue;
      this.#count++;
      // An argument has no step of its own.
      for (const [i, input] of node.inputs.entries()) {
        if (input.node.op === "Placeholder") ran.set(input.node, [inputs[i]]);
      }
      ran.set(node, outputs);
      if (stack.length > stopDepth) continue;
      this.#depth = stack.length;
      const path = [...stack, node].map(({ graph }) => snapshot(graph));
      return report({ path, node: address.node });
    }
  }

  async leave(): Promise<void> {
    await this.#steps.return(undefined);
    this.#restore();
  }
}

/** Compiles it now, hot or not. */
export async function compileTrace(trace: number): Promise<Report> {
  const { concrete, args, restore } = latestCall(trace);
  const { compile } = df.configure({ compile: "always" });
  const stop = df.observe((event) => event.type === "compile" && recordPlan(event));
  try {
    await concrete.runAsync(args);
    return { type: "compileEnded" };
  } finally {
    stop();
    df.configure({ compile });
    restore();
  }
}

export async function profileTrace(trace: number): Promise<Report> {
  const { concrete, args, restore } = latestCall(trace);
  const maxRuns = MAX_PROFILED_NODES / Math.max(1, concrete.graph.nodes.length);
  let runs = 0;
  try {
    const profile = await df.profile(async () => {
      const end = performance.now() + PROFILE_MS;
      do await concrete.runAsync(args);
      while (++runs < maxRuns && performance.now() < end);
    });
    const times = profile.nodes.flatMap(({ node, calls, selfTime, totalTime }) => {
      const address = addressOf(node);
      return address ? [{ ...address, calls, selfTime, totalTime }] : [];
    });
    const chromeTrace = JSON.stringify(profile.toChromeTrace());
    return { type: "profiled", trace, runs, times, chromeTrace };
  } finally {
    restore();
  }
}
