// Times converted functions against graphs that are written by hand. The two take their samples in
// turns, in one process. It fails if their answers differ, or if one is more than 10% slower.
import assert from "node:assert/strict";
import * as df from "defun";
import { median } from "../measure.js";
import { programs } from "./programs.js";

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
  const [first, second] = [0, 1].map((i) =>
    Number(median(samples.map((pair) => pair[i])).toPrecision(3)),
  );
  if (ratio > MOST_RATIO) process.exitCode = 1;
  return [
    program,
    { "converted, ms": first, "by hand, ms": second, ratio: Number(ratio.toFixed(2)) },
  ];
});
console.table(Object.fromEntries(rows));
