// One worker of a pool: its thread, and the block of shared memory for its stack and its state.
import { wakeSleepers, WorkerBlock } from "../internal.js";
import { NoThreads, type Platform, type Thread } from "./platform.js";

/** Why a worker has died, or never started. */
type Failure = string | NoThreads;

export class PoolWorker {
  /** Resolves when the thread is ready to start, or with the reason why it never will be. */
  readonly ready: Promise<Failure | undefined>;
  readonly #ended: Promise<void>;
  readonly #block: WorkerBlock;
  #thread: Thread | undefined;
  #hasEnded = false;

  constructor(platform: Platform, thread: number) {
    this.#block = new WorkerBlock(thread);
    let setReady: (failure?: Failure) => void;
    let setEnded: () => void;
    this.ready = new Promise((resolve) => (setReady = resolve));
    this.#ended = new Promise((resolve) => (setEnded = resolve));
    const end = (why?: Failure) => {
      if (this.#hasEnded) return;
      this.#hasEnded = true;
      if (why) this.#block.markDead(String(why));
      this.#thread?.terminate();
      wakeSleepers();
      setReady(why);
      setEnded();
    };
    try {
      this.#thread = platform.spawn(this.#block.layout, {
        status: (status) => (status === "ready" ? setReady() : end()),
        exited: end,
      });
    } catch (error) {
      end(error instanceof NoThreads ? error : String(error));
    }
  }

  /** Lets it run jobs, until `threads.setDevices` leaves it out. */
  start(): void {
    this.#block.letStart();
    this.#thread?.keepAlive(false);
  }

  /** Resolves when it has ended. Call it after `threads.setDevices` has left it out. */
  join(): Promise<void> {
    this.start();
    this.#thread?.keepAlive(true);
    return this.#ended;
  }

  free(): void {
    this.#block.free();
  }
}
