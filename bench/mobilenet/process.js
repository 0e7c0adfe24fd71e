// The process that run.js starts for one measurement: process.js ENGINE FOLDER [--cpu]
import fs from "node:fs";
import path from "node:path";
import { disagreement, median } from "../measure.js";
import { engines } from "./engines.js";

const WARM_UP = 20;
const SAMPLES = 31;

const [engine, folder, cpu] = process.argv.slice(2);
const floatsIn = (name) =>
  new Float32Array(new Uint8Array(fs.readFileSync(path.join(folder, name))).buffer);

function clock() {
  const { user, system } = process.cpuUsage();
  return cpu ? (user + system) / 1000 : performance.now();
}

async function timed(action) {
  const begin = clock();
  const result = await action();
  return { result, elapsed: clock() - begin };
}

const image = floatsIn("image.bin");
const start = await timed(engines[engine]);
const load = await timed(() => start.result(folder));
const runs = [];
for (let i = 0; i < WARM_UP + SAMPLES; i++) runs.push(await timed(() => load.result(image)));

const logits = { values: floatsIn("logits.bin") };
const figures = {
  start: start.elapsed,
  load: load.elapsed,
  first: runs[0].elapsed,
  image: median(runs.slice(WARM_UP).map(({ elapsed }) => elapsed)),
  peak: process.resourceUsage().maxRSS / 1024,
  error: disagreement(
    [logits, logits],
    [runs[0], runs.at(-1)].map(({ result }) => ({ values: result })),
  ),
};
console.log(JSON.stringify(figures));
