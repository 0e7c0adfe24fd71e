// How well and how fast the playground's examples learn: npm run bench:examples [-- --write]
// With --quick they take a few steps only, and nothing is written.
import { parseArgs } from "node:util";
import { runExample } from "./example.js";
import { NODE, publish, setting } from "./results.js";

const { quick, write } = parseArgs({
  options: { quick: { type: "boolean" }, write: { type: "boolean" } },
}).values;

const digits = runExample("train-digits", { quick });
const graphs = runExample("graph-classifier", { quick });
const counting = runExample("counting-gru", { quick });

const score = (example, prefix = "") =>
  example.read(new RegExp(`^${prefix}([\\d.]+)% right, (\\d+) trace`, "m"));
const [right, pairs] = counting.read(/^next number: (\d+) of (\d+) right$/m);

const accuracy = {
  title: "What each model learns",
  columns: ["Model", "% right", "Traces of the step"],
  rows: [
    ["train-digits, 784-256-10", ...score(digits, "784-256-10: ")],
    ["train-digits, CNN", ...score(digits, "CNN: ")],
    ["graph-classifier", ...score(graphs)],
    ["counting-gru", (100 * right) / pairs, ...counting.read(/^traces: (\d+)/m)],
  ],
};
const time = {
  title: "The whole program",
  columns: ["Example", "CPU seconds"],
  rows: [
    ["train-digits", digits.cpuSeconds],
    ["graph-classifier", graphs.cpuSeconds],
    ["counting-gru", counting.cpuSeconds],
  ],
};
const results = { setting: setting(NODE, "one thread"), tables: { accuracy, time } };
publish("examples", results, { write: write && !quick });
