// Sends reports to the page. The user's code may never return to the event loop, so a report goes at
// once if it can; only a flood is gathered into batches.
import * as df from "defun";
import { MAX_LINES, type Report } from "../protocol.ts";

const BURST = 100;
const INTERVAL_MS = 50;
const MAX_BATCH = 3000;

const post = self.postMessage.bind(self) as (reports: Report[]) => void;

let reports = new Map<unknown, Report>();
let lineKeys: unknown[] = [];
let dropped = 0;
let events: number[] = [];
let timer: ReturnType<typeof setTimeout> | undefined;

/** Each type of report has its own allowance, so that a flood of one does not hold up the others. */
const allowances = new Map<Report["type"], { left: number; since: number }>();

function flushSoon(type: Report["type"]): void {
  const now = performance.now();
  let allowance = allowances.get(type);
  if (!allowance) allowances.set(type, (allowance = { left: BURST, since: now }));
  allowance.left = Math.min(BURST, allowance.left + (now - allowance.since) / INTERVAL_MS);
  allowance.since = now;
  if (allowance.left >= 1) {
    allowance.left--;
    flush();
  } else {
    timer ??= setTimeout(flush, INTERVAL_MS);
  }
}

export function flush(): void {
  clearTimeout(timer);
  timer = undefined;
  const { liveBytes, heapBytes } = df.memory();
  const batch: Report[] = [...reports.values(), { type: "memory", liveBytes, heapBytes }];
  if (dropped > 0) batch.push({ type: "dropped", count: dropped });
  if (events.length > 0) batch.push({ type: "events", events: new Float64Array(events) });
  reports = new Map();
  lineKeys = [];
  dropped = 0;
  events = [];
  post(batch);
}

/** A report replaces an unsent one of the same `key`. */
export function send(report: Report, key: unknown = report): void {
  reports.set(key, report);
  if (report.type === "line" && lineKeys.push(key) === 2 * MAX_LINES) {
    for (const old of lineKeys.splice(0, MAX_LINES)) reports.delete(old);
    dropped += MAX_LINES;
  }
  flushSoon(report.type);
  // As with a full pipe, the code waits.
  while (reports.size > MAX_BATCH) flushSoon(report.type);
}

export function sendEvent(
  kind: number,
  lane: number,
  trace: number,
  start: number,
  duration: number,
): void {
  events.push(kind, lane, trace, start, duration);
  flushSoon("events");
}
