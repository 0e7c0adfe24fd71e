// A queue of events in shared memory, which the worker writes and the page reads. It costs far less
// than a message for each event, and can be read while the worker hangs or after it is stopped.
import { EVENT_SIZE } from "./protocol.ts";

const LENGTH = EVENT_SIZE * 2 ** 17;
const [WRITE_AT, READ_AT, IS_ANNOUNCED] = [0, 1, 2];
const HEADER_BYTES = 16;

export class EventRing {
  readonly #header: Int32Array;
  readonly #numbers: Float64Array;

  constructor(readonly buffer = new SharedArrayBuffer(HEADER_BYTES + 8 * LENGTH)) {
    this.#header = new Int32Array(buffer, 0, 3);
    this.#numbers = new Float64Array(buffer, HEADER_BYTES);
  }

  /** Waits while the ring is full. Gives true if the reader must be told that there is news. */
  write(event: number[]): boolean {
    const header = this.#header;
    const at = header[WRITE_AT];
    const next = (at + EVENT_SIZE) % LENGTH;
    while (Atomics.load(header, READ_AT) === next) Atomics.wait(header, READ_AT, next);
    this.#numbers.set(event, at);
    Atomics.store(header, WRITE_AT, next);
    return Atomics.exchange(header, IS_ANNOUNCED, 1) === 0;
  }

  /** Takes out all that has been written. */
  read(): Float64Array {
    const header = this.#header;
    Atomics.store(header, IS_ANNOUNCED, 0);
    const [from, to] = [header[READ_AT], Atomics.load(header, WRITE_AT)];
    const events = new Float64Array((to - from + LENGTH) % LENGTH);
    const first = this.#numbers.subarray(from, from + events.length);
    events.set(first);
    events.set(this.#numbers.subarray(0, events.length - first.length), first.length);
    Atomics.store(header, READ_AT, to);
    Atomics.notify(header, READ_AT);
    return events;
  }
}
