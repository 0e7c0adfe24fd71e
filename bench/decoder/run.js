// A language model's decoder, beside onnxruntime-web:
// npm run bench:decoder [-- --host node|chromium --layers N --write]
import { parseArgs } from "node:util";
import { hosts } from "../hosts.js";
import { disagreement } from "../measure.js";
import { publish, setting } from "../results.js";
import { inTurns } from "../turns.js";
import { engines, PROMPT } from "./measure.js";
import { GPT2 } from "./model.js";

const MODULE = "decoder/measure.js";
/** How far logits may be from those of onnxruntime-web in float32, as a share of the largest. */
const TOLERANCES = { float32: 1e-4, int8: 0.1 };

const options = parseArgs({
  options: { host: { type: "string" }, layers: { type: "string" }, write: { type: "boolean" } },
}).values;
const layers = Number(options.layers ?? GPT2.layers);
const names = Object.keys(hosts).filter((name) => name === (options.host ?? name));
if (names.length === 0) throw new Error(`There is no host "${options.host}".`);
if (!(Number.isInteger(layers) && layers > 0))
  throw new Error("--layers must be a positive integer.");
if (options.write && (options.host || options.layers)) {
  throw new Error("--write replaces the tables, so it needs every host and layer.");
}

const rows = { token: [], prompt: [], error: [] };
const runtimes = [];
for (const name of names) {
  const host = await hosts[name](MODULE);
  runtimes.push(host.name);
  try {
    let reference;
    for (const [dtype, tolerance] of Object.entries(TOLERANCES)) {
      const both = await inTurns(
        Object.keys(engines).map(
          (engine) => (pass) => host.call(MODULE, { engine, dtype, layers }, pass),
        ),
      );
      reference ??= both[1].answers;
      const errors = both.map(({ answers }) => disagreement(reference, answers));
      if (!errors.every((error) => error <= tolerance)) {
        throw new Error(`In ${dtype}, the logits are off by ${errors.join(" and ")}.`);
      }
      const label = `${dtype}, ${host.name.split(" ")[0]}`;
      for (const [key, count] of Object.entries({ token: 1, prompt: PROMPT })) {
        const [ours, theirs] = both.map((times) => (1000 * count) / times[key]);
        rows[key].push([label, ours, theirs, ours / theirs]);
      }
      if (dtype === "int8") rows.error.push([label, ...errors.map((error) => 100 * error)]);
    }
  } finally {
    await host.close();
  }
}

const columns = ["Weights", "defun", "onnxruntime-web"];
const speeds = (title, key) => ({ title, columns: [...columns, "Speed-up"], rows: rows[key] });
const tables = {
  decoding: speeds("Tokens a second, decoding", "token"),
  prompt: speeds(`Tokens a second, in a prompt of ${PROMPT}`, "prompt"),
  error: {
    title: "The largest error of a logit, in percent of the largest logit",
    columns,
    rows: rows.error,
  },
};
publish("decoder", { setting: setting(...runtimes, "one thread"), tables }, options);
