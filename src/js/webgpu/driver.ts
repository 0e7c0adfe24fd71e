// One device: its code, its answers to the requests of runs, and its end.
import { DefunError, type ErrorCode } from "../index.js";
import type { Pointer } from "../internal.js";
import { Code, Pipelines } from "./code.js";
import { type CodeDescription, compiler, type Forgetful, readJson } from "./module.js";
import { type Submission, Timestamps } from "./profile.js";
import { Client, Queue, type Work } from "./queue.js";
import type { Operand, Request } from "./request.js";
import { copiedBytes } from "./transfer.js";

const messageOf = (error: unknown) => (error as { message?: string })?.message ?? String(error);

/** Copies between a tensor and its rows. The inputs come first. */
function copyingRows(operands: readonly Operand[], splits: boolean): Work {
  const rowBytes = copiedBytes(operands[splits ? 1 : 0]);
  const encode = (encoder: GPUCommandEncoder, buffers: readonly GPUBuffer[]) => {
    for (let i = 0; i < buffers.length - 1; i++) {
      if (splits) encoder.copyBufferToBuffer(buffers[0], i * rowBytes, buffers[i + 1], 0, rowBytes);
      else encoder.copyBufferToBuffer(buffers[i], 0, buffers.at(-1)!, i * rowBytes, rowBytes);
    }
  };
  return { operands, encode, toReadBack: () => [] };
}

function running(code: Code, all: readonly Operand[], timestamps?: Timestamps): Work {
  const { ports, temporaries } = code.description;
  return {
    operands: all.slice(0, ports),
    temporaries,
    recent: (index) => code.recent(index),
    encode(encoder, buffers) {
      if (all[ports - 1]?.isNewStatus) encoder.clearBuffer(buffers[ports - 1]);
      code.encode(encoder, buffers, timestamps);
    },
    toReadBack: () => all.filter(({ isReadBack }) => isReadBack),
  };
}

export class Driver implements Forgetful {
  readonly queue: Queue;
  /** Set when the device is lost or stopped: why nothing more can run. */
  #end: readonly [ErrorCode, string] | undefined;
  readonly #pipelines: Pipelines;
  readonly #codes = new Map<Pointer, Code>();

  /** It makes the compiler write for `device`. */
  constructor(readonly device: GPUDevice) {
    const { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage } =
      device.limits;
    // No tensor of the core reaches 2 GiB.
    const mostBytes = Math.min(maxBufferSize, maxStorageBufferBindingSize, 2 ** 31 - 1) & ~255;
    this.queue = new Queue(device, mostBytes, () => this.checkAlive());
    this.#pipelines = new Pipelines(device);
    compiler.useDevice(maxStorageBuffersPerShaderStage, mostBytes);
    device.lost.then(({ message }) => this.#lose(message));
  }

  get isAlive(): boolean {
    return this.#end === undefined;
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
    for (const pool of this.queue.pools) pool.disclaim();
    this.queue.residents.discard();
    this.#codes.clear();
    this.device.destroy();
  }

  forgetTensor(tag: number): void {
    this.queue.residents.forget(tag);
  }

  forgetCode(pointer: Pointer): void {
    const code = this.#codes.get(pointer);
    if (!code) return;
    this.#codes.delete(pointer);
    code.dispose();
    for (const pool of this.queue.pools) pool.disclaim(code);
  }

  /** Gives a promise if the run must wait. With `onTimed`, it times a submission for a profile. */
  answer(
    request: Request,
    client: Client,
    onTimed?: (timed: Submission) => void,
  ): Promise<void> | undefined {
    this.checkAlive();
    const { kind, operands } = request;
    if (kind === "load") return this.#settle(this.#load(request.code));
    if (kind === "fetch")
      return this.fetch(
        operands.map(({ tag }) => tag),
        client,
      );
    if (kind !== "submit") return this.#submit(copyingRows(operands, kind === "split"), client);
    const code = (client.owner = this.#codes.get(request.code)!);
    if (!onTimed) return this.#submit(running(code, operands), client);
    return this.#settle(this.#time(code, operands, client).then(onTimed));
  }

  /** Brings back the tensors of those tags, or all. Gives a promise if there are any. */
  fetch(tags?: readonly number[], client = new Client()): Promise<void> | undefined {
    return this.#submit(
      { operands: [], toReadBack: () => this.queue.residents.remote(tags) },
      client,
    );
  }

  drain(client: Client): Promise<void> {
    return this.#settle(this.queue.drain(client));
  }

  /** An argument or a result may live on in the core's cache of copies, but not here. */
  dismiss(client: Client): void {
    client.hasEnded = true;
    for (const tag of client.placed) if (!compiler.isLasting(tag)) this.forgetTensor(tag);
    for (const pool of this.queue.pools) pool.trim();
  }

  #submit(work: Work, client: Client): Promise<void> | undefined {
    const waiting = this.queue.submit(work, client);
    return waiting && this.#settle(waiting);
  }

  async #time(code: Code, operands: readonly Operand[], client: Client): Promise<Submission> {
    const { description } = code;
    const timestamps = this.device.features.has("timestamp-query")
      ? new Timestamps(this.device, description.dispatches.length)
      : undefined;
    try {
      await this.queue.submit(running(code, operands, timestamps), client);
      const [times] = await Promise.all([timestamps?.read(), this.queue.drain(client)]);
      return { code: description, times };
    } finally {
      timestamps?.destroy();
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
}
