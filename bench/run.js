// Runs the workloads on each engine, one process at a time, checks that they agree, and prints tables.
import { fork } from "node:child_process";
import os from "node:os";
import { parseArgs } from "node:util";
import { disagreement, engines, median } from "./measure.js";
import { report, rowName } from "./report.js";
import { workloads } from "./workloads.js";

const SIZES = ["listed", "odd"];
const TOLERANCE = 1e-3;
const USAGE = `usage: npm run bench -- [options] [workload...]

  workloads      ${Object.keys(workloads).join(" ")}
  --engine A,B   ${Object.keys(engines).join(" ")}
  --size A       ${SIZES.join(" ")}
  --runs N       take the median of N processes (1)
  --budget MS    how long to warm up, and how long to sample (1000)
  --cpu          count the process's CPU time, for a machine that is busy`;

function choose(kind, given, all) {
  const unknown = given?.find((name) => !all.includes(name));
  if (unknown !== undefined) throw new Error(`There is no ${kind} "${unknown}".`);
  return all.filter((name) => !given?.length || given.includes(name));
}

function count(option, text) {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${option} must be a positive integer.`);
  return Number(text);
}

function readOptions() {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        engine: { type: "string" },
        size: { type: "string" },
        runs: { type: "string", default: "1" },
        budget: { type: "string", default: "1000" },
        cpu: { type: "boolean", default: false },
      },
    });
    return {
      workloads: choose("workload", positionals, Object.keys(workloads)),
      engines: choose("engine", values.engine?.split(","), Object.keys(engines)),
      sizes: choose("size", values.size?.split(","), SIZES),
      runs: count("runs", values.runs),
      budget: count("budget", values.budget),
      cpu: values.cpu,
    };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

/** Gives what `measure` gives, with `peakBytes`; null too if the process failed. */
function measureInProcess(job) {
  return new Promise((resolve) => {
    const child = fork(new URL("process.js", import.meta.url), {
      serialization: "advanced",
      stdio: ["ignore", 2, 2, "ipc"],
    });
    let result;
    child.on("message", (message) => (result = message));
    child.on("close", () => {
      if (result === undefined) fail(`${rowName(job)}: ${job.engine} failed.`);
      resolve(result ?? null);
    });
    child.send(job);
  });
}

/** Engines take turns, so that a slow spell of the machine falls on all of them. */
async function measureRow(workload, size, { engines: names, runs, cpu, budget }) {
  const all = new Map();
  for (let run = 0; run < runs; run++) {
    for (const engine of names) {
      const result = await measureInProcess({ engine, workload, size, cpu, budget });
      if (result) all.set(engine, [...(all.get(engine) ?? []), result]);
    }
  }
  const results = {};
  for (const [engine, each] of all) {
    results[engine] = { answers: each[0].answers };
    for (const key of ["startup", "first", "time", "peakBytes"]) {
      results[engine][key] = median(each.map((result) => result[key]));
    }
  }
  return { workload, size, results };
}

function checkAnswers(row) {
  const [first, ...others] = Object.keys(row.results);
  for (const other of others) {
    const gap = disagreement(row.results[first].answers, row.results[other].answers);
    if (!(gap <= TOLERANCE)) fail(`${rowName(row)}: ${first} and ${other} disagree, by ${gap}.`);
  }
}

const options = readOptions();
const rows = [];
for (const workload of options.workloads) {
  for (const size of options.sizes) {
    console.error(`Measuring ${rowName({ workload, size })}.`);
    const row = await measureRow(workload, size, options);
    checkAnswers(row);
    rows.push(row);
  }
}
const clock = options.cpu ? "CPU time" : "elapsed time";
console.log(`\nNode ${process.version}, ${os.cpus()[0]?.model ?? os.arch()}, ${clock}\n`);
console.log(report(rows, options.engines));
