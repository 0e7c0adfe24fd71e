// Starting and stopping the workers.
import {
  checkOptions,
  describe,
  invalid,
  precondition,
  threads,
  wakeSleepers,
} from "../internal.js";
import { findPlatform, NoThreads } from "./platform.js";
import { PoolWorker } from "./pool-worker.js";

export interface PoolOptions {
  /** How many workers to start. By default, one for each core but the program's own. */
  count?: number;
}

export interface Pool {
  /** The names of the workers' devices, from "cpu:1" on. */
  readonly devices: readonly string[];
  /** False if there are no threads to be had, so that the program's own stands in for them all. */
  readonly threaded: boolean;
  /** Removes the devices now, and resolves when the threads have ended. Their work moves to cpu:0. */
  stop(): Promise<void>;
}

let isTaken = false;
let stopping: Promise<void> | undefined;
let hasWarned = false;

function warnOfOneThread(cause: string): void {
  if (hasWarned) return;
  hasWarned = true;
  console.warn(`startWorkers: every device will run on this one thread, because ${cause}.`);
}

const whyUnshared = () =>
  threads.canShare()
    ? 'defun was used before "defun/workers" was imported, so its memory is not shared. Import that first'
    : "there is no SharedArrayBuffer. Serve the page with the headers " +
      "Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp";

/** Ends the threads, and empties `workers`. */
async function dismiss(workers: PoolWorker[]): Promise<void> {
  await Promise.all(workers.map((worker) => worker.join()));
  threads.end();
  for (const worker of workers.splice(0)) worker.free();
  wakeSleepers();
}

function stop(workers: PoolWorker[]): Promise<void> {
  threads.setDevices(0);
  wakeSleepers();
  isTaken = false;
  stopping = dismiss(workers);
  return stopping;
}

/** Adds the threads to `workers`, and gives their number. */
async function startThreads(workers: PoolWorker[], wanted: number | undefined): Promise<number> {
  if (!threads.haveSharedMemory()) throw new NoThreads(whyUnshared());
  const platform = await findPlatform();
  const count = wanted ?? Math.min(Math.max(1, platform.cores - 1), threads.most - 1);
  threads.begin(platform.maySleep);
  while (workers.length < count) workers.push(new PoolWorker(platform, workers.length + 1));
  const failure = (await Promise.all(workers.map(({ ready }) => ready))).find(Boolean);
  if (failure instanceof NoThreads) throw failure;
  if (failure) throw precondition(`startWorkers: a worker could not start: ${failure}`);
  threads.setDevices(count, count, platform.cores);
  for (const worker of workers) worker.start();
  return count;
}

/** Gives the number of devices added, which are threads where there can be any. */
async function start(workers: PoolWorker[], wanted: number | undefined): Promise<number> {
  await stopping;
  try {
    return await startThreads(workers, wanted);
  } catch (error) {
    if (!(error instanceof NoThreads)) throw error;
    await dismiss(workers);
    warnOfOneThread(error.message);
    threads.setDevices(wanted ?? 1);
    return wanted ?? 1;
  }
}

/**
 * Starts threads, which are the devices cpu:1 to cpu:count, and which share in large kernels. While
 * idle they use no processor time, and do not keep the process alive. There is one pool at a time.
 */
export async function startWorkers(options: PoolOptions = {}): Promise<Pool> {
  checkOptions("startWorkers", options, ["count"]);
  const { count: wanted } = options;
  if (wanted !== undefined && !(Number.isInteger(wanted) && wanted >= 1 && wanted < threads.most)) {
    throw invalid(
      `startWorkers: count must be a whole number from 1 to ${threads.most - 1}, got ${describe(wanted)}`,
    );
  }
  if (isTaken) throw precondition("startWorkers: a pool is running already; stop it first");
  isTaken = true;
  const workers: PoolWorker[] = [];
  try {
    const length = await start(workers, wanted);
    let stopped: Promise<void> | undefined;
    return Object.freeze({
      devices: Object.freeze(Array.from({ length }, (_, i) => `cpu:${i + 1}`)),
      threaded: workers.length > 0,
      stop: () => (stopped ??= stop(workers)),
    });
  } catch (error) {
    await stop(workers);
    throw error;
  }
}
