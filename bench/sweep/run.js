// Times single ops over shapes and dtypes, against TensorFlow.js and against a copy of their bytes.
// Inputs and results stay in each library's own memory, so this measures kernels and not transfers.
import { parseArgs } from "node:util";
import * as tf from "@tensorflow/tfjs";
import * as df from "../../dist/index.js";
import { start } from "../engines/tfjs.js";
import { NODE, publish, setting } from "../results.js";
import { families } from "./cases.js";

const SAMPLES = 12;
/** After this long, a case takes no more samples than the three that it needs to warm up. */
const BUDGET_MS = 100;
const TOLERANCE = 1e-3;
const USAGE = `usage: npm run bench:sweep -- [options] [filter]

  filter         a regular expression for "family: case"; each case that matches is printed
  --write        keep the results in bench/results, for \`npm run docs\``;

function readOptions() {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { write: { type: "boolean", default: false } },
    });
    if (positionals.length > 1) throw new Error("There can be only one filter.");
    if (values.write && positionals.length > 0) {
      throw new Error("--write replaces the table, so it needs every case.");
    }
    return { ...values, filter: positionals.length > 0 ? new RegExp(positionals[0]) : null };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

/** Positive, so that roots, logarithms and divisors are valid. */
function sample({ shape, dtype, range = dtype === "bool" ? [0, 2] : [1, 100] }, seed) {
  const [min, max] = range;
  const values = df.random.uniform(shape, min, max, { seed: [seed, 0] });
  return (dtype.startsWith("float") ? values.div(25) : values.floor()).cast(dtype);
}

const bytesOf = (tensors) => tensors.reduce((sum, tensor) => sum + tensor.view().byteLength, 0);

/** A call that leaves its results in variables. */
function defunRun(program, inputs, results, compile) {
  const f = df.fn(() => {
    const values = [program(df, ...inputs.map((input) => input.read()))].flat();
    for (const [i, result] of results.entries()) result.assign(values[i]);
  });
  return () => {
    df.configure({ compile });
    f();
  };
}

function assertAgreement(ours, theirs) {
  for (const [i, tensor] of ours.entries()) {
    const expected = theirs[i].dataSync();
    const close = (x, at) => Math.abs(x - expected[at]) <= TOLERANCE * (1 + Math.abs(x));
    if (tensor.size !== expected.length || !tensor.view().every(close)) {
      throw new Error("defun and TensorFlow.js disagree");
    }
  }
}

/** Null if the wasm backend has no kernel for the op, or none for its dtype. */
function tfjsRun(program, inputs, results) {
  const held = inputs.map((input) => tf.tensor(input.view(), input.shape, input.dtype));
  let theirs;
  try {
    theirs = [program(tf, ...held)].flat();
  } catch {
    return null;
  }
  assertAgreement(results, theirs);
  return () => tf.tidy(() => void program(tf, ...held));
}

/** It reads and writes as many bytes in all as the op does. */
function copyRun(bytes) {
  const [from, to] = [1, 0].map((value) => new Uint8Array(bytes >> 1).fill(value));
  return () => to.set(from);
}

/** The least time of each, in turns. */
function timesOf(runs) {
  const least = runs.map((run) => run && Infinity);
  const began = performance.now();
  for (let round = 0; round < SAMPLES; round++) {
    if (round >= 3 && performance.now() - began > BUDGET_MS) break;
    for (const [i, run] of runs.entries()) {
      // The first call brings its data back into the cache.
      for (let call = 0; run && call < 2; call++) {
        const before = performance.now();
        run();
        least[i] = Math.min(least[i], performance.now() - before);
      }
    }
  }
  return least;
}

function measure({ label, inputs: specs, defun, tfjs }) {
  const inputs = specs.map(sample);
  const results = [defun(df, ...inputs)].flat();
  const variables = [inputs, results].map((tensors) => tensors.map((x) => df.variable(x)));
  tf.engine().startScope();
  try {
    const [compiled, executor, peer, copy] = timesOf([
      defunRun(defun, ...variables, "always"),
      defunRun(defun, ...variables, "never"),
      tfjs && tfjsRun(tfjs, inputs, results),
      copyRun(bytesOf([...inputs, ...results])),
    ]);
    return { label, compiled, executor, peer, copy };
  } finally {
    tf.engine().endScope();
    for (const variable of variables.flat()) variable.dispose();
  }
}

/** The geometric mean and the largest of a ratio, and the case that has the largest. */
function summary(cases, ratio) {
  if (cases.length === 0) return [null, null, null];
  const worst = cases.reduce((a, b) => (ratio(b) > ratio(a) ? b : a));
  const mean = cases.reduce((sum, found) => sum + Math.log(ratio(found)), 0) / cases.length;
  return [Math.exp(mean), ratio(worst), worst.label];
}

function tableOf(measured, baseline, name) {
  const rows = [...measured].flatMap(([family, all]) => {
    const cases = all.filter((found) => found[baseline]);
    const [executor] = summary(cases, (found) => found.executor / found[baseline]);
    const compiled = summary(cases, (found) => found.compiled / found[baseline]);
    return cases.length > 0 ? [[family, cases.length, executor, ...compiled]] : [];
  });
  const columns = ["Family", "Cases", "Executor", "Compiled", "Worst", "Worst case"];
  return { title: `Time over ${name}, as geometric means; lower is better`, columns, rows };
}

const { filter, write } = readOptions();
await start();
const measured = new Map();
for (const [family, cases] of Object.entries(families)) {
  const chosen = cases.filter(({ label }) => filter?.test(`${family}: ${label}`) ?? true);
  const results = chosen.flatMap((subject) => {
    try {
      return [measure(subject)];
    } catch (error) {
      console.error(`${subject.label}: ${error.message}.`);
      process.exitCode = 1;
      return [];
    }
  });
  measured.set(family, results);
}

const tables = {
  peer: tableOf(measured, "peer", "that of TensorFlow.js"),
  copy: tableOf(measured, "copy", "that of copying the op's bytes"),
};
if (filter) {
  tables.cases = {
    title: "Microseconds for each case",
    columns: ["Case", "Compiled", "Executor", "TensorFlow.js", "Copy"],
    rows: [...measured.values()]
      .flat()
      .map(({ label, ...times }) => [label, ...Object.values(times).map((ms) => ms && ms * 1000)]),
  };
}
const results = { setting: setting(NODE, "one thread"), tables };
publish("sweep", results, { write: write && !process.exitCode });
