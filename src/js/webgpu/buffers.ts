// The buffers of a device. One that is given back is kept while some code claims its size, so a warm
// call creates none. The queue runs in order, so it can be taken again at once.
import { DefunError } from "../index.js";

// The values of GPUBufferUsage, which Node's bindings need not have made a global.
export const USAGE = { MAP_READ: 1, COPY_SRC: 4, COPY_DST: 8, STORAGE: 128, QUERY_RESOLVE: 512 };

const LEAST_BYTES = 256;

// What is kept beside the buffers of the last few calls.
const MOST_IDLE_BYTES = 256 << 20;
const RECENT_CALLS = 4;

export class BufferPool {
  /** By size. */
  readonly #free = new Map<number, Set<GPUBuffer>>();
  /** All that are free, the oldest first, each with the count of calls when it was given back. */
  readonly #ages = new Map<GPUBuffer, number>();
  readonly #claims = new Map<number, Set<object>>();
  #freeBytes = 0;
  #calls = 0;

  constructor(
    readonly device: GPUDevice,
    readonly usage: number,
    readonly mostBytes: number,
  ) {}

  /** The size of a buffer for `bytes`. There are eight to a doubling, so that near shapes share. */
  sizeFor(bytes: number): number {
    const step = Math.max(LEAST_BYTES, 2 ** (28 - Math.clz32(bytes)));
    return Math.min(Math.ceil(bytes / step) * step, this.mostBytes);
  }

  /** Says that `owner` will want buffers of these sizes again. */
  claim(owner: object, sizes: readonly number[]): void {
    for (const size of sizes) {
      const owners = this.#claims.get(size);
      if (owners) owners.add(owner);
      else this.#claims.set(size, new Set([owner]));
    }
  }

  /** Ends the claims of `owner`, or all. */
  disclaim(owner?: object): void {
    for (const [size, owners] of this.#claims) {
      if (!owner || (owners.delete(owner) && owners.size === 0)) this.#claims.delete(size);
    }
    for (const buffer of this.#ages.keys())
      if (!this.#claims.has(buffer.size)) this.#destroy(buffer);
  }

  /** The sizes among `wanted` for which there is no free buffer. */
  lacking(wanted: readonly number[]): number[] {
    const counts = new Map<number, number>();
    return wanted.filter((size) => {
      const count = (counts.get(size) ?? 0) + 1;
      counts.set(size, count);
      return count > (this.#free.get(size)?.size ?? 0);
    });
  }

  /**
   * Adds free buffers, or makes room for another try. A buffer for which there was no memory looks
   * like any other, so none is used before the device has answered.
   */
  async provide(sizes: readonly number[], mayMakeRoom: boolean): Promise<void> {
    if (sizes.length === 0) return;
    const made: GPUBuffer[] = [];
    let failure: unknown;
    this.device.pushErrorScope("out-of-memory");
    try {
      for (const size of sizes) made.push(this.device.createBuffer({ size, usage: this.usage }));
    } catch (error) {
      failure = error;
    }
    failure = (await this.device.popErrorScope()) ?? failure;
    for (const buffer of made) this.#add(buffer);
    if (!failure) return;
    const makesRoom = this.#ages.size > made.length;
    for (const buffer of this.#ages.keys()) this.#destroy(buffer);
    if (makesRoom && mayMakeRoom) return;
    const bytes = sizes.reduce((sum, size) => sum + size);
    throw new DefunError(
      "ResourceExhausted",
      `gpu:0 is out of memory: it has no room for ${bytes} more bytes. Use smaller tensors, run ` +
        "on the CPU, or dispose() of functions and variables that are no longer needed",
      { cause: failure },
    );
  }

  /** A free buffer. One of `preferred` keeps the bind groups that were made with it in use. */
  take(size: number, preferred: readonly GPUBuffer[] = []): GPUBuffer {
    const free = this.#free.get(size)!;
    const buffer = preferred.find((one) => free.has(one)) ?? free.values().next().value!;
    free.delete(buffer);
    this.#ages.delete(buffer);
    this.#freeBytes -= size;
    return buffer;
  }

  give(buffer: GPUBuffer): void {
    if (this.#claims.has(buffer.size)) this.#add(buffer);
    else buffer.destroy();
  }

  /** Call when a call has ended. */
  trim(): void {
    this.#calls++;
    for (const [buffer, age] of this.#ages) {
      if (this.#freeBytes <= MOST_IDLE_BYTES || age >= this.#calls - RECENT_CALLS) break;
      this.#destroy(buffer);
    }
  }

  #add(buffer: GPUBuffer): void {
    const { size } = buffer;
    const free = this.#free.get(size);
    if (free) free.add(buffer);
    else this.#free.set(size, new Set([buffer]));
    this.#ages.set(buffer, this.#calls);
    this.#freeBytes += size;
  }

  #destroy(buffer: GPUBuffer): void {
    this.take(buffer.size, [buffer]).destroy();
  }
}
