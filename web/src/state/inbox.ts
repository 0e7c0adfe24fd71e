// Takes in a worker's reports at a pace that leaves the page most of its time for the user.
import type { Report } from "../protocol.ts";

const REST_PER_WORK = 2;
const LONGEST_REST_MS = 500;

export class Inbox {
  #waiting: Report[][] = [];
  #isResting = false;

  constructor(readonly take: (reports: Report[]) => void) {}

  add(reports: Report[]): void {
    this.#waiting.push(reports);
    if (!this.#isResting) this.#work();
  }

  /** Hands over what is waiting, at once. */
  drain(): void {
    this.take(this.#waiting.splice(0).flat());
  }

  #work(): void {
    this.#isResting = this.#waiting.length > 0;
    if (!this.#isResting) return;
    const start = performance.now();
    this.drain();
    // By the time that a timer fires, the page has been rendered too.
    setTimeout(() => {
      const rest = REST_PER_WORK * (performance.now() - start);
      setTimeout(() => this.#work(), Math.min(rest, LONGEST_REST_MS));
    });
  }
}
