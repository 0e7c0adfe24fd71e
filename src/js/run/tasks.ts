// This thread's share of the work that goes on beside runs: the jobs of cpu:0, and the callbacks
// that tasks on any thread ask for. See src/core/graph/task.h.
import { DefunError, isPromise, precondition } from "../base/errors.js";
import { isError } from "../base/realms.js";
import { statusNames } from "../generated/schema.js";
import type { Graph } from "../graph/graph.js";
import type { Host } from "../graph/host.js";
import { unmarshalTensors } from "../values/marshal.js";
import { epoch, peekEpoch, waitForEpoch } from "../wasm/epoch.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalling, marshalString } from "../wasm/marshal.js";
import { check, core, coreError } from "../wasm/runtime.js";
import { callHost } from "./callbacks.js";
import { periodicYield } from "./event-loop.js";
import { emit, type HostEvent, observed, since } from "./events.js";

// What callbacks threw, until a run raises it. An element that fails may never be asked for, so the
// oldest are forgotten, and only their messages are left.
const thrown = new Map<number, unknown>();
const MOST_THROWN = 256;
let lastThrown = 0;

/** The error that has ended a run: the very one, if a task's callback threw it. */
export function runError(): unknown {
  const cause = core.errorCause();
  const error = thrown.has(cause) ? thrown.get(cause) : coreError();
  thrown.delete(cause);
  return error;
}

function refuse(task: Pointer, error: unknown, cause = 0): void {
  const isOurs = error instanceof DefunError;
  const code = Math.max(1, statusNames.indexOf(isOurs ? error.code : "InvalidArgument"));
  let message = 0;
  try {
    message = marshalString(isError(error) ? String(error.message) : "a callback threw");
  } catch {
    // With no memory for the message, the task must still be answered.
  }
  core.refuse(task, code, cause, message);
  core.clear();
}

function forwardError(task: Pointer, error: unknown): void {
  thrown.set(++lastThrown, error);
  thrown.delete(lastThrown - MOST_THROWN);
  refuse(task, error, lastThrown);
}

function answer(task: Pointer, host: Host, returned: unknown, start: number): void {
  try {
    const results = host.results(returned);
    marshalling(() => {
      for (const result of results) result.marshal();
      core.answer(task);
    });
  } catch (error) {
    (error instanceof DefunError ? refuse : forwardError)(task, error);
  }
  if (observed && start) emit<HostEvent>({ type: "host", name: host.title, ...since(start) });
}

// The label of the callback of each task that waits for a promise.
const promised = new Map<Pointer, string>();

function serve(task: Pointer, host: Host, graph: Graph): void {
  const start = observed ? performance.now() : 0;
  let returned: unknown;
  try {
    const inputs = marshalling(() => {
      check(core.marshalRequest(task));
      return unmarshalTensors();
    });
    returned = callHost(host, inputs);
  } catch (error) {
    forwardError(task, error);
    return;
  }
  if (!isPromise(returned)) {
    answer(task, host, returned, start);
    return;
  }
  promised.set(task, host.label);
  Promise.resolve(returned)
    .finally(() => promised.delete(task))
    .then(
      (value) => answer(task, host, value, start),
      (error) => forwardError(task, error),
    )
    .then(() => drain(graph));
}

// The async waiters. Each wakes when the epoch differs from the one that it saw.
const sleepers = new Map<() => void, number>();

/** Call after anything on this thread that may have changed the epoch. */
export function wakeSleepers(): void {
  for (const [wake, seen] of sleepers) if (epoch() !== seen) wake();
}

/** The async runs that have waited for tasks and have not ended, each with its signal. */
export const asyncRuns = new Map<{ graph: Graph; pointer: Pointer }, AbortSignal | undefined>();

/** Does a round of jobs, and of the callbacks that `graph` reaches. True if there is more to do. */
function work(graph: Graph): boolean {
  // An aborted run hears of it only from the event loop. Its tasks must not go on until then.
  for (const [run, signal] of asyncRuns) if (signal?.aborted) core.cancel(run.pointer);
  const isBusy = core.work() !== 0;
  // New requests wait for the next round, so that this one ends.
  for (let index = 0, left = core.requestCount(); left > 0; left--) {
    const key = core.requestHost(index);
    if (!key) break;
    const host = graph.findHost(key);
    if (host) serve(core.takeRequest(index), host, graph);
    else index++;
  }
  wakeSleepers();
  return isBusy;
}

// How long a wait lasts before the workers are looked at again.
const POLL_MS = 20;

/** Resolves when the epoch may no longer be `seen`. It keeps Node alive only while workers work. */
function change(seen: number): Promise<void> {
  return new Promise((resolve) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const wake = () => {
      sleepers.delete(wake);
      clearTimeout(timer);
      resolve();
    };
    sleepers.set(wake, seen);
    if (core.workersAreIdle(seen)) return;
    const waiting = waitForEpoch(seen);
    if (waiting) waiting.then(wake);
    timer = setTimeout(wake, waiting ? POLL_MS : 0);
  });
}

/** A synchronous run has met work that only a promise can finish. */
export class NeedsAsync extends DefunError {}

/** For a synchronous run that waits while no thread has anything to do. */
function stuckError(): DefunError {
  const label = [...promised.values()].at(-1);
  if (!label)
    return precondition(
      "a callback of a pipeline cannot wait for that pipeline, nor one of a replicated step for that step",
    );
  return new NeedsAsync(
    "FailedPrecondition",
    `${label}: the callback returned a promise, which only runAsync, nextAsync, reduceAsync ` +
      "and for await can wait for",
  );
}

/**
 * For a synchronous replicated step that waits for its turn while no thread has anything to do. The
 * calls ahead of it may be of other traces, with callbacks that only their own graphs reach.
 */
function helpEarlierCalls(seen: number): void {
  for (const { graph } of asyncRuns.keys()) if (work(graph) || epoch() !== seen) return;
  throw precondition(
    "replicate: this call must wait for an earlier call of the step, which is waiting for a " +
      "callback. Await the earlier calls first, or make this one with runAsync",
  );
}

/** Helps a run that is blocked by tasks. After each wait, the run is tried again. */
export class Waiter {
  #seen: number | undefined;

  constructor(readonly graph: Graph) {}

  /** Does a round of work. Gives the epoch if nothing has happened since the last round began. */
  quietEpoch(): number | undefined {
    const seen = this.#seen;
    this.#seen = epoch();
    return work(this.graph) || epoch() !== seen ? undefined : seen;
  }

  wait(run: Pointer): void {
    const seen = this.quietEpoch();
    if (seen === undefined) return;
    if (!core.workersAreIdle(seen)) core.sleep(seen, POLL_MS * 1000);
    else if (core.awaitsTurn(run)) helpEarlierCalls(seen);
    else throw stuckError();
  }

  waitAsync(): Promise<void> | undefined {
    const seen = this.quietEpoch();
    return seen === undefined ? undefined : change(seen);
  }
}

const draining = new WeakSet<Graph>();

/** Works from the event loop, with no run waiting, until there is nothing more to do. */
export async function drain(graph: Graph): Promise<void> {
  wakeSleepers();
  if (draining.has(graph)) return;
  draining.add(graph);
  const waiter = new Waiter(graph);
  const yieldIfDue = periodicYield();
  for (;;) {
    const seen = waiter.quietEpoch();
    if (seen !== undefined && core.workersAreIdle(seen)) break;
    if (seen !== undefined) await change(seen);
    await yieldIfDue();
  }
  draining.delete(graph);
}

// Enough for the sources of a run that has failed to be finalized.
const MOST_ROUNDS = 64;
let cleanedAt = 0;

/** Runs the jobs that a finished run left, such as finalizers, without blocking. True if there were any. */
export function cleanUp(graph: Graph): boolean {
  if (peekEpoch() === cleanedAt) return false;
  let rounds = 0;
  do cleanedAt = epoch();
  while ((work(graph) || epoch() !== cleanedAt) && ++rounds < MOST_ROUNDS);
  return true;
}
