// One worker of a pool: its thread, and the block of shared memory for its stack and its state.
import { checked, core, encodeText, wakeSleepers } from "../internal.js";
import { NoThreads, type Platform, type Thread } from "./platform.js";
import { type WorkerData, REASON_BYTES } from "./script.js";

const STACK_BYTES = 1 << 20;
const START_FLAG_BYTES = 16;

/** Why a worker has died, or never started. */
type Failure = string | NoThreads;

export class PoolWorker {
  /** Resolves when the thread is ready to start, or with the reason why it never will be. */
  readonly ready: Promise<Failure | undefined>;
  readonly #ended: Promise<void>;
  readonly #block: number;
  readonly #data: WorkerData;
  #thread: Thread | undefined;
  #hasEnded = false;

  constructor(platform: Platform, shared: Pick<WorkerData, "module" | "memory">, thread: number) {
    const bytes = STACK_BYTES + START_FLAG_BYTES + REASON_BYTES + core.__tls_size.value;
    this.#block = checked(core.allocate(bytes));
    const startFlag = (this.#block >>> 0) + STACK_BYTES;
    const reason = startFlag + START_FLAG_BYTES;
    this.#data = {
      ...shared,
      thread,
      stackTop: startFlag,
      startFlag,
      reason,
      tls: reason + REASON_BYTES,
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
      this.#thread = platform.spawn(this.#data, {
        status: (status) => (status === "ready" ? setReady() : end()),
        exited: end,
      });
    } catch (error) {
      end(error instanceof NoThreads ? error : String(error));
    }
  }

  #markDead(why: string): void {
    const { memory, thread, reason } = this.#data;
    const text = new Uint8Array(memory.buffer, reason, REASON_BYTES);
    // A worker that caught its own fault has written a better reason.
    if (text[0] === 0) text.set(encodeText(why).subarray(0, REASON_BYTES - 1));
    core.markDead(thread, reason);
  }

  /** Lets it run jobs, until `core.setDevices` leaves it out. */
  start(): void {
    const flag = new Int32Array(this.#data.memory.buffer, this.#data.startFlag, 1);
    Atomics.store(flag, 0, 1);
    Atomics.notify(flag, 0);
    this.#thread?.keepAlive(false);
  }

  /** Resolves when it has ended. Call it after `core.setDevices` has left it out. */
  join(): Promise<void> {
    this.start();
    this.#thread?.keepAlive(true);
    return this.#ended;
  }

  free(): void {
    core.free(this.#block);
  }
}
