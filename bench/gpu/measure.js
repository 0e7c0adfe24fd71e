// Measures one workload on one engine, in a page that has done nothing else.
//
// An engine's module exports `start(isSoftware)`, which readies its device, and `programs`: for each workload
// that it can run, a function from `{size, weights, shapes}` to `run`. `run(inputs)` uploads arrays
// of those shapes, and promises a typed array of results.
import { excerpt, median } from "../measure.js";
import { generator } from "../workloads.js";
import { countUse, watchDevices, withInstantDevice } from "./meter.js";
import { workloads } from "./workloads.js";

const ENGINES = {
  defun: () => import("./engines/defun.js"),
  tfjs: () => import("./engines/tfjs.js"),
  jax: () => import("./engines/jax.js"),
  ort: () => import("./engines/ort.js"),
};

const SAMPLES = 21;
const CALLS_IN_SAMPLE = 3;
const WARM_UP = { calls: 200, milliseconds: 2000 };

async function timed(action) {
  const begin = performance.now();
  const result = await action();
  return { result, elapsed: performance.now() - begin };
}

/** The median of what `time()` gives after a warm-up. Other engines take their samples between. */
async function sample(time, pass) {
  const end = performance.now() + WARM_UP.milliseconds;
  for (let i = 0; i < WARM_UP.calls && performance.now() < end; i++) await time();
  const times = [];
  for (let i = 0; i < SAMPLES; i++) {
    await pass();
    // Another engine has had the caches.
    await time();
    for (let j = 0; j < CALLS_IN_SAMPLE; j++) times.push(await time());
  }
  return median(times);
}

/** Later calls have other inputs than the first, so that a stale result is seen to be wrong. */
function problemOf({ workload, sizeName }) {
  const { sizes, weights, inputs } = workloads[workload];
  const [size, draw] = [sizes[sizeName], generator()];
  const [initial, later] = [inputs(draw, size), inputs(draw, size)];
  const shapes = later.map(({ shape }) => shape);
  return { problem: { size, weights: weights(draw, size), shapes }, initial, later };
}

async function measureOn(devices, job, pass) {
  const { start, programs } = await ENGINES[job.engine]();
  const program = programs[job.workload];
  if (!program) return null;
  await start(job.isSoftware);

  const { problem, initial, later } = problemOf(job);
  let run;
  const begin = () => timed(async () => (run = await program(problem))(initial));
  const call = () => timed(() => run(later));
  const finished = async (timing) => {
    const { elapsed } = await timing;
    await devices.drain();
    return elapsed;
  };

  const found = {};
  if (job.isChecked) {
    const calls = [await begin(), await call()];
    found.first = calls[0].elapsed;
    found.answers = calls.map(({ result }) => excerpt(result));
  } else {
    await withInstantDevice(begin);
  }
  await devices.drain();
  if (!job.isMeasured) return found;
  if (!job.isSoftware) found.wall = await sample(() => finished(call()), pass);
  found.busy = await sample(() => finished(withInstantDevice(call)), pass);
  return { ...found, ...(await countUse(() => withInstantDevice(call))) };
}

/**
 * Gives null if the engine has no such program. If the job `isChecked`, the result has the `answers` of
 * two calls, and the time from the weights' arrays to the `first`. If it `isMeasured`, the result has
 * for a warm call the counts of `countUse`, the time that the main thread is `busy`, and on a GPU the
 * `wall` time. Times are in milliseconds. It awaits `pass` between samples.
 */
export async function measure(job, pass) {
  const devices = watchDevices();
  try {
    return await measureOn(devices, job, pass);
  } finally {
    devices.destroy();
  }
}
