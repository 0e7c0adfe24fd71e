// Sends reports to the page, by way of its relay. The user's code may hang at any point, so none is held back: each goes at
// once, and code that floods the page is made to wait, as on a full pipe.
import * as df from "defun";
import { EventRing } from "../event-ring.ts";
import { EVENT_KINDS, type EventKind, type Report } from "../protocol.ts";

const MS_PER_MESSAGE = 0.04;
const BURST_MS = 250;
const MEMORY_EVERY_MS = 50;

let port: MessagePort | undefined;
let ring: EventRing | undefined;
/** When the relay should have read all that was sent. */
let readBy = 0;
let memoryDue = 0;

export function connect(to: MessagePort, buffer?: SharedArrayBuffer): void {
  port = to;
  ring = buffer && new EventRing(buffer);
}

function post(report: Report): void {
  port?.postMessage(report);
  readBy = Math.max(readBy, performance.now()) + MS_PER_MESSAGE;
}

export function sendMemory(): void {
  const { liveBytes, heapBytes } = df.memory();
  post({ type: "memory", liveBytes, heapBytes });
  memoryDue = performance.now() + MEMORY_EVERY_MS;
}

export function send(report: Report): void {
  post(report);
  if (performance.now() > memoryDue) sendMemory();
  while (readBy - performance.now() > BURST_MS);
}

export function sendEvent(
  kind: EventKind,
  lane: number,
  trace: number,
  start = 0,
  duration = 0,
): void {
  const events = [EVENT_KINDS.indexOf(kind), lane, trace, start, duration];
  if (ring) {
    if (ring.write(events)) send({ type: "events" });
  } else {
    // A wait at the start of a call would count as the call's time.
    (kind === "callStart" ? post : send)({ type: "events", events });
  }
}
