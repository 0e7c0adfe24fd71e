// Timing each node. While a profile is taken, graphs run in the executor, a node at a time.
import { checkFunction, isPromise } from "../base/errors.js";
import type { Node } from "../graph/node.js";
import type { Run } from "./run.js";
import { depthOf, stepThrough, takeStep } from "./stepping.js";

/** The time that one node took over all its runs, in milliseconds. */
export interface NodeProfile {
  readonly node: Node;
  readonly calls: number;
  /** Without the functions that it called. */
  readonly selfTime: number;
  readonly totalTime: number;
}

/** Chrome's trace format, which Perfetto and a browser's performance panel open as JSON. */
export interface ChromeTrace {
  traceEvents: {
    name: string;
    cat: string;
    ph: "X";
    ts: number;
    dur: number;
    pid: number;
    tid: number;
    args: { function: string; source: string };
  }[];
  displayTimeUnit: "ms";
}

export interface Profile<T> {
  /** What the callback returned. */
  readonly result: T;
  /** Of the whole callback, in milliseconds. */
  readonly duration: number;
  /** Each node that ran, the slowest first. */
  readonly nodes: readonly NodeProfile[];
  /** The first 100,000 runs of nodes on a timeline. */
  toChromeTrace(): ChromeTrace;
}

const MOST_SPANS = 100_000;

type Writable<T> = { -readonly [K in keyof T]: T[K] };

/** What a span says of its node, read while the graph is sure to exist. */
type Caption = Pick<ChromeTrace["traceEvents"][number], "name" | "cat" | "args">;

class Recording {
  readonly start = performance.now();
  readonly #rows = new Map<Node, { times: Writable<NodeProfile>; caption: Caption }>();
  readonly #spans: { caption: Caption; start: number; duration: number }[] = [];

  add(node: Node, end: number, selfTime: number, totalTime: number): void {
    let row = this.#rows.get(node);
    if (!row) {
      const args = { function: node.graph.name, source: node.source };
      const caption = { name: node.name, cat: node.op, args };
      this.#rows.set(
        node,
        (row = { times: { node, calls: 0, selfTime: 0, totalTime: 0 }, caption }),
      );
    }
    row.times.calls++;
    row.times.selfTime += selfTime;
    row.times.totalTime += totalTime;
    if (this.#spans.length < MOST_SPANS) {
      this.#spans.push({ caption: row.caption, start: end - totalTime, duration: totalTime });
    }
  }

  finish<T>(result: T): Profile<T> {
    const nodes = [...this.#rows.values()].map(({ times }) => times);
    return {
      result,
      duration: performance.now() - this.start,
      nodes: nodes.sort((a, b) => b.selfTime - a.selfTime),
      toChromeTrace: () => ({
        traceEvents: this.#spans.map(({ caption, start, duration }) => ({
          ...caption,
          ph: "X",
          ts: (start - this.start) * 1000,
          dur: duration * 1000,
          pid: 1,
          tid: 1,
        })),
        displayTimeUnit: "ms",
      }),
    };
  }
}

const recordings = new Set<Recording>();

/** Times the nodes of one run. The profiler's own time is left out, so that spans nest. */
class Stopwatch {
  #last = performance.now();
  #clock = this.#last;
  // By depth: the time of the nodes that have run there since their caller began.
  readonly #inner: number[] = [];

  constructor(readonly run: Run) {
    stepThrough(run, false);
  }

  /** Leaves out time that the run gave to the event loop. */
  skip(milliseconds: number): void {
    this.#last += milliseconds;
  }

  lap(): void {
    const selfTime = performance.now() - this.#last;
    const node = takeStep(this.run);
    if (!node) return;
    const depth = depthOf(this.run);
    const totalTime = selfTime + (this.#inner[depth + 1] ?? 0);
    this.#inner[depth + 1] = 0;
    this.#inner[depth] = (this.#inner[depth] ?? 0) + totalTime;
    this.#clock += selfTime;
    for (const recording of recordings) recording.add(node, this.#clock, selfTime, totalTime);
    this.#last = performance.now();
  }
}

export const isProfiling = (): boolean => recordings.size > 0;

/** Undefined unless a profile is being taken. An eager op is not timed. */
export const stopwatchFor = (run: Run): Stopwatch | undefined =>
  isProfiling() && !run.graph.isEagerOp ? new Stopwatch(run) : undefined;

/** Calls `callback`, and times each node of the graphs that run until it has finished. */
export function profile<T>(callback: () => PromiseLike<T>): Promise<Profile<T>>;
export function profile<T>(callback: () => T): Profile<T>;
export function profile(callback: () => unknown): Profile<unknown> | Promise<Profile<unknown>> {
  checkFunction("profile", "the callback", callback);
  const recording = new Recording();
  const stop = () => recordings.delete(recording);
  recordings.add(recording);
  let result: unknown;
  try {
    result = callback();
  } finally {
    if (!isPromise(result)) stop();
  }
  if (!isPromise(result)) return recording.finish(result);
  return Promise.resolve(result)
    .finally(stop)
    .then((value) => recording.finish(value));
}
