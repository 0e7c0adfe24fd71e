// What a benchmark gives, and how it is written as text, in Node or in a page.
//
// Results are `{setting, tables}`: the machine and the runtime in words, and by name some tables of
// `{title, columns, rows}`. A row is a label and then numbers, with null for an empty cell.

/**
 * @typedef {string | number | null | undefined} Cell
 * @typedef {{title: string, columns: string[], rows: Cell[][]}} Table
 * @typedef {{setting: string, tables: Record<string, Table>}} Results
 */

const DIGITS = 3;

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
export function serialize(results) {
  /** @type {(key: string, value: unknown) => unknown} */
  const rounded = (_, value) =>
    typeof value === "number" ? Number(value.toPrecision(DIGITS)) : value;
  const text = JSON.stringify(results, rounded, 2).replace(/\[\n[^[\]]*\]/g, (cells) =>
    cells.replace(/,\n */g, ", ").replace(/\n */g, ""),
  );
  return `${text}\n`;
}
