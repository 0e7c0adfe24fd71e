// Moving the elements of tensors to a device and back.
import type { BufferPool, Size } from "./buffers.js";
import { bytesAt, compiler } from "./module.js";
import type { Operand } from "./request.js";

const READ_MODE = 1;

/** What a copy takes, which is a whole number of words. */
const copiedBytes = ({ bytes, isBool }: Operand) => (isBool ? 4 * bytes : (bytes + 3) & ~3);

export function upload(queue: GPUQueue, buffer: GPUBuffer, operand: Operand): void {
  const { data, bytes, isBool } = operand;
  const source = isBool
    ? new Uint32Array(bytesAt(data, bytes))
    : bytesAt(data, copiedBytes(operand));
  queue.writeBuffer(buffer, 0, source);
}

function receive(mapped: ArrayBuffer, offset: number, { tag, bytes, isBool }: Operand): void {
  const data = compiler.receive(tag);
  if (!data) return;
  bytesAt(data, bytes).set(new (isBool ? Uint32Array : Uint8Array)(mapped, offset, bytes));
}

interface Batch {
  bytes: number;
  readonly parts: { operand: Operand; offset: number }[];
  staging?: GPUBuffer;
}

/** The reading back of some tensors, through as few staging buffers as the device's limit allows. */
export class Download {
  readonly #batches: Batch[] = [];

  constructor(operands: readonly Operand[], mostBytes: number) {
    for (const operand of operands) {
      let batch = this.#batches.at(-1);
      if (!batch || batch.bytes + copiedBytes(operand) > mostBytes) {
        this.#batches.push((batch = { bytes: 0, parts: [] }));
      }
      batch.parts.push({ operand, offset: batch.bytes });
      batch.bytes += copiedBytes(operand);
    }
  }

  get sizes(): Size[] {
    return this.#batches.map(({ bytes }) => -bytes);
  }

  encode(encoder: GPUCommandEncoder, pool: BufferPool, bufferOf: (tag: number) => GPUBuffer): void {
    for (const batch of this.#batches) {
      batch.staging = pool.take(-batch.bytes);
      for (const { operand, offset } of batch.parts) {
        const source = bufferOf(operand.tag);
        encoder.copyBufferToBuffer(source, 0, batch.staging, offset, copiedBytes(operand));
      }
    }
  }

  /** After the submission: puts the elements into memory, unless `submitted` rejects. */
  async finish(submitted: Promise<unknown>, recycle: (staging: GPUBuffer) => void): Promise<void> {
    const buffers = this.#batches.map(({ staging }) => staging!);
    try {
      await Promise.all([submitted, ...buffers.map((buffer) => buffer.mapAsync(READ_MODE))]);
      for (const [i, { parts }] of this.#batches.entries()) {
        const mapped = buffers[i].getMappedRange();
        for (const { operand, offset } of parts) receive(mapped, offset, operand);
      }
    } catch (error) {
      for (const buffer of buffers) buffer.destroy();
      throw error;
    }
    for (const buffer of buffers) {
      buffer.unmap();
      recycle(buffer);
    }
  }
}
