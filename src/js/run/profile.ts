// Timing each node as it was traced, or each step as it is compiled. Either way, a run pauses after
// each.
import {
  checkFunction,
  checkOptions,
  checkType,
  describe,
  invalid,
  isPromise,
  precondition,
} from "../base/errors.js";
import type { Graph } from "../graph/graph.js";
import type { Node } from "../graph/node.js";
import type { Pointer } from "../wasm/exports.js";
import { core, readChars } from "../wasm/runtime.js";
import { graphStruct, nodeStruct } from "../wasm/structs.js";
import { type CompiledStep, originsOf } from "./compiled.js";
import type { Run } from "./run.js";
import { depthOf, stepThrough } from "./stepping.js";

export interface ProfileOptions {
  /** Times the compiled steps, which are what a hot function runs, and not the traced nodes. */
  compiled?: boolean;
  /**
   * The callback is called again and again for this many milliseconds, and at least six times; with
   * 0 it is called once. By default, 300 with `compiled` and otherwise 0.
   */
  repeatFor?: number;
}

/** The time that one node took over all its runs in a typical call of the callback, in milliseconds. */
export interface NodeProfile extends Pick<CompiledStep, "device" | "reason"> {
  readonly node: Node;
  readonly calls: number;
  /** Without the functions that it called. */
  readonly selfTime: number;
  readonly totalTime: number;
}

/** The time that one compiled step takes in a typical call of the callback, in milliseconds. */
export interface StepProfile extends Pick<CompiledStep, "device" | "reason"> {
  /** As in a `CompiledStep`. */
  readonly op: string;
  /** The traced nodes that it stands for. */
  readonly nodes: readonly Node[];
  /** Their lines, each once. */
  readonly sources: readonly string[];
  /** How often it runs in such a call. */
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
  /** What the callback returned, the last time. */
  readonly result: T;
  /** Of all the calls of the callback, in milliseconds. */
  readonly duration: number;
  /** Each node that ran, the slowest first. Empty with `compiled`. */
  readonly nodes: readonly NodeProfile[];
  /** With `compiled`, each step that ran, the slowest first. */
  readonly steps: readonly StepProfile[];
  /** The first 100,000 runs of nodes or steps on a timeline. */
  toChromeTrace(): ChromeTrace;
}

const MOST_SPANS = 100_000;

// A browser's clock ticks more slowly than most steps run, so only a mean over many calls says
// anything, and one pause of the machine can spoil a mean. So a call that takes over twice as long as
// the shortest is left out, and a time is the median of the means of several rounds. The first round
// warms up, and does not count.
const ROUNDS = 6;
// Of the coarsest clock that a browser has by default.
const TICK_MS = 1;

interface Times {
  calls: number;
  selfTime: number;
  totalTime: number;
}

const sum = (a: Times | undefined, b: Times): Times =>
  a
    ? {
        calls: a.calls + b.calls,
        selfTime: a.selfTime + b.selfTime,
        totalTime: a.totalTime + b.totalTime,
      }
    : b;

/** One run of a node or a step. */
export interface Timing {
  /** The same at each run of it. */
  readonly key: string;
  /** Is called only while its graph exists. */
  describe(): Pick<StepProfile, "op" | "nodes" | "device" | "reason">;
  readonly selfTime: number;
  readonly totalTime: number;
}

interface Row {
  readonly step: Omit<StepProfile, keyof Times>;
  readonly caption: Pick<ChromeTrace["traceEvents"][number], "name" | "cat" | "args">;
  /** By round. */
  readonly times: Times[];
}

/** `root` is the graph that is running, which reaches the node or its origins. */
function timingOf(root: Graph, pointer: Pointer, selfTime: number, totalTime: number): Timing {
  const graph = nodeStruct.graph(pointer);
  const describe = () => ({
    op: readChars(core.opName(pointer)),
    nodes: (core.isSpecialised(graph) ? originsOf(pointer) : [pointer]).map((at) =>
      root.reachNode(at),
    ),
    device: "cpu:0",
  });
  const key = `${graphStruct.serial(graph)} ${nodeStruct.id(pointer)}`;
  return { key, describe, selfTime, totalTime };
}

function rowOf(root: Graph, timing: Timing): Row {
  const step = timing.describe();
  const { op, nodes } = step;
  const sources = [...new Set(nodes.map(({ source }) => source))].filter(Boolean);
  const args = { function: (nodes[0]?.graph ?? root).name, source: sources.join(", ") };
  const caption = { name: areCompiled ? op : nodes[0].name, cat: op, args };
  return { step: { ...step, sources }, caption, times: [] };
}

class Recording {
  readonly #start = performance.now();
  readonly #rows = new Map<string, Row>();
  readonly #spans: { row: Row; start: number; duration: number }[] = [];
  /** By round, how many calls of the callback count. */
  readonly #calls = [0];
  /** The times of the call that is under way. */
  readonly #latest = new Map<Row, Times>();
  #roundStart = this.#start;
  #callStart = this.#start;
  #shortest = Infinity;

  constructor(
    readonly compiled: boolean,
    readonly repeatFor: number,
  ) {}

  add(root: Graph, timing: Timing, end: number): void {
    const { key, selfTime, totalTime } = timing;
    let row = this.#rows.get(key);
    if (!row) this.#rows.set(key, (row = rowOf(root, timing)));
    this.#latest.set(row, sum(this.#latest.get(row), { calls: 1, selfTime, totalTime }));
    if (this.#spans.length < MOST_SPANS) {
      this.#spans.push({ row, start: end - totalTime, duration: totalTime });
    }
  }

  /** Counts a call of the callback, and gives true if there is to be another. */
  countCall(): boolean {
    const now = performance.now();
    const [round, duration] = [this.#calls.length - 1, now - this.#callStart];
    const isRoundOver = now - this.#roundStart >= this.repeatFor / ROUNDS;
    this.#shortest = Math.min(this.#shortest, duration);
    this.#callStart = now;
    if (duration <= 2 * this.#shortest + TICK_MS || (isRoundOver && this.#calls[round] === 0)) {
      for (const [row, times] of this.#latest) row.times[round] = sum(row.times[round], times);
      this.#calls[round]++;
    }
    this.#latest.clear();
    if (!isRoundOver) return true;
    if (this.repeatFor === 0 || this.#calls.length === ROUNDS) return false;
    if (this.#calls.length === 1) this.#spans.length = 0;
    this.#calls.push(0);
    this.#roundStart = now;
    return true;
  }

  #typical({ times }: Row): Times {
    const median = (field: keyof Times) => {
      const means = this.#calls.map((calls, round) => (times[round]?.[field] ?? 0) / calls);
      const counted = means.slice(1 - ROUNDS).sort((a, b) => a - b);
      return counted[counted.length >> 1];
    };
    return { calls: median("calls"), selfTime: median("selfTime"), totalTime: median("totalTime") };
  }

  finish<T>(result: T): Profile<T> {
    const rows = [...this.#rows.values()]
      .map((row) => ({ step: row.step, times: this.#typical(row) }))
      .filter(({ times }) => times.calls > 0)
      .sort((a, b) => b.times.selfTime - a.times.selfTime);
    return {
      result,
      duration: performance.now() - this.#start,
      nodes: this.compiled
        ? []
        : rows.map(({ step: { op, nodes, sources, ...place }, times }) => ({
            node: nodes[0],
            ...place,
            ...times,
          })),
      steps: this.compiled ? rows.map(({ step, times }) => ({ ...step, ...times })) : [],
      toChromeTrace: () => ({
        traceEvents: this.#spans.map(({ row, start, duration }) => ({
          ...row.caption,
          ph: "X",
          ts: (start - this.#start) * 1000,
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
// Whether they are of compiled steps.
let areCompiled = false;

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
    const node = core.takeStep(this.run.pointer);
    if (!node) return;
    const depth = depthOf(this.run);
    const totalTime = selfTime + (this.#inner[depth + 1] ?? 0);
    this.#inner[depth + 1] = 0;
    this.#inner[depth] = (this.#inner[depth] ?? 0) + totalTime;
    const whole = timingOf(this.run.graph, node, selfTime, totalTime);
    for (const timing of this.run.itemize?.(node, whole, areCompiled) ?? [whole]) {
      this.#clock += timing.selfTime;
      for (const recording of recordings) recording.add(this.run.graph, timing, this.#clock);
    }
    this.#last = performance.now();
  }
}

export const isTiming = (): boolean => recordings.size > 0;

/** Whether traced nodes are being timed, so that no compiled code must run. */
export const isProfiling = (): boolean => recordings.size > 0 && !areCompiled;

/** Undefined unless a profile is being taken. An eager op is not timed. */
export const stopwatchFor = (run: Run): Stopwatch | undefined =>
  isTiming() && !run.graph.isEagerOp ? new Stopwatch(run) : undefined;

function startRecording(options: ProfileOptions): Recording {
  checkOptions("profile", options, ["compiled", "repeatFor"]);
  checkType("profile", "compiled", options.compiled, "boolean");
  const { compiled = false, repeatFor = compiled ? 300 : 0 } = options;
  if (!(Number.isFinite(repeatFor) && repeatFor >= 0)) {
    throw invalid(
      `profile: repeatFor must be a number of milliseconds, got ${describe(repeatFor)}`,
    );
  }
  if (recordings.size > 0 && compiled !== areCompiled) {
    throw precondition(
      "profile: nodes and compiled steps cannot be timed at once; take two profiles in turn",
    );
  }
  const recording = new Recording(compiled, repeatFor);
  core.profileSteps((areCompiled = compiled));
  recordings.add(recording);
  return recording;
}

/** Calls `callback`, and times each node or compiled step of the graphs that run until it has finished. */
export function profile<T>(
  callback: () => PromiseLike<T>,
  options?: ProfileOptions,
): Promise<Profile<T>>;
export function profile<T>(callback: () => T, options?: ProfileOptions): Profile<T>;
export function profile(
  callback: () => unknown,
  options: ProfileOptions = {},
): Profile<unknown> | Promise<Profile<unknown>> {
  checkFunction("profile", "the callback", callback);
  const recording = startRecording(options);
  const stop = () => {
    recordings.delete(recording);
    if (recordings.size === 0) core.profileSteps(false);
  };
  const finishAsync = async (first: unknown) => {
    let value = await first;
    while (recording.countCall()) value = await callback();
    return recording.finish(value);
  };
  let result: unknown;
  try {
    do result = callback();
    while (!isPromise(result) && recording.countCall());
  } finally {
    if (!isPromise(result)) stop();
  }
  return isPromise(result) ? finishAsync(result).finally(stop) : recording.finish(result);
}
