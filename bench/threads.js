// One thread against several: defun in Node, every library in an isolated Chromium, and replicas.
import os from "node:os";
import { parseArgs } from "node:util";
import { runExample } from "./example.js";
import { hosts } from "./hosts.js";
import { disagreement, median } from "./measure.js";
import { NODE, publish, setting } from "./results.js";

const ROWS = [
  ["matmul", "large"],
  ["cnn", "listed"],
  ["conv", "listed"],
  ["gelu", "listed"],
  ["call", "listed"],
];
// In Node, the peers' wasm backends are not all threaded.
const ENGINES = { node: ["defun"], chromium: ["defun", "tfjs", "jax", "ort"] };
const TOLERANCE = 1e-3;
// A new page, and the engine compiling in the background, keep a core busy for the first second.
const BUDGET_MS = 1000;

const { values } = parseArgs({
  options: {
    threads: { type: "string", default: String(os.availableParallelism()) },
    runs: { type: "string", default: "3" },
    write: { type: "boolean" },
  },
});
const [threads, runs] = [values.threads, values.runs].map(Number);
if (!(Number.isInteger(threads) && threads >= 2 && Number.isInteger(runs) && runs >= 1)) {
  console.error("usage: npm run bench:threads -- [--threads N, from 2] [--runs N] [--write]");
  process.exit(2);
}

/** The median time of each job, or null if its engine cannot run it. Jobs take turns. */
async function measureAll(host, jobs) {
  const times = jobs.map(() => []);
  let answers;
  for (let run = 0; run < runs; run++) {
    for (const [i, job] of jobs.entries()) {
      const result = await host.measure(job);
      if (!result) continue;
      answers ??= result.answers;
      const gap = disagreement(answers, result.answers);
      if (!(gap <= TOLERANCE)) throw new Error(`${JSON.stringify(job)} disagrees, by ${gap}.`);
      times[i].push(result.time);
    }
  }
  return times.map((each) => median(each) ?? null);
}

const tables = {};
for (const [name, engines] of Object.entries(ENGINES)) {
  const host = await hosts[name]();
  try {
    const rows = [];
    for (const [workload, size] of ROWS) {
      const jobs = [{ engine: "defun" }, ...engines.map((engine) => ({ engine, threads }))];
      const times = await measureAll(
        host,
        jobs.map((job) => ({ ...job, workload, size, budget: BUDGET_MS })),
      );
      const cells = times.map((time) => time && time * 1000);
      rows.push([size === "large" ? `${workload} 1024` : workload, ...cells, times[0] / times[1]]);
    }
    tables[name] = {
      title: `Microseconds for a call in ${host.name}`,
      columns: ["Workload", "defun, 1 thread", ...engines, "Speed-up"],
      rows,
    };
  } finally {
    await host.close();
  }
}

const { read } = runExample("data-parallel");
const figures = [/^one thread: (\S+) ms/m, /^two replicas: (\S+) ms/m, /^speed-up: (\S+)/m];
tables.replicas = {
  title: `Milliseconds for a train step in ${NODE}`,
  columns: ["Example", "One thread", "Two replicas", "Speed-up"],
  rows: [["data-parallel", ...figures.flatMap(read)]],
};
publish("threads", { setting: setting(`${threads} threads`), tables }, values);
