// Times converted functions against graphs that are written by hand. The two take their samples in
// turns, in one process. It fails if their answers differ, or if one is more than 10% slower.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import * as df from "defun";
import { median } from "../measure.js";
import { NODE, publish, setting } from "../results.js";
import { programs } from "./programs.js";

const { write } = parseArgs({ options: { write: { type: "boolean" } } }).values;

const SAMPLES = 41;
const SAMPLE_MS = 10;
const MOST_RATIO = 1.1;

function timeOf(run, count) {
  const start = performance.now();
  for (let i = 0; i < count; i++) run();
  return (performance.now() - start) / count;
}

df.random.setSeed(1);
const rows = Object.entries(programs).map(([program, make]) => {
  const { converted, byHand, args } = make();
  const runs = [converted, byHand].map((f) => df.fn(f)).map((f) => () => f(...args));
  const [answer, expected] = runs.map((run) => run().cast("float64"));
  const difference = answer.sub(expected).abs().mean().div(expected.abs().mean()).item();
  assert.ok(difference < 1e-3, `${program}: the answers differ by ${difference}`);

  const count = Math.ceil(SAMPLE_MS / Math.max(...runs.map((run) => timeOf(run, 5))));
  const samples = Array.from({ length: SAMPLES }, () => runs.map((run) => timeOf(run, count)));
  const ratio = median(samples.map(([a, b]) => a / b));
  if (ratio > MOST_RATIO) process.exitCode = 1;
  return [program, ...runs.map((_, i) => median(samples.map((pair) => pair[i]))), ratio];
});
const time = {
  title: "Milliseconds for a call",
  columns: ["Program", "Converted", "By hand", "Ratio"],
  rows,
};
publish("autograph", { setting: setting(NODE, "one thread"), tables: { time } }, { write });
