// Turns measurements into Markdown tables. A row is `{workload, size, results}`, with a result for
// each engine that ran it.
import { engines } from "./measure.js";
import { workloads } from "./workloads.js";

/** An odd size must keep this share of the target. */
const ODD_SHARE = 0.9;

export const figure = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export const rowName = ({ workload, size }) => (size === "listed" ? workload : `${workload} (odd)`);

export function table(title, lines) {
  const widths = lines[0].map((_, i) => Math.max(3, ...lines.map((cells) => cells[i].length)));
  const rule = widths.map((width, i) => (i ? ":" : "-").padStart(width, "-"));
  const text = [lines[0], rule, ...lines.slice(1)].map((cells) => {
    const padded = cells.map((cell, i) => (i ? cell.padStart(widths[i]) : cell.padEnd(widths[i])));
    return `| ${padded.join(" | ")} |`;
  });
  return `${title}\n\n${text.join("\n")}\n`;
}

/** How many times as fast as the fastest library defun is, and whether that meets the target. */
function verdict({ workload, size, results }, relaxed) {
  const times = Object.entries(results).flatMap(([name, { time }]) =>
    engines[name].library ? [time] : [],
  );
  if (!results.defun || times.length === 0) return ["", ""];
  const ratio = Math.min(...times) / results.defun.time;
  const { target: plain, relaxedTarget = plain } = workloads[workload];
  const target = (relaxed ? relaxedTarget : plain) * (size === "odd" ? ODD_SHARE : 1);
  return [`${figure(ratio)}x`, `${figure(target)}x ${ratio >= target ? "met" : "missed"}`];
}

/** `limit` is what `measureLimit` gave on the host. */
export function report(rows, names, limit) {
  const lines = (shown, value) => [
    ["Workload", ...names],
    ...shown.map((row) => [
      rowName(row),
      ...names.map((name) => (row.results[name] ? figure(value(row.results[name], row)) : "")),
    ]),
  ];
  const beside = (cells, more) => cells.map((line, i) => line.concat(more[i]));
  const times = beside(
    lines(rows, ({ time }) => time * 1000),
    [["Ratio", "Target"], ...rows.map((row) => verdict(row, limit.relaxed))],
  );
  const counted = rows.filter(({ workload }) => workloads[workload].flops);
  const gigaflops = ({ time }, { workload, size }) =>
    workloads[workload].flops(workloads[workload].sizes[size]) / time / 1e6;
  const share = (row) =>
    row.results.defun
      ? `${Math.round((100 * gigaflops(row.results.defun, row)) / limit.gigaflops)}%`
      : "";
  const rates = beside(lines(counted, gigaflops), ["defun over the limit", ...counted.map(share)]);
  const once = rows.filter(({ size }) => size === rows[0].size);
  const weighed = once.filter(({ results }) => Object.values(results)[0]?.peakBytes);

  return [
    ["Microseconds for a call, and defun's speed over the fastest library's:", times],
    [`GFLOP/s, where a loop on registers alone reaches ${figure(limit.gigaflops)}:`, rates],
    ["Milliseconds to load the engine:", lines(rows.slice(0, 1), ({ startup }) => startup)],
    ["Milliseconds from there to the first result:", lines(once, ({ first }) => first)],
    ["Peak memory of the process, in MB:", lines(weighed, ({ peakBytes }) => peakBytes / 1e6)],
  ]
    .filter(([, cells]) => cells.length > 1)
    .map(([title, cells]) => table(title, cells))
    .join("\n");
}

export const reportScaling = (rows) =>
  table("Milliseconds to trace and to compile a chain of small layers, in Node:", [
    ["Nodes", "Trace", "Compile"],
    ...rows.map(({ nodes, trace, compile }) => [nodes, trace, compile].map(figure)),
  ]);
