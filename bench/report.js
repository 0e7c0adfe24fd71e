// Turns the measurements of the workloads into tables. A row is `{workload, size, results}`, with a
// result for each engine that ran it.
import { engines } from "./measure.js";
import { figure } from "./tables.js";
import { workloads } from "./workloads.js";

export const rowName = ({ workload, size }) => (size === "listed" ? workload : `${workload} (odd)`);

/** How many times as fast as the fastest other library defun is. */
function speedUp({ results }) {
  const times = Object.entries(results).flatMap(([name, { time }]) =>
    engines[name].library ? [time] : [],
  );
  return results.defun && times.length > 0 ? Math.min(...times) / results.defun.time : null;
}

const gigaflops = ({ time }, { workload, size }) =>
  workloads[workload].flops(workloads[workload].sizes[size]) / time / 1e6;

/** The tables for the engines `names`. `limit` is what `measureLimit` gave on the host. */
export function workloadTables(rows, names, limit) {
  /** A column of `value` for each engine, and then the columns of `more`. */
  const table = (title, shown, value, more = {}) => ({
    title,
    columns: ["Workload", ...names, ...Object.keys(more)],
    rows: shown.map((row) => [
      rowName(row),
      ...names.map((name) => (row.results[name] ? value(row.results[name], row) : null)),
      ...Object.values(more).map((cell) => cell(row)),
    ]),
  });
  const share = (row) =>
    row.results.defun ? Math.round((100 * gigaflops(row.results.defun, row)) / limit) : null;
  const counted = rows.filter(({ workload }) => workloads[workload].flops);
  const once = rows.filter(({ size }) => size === rows[0].size);
  const weighed = once.filter(({ results }) => Object.values(results)[0]?.peakBytes);

  const tables = {
    time: table("Microseconds for a call", rows, ({ time }) => time * 1000, {
      "Speed-up": speedUp,
    }),
    rate: table(
      `GFLOP/s, where a loop on registers alone peaks at ${figure(limit)}`,
      counted,
      gigaflops,
      { "defun, % of peak": share },
    ),
    startup: table("Milliseconds to load the engine", rows.slice(0, 1), ({ startup }) => startup),
    first: table("Milliseconds from there to the first result", once, ({ first }) => first),
    memory: table("Peak memory of the process, in MB", weighed, ({ peakBytes }) => peakBytes / 1e6),
  };
  return Object.fromEntries(Object.entries(tables).filter(([, { rows }]) => rows.length > 0));
}
