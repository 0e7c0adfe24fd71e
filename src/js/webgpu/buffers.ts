// The buffers of a device. One that is given back is kept for as long as some code uses its size, so
// a warm call creates none. The queue runs in order, so it can be taken again at once.
import { DefunError } from "../index.js";

// The values of GPUBufferUsage, which Node's bindings need not have made a global.
const [MAP_READ, COPY_SRC, COPY_DST, STORAGE] = [1, 4, 8, 128];

/** A size in bytes. It is negative for a staging buffer, through which others are read. */
export type Size = number;

// Staging buffers have no code to claim them, so the last few are kept.
const MOST_STAGING = 8;

export class BufferPool {
  readonly #free = new Map<Size, Set<GPUBuffer>>();
  readonly #claims = new Map<Size, number>();
  /** Those that are free, the oldest first. */
  readonly #staging = new Set<GPUBuffer>();

  constructor(readonly device: GPUDevice) {}

  /** Says that buffers of these sizes will be wanted again, or with -1, no longer. */
  claim(sizes: Iterable<Size>, change: 1 | -1): void {
    for (const size of sizes) {
      const count = (this.#claims.get(size) ?? 0) + change;
      if (count > 0) this.#claims.set(size, count);
      else this.#claims.delete(size);
    }
    if (change < 0) this.#trim((size) => (size < 0 ? !this.#claims.size : !this.#claims.has(size)));
  }

  /** The sizes among `wanted` for which there is no free buffer. */
  lacking(wanted: readonly Size[]): Size[] {
    const counts = new Map<Size, number>();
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
  async provide(sizes: readonly Size[], mayMakeRoom: boolean): Promise<void> {
    const made: GPUBuffer[] = [];
    let failure: unknown;
    this.device.pushErrorScope("out-of-memory");
    try {
      for (const size of sizes) {
        const usage = COPY_DST | (size < 0 ? MAP_READ : STORAGE | COPY_SRC);
        made.push(this.device.createBuffer({ size: Math.abs(size), usage }));
      }
    } catch (error) {
      failure = error;
    }
    failure = (await this.device.popErrorScope()) ?? failure;
    if (!failure) {
      for (const [i, buffer] of made.entries()) this.#add(sizes[i], buffer);
      return;
    }
    for (const buffer of made) buffer.destroy();
    if (this.#trim(() => true) && mayMakeRoom) return;
    const bytes = sizes.reduce((sum, size) => sum + Math.abs(size), 0);
    throw new DefunError(
      "ResourceExhausted",
      `gpu:0 is out of memory: it has no room for ${bytes} more bytes. Use smaller tensors, run ` +
        "on the CPU, or dispose() of functions and variables that are no longer needed",
      { cause: failure },
    );
  }

  /** A free buffer. One of `preferred` keeps the bind groups that were made with it in use. */
  take(size: Size, preferred: readonly GPUBuffer[] = []): GPUBuffer {
    const free = this.#free.get(size)!;
    const buffer = preferred.find((one) => free.has(one)) ?? free.values().next().value!;
    free.delete(buffer);
    this.#staging.delete(buffer);
    return buffer;
  }

  give(buffer: GPUBuffer): void {
    if (this.#claims.has(buffer.size)) this.#add(buffer.size, buffer);
    else buffer.destroy();
  }

  giveStaging(buffer: GPUBuffer): void {
    this.#add(-buffer.size, buffer);
    this.#staging.add(buffer);
    for (const oldest of this.#staging) {
      if (this.#staging.size <= MOST_STAGING && this.#claims.size > 0) break;
      this.take(-oldest.size, [oldest]).destroy();
    }
  }

  #add(size: Size, buffer: GPUBuffer): void {
    const free = this.#free.get(size);
    if (free) free.add(buffer);
    else this.#free.set(size, new Set([buffer]));
  }

  /** Destroys the free buffers of some sizes. True if there were any. */
  #trim(isUnwanted: (size: Size) => boolean): boolean {
    let found = false;
    for (const [size, free] of this.#free) {
      if (!isUnwanted(size)) continue;
      found ||= free.size > 0;
      while (free.size > 0) this.take(size).destroy();
      this.#free.delete(size);
    }
    return found;
  }

  /** Destroys all that are free, and from now on each that is given back. */
  clear(): void {
    this.#claims.clear();
    this.#trim(() => true);
  }
}
