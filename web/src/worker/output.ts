// Sends the console and the figures of examples/lib/display.js to the page.
import { setScreen, table } from "../../examples/lib/display.js";
import type { Line } from "../protocol.ts";
import { send } from "./outbox.ts";
import { toParts } from "./preview.ts";
import { snapshotAnew } from "./snapshot.ts";

const classifiers = new Map<number, (pixels: Float32Array) => number[]>();
let muted = false;
// Code that shows graphs in a loop must not drown the page.
let graphsLeft = 100;

export function setMuted(value: boolean): void {
  muted = value;
}

export function classifyDrawing(id: number, pixels: Float32Array): void {
  send({ type: "guess", id, probabilities: classifiers.get(id)!(pixels) });
}

const printer =
  (level: Line["level"]) =>
  (...values: unknown[]) => {
    if (!muted) send({ type: "line", level, parts: toParts(values) });
  };

export function captureOutput(): void {
  const log = printer("log");
  const error = printer("error");
  const timers = new Map<string, number>();
  Object.assign(console, {
    log,
    info: log,
    debug: log,
    dir: (value: unknown) => log(value),
    warn: printer("warn"),
    error,
    assert: (holds: unknown, ...values: unknown[]) => holds || error("Assertion failed", ...values),
    table: (data: unknown) => {
      const isRows = Array.isArray(data) && data.every((row) => row && typeof row === "object");
      return isRows ? table("", data) : log(data);
    },
    time: (label = "default") => timers.set(label, performance.now()),
    timeEnd: (label = "default") =>
      log(`${label}: ${(performance.now() - (timers.get(label) ?? NaN)).toFixed(1)} ms`),
  });

  setScreen({
    show: (id, figure) => muted || send({ type: "figure", id, figure }, `figure ${id}`),
    addPoint: (id, x, values) => muted || send({ type: "point", id, x, values }),
    showGraph(title, graph) {
      if (!muted && graphsLeft-- > 0) send({ type: "shown", title, graph: snapshotAnew(graph) });
    },
    onDrawing: (id, classify) => classifiers.set(id, classify),
  });
}
