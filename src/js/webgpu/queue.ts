// Submissions: finding buffers for some work, encoding it, and reading back what it makes.
import { BufferPool, USAGE } from "./buffers.js";
import type { Operand, Transferable } from "./request.js";
import { Residents } from "./residents.js";
import { Download, type Returned, STAGING } from "./transfer.js";

export interface Work {
  readonly operands: readonly Operand[];
  /** The bytes of each. */
  readonly temporaries?: readonly number[];
  /** For one of the operands and temporaries: the buffers that it last had. */
  recent?(index: number): readonly GPUBuffer[];
  encode?(encoder: GPUCommandEncoder, buffers: readonly GPUBuffer[]): void;
  /** It is asked again after each wait for buffers. */
  toReadBack(): readonly Transferable[];
}

/** What the queue keeps for one run. */
export class Client {
  /** Once it is set, the tensors of its work may have been freed. */
  hasEnded = false;
  /** Who claims the buffers of its work: the code that it last ran. */
  owner: object | undefined;
  /** The tensors that it has given buffers to. */
  readonly placed = new Set<number>();
  /** The submissions that nothing has waited for. */
  readonly unawaited: Promise<void>[] = [];
  readonly returned: Returned = new Map();
}

// A loop that reads nothing back must not get ever further ahead of the device.
const MOST_UNAWAITED = 64;

export class Queue {
  readonly residents: Residents;
  readonly pools: readonly [storage: BufferPool, staging: BufferPool];

  constructor(
    readonly device: GPUDevice,
    mostBytes: number,
    readonly checkAlive: () => void,
  ) {
    const storage = new BufferPool(
      device,
      USAGE.STORAGE | USAGE.COPY_SRC | USAGE.COPY_DST,
      mostBytes,
    );
    this.pools = [storage, new BufferPool(device, STAGING, mostBytes)];
    this.residents = new Residents(storage);
  }

  /** Gives a promise if `client` must wait. */
  submit(work: Work, client: Client, tries = 0): Promise<void> | undefined {
    const { operands, temporaries = [] } = work;
    const [storage, staging] = this.pools;
    const download = new Download(work.toReadBack(), staging);
    if (!work.encode && download.sizes.length === 0) return undefined;
    const sizes = [...operands.map(({ bufferBytes }) => bufferBytes), ...temporaries].map((bytes) =>
      storage.sizeFor(bytes),
    );
    if (client.owner) {
      storage.claim(client.owner, sizes);
      staging.claim(client.owner, download.sizes);
    }
    const wanted = sizes.filter((_, i) => !this.residents.has(operands[i]?.tag));
    const lacking = [storage.lacking(wanted), staging.lacking(download.sizes)];
    if (lacking.some(({ length }) => length > 0)) {
      const providing = this.pools.map((pool, i) => pool.provide(lacking[i], tries === 0));
      return Promise.all(providing).then(() => {
        this.checkAlive();
        return client.hasEnded ? undefined : this.submit(work, client, tries + 1);
      });
    }

    const submitted = this.#enqueue(work, sizes, download);
    // Neither the uploads nor the dispatches may have happened.
    submitted.catch(() => {
      const made = operands.filter(
        ({ tag, isOutput }) => isOutput || !this.residents.remote([tag])[0],
      );
      this.residents.discard(made.map(({ tag }) => tag));
    });
    this.#notePlaced(operands, client.placed);
    client.unawaited.push(submitted);
    if (download.sizes.length > 0) {
      return download.finish(Promise.all(client.unawaited.splice(0)), client.returned);
    }
    return client.unawaited.length < MOST_UNAWAITED ? undefined : this.drain(client);
  }

  /** Waits until the device has done all that it was given for `client`. */
  async drain(client: Client): Promise<void> {
    await Promise.all([...client.unawaited.splice(0), this.device.queue.onSubmittedWorkDone()]);
  }

  #notePlaced(operands: readonly Operand[], placed: Set<number>): void {
    for (const { tag } of operands) placed.add(tag);
    // Each step of a loop makes new tensors.
    if (placed.size <= 2 * this.residents.count) return;
    for (const tag of placed) if (!this.residents.has(tag)) placed.delete(tag);
  }

  /** It submits at once, and rejects if the device refuses. */
  async #enqueue(work: Work, sizes: readonly number[], download: Download): Promise<void> {
    const { device, residents } = this;
    const { operands } = work;
    const [storage] = this.pools;
    device.pushErrorScope("validation");
    let verdict: Promise<GPUError | null>;
    try {
      const buffers = sizes.map((size, i) =>
        i < operands.length
          ? residents.place(operands[i], work.recent?.(i))
          : storage.take(size, work.recent?.(i)),
      );
      const encoder = device.createCommandEncoder();
      work.encode?.(encoder, buffers);
      download.encode(encoder, (tag) => residents.bufferOf(tag));
      device.queue.submit([encoder.finish()]);
      for (const buffer of buffers.slice(operands.length)) storage.give(buffer);
    } finally {
      verdict = device.popErrorScope();
    }
    const refusal = await verdict;
    if (refusal) throw refusal;
  }
}
