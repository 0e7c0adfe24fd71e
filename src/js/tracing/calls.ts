// Calls that listeners hear of.
import { precondition } from "../base/errors.js";
import { scope } from "../graph/scope.js";
import type { CallOptions } from "../run/accelerator.js";
import { observed, since } from "../run/events.js";
import type { Tensor } from "../values/tensor.js";
import { notify } from "./observe.js";
import { snapshotOf } from "./snapshot.js";
import type { Trace } from "./trace.js";
import type { ConcreteFunction, SnapshotOptions, TracedFunction } from "./types.js";

/** The trace for a call, and the leaves to call it with. */
export interface Resolved {
  readonly trace: Trace;
  readonly leaves: readonly Tensor[];
  readonly cached: boolean;
}

/** One call of `fn`, or else of `concrete`, which tells listeners how it goes. */
export class ObservedCall {
  readonly #start = performance.now();
  readonly #traced = scope !== undefined;
  #resolved: Resolved | undefined;

  constructor(
    readonly args: readonly unknown[],
    readonly fn: TracedFunction | undefined,
    readonly concrete?: ConcreteFunction,
  ) {}

  #facts({ trace: { concrete }, cached }: Resolved) {
    return { fn: this.fn, concrete, args: this.args, cached, traced: this.#traced };
  }

  #started(resolved: Resolved): Resolved {
    this.#resolved = resolved;
    const snapshot = (options?: SnapshotOptions) => {
      const { trace, leaves } = resolved;
      if (!this.#traced) return snapshotOf(trace, leaves, options);
      throw precondition(`snapshot: this call of ${trace.name} is traced, and does not run`);
    };
    if (observed)
      notify({ type: "callStart", ...this.#facts(resolved), start: this.#start, snapshot });
    return resolved;
  }

  #returned(): void {
    if (observed) notify({ type: "call", ...this.#facts(this.#resolved!), ...since(this.#start) });
  }

  #threw(error: unknown): void {
    if (!observed) return;
    const { fn, args } = this;
    const concrete = this.#resolved?.trace.concrete ?? this.concrete;
    const facts = { fn, concrete, args, traced: this.#traced, started: !!this.#resolved };
    notify({ type: "callError", ...facts, error, ...since(this.#start) });
  }

  run(resolve: () => Resolved): unknown {
    let result: unknown;
    try {
      const { trace, leaves } = this.#started(resolve());
      result = trace.invoke(leaves);
    } catch (error) {
      this.#threw(error);
      throw error;
    }
    this.#returned();
    return result;
  }

  async runAsync(resolve: () => Resolved, options: CallOptions): Promise<unknown> {
    let result: unknown;
    try {
      const { trace, leaves } = this.#started(resolve());
      result = await trace.invokeAsync(leaves, options);
    } catch (error) {
      this.#threw(error);
      throw error;
    }
    this.#returned();
    return result;
  }
}
