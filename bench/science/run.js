// Runs each suite in suites/ (see suite.js). The engines of a case take their samples in turns, each
// in a process of its own. It fails if their answers differ.
import { parseArgs } from "node:util";
import { hosts } from "../hosts.js";
import { disagreement } from "../measure.js";
import { publish, setting } from "../results.js";
import { inTurns } from "../turns.js";
import { loadSuite, suiteNames } from "./suite.js";

const TOLERANCE = 1e-3;
const BUDGET_MS = 300;
/** A call this long is its own warm-up, and a sample by itself. */
const PATIENCE_MS = 2000;
const USAGE = `usage: npm run bench:science -- [options] [suite...]

  suites         ${suiteNames().join(" ")}
  --case TEXT    only the cases whose labels contain this
  --engine A,B   only these engines
  --cpu          count the process's CPU time, for a machine that is busy
  --write        keep the results in bench/results, for \`npm run docs\``;

function readOptions() {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        case: { type: "string", default: "" },
        engine: { type: "string" },
        cpu: { type: "boolean", default: false },
        write: { type: "boolean", default: false },
      },
    });
    const unknown = positionals.find((name) => !suiteNames().includes(name));
    if (unknown !== undefined) throw new Error(`There is no suite "${unknown}".`);
    if (values.write && (values.case || values.engine)) {
      throw new Error("--write replaces a suite's table, so it needs every case and engine.");
    }
    return { ...values, suites: positionals.length > 0 ? positionals : suiteNames() };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

const options = readOptions();
const host = hosts.node();

/** The microseconds of each engine, null if it has no such program, and then defun's speed-up. */
async function measureCase(suite, label, engines, tolerance = TOLERANCE) {
  const job = { suite, label, cpu: options.cpu, budget: BUDGET_MS, patience: PATIENCE_MS };
  const results = await inTurns(
    engines.map((engine) => (pass) => host.measure({ ...job, engine }, pass)),
  );
  const [first, ...others] = engines.filter((_, i) => results[i]);
  const resultOf = (engine) => results[engines.indexOf(engine)];
  for (const other of others) {
    const gap = disagreement(resultOf(first).answers, resultOf(other).answers);
    if (!(gap <= tolerance)) throw new Error(`${first} and ${other} disagree, by ${gap}`);
  }
  const fastest = Math.min(...others.map((other) => resultOf(other).time));
  const speedUp = first === "defun" && others.length > 0 ? fastest / resultOf(first).time : null;
  return [...results.map((result) => result && result.time * 1000), speedUp];
}

for (const suite of options.suites) {
  const { engines, cases } = await loadSuite(suite);
  const names = Object.keys(engines).filter(
    (name) => options.engine?.split(",").includes(name) ?? true,
  );
  const rows = [];
  let failed = false;
  for (const [label, { tolerance }] of Object.entries(cases)) {
    if (!label.includes(options.case)) continue;
    console.error(`Measuring ${label}.`);
    try {
      rows.push([label, ...(await measureCase(suite, label, names, tolerance))]);
    } catch (error) {
      console.error(`${label}: ${error.message}.`);
      failed = true;
      process.exitCode = 1;
    }
  }
  const time = { title: "Microseconds for a call", columns: ["Case", ...names, "Speed-up"], rows };
  const details = [host.name, "one thread", ...(options.cpu ? ["CPU time"] : [])];
  publish(
    `science-${suite}`,
    { setting: setting(...details), tables: { time } },
    { write: options.write && !failed },
  );
}
