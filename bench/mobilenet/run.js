// MobileNetV2 at 224x224, beside TensorFlow.js: npm run bench:mobilenet [-- --cpu --write]
// With --cpu it counts the process's CPU time, for a machine that is busy.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { parseArgs } from "node:util";
import { median } from "../measure.js";
import { NODE, publish, setting } from "../results.js";
import { engines } from "./engines.js";

const FOLDER = "build/mobilenet";
const RUNS = 5;
const TOLERANCE = 1e-4;
const COLUMNS = {
  start: "Start (ms)",
  load: "Load (ms)",
  first: "First image (ms)",
  image: "Each image (ms)",
  peak: "Peak memory (MiB)",
};

const { cpu, write } = parseArgs({
  options: { cpu: { type: "boolean" }, write: { type: "boolean" } },
}).values;

// That file is written last.
if (!fs.existsSync(`${FOLDER}/logits.bin`)) {
  fs.mkdirSync(FOLDER, { recursive: true });
  execFileSync("bash", ["scripts/tensorflow.sh", "bench/mobilenet/export.py", FOLDER]);
}

// Engines take turns, so that a slow spell of the machine falls on both.
const results = Object.fromEntries(Object.keys(engines).map((engine) => [engine, []]));
for (let run = 0; run < RUNS; run++) {
  for (const [engine, each] of Object.entries(results)) {
    const args = ["bench/mobilenet/process.js", engine, FOLDER, ...(cpu ? ["--cpu"] : [])];
    const figures = JSON.parse(
      execFileSync(process.execPath, args, { encoding: "utf8" }).trim().split("\n").at(-1),
    );
    if (!(figures.error !== null && figures.error <= TOLERANCE)) {
      throw new Error(`${engine} differs from TensorFlow by ${figures.error}.`);
    }
    each.push(figures);
  }
}

const time = {
  title: `Medians of ${RUNS} processes`,
  columns: ["Engine", ...Object.values(COLUMNS)],
  rows: Object.entries(results).map(([engine, each]) => [
    engine,
    ...Object.keys(COLUMNS).map((key) => median(each.map((figures) => figures[key]))),
  ]),
};
const details = [NODE, "one thread", ...(cpu ? ["CPU time"] : [])];
publish("mobilenet", { setting: setting(...details), tables: { time } }, { write });
