// One thread against several: defun in Node, every library in an isolated Chromium, and replicas.
import { execFileSync } from "node:child_process";
import os from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { hosts } from "./hosts.js";
import { disagreement, median } from "./measure.js";
import { figure, table } from "./report.js";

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

const { values } = parseArgs({
  options: {
    threads: { type: "string", default: String(os.availableParallelism()) },
    runs: { type: "string", default: "3" },
  },
});
const [threads, runs] = [values.threads, values.runs].map(Number);
if (!(Number.isInteger(threads) && threads >= 2 && Number.isInteger(runs) && runs >= 1)) {
  console.error("usage: npm run bench:threads -- [--threads N, from 2] [--runs N]");
  process.exit(2);
}

/** The median time of each job, or NaN if its engine cannot run it. Jobs take turns. */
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
  return times.map((each) => median(each) ?? Number.NaN);
}

console.log(`${os.cpus()[0]?.model ?? os.arch()}, ${threads} threads.\n`);
for (const [name, engines] of Object.entries(ENGINES)) {
  const host = await hosts[name]();
  try {
    const lines = [["Workload", "defun, 1 thread", ...engines, "Speed-up"]];
    for (const [workload, size] of ROWS) {
      const jobs = [{ engine: "defun" }, ...engines.map((engine) => ({ engine, threads }))];
      const times = await measureAll(
        host,
        jobs.map((job) => ({ ...job, workload, size })),
      );
      const cells = times.map((time) => (Number.isNaN(time) ? "" : figure(time * 1000)));
      const title = size === "large" ? `${workload} 1024` : workload;
      lines.push([title, ...cells, `${figure(times[0] / times[1])}x`]);
    }
    console.log(table(`Microseconds for a call in ${host.name}:`, lines));
  } finally {
    await host.close();
  }
}

const example = fileURLToPath(new URL("../web/examples/data-parallel.js", import.meta.url));
console.log("Replicas, in Node:\n");
execFileSync(process.execPath, [example], { stdio: "inherit" });
