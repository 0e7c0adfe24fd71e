// Measures one workload on one engine, in Node or in a browser.
//
// An engine's module exports `start(threads)`, which readies its runtime, and `programs`: for each workload
// that it can run, a function from `{size, inputs, weights}` to `run`. Each call of `run()` goes
// from the inputs' typed arrays to a typed array of results, or to a promise of one.
import { workloads } from "./workloads.js";

/** defun's speed-up is over the fastest `library`. */
export const engines = {
  defun: { library: false, load: () => import("./engines/defun.js") },
  tfjs: { library: true, load: () => import("./engines/tfjs.js") },
  jax: { library: true, load: () => import("./engines/jax.js") },
  ort: { library: true, load: () => import("./engines/ort.js") },
  js: { library: false, load: () => import("./engines/plain.js") },
};

const SAMPLES = 21;
const LEAST_SAMPLES = 3;
const COMPARED = 4096;

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The length of a result, and evenly spaced elements of it. */
export function excerpt(values) {
  const count = Math.min(values.length, COMPARED);
  const at = (i) => Math.round((i * (values.length - 1)) / Math.max(1, count - 1));
  return { length: values.length, values: Array.from({ length: count }, (_, i) => values[at(i)]) };
}

/** Gives a function that calls `run` some number of times, and gives the last result. */
function repeater(run, isAsync) {
  const repeat = (count) => {
    let result;
    for (let i = 0; i < count; i++) result = run();
    return result;
  };
  const repeatAsync = async (count) => {
    let result;
    for (let i = 0; i < count; i++) result = await run();
    return result;
  };
  return isAsync ? repeatAsync : repeat;
}

/** Measures a workload at one of its sizes; see `measureProgram`. */
export function measure(engine, workload, sizeName, options = {}) {
  const { sizes, data, checkedCall } = workloads[workload];
  const problem = { size: sizes[sizeName], ...data(sizes[sizeName]) };
  const load = async () => {
    const module = await engines[engine].load();
    await module.start(options.threads ?? 1);
    return module.programs[workload];
  };
  return measureProgram({ load, problem, checkedCall }, options);
}

/**
 * Times the program that `load()` gives on `problem`, or gives null if there is none. The result
 * has, in milliseconds of `clock`: `startup` to load the engine, `first` from there to the first
 * result, and the median `time` of a warm call. `answers` has `comparable` of a result from before
 * the warm-up and of one from after, which other code may compute. The warm-up takes about `budget`
 * milliseconds, and the samples as long. Before each sample it awaits `pass`, to let other engines
 * take theirs. A program whose first call takes longer than `patience` is called only that once.
 */
export async function measureProgram(subject, options = {}) {
  const { load, problem, checkedCall, comparable = (result) => result } = subject;
  const { clock = () => performance.now(), budget = 400, patience = Infinity, pass } = options;
  const answerOf = (result) => excerpt(comparable(result));
  const timed = async (action) => {
    const begin = clock();
    const result = await action();
    return { result, elapsed: clock() - begin };
  };
  const startup = await timed(load);
  if (!startup.result) return null;

  let repeat;
  const first = await timed(async () => {
    const run = await startup.result(problem);
    const result = run();
    repeat = repeater(run, result instanceof Promise);
    return result;
  });
  const answers = [answerOf(first.result)];
  const measured = (time) => ({ startup: startup.elapsed, first: first.elapsed, time, answers });
  if (first.elapsed > patience) {
    answers.push(answers[0]);
    return measured(first.elapsed);
  }
  if (checkedCall) answers.push(answerOf(await repeat(checkedCall - 1)));

  // The warm-up also finds how many calls make a sample long enough for the clock.
  let count = 1;
  for (let spent = 0; spent < budget; ) {
    const { elapsed } = await timed(() => repeat(count));
    if (elapsed < budget / SAMPLES / 3) count *= 2;
    spent += elapsed;
  }
  const times = [];
  for (let spent = 0; times.length < (spent < budget ? SAMPLES : LEAST_SAMPLES); ) {
    await pass?.();
    // Another engine has had the caches.
    if (count > 1) await repeat(count >> 1);
    const { elapsed } = await timed(() => repeat(count));
    times.push(elapsed / count);
    spent += elapsed;
  }
  if (!checkedCall) answers.push(answerOf(await repeat(1)));
  return measured(median(times));
}

/** The largest difference between two engines' answers, relative to the largest value. */
export function disagreement(answers, others) {
  const differences = answers.map((answer, which) => {
    const other = others[which];
    if (answer.length !== other.length) return Infinity;
    const most = (f) =>
      answer.values.reduce((found, x, i) => Math.max(found, Math.abs(f(x, i))), 0);
    return most((x, i) => x - other.values[i]) / most((x) => x);
  });
  return Math.max(...differences);
}
