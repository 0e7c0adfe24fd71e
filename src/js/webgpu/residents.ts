// The tensors that have a buffer on a device, by their tags.
import type { Pointer } from "../internal.js";
import type { BufferPool } from "./buffers.js";
import { compiler } from "./module.js";
import type { Operand, Transferable } from "./request.js";
import { upload } from "./transfer.js";

interface Resident {
  readonly buffer: GPUBuffer;
  readonly tensor: Transferable;
}

const REMEMBERED_ARGUMENTS = 8;

export class Residents {
  readonly #all = new Map<number, Resident>();
  /** The last buffers that `adopt` took. */
  readonly #forArguments: GPUBuffer[] = [];

  constructor(readonly pool: BufferPool) {}

  get count(): number {
    return this.#all.size;
  }

  has(tag: number): boolean {
    return this.#all.has(tag);
  }

  bufferOf(tag: number): GPUBuffer {
    return this.#all.get(tag)!.buffer;
  }

  /**
   * Those among `tags`, or all, whose elements are on the device alone. Shaders go on writing to a
   * status, so only its run may ask for it.
   */
  remote(tags?: readonly number[]): Transferable[] {
    return [...new Set(tags ?? this.#all.keys())].flatMap((tag) => {
      const tensor = this.#all.get(tag)?.tensor;
      const isWanted = tensor && (tags || !tensor.isNewStatus) && compiler.isRemote(tag);
      return isWanted ? [{ ...tensor, isOnlyReturned: false }] : [];
    });
  }

  /** Gives a free buffer to an operand that has none. An input is uploaded. */
  place(operand: Operand, preferred?: readonly GPUBuffer[]): GPUBuffer {
    const known = this.#all.get(operand.tag);
    if (known) return known.buffer;
    const buffer = this.pool.take(this.pool.sizeFor(operand.bufferBytes), preferred);
    this.#all.set(operand.tag, { buffer, tensor: operand });
    if (!operand.isOutput) upload(this.pool.device.queue, buffer, operand);
    return buffer;
  }

  /** Uploads `elements` as those of the core's new `tensor`. False if there is no free buffer. */
  adopt(tensor: Pointer, elements: Uint8Array<ArrayBuffer>): boolean {
    const { pool } = this;
    const size = pool.sizeFor(elements.length);
    const tag = pool.lacking([size]).length === 0 && compiler.markRemote(tensor);
    if (!tag) return false;
    const recent = this.#forArguments;
    const buffer = pool.take(size, recent);
    if (!recent.includes(buffer) && recent.push(buffer) > REMEMBERED_ARGUMENTS) recent.shift();
    this.#all.set(tag, { buffer, tensor: { tag, bytes: elements.length, isBool: false } });
    pool.device.queue.writeBuffer(buffer, 0, elements);
    return true;
  }

  forget(tag: number): void {
    const resident = this.#all.get(tag);
    this.#all.delete(tag);
    if (resident) this.pool.give(resident.buffer);
  }

  /** Forgets those of `tags`, or all, although their elements may be nowhere else. */
  discard(tags: Iterable<number> = this.#all.keys()): void {
    for (const tag of tags) {
      compiler.markLost(tag);
      this.forget(tag);
    }
  }
}
