// The events of a run, for the timeline, and how many there were of each kind.
import { signal } from "@preact/signals";
import { EVENT_KINDS, EVENT_SIZE, type EventKind, SPAN_KINDS, type SpanKind } from "../protocol.ts";

// When the log is full, the older half goes, but for the rare kinds. The counts stay exact.
const MAX_EVENTS = 500_000;
const RARE = (["trace", "compile", "failed"] as const).map((kind) => EVENT_KINDS.indexOf(kind));

/** For each kind of event that ends something, the kind that began it. */
const STARTS: Partial<Record<EventKind, EventKind>> = {
  hit: "callStart",
  miss: "callStart",
  failed: "callStart",
  trace: "traceStart",
  traceError: "traceStart",
};

export interface TimelineEvent {
  kind: SpanKind;
  lane: number;
  /** -1 for none. */
  trace: number;
  start: number;
  duration: number;
}

export class EventLog {
  /** Changes whenever events come. */
  readonly version = signal(0);
  /** How many there were for the timeline. */
  total = 0;
  /** The calls and traces that have begun and not ended, the latest last. */
  readonly open: { kind: EventKind; lane: number }[] = [];
  /** The trace of the latest call, if that call failed; or -1. */
  readonly failedTrace = signal(-1);
  /** When the last event ended. */
  end = 0;
  length = 0;
  #numbers = new Float64Array(1024 * EVENT_SIZE);
  readonly #counts = { lane: [] as number[][], trace: [] as number[][] };

  add(batch: ArrayLike<number>): void {
    if (this.length > MAX_EVENTS) this.#thin();
    const needed = this.length * EVENT_SIZE + batch.length;
    if (needed > this.#numbers.length) {
      const grown = new Float64Array(2 * needed);
      grown.set(this.#numbers);
      this.#numbers = grown;
    }
    for (let at = 0; at < batch.length; at += EVENT_SIZE) {
      this.#tally(batch[at], batch[at + 1], batch[at + 2]);
      if (batch[at] >= SPAN_KINDS.length) continue;
      const to = this.length++ * EVENT_SIZE;
      for (let i = 0; i < EVENT_SIZE; i++) this.#numbers[to + i] = batch[at + i];
      this.end = Math.max(this.end, batch[at + 3] + batch[at + 4]);
      this.total++;
    }
    this.version.value++;
  }

  #tally(index: number, lane: number, trace: number): void {
    (this.#counts.lane[lane] ??= EVENT_KINDS.map(() => 0))[index]++;
    if (trace >= 0) (this.#counts.trace[trace] ??= EVENT_KINDS.map(() => 0))[index]++;
    const kind = EVENT_KINDS[index];
    if (kind === "callStart" || kind === "traceStart") this.open.push({ kind, lane });
    const begun = this.open.findLastIndex((one) => one.lane === lane && one.kind === STARTS[kind]);
    if (begun >= 0) this.open.splice(begun, 1);
    if (STARTS[kind] === "callStart") this.failedTrace.value = kind === "failed" ? trace : -1;
  }

  #thin(): void {
    const numbers = this.#numbers;
    const half = Math.floor(this.length / 2) * EVENT_SIZE;
    let kept = 0;
    for (let at = 0; at < half && kept < half / 2; at += EVENT_SIZE) {
      if (!RARE.includes(numbers[at])) continue;
      numbers.copyWithin(kept, at, at + EVENT_SIZE);
      kept += EVENT_SIZE;
    }
    numbers.copyWithin(kept, half, this.length * EVENT_SIZE);
    this.length -= (half - kept) / EVENT_SIZE;
  }

  /** How many events of these kinds a lane or a trace has had. Reading it follows new events. */
  count(of: "lane" | "trace", id: number, ...kinds: EventKind[]): number {
    const counts = this.version.value > 0 ? this.#counts[of][id] : undefined;
    return kinds.reduce((sum, kind) => sum + (counts?.[EVENT_KINDS.indexOf(kind)] ?? 0), 0);
  }

  /** The one object is used again for each event. */
  forEach(visit: (event: TimelineEvent) => void): void {
    const numbers = this.#numbers;
    const event: TimelineEvent = { kind: "hit", lane: 0, trace: 0, start: 0, duration: 0 };
    for (let at = 0; at < this.length * EVENT_SIZE; at += EVENT_SIZE) {
      event.kind = SPAN_KINDS[numbers[at]];
      event.lane = numbers[at + 1];
      event.trace = numbers[at + 2];
      event.start = numbers[at + 3];
      event.duration = numbers[at + 4];
      visit(event);
    }
  }
}
