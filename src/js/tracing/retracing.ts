// Noticing that a function is traced again and again, and saying what to do about it.
import { userLine } from "../base/source.js";
import type { Change } from "./types.js";

// TensorFlow's threshold.
const TRACES = 5;
const CALLS = 10;

const TENSOR = /^\w+\[[^\]]*\]$/;

const STALE_CURE =
  "Keep a value that changes so often in a variable, or use a function for each setting.";

function cure({ path, from, to }: Change): string {
  if (TENSOR.test(from) && TENSOR.test(to)) {
    return "Give it an inputSignature with null for the sizes that vary, or reduceRetracing: true.";
  }
  if (/ #\d+/.test(to)) return `Pass the same object as ${path} each time, made outside the loop.`;
  return `Each value of ${path} gets a trace of its own; pass it as a tensor.`;
}

export class RetraceWatch {
  calls = 0;
  readonly #recent: number[] = [];
  #warned = false;

  traced(name: string, changes: readonly Change[], reason: string, wasStale: boolean): void {
    // A trace for each instance is what a method is meant to have.
    if (this.#warned || changes[0]?.path === "this") return;
    const recent = this.#recent;
    if (recent.push(this.calls) > TRACES) recent.shift();
    if (recent.length < TRACES || this.calls - recent[0] >= CALLS || changes.length === 0) return;
    this.#warned = true;
    console.warn(
      `defun: ${name} was traced ${TRACES} times in its last ${this.calls - recent[0] + 1} calls, ` +
        `and tracing is slow. The last retrace was for ${reason}. ${wasStale ? STALE_CURE : cure(changes[0])}` +
        `\n  at ${userLine()}`,
    );
  }
}
