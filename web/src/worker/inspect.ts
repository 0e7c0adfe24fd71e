// Runs a trace again on the arguments of its latest call: a node at a time, or under the profiler.
import * as df from "defun";
import type { Report, Stride } from "../protocol.ts";
import { preview, toParts } from "./preview.ts";
import { recorded } from "./recorder.ts";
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
  readonly #steps: ReturnType<df.ConcreteFunction["debug"]>;
  readonly #restore: () => void;
  readonly #root: number;
  #depth = 0;
  #count = 0;

  constructor(trace: number) {
    const { concrete, args, restore } = latestCall(trace);
    this.#steps = concrete.debug(...args);
    this.#restore = restore;
    this.#root = snapshot(concrete.graph);
  }

  advance(stride: Stride): Report {
    const stopDepth = { into: Infinity, over: this.#depth, out: this.#depth - 1, end: -1 }[stride];
    const ran = new Map<df.Node, readonly df.Tensor[]>();
    const report = (place: { path: number[]; node: number }): Report & { type: "stepped" } => ({
      type: "stepped",
      ...place,
      count: this.#count,
      values: [...ran].map(([node, outputs]) => ({
        ...addressOf(node)!,
        outputs: outputs.map(preview),
      })),
    });

    for (;;) {
      const { done, value } = this.#steps.next();
      if (done) return { ...report({ path: [this.#root], node: -1 }), result: toParts([value]) };
      const address = addressOf(value.node);
      if (!address) continue;
      this.#count++;
      ran.set(value.node, value.outputs);
      if (value.stack.length > stopDepth) continue;
      this.#depth = value.stack.length;
      const path = [...value.stack, value.node].map(({ graph }) => snapshot(graph));
      return report({ path, node: address.node });
    }
  }

  leave(): void {
    this.#steps.return(undefined);
    this.#restore();
  }
}

export async function profileTrace(trace: number): Promise<Report> {
  const { concrete, args, restore } = latestCall(trace);
  const maxRuns = MAX_PROFILED_NODES / concrete.graph.nodes.length;
  let runs = 0;
  try {
    const profile = df.profile(() => {
      const end = performance.now() + PROFILE_MS;
      do concrete(...args);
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
