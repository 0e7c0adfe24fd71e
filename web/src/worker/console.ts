// The console of the user's code, which prints to the page.
import * as df from "defun";
import { table } from "../../examples/lib/display.js";
import type { Line } from "../protocol.ts";
import { describe, summarize, toParts } from "./preview.ts";

const MAX_DEPTH = 100;

const toNumber = (value: unknown) => (typeof value === "symbol" ? Number.NaN : Number(value));
const asNumber = (round: (value: number) => number) => (value: unknown) =>
  typeof value === "bigint" ? describe(value) : describe(round(toNumber(value)));

const SPECIFIERS: Record<string, (value: unknown) => string> = {
  s: (value) => (typeof value === "string" ? value : describe(value)),
  d: asNumber(Math.trunc),
  f: asNumber(Number),
  i: asNumber(Math.trunc),
  o: (value) => describe(value),
  O: (value) => describe(value),
  j: (value) => JSON.stringify(value),
  c: () => "",
};

/** Fills in the specifiers of a first value that is a string, such as `%d`, as a browser does. */
function format(values: unknown[]): unknown[] {
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values;
  const text = first.replace(/%([sdfioOjc%])/g, (whole, letter: string) => {
    if (letter === "%") return letter;
    if (rest.length === 0) return whole;
    const value = rest.shift();
    if (!(value instanceof df.Tensor)) return SPECIFIERS[letter](value);
    const text = "dfi".includes(letter) && summarize(value);
    const isFraction = text && value.rank === 0 && value.dtype.startsWith("float");
    return isFraction && letter !== "f" ? SPECIFIERS[letter](value) : text || String(value);
  });
  return [text, ...rest];
}

export function replaceConsole(print: (line: Line) => void): void {
  let depth = 0;
  const printer =
    (level: Line["level"]) =>
    (...values: unknown[]) =>
      print({ level, depth, parts: toParts(format(values)) });
  const [log, warn, error] = [printer("log"), printer("warn"), printer("error")];
  const timers = new Map<string, number>();
  const counts = new Map<string, number>();

  function group(...label: unknown[]): void {
    if (label.length > 0) log(...label);
    depth++;
  }
  function timeLog(label = "default", ...values: unknown[]): void {
    const start = timers.get(label);
    if (start === undefined) warn("There is no timer called", label);
    else log("%s: %s ms", label, (performance.now() - start).toFixed(1), ...values);
  }

  Object.assign(console, {
    log,
    info: log,
    debug: log,
    dirxml: log,
    dir(value: unknown, options?: { depth?: number | null }) {
      const depth = options?.depth === null ? Infinity : options?.depth;
      if (depth === undefined || value instanceof df.Tensor) log(value);
      else log(describe(value, Math.min(depth, MAX_DEPTH)));
    },
    trace: (...values: unknown[]) => log("Trace:", ...format(values)),
    warn,
    error,
    assert(holds: unknown, ...values: unknown[]) {
      if (!holds) error("Assertion failed", ...format(values));
    },
    table(data: unknown, columns?: unknown[]) {
      const isTable = data instanceof df.Tensor ? (data.rank ?? 3) <= 2 : typeof data === "object";
      if (isTable && data && !(data instanceof df.SymbolicTensor))
        table("", data as object, { columns });
      else log(data);
    },
    group,
    groupCollapsed: group,
    groupEnd() {
      depth = Math.max(0, depth - 1);
    },
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log("%s: %d", label, counts.get(label));
    },
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void timers.set(label, performance.now()),
    timeLog,
    timeEnd(label = "default") {
      timeLog(label);
      timers.delete(label);
    },
  });
}
