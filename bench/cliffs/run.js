// Programs that lie one step from a fast one, each timed against that. measure.js describes a row.
import fs from "node:fs";
import { parseArgs } from "node:util";
import { hosts } from "../hosts.js";
import { publish, setting } from "../results.js";
import { rowsOf } from "./measure.js";

const MODULE = "cliffs/measure.js";
const FAMILIES = fs
  .readdirSync(new URL("rows/", import.meta.url))
  .map((file) => file.replace(/\.js$/, ""));
const USAGE = `usage: npm run bench:cliffs -- [options] [family...]

  families       ${FAMILIES.join(" ")}
  --row TEXT     only the rows whose programs contain this
  --host NAME    only in node, or in chromium
  --write        keep the results in bench/results, for \`npm run docs\``;

function readOptions() {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        row: { type: "string", default: "" },
        host: { type: "string" },
        write: { type: "boolean", default: false },
      },
    });
    const unknown = positionals.find((name) => !FAMILIES.includes(name));
    if (unknown !== undefined) throw new Error(`There is no family "${unknown}".`);
    if (values.host && !Object.hasOwn(hosts, values.host)) {
      throw new Error(`There is no host "${values.host}".`);
    }
    if (values.write && (values.row || values.host || positionals.length > 0)) {
      throw new Error("--write replaces the table, so it needs every row and host.");
    }
    return { ...values, families: positionals.length > 0 ? positionals : FAMILIES };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

const options = readOptions();
const names = options.host ? [options.host] : Object.keys(hosts);
const started = await Promise.all(names.map((name) => hosts[name](MODULE)));

/** The ratio on one host, or null if the row fails there. */
async function ratioOn(host, label, job) {
  try {
    const { program, baseline, ratio } = await host.call(MODULE, job);
    const [ours, theirs] = [program, baseline].map((time) => time.toPrecision(3));
    console.error(`${label}, in ${host.name}: ${ours} ms against ${theirs}.`);
    return ratio;
  } catch (error) {
    console.error(`${label}, in ${host.name}: ${error.message}.`);
    process.exitCode = 1;
    return null;
  }
}

const rows = [];
for (const family of options.families) {
  for (const [index, { program, baseline, target }] of (await rowsOf(family)).entries()) {
    if (!program.includes(options.row)) continue;
    const ratios = [];
    for (const host of started) ratios.push(await ratioOn(host, program, { family, index }));
    rows.push([program, baseline, ...ratios, target]);
  }
}
await Promise.all(started.map((host) => host.close()));

const ratios = {
  title: "Time over the baseline's",
  columns: ["Program", "Baseline", ...started.map(({ name }) => name.split(" ")[0]), "Target"],
  rows,
};
publish(
  "cliffs",
  { setting: setting(...started.map(({ name }) => name), "one thread"), tables: { ratios } },
  { write: options.write && !process.exitCode },
);
