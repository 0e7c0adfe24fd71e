// The events of a run, for the timeline, and how many there were of each kind.
import { signal } from "@preact/signals";
import { EVENT_KINDS, EVENT_SIZE, type EventKind } from "../protocol.ts";

// When the log is full, the older half goes, but for traces and compiles. The counts stay exact.
const MAX_EVENTS = 500_000;
const RARE = [EVENT_KINDS.indexOf("trace"), EVENT_KINDS.indexOf("compile")];

export interface TimelineEvent {
  kind: EventKind;
  lane: number;
  /** -1 for none. */
  trace: number;
  start: number;
  duration: number;
}

export class EventLog {
  /** Changes whenever events come. */
  readonly total = signal(0);
  /** When the last event ended. */
  end = 0;
  length = 0;
  #numbers = new Float64Array(1024 * EVENT_SIZE);
  readonly #counts = { lane: [] as number[][], trace: [] as number[][] };

  add(batch: Float64Array): void {
    for (let at = 0; at < batch.length; at += EVENT_SIZE) {
      const [kind, lane, trace] = [batch[at], batch[at + 1], batch[at + 2]];
      (this.#counts.lane[lane] ??= EVENT_KINDS.map(() => 0))[kind]++;
      if (trace >= 0) (this.#counts.trace[trace] ??= EVENT_KINDS.map(() => 0))[kind]++;
      this.end = Math.max(this.end, batch[at + 3] + batch[at + 4]);
    }
    if (this.length > MAX_EVENTS) this.#thin();
    const used = this.length * EVENT_SIZE;
    if (used + batch.length > this.#numbers.length) {
      const grown = new Float64Array(2 * (used + batch.length));
      grown.set(this.#numbers);
      this.#numbers = grown;
    }
    this.#numbers.set(batch, used);
    this.length += batch.length / EVENT_SIZE;
    this.total.value += batch.length / EVENT_SIZE;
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
    const counts = this.total.value > 0 ? this.#counts[of][id] : undefined;
    return kinds.reduce((sum, kind) => sum + (counts?.[EVENT_KINDS.indexOf(kind)] ?? 0), 0);
  }

  /** The one object is used again for each event. */
  forEach(visit: (event: TimelineEvent) => void): void {
    const numbers = this.#numbers;
    const event: TimelineEvent = { kind: "hit", lane: 0, trace: 0, start: 0, duration: 0 };
    for (let at = 0; at < this.length * EVENT_SIZE; at += EVENT_SIZE) {
      event.kind = EVENT_KINDS[numbers[at]];
      event.lane = numbers[at + 1];
      event.trace = numbers[at + 2];
      event.start = numbers[at + 3];
      event.duration = numbers[at + 4];
      visit(event);
    }
  }
}
