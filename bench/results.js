// What a benchmark gives, how it is printed, and where it is kept.
//
// Results are `{setting, tables}`: the machine and the runtime in words, and by name some tables of
// `{title, columns, rows}`. A row is a label and then numbers, with null for an empty cell.
// `npm run docs` puts bench/results/NAME.json where docs/benchmarks.md has `<!-- results: NAME -->`.
import fs from "node:fs";
import os from "node:os";

/**
 * @typedef {string | number | null | undefined} Cell
 * @typedef {{title: string, columns: string[], rows: Cell[][]}} Table
 * @typedef {{setting: string, tables: Record<string, Table>}} Results
 */

const FOLDER = new URL("results/", import.meta.url);
const DIGITS = 3;

export const NODE = `Node ${process.version}`;

/** This machine's processor, and then `details`. @param {string[]} details */
export const setting = (...details) =>
  [os.cpus()[0]?.model.trim() ?? os.arch(), ...details].join(", ");

/** @param {number} value */
export const figure = (value) =>
  value.toLocaleString("en-US", { maximumSignificantDigits: DIGITS });

/** In Markdown, with its columns lined up for a terminal. @param {Table} table */
export function formatTable({ title, columns, rows }) {
  const lines = [columns, ...rows].map((cells) =>
    cells.map((cell) => (typeof cell === "number" ? figure(cell) : (cell ?? ""))),
  );
  const widths = columns.map((_, i) => Math.max(3, ...lines.map((cells) => cells[i].length)));
  const rule = widths.map((width, i) => (i ? ":" : "-").padStart(width, "-"));
  const text = [lines[0], rule, ...lines.slice(1)].map((cells) => {
    const padded = cells.map((cell, i) => (i ? cell.padStart(widths[i]) : cell.padEnd(widths[i])));
    return `| ${padded.join(" | ")} |`;
  });
  return `${title}:\n\n${text.join("\n")}\n`;
}

/** @param {Results} results */
export const formatResults = ({ setting, tables }) =>
  [`Measured on ${setting}.\n`, ...Object.values(tables).map(formatTable)].join("\n");

/** JSON with a row on each line, so that a new run reads well as a diff. @param {Results} results */
function serialize(results) {
  /** @type {(key: string, value: unknown) => unknown} */
  const rounded = (_, value) =>
    typeof value === "number" ? Number(value.toPrecision(DIGITS)) : value;
  const text = JSON.stringify(results, rounded, 2).replace(/\[\n[^[\]]*\]/g, (cells) =>
    cells.replace(/,\n */g, ", ").replace(/\n */g, ""),
  );
  return `${text}\n`;
}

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
