// One worker of a pool: its thread, and its part of the memory.
import { checked, core, encodeText, i32, u8, wakeSleepers } from "../internal.js";
import { NoThreads, type Platform, type Thread } from "./platform.js";
import { type Briefing, REASON_BYTES } from "./script.js";

const STACK_BYTES = 1 << 20;
const GATE_BYTES = 16;

/** Why a worker has gone, or never started. */
type Failure = string | NoThreads;

export class Member {
  /** Resolves with nothing when it waits at its gate, or with the reason why it never will. */
  readonly ready: Promise<Failure | undefined>;
  readonly #ended: Promise<void>;
  readonly #block: number;
  readonly #briefing: Briefing;
  #thread: Thread | undefined;
  #hasEnded = false;

  constructor(platform: Platform, shared: Pick<Briefing, "module" | "memory">, thread: number) {
    const bytes = STACK_BYTES + GATE_BYTES + REASON_BYTES + core.__tls_size.value;
    this.#block = checked(core.allocate(bytes));
    const gate = (this.#block >>> 0) + STACK_BYTES;
    const reason = gate + GATE_BYTES;
    this.#briefing = {
      ...shared,
      thread,
      stackTop: gate,
      gate,
      reason,
      locals: reason + REASON_BYTES,
    };

    let setReady: (failure?: Failure) => void;
    let setEnded: () => void;
    this.ready = new Promise((resolve) => (setReady = resolve));
    this.#ended = new Promise((resolve) => (setEnded = resolve));
    const end = (why?: Failure) => {
      if (this.#hasEnded) return;
      this.#hasEnded = true;
      if (why) this.#markDead(String(why));
      this.#thread?.terminate();
      wakeSleepers();
      setReady(why);
      setEnded();
    };
    try {
      this.#thread = platform.spawn(this.#briefing, {
        report: (report) => (report === "ready" ? setReady() : end()),
        gone: end,
      });
    } catch (error) {
      end(error instanceof NoThreads ? error : String(error));
    }
  }

  #markDead(why: string): void {
    const { thread, reason } = this.#briefing;
    if (u8[reason] === 0) u8.set(encodeText(why).subarray(0, REASON_BYTES - 1), reason);
    core.markDead(thread, reason);
  }

  /** Lets it serve for as long as the core counts it. */
  begin(): void {
    const at = this.#briefing.gate >>> 2;
    Atomics.store(i32, at, 1);
    Atomics.notify(i32, at);
    this.#thread?.hold(false);
  }

  /** Call when the core no longer counts it. */
  join(): Promise<void> {
    this.begin();
    this.#thread?.hold(true);
    return this.#ended;
  }

  free(): void {
    core.free(this.#block);
  }
}
