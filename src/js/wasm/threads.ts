// The core's side of a pool of workers; see src/core/abi/workers.c.
import { encodeText } from "../base/packed-strings.js";
import { maxThreads } from "../generated/schema.js";
import type { Pointer } from "./exports.js";
import { askForSharing, canShare, checked, core, marshalArea, shared } from "./runtime.js";

const STACK_BYTES = 1 << 20;
const START_FLAG_BYTES = 16;
export const REASON_BYTES = 256;

/** What a worker needs to join in. The addresses are in the core's memory. */
export interface WorkerLayout {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  thread: number;
  tls: Pointer;
  stackTop: Pointer;
  /** A word that stays zero until the worker may start. */
  startFlag: Pointer;
  /** A buffer for the reason why it died, as a C string. */
  reason: Pointer;
}

/** The block of shared memory for one worker's stack and state. */
export class WorkerBlock {
  readonly layout: WorkerLayout;
  readonly #block: Pointer;

  constructor(thread: number) {
    const bytes = STACK_BYTES + START_FLAG_BYTES + REASON_BYTES + core.__tls_size.value;
    this.#block = checked(core.allocate(bytes));
    const startFlag = (this.#block >>> 0) + STACK_BYTES;
    const reason = startFlag + START_FLAG_BYTES;
    const tls = reason + REASON_BYTES;
    this.layout = { ...shared!, thread, stackTop: startFlag, startFlag, reason, tls };
  }

  letStart(): void {
    const flag = new Int32Array(this.layout.memory.buffer, this.layout.startFlag, 1);
    Atomics.store(flag, 0, 1);
    Atomics.notify(flag, 0);
  }

  markDead(why: string): void {
    const { memory, thread, reason } = this.layout;
    const text = new Uint8Array(memory.buffer, reason, REASON_BYTES);
    // A worker that caught its own fault has written a better reason.
    if (text[0] === 0) text.set(encodeText(why).subarray(0, REASON_BYTES - 1));
    core.markDead(thread, reason);
  }

  free(): void {
    core.free(this.#block);
  }
}

export const threads = {
  /** With the owner's. */
  most: maxThreads,
  askForSharing,
  canShare,

  /** Whether the memory is shared. This starts the core, which settles that. */
  haveSharedMemory(): boolean {
    marshalArea();
    return shared !== undefined;
  },

  /** Call before the first worker starts. `maySleep` is false on a browser's main thread. */
  begin(maySleep: boolean): void {
    if (maySleep) core.allowSleep();
    core.setThreaded(true);
  },

  /** Call when the last has ended. */
  end: (): void => core.setThreaded(false),

  /** The devices beside cpu:0, and how many have a worker. A worker past those stops. */
  setDevices: (devices: number, workers = 0, cores = 1): void =>
    core.setDevices(1 + devices, workers, cores),
};
