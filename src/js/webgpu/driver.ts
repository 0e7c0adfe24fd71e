// One device: the tensors that are on it, the code that it has, and its answers to requests.
import { DefunError, type ErrorCode } from "../index.js";
import { isTiming, type Pointer } from "../internal.js";
import { BufferPool } from "./buffers.js";
import { Code, Pipelines } from "./code.js";
import { type CodeDescription, compiler, type Forgetful, readJson } from "./module.js";
import { type Submission, Timestamps } from "./profile.js";
import type { Operand, Request } from "./request.js";
import { Download, upload } from "./transfer.js";

interface Resident {
  readonly buffer: GPUBuffer;
  readonly operand: Operand;
  /** The elements are here alone. */
  isRemote: boolean;
  isLasting: boolean;
}

/** What the driver keeps for one run. */
export class Client {
  /** Once it is set, the tensors of its request may have been freed. */
  hasEnded = false;
  /** The tensors that are to leave the device when it ends. */
  readonly transients = new Set<number>();
  /** The submissions that nothing has waited for. */
  readonly unawaited: Promise<void>[] = [];
  /** While a profile is being taken: the last. */
  submission: Submission | undefined;
}

// A loop that reads nothing back must not get ever further ahead of the device.
const MOST_UNAWAITED = 64;

const messageOf = (error: unknown) => (error as { message?: string })?.message ?? String(error);

export class Driver implements Forgetful {
  /** Set when the device is lost or stopped: why nothing more can run. */
  #end: readonly [ErrorCode, string] | undefined;
  #remoteCount = 0;
  readonly #pool: BufferPool;
  readonly #pipelines: Pipelines;
  readonly #residents = new Map<number, Resident>();
  readonly #codes = new Map<Pointer, Code>();
  readonly #mostBytes: number;

  constructor(readonly device: GPUDevice) {
    this.#pool = new BufferPool(device);
    this.#pipelines = new Pipelines(device);
    const { limits } = device;
    // No tensor of the core reaches 2 GiB.
    this.#mostBytes = Math.min(
      limits.maxStorageBufferBindingSize,
      limits.maxBufferSize,
      2 ** 31 - 32,
    );
    device.lost.then(({ message }) => this.#lose(message));
  }

  /** Makes the compiler write for this device. */
  use(): void {
    compiler.useDevice(this.device.limits.maxStorageBuffersPerShaderStage, this.#mostBytes);
  }

  get isAlive(): boolean {
    return this.#end === undefined;
  }

  get hasRemoteTensors(): boolean {
    return this.#remoteCount > 0;
  }

  checkAlive(): void {
    if (this.#end) throw new DefunError(...this.#end);
  }

  #lose(reason: string): void {
    this.close(
      "DataLoss",
      `gpu:0 was lost (${reason.trim()}), and with it what was assigned to variables there since ` +
        "the last gpu.sync(). Run on the CPU, or await startGpu() again",
    );
  }

  /** Frees everything. What is on the device alone is lost. */
  close(code: ErrorCode, reason: string): void {
    if (this.#end) return;
    this.#end = [code, reason];
    this.#pool.clear();
    for (const tag of this.#residents.keys()) this.#discard(tag);
    this.#codes.clear();
    this.device.destroy();
  }

  #discard(tag: number): void {
    compiler.markLost(tag);
    this.forgetTensor(tag);
  }

  forgetTensor(tag: number): void {
    const resident = this.#residents.get(tag);
    if (!resident) return;
    this.#residents.delete(tag);
    if (resident.isRemote) this.#remoteCount--;
    this.#pool.give(resident.buffer);
  }

  forgetCode(pointer: Pointer): void {
    const code = this.#codes.get(pointer);
    if (!code) return;
    this.#codes.delete(pointer);
    code.dispose();
    this.#pool.claim(code.claimed ?? [], -1);
  }

  /** Gives a promise if the run must wait. */
  answer(request: Request, client: Client): Promise<void> | undefined {
    this.checkAlive();
    if (request.kind === "load") return this.#settle(this.#load(request.code));
    const waiting =
      request.kind === "submit"
        ? this.#submit(this.#codes.get(request.code)!, request.operands, client)
        : this.#fetch(request.operands.map(({ tag }) => tag));
    return waiting && this.#settle(waiting);
  }

  /** Brings back the tensors of those tags, or all. */
  async fetch(tags: readonly number[] = [...this.#residents.keys()]): Promise<void> {
    const waiting = this.#fetch(tags);
    if (waiting) await this.#settle(waiting);
  }

  /** Waits until the device has done all that it was given for `client`. */
  drain(client: Client): Promise<void> {
    const waits = [...client.unawaited.splice(0), this.device.queue.onSubmittedWorkDone()];
    return this.#settle(Promise.all(waits));
  }

  /** An argument or a result may live on in the core's cache of copies, but not here. */
  dismiss(client: Client): void {
    client.hasEnded = true;
    for (const tag of client.transients) {
      const resident = this.#residents.get(tag);
      if (resident && !resident.isRemote && !resident.isLasting) this.forgetTensor(tag);
    }
  }

  /** Gives each failure as a DefunError. */
  async #settle(work: Promise<unknown>): Promise<void> {
    try {
      await work;
    } catch (cause) {
      // The device tells of its loss only after it has refused to map a buffer.
      if ((cause as Error)?.name === "AbortError") this.#lose(messageOf(cause));
      this.checkAlive();
      if (cause instanceof DefunError) throw cause;
      const message = `gpu:0 refused its work; run it on the CPU. ${messageOf(cause)}`;
      throw new DefunError("FailedPrecondition", message, { cause });
    }
    this.checkAlive();
  }

  async #load(pointer: Pointer): Promise<void> {
    let code = this.#codes.get(pointer);
    if (!code) {
      code = new Code(readJson<CodeDescription>(compiler.describeCode(pointer)), this.#pipelines);
      this.#codes.set(pointer, code);
    }
    try {
      await code.ready;
    } catch (error) {
      if (this.#codes.get(pointer) === code) this.forgetCode(pointer);
      throw error;
    }
  }

  #fetch(tags: readonly number[], tries = 0): Promise<void> | undefined {
    const residents = [...new Set(tags)].flatMap((tag) => this.#residents.get(tag) ?? []);
    const operands = residents.filter(({ isRemote }) => isRemote).map(({ operand }) => operand);
    if (operands.length === 0) return undefined;
    const download = new Download(operands, this.#mostBytes);
    const lacking = this.#pool.lacking(download.sizes);
    if (lacking.length > 0) {
      return this.#pool.provide(lacking, tries === 0).then(() => this.#fetch(tags, tries + 1));
    }
    return this.#receive(download, operands, this.#enqueue(download));
  }

  #submit(
    code: Code,
    operands: readonly Operand[],
    client: Client,
    tries = 0,
  ): Promise<void> | undefined {
    const { temporaries } = code.description;
    const sizes = [...operands.map(({ bufferBytes }) => bufferBytes), ...temporaries];
    if (!code.claimed) this.#pool.claim((code.claimed = new Set(sizes)), 1);
    const read = operands.filter(({ isReadBack }) => isReadBack);
    const download = new Download(read, this.#mostBytes);
    const wanted = sizes.filter((_, i) => !this.#residents.has(operands[i]?.tag));
    const lacking = this.#pool.lacking([...wanted, ...download.sizes]);
    if (lacking.length > 0) {
      return this.#pool.provide(lacking, tries === 0).then(() => {
        this.checkAlive();
        return client.hasEnded ? undefined : this.#submit(code, operands, client, tries + 1);
      });
    }

    const submission: Submission | undefined = isTiming() ? { code: code.description } : undefined;
    const timestamps =
      submission && this.device.features.has("timestamp-query")
        ? new Timestamps(this.device, code.description.dispatches.length)
        : undefined;
    const submitted = this.#enqueue(download, (encoder) => {
      const buffers = sizes.map((size, i) =>
        i < operands.length
          ? this.#place(operands[i], code.recent(i), client)
          : this.#pool.take(size, code.recent(i)),
      );
      if (operands.at(-1)?.isStatus) encoder.clearBuffer(buffers[operands.length - 1]);
      code.encode(encoder, buffers, timestamps);
      for (const buffer of buffers.slice(operands.length)) this.#pool.give(buffer);
    });
    // Neither the uploads nor the dispatches may have happened.
    submitted.catch(() => {
      for (const { tag, isOutput } of operands) {
        if (isOutput || !this.#residents.get(tag)?.isRemote) this.#discard(tag);
      }
    });
    client.unawaited.push(submitted);
    client.submission = submission;

    const mustWait = submission || client.unawaited.length >= MOST_UNAWAITED;
    const done =
      read.length > 0
        ? this.#receive(download, read, Promise.all(client.unawaited.splice(0)))
        : mustWait && this.drain(client);
    if (!timestamps) return done || undefined;
    return Promise.all([timestamps.read(), done]).then(([times]) => {
      submission!.times = times;
    });
  }

  /** The buffer of an operand. An input that has none is uploaded. */
  #place(operand: Operand, preferred: readonly GPUBuffer[], client: Client): GPUBuffer {
    const { tag, isOutput, isLasting } = operand;
    let resident = this.#residents.get(tag);
    if (!resident) {
      const buffer = this.#pool.take(operand.bufferBytes, preferred);
      this.#residents.set(tag, (resident = { buffer, operand, isRemote: isOutput, isLasting }));
      if (isOutput) this.#remoteCount++;
      else upload(this.device.queue, buffer, operand);
      if (!isLasting) client.transients.add(tag);
    }
    resident.isLasting ||= isLasting;
    return resident.buffer;
  }

  /** One submission: what `encode` adds, and then the copies of `download`. Rejects if it is refused. */
  async #enqueue(download: Download, encode?: (encoder: GPUCommandEncoder) => void): Promise<void> {
    const { device } = this;
    device.pushErrorScope("validation");
    let verdict: Promise<GPUError | null>;
    try {
      const encoder = device.createCommandEncoder();
      encode?.(encoder);
      download.encode(encoder, this.#pool, (tag) => this.#residents.get(tag)!.buffer);
      device.queue.submit([encoder.finish()]);
    } finally {
      verdict = device.popErrorScope();
    }
    const refusal = await verdict;
    if (refusal) throw refusal;
  }

  async #receive(
    download: Download,
    read: readonly Operand[],
    submitted: Promise<unknown>,
  ): Promise<void> {
    await download.finish(submitted, (staging) => this.#pool.giveStaging(staging));
    for (const { tag } of read) {
      const resident = this.#residents.get(tag);
      if (!resident?.isRemote) continue;
      resident.isRemote = false;
      this.#remoteCount--;
    }
  }
}
