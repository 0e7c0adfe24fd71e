// Moving the elements of tensors to a device and back.
import { LARGE_BYTES, shared } from "../internal.js";
import { type BufferPool, USAGE } from "./buffers.js";
import { bytesAt, compiler } from "./module.js";
import type { Operand, Transferable } from "./request.js";

/** GPUMapMode.READ */
export const READ_MODE = 1;
/** The usage of a buffer through which others are read. */
export const STAGING = USAGE.MAP_READ | USAGE.COPY_DST;

/** What a copy takes, which is a whole number of words. */
export const copiedBytes = ({ bytes, isBool }: Transferable): number =>
  isBool ? 4 * bytes : 4 * Math.ceil(bytes / 4);

export function upload(queue: GPUQueue, buffer: GPUBuffer, operand: Operand): void {
  const { data, bytes, isBool } = operand;
  const source = isBool
    ? new Uint32Array(bytesAt(data, bytes))
    : bytesAt(data, copiedBytes(operand));
  // Node's bindings crash on a view of shared memory.
  queue.writeBuffer(buffer, 0, shared && !isBool ? source.slice() : source);
}

/** By tag: the elements of large results, which go to JavaScript without passing through the core. */
export type Returned = Map<number, ArrayBuffer>;

function receive(
  mapped: ArrayBuffer,
  offset: number,
  tensor: Transferable,
  returned?: Returned,
): void {
  const { tag, bytes, isBool, isOnlyReturned } = tensor;
  if (returned && isOnlyReturned && !isBool && bytes >= LARGE_BYTES) {
    returned.set(tag, new Uint8Array(new Uint8Array(mapped, offset, bytes)).buffer);
    return;
  }
  const data = compiler.receive(tag);
  if (data)
    bytesAt(data, bytes).set(new (isBool ? Uint32Array : Uint8Array)(mapped, offset, bytes));
}

interface Batch {
  bytes: number;
  readonly parts: { tensor: Transferable; offset: number }[];
}

/** The reading back of some tensors, through as few staging buffers as the device's limit allows. */
export class Download {
  /** Of those buffers. */
  readonly sizes: readonly number[];
  readonly #batches: Batch[] = [];
  #staging: GPUBuffer[] = [];

  constructor(
    tensors: readonly Transferable[],
    readonly pool: BufferPool,
  ) {
    for (const tensor of tensors) {
      let batch = this.#batches.at(-1);
      if (!batch || batch.bytes + copiedBytes(tensor) > pool.mostBytes) {
        this.#batches.push((batch = { bytes: 0, parts: [] }));
      }
      batch.parts.push({ tensor, offset: batch.bytes });
      batch.bytes += copiedBytes(tensor);
    }
    this.sizes = this.#batches.map(({ bytes }) => pool.sizeFor(bytes));
  }

  encode(encoder: GPUCommandEncoder, bufferOf: (tag: number) => GPUBuffer): void {
    this.#staging = this.sizes.map((size) => this.pool.take(size));
    for (const [i, { parts }] of this.#batches.entries()) {
      for (const { tensor, offset } of parts) {
        encoder.copyBufferToBuffer(
          bufferOf(tensor.tag),
          0,
          this.#staging[i],
          offset,
          copiedBytes(tensor),
        );
      }
    }
  }

  /** After the submission: hands the elements over, unless `submitted` rejects. */
  async finish(submitted: Promise<unknown>, returned?: Returned): Promise<void> {
    const staging = this.#staging;
    try {
      const mapping = staging.map((buffer, i) =>
        buffer.mapAsync(READ_MODE, 0, this.#batches[i].bytes),
      );
      await Promise.all([submitted, ...mapping]);
      for (const [i, { bytes, parts }] of this.#batches.entries()) {
        const mapped = staging[i].getMappedRange(0, bytes);
        for (const { tensor, offset } of parts) receive(mapped, offset, tensor, returned);
      }
    } catch (error) {
      for (const buffer of staging) buffer.destroy();
      throw error;
    }
    for (const buffer of staging) {
      buffer.unmap();
      this.pool.give(buffer);
    }
  }
}
