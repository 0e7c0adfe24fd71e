// Runs the workloads on each engine, one at a time, checks that they agree, and prints tables.
import { parseArgs } from "node:util";
import { hosts } from "./hosts.js";
import { disagreement, engines, median } from "./measure.js";
import { rowName, workloadTables } from "./report.js";
import { publish, setting } from "./results.js";
import { measureScaling } from "./scaling.js";
import { measureSize } from "./size.js";
import { inTurns } from "./turns.js";
import { workloads } from "./workloads.js";

const SIZES = ["listed", "odd"];
const TOLERANCE = 1e-3;
/** What is measured of defun alone, in this process. */
const EXTRAS = { scaling: measureScaling, size: measureSize };
const USAGE = `usage: npm run bench -- [options] [workload...]

  workloads      ${Object.keys(workloads).join(" ")} ${Object.keys(EXTRAS).join(" ")}
  --engine A,B   ${Object.keys(engines).join(" ")}
  --host A       ${Object.keys(hosts).join(" ")}
  --size A       ${SIZES.join(" ")}
  --runs N       take the median of N processes (1)
  --budget MS    how long to warm up; sampling takes as long (400)
  --cpu          in Node, count the process's CPU time, for a machine that is busy
  --write        keep the results in bench/results, for \`npm run docs\``;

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
        host: { type: "string" },
        size: { type: "string" },
        runs: { type: "string", default: "1" },
        budget: { type: "string", default: "400" },
        cpu: { type: "boolean", default: false },
        write: { type: "boolean", default: false },
      },
    });
    const chosen = choose("workload", positionals, Object.keys({ ...workloads, ...EXTRAS }));
    const compared = chosen.filter((name) => name in workloads);
    const partial = compared.length < Object.keys(workloads).length || values.engine || values.size;
    if (values.write && compared.length > 0 && partial) {
      throw new Error(
        "--write replaces a host's tables, so it needs every workload, engine and size.",
      );
    }
    return {
      ...values,
      workloads: compared,
      extras: chosen.filter((name) => name in EXTRAS),
      engines: choose("engine", values.engine?.split(","), Object.keys(engines)),
      hosts: choose("host", values.host?.split(","), Object.keys(hosts)),
      sizes: choose("size", values.size?.split(","), SIZES),
      runs: count("runs", values.runs),
      budget: count("budget", values.budget),
    };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

let failures = 0;

function fail(message) {
  failures++;
  console.error(message);
  process.exitCode = 1;
}

async function measureRow(host, workload, size, { engines: names, runs, cpu, budget }) {
  const all = new Map();
  for (let run = 0; run < runs; run++) {
    await inTurns(
      names.map((engine) => async (pass) => {
        const job = { engine, workload, size, cpu, budget };
        const result = await host
          .measure(job, pass)
          .catch((error) => fail(`${rowName(job)}: ${engine} failed: ${error.message}`));
        if (result) all.set(engine, [...(all.get(engine) ?? []), result]);
      }),
    );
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

async function measureOn(host, options) {
  const rows = [];
  for (const workload of options.workloads) {
    for (const size of options.sizes) {
      console.error(`Measuring ${rowName({ workload, size })} in ${host.name}.`);
      const row = await measureRow(host, workload, size, options);
      checkAnswers(row);
      rows.push(row);
    }
  }
  return {
    setting: setting(host.name, "one thread", ...(options.cpu ? ["CPU time"] : [])),
    tables: workloadTables(rows, options.engines, await host.limit()),
  };
}

const options = readOptions();
for (const name of options.workloads.length > 0 ? options.hosts : []) {
  let host;
  try {
    host = await hosts[name]();
    const before = failures;
    const results = await measureOn(host, options);
    // An engine that failed would look like one that cannot run the workload.
    publish(name, results, { write: options.write && failures === before });
  } catch (error) {
    fail(`${name}: ${error.message}`);
  }
  await host?.close();
}
for (const name of options.extras) publish(name, EXTRAS[name](), options);
