// Where results are kept.
// `npm run docs` puts bench/results/NAME.json where docs/benchmarks.md has `<!-- results: NAME -->`.
import fs from "node:fs";
import os from "node:os";
import { formatResults, serialize } from "./tables.js";

/** @typedef {import("./tables.js").Results} Results */

const FOLDER = new URL("results/", import.meta.url);

export const NODE = `Node ${process.version}`;

/** This machine's processor, and then `details`. @param {string[]} details */
export const setting = (...details) =>
  [os.cpus()[0]?.model.trim() ?? os.arch(), ...details].join(", ");

/**
 * Prints the results, and with `write` keeps them under `name`.
 * @param {string} name
 * @param {Results} results
 * @param {{write?: boolean}} options
 */
export function publish(name, results, { write }) {
  console.log(`\n${formatResults(results)}`);
  if (!write) return;
  fs.writeFileSync(new URL(`${name}.json`, FOLDER), serialize(results));
  console.error(`Wrote bench/results/${name}.json. \`npm run docs\` puts it in the manual.`);
}

/** All that is kept, by name. @returns {Map<string, Results>} */
export const readResults = () =>
  new Map(
    fs
      .readdirSync(FOLDER)
      .filter((file) => file.endsWith(".json"))
      .map((file) => [
        file.slice(0, -".json".length),
        JSON.parse(fs.readFileSync(new URL(file, FOLDER), "utf8")),
      ]),
  );
