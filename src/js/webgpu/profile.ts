// Profiles of runs on the GPU. Each dispatch is timed by the device, where that has timestamps.
import type { Graph } from "../index.js";
import { GPU, type Timing } from "../internal.js";
import { USAGE } from "./buffers.js";
import type { CodeDescription } from "./module.js";
import { nodesAt } from "./plan.js";
import { READ_MODE, STAGING } from "./transfer.js";

// A query set holds 4,096 timestamps at most, of eight bytes.
const PASSES_IN_SET = 2048;
const PASS_BYTES = 16;

/** The timestamps of one submission, in which each dispatch is a pass of its own. */
export class Timestamps {
  readonly #sets: GPUQuerySet[] = [];
  readonly #resolved: GPUBuffer;
  readonly #staging: GPUBuffer;

  constructor(device: GPUDevice, passes: number) {
    for (let left = passes; left > 0; left -= PASSES_IN_SET) {
      const count = 2 * Math.min(left, PASSES_IN_SET);
      this.#sets.push(device.createQuerySet({ type: "timestamp", count }));
    }
    const size = passes * PASS_BYTES;
    this.#resolved = device.createBuffer({ size, usage: USAGE.QUERY_RESOLVE | USAGE.COPY_SRC });
    this.#staging = device.createBuffer({ size, usage: STAGING });
  }

  passFor(index: number): GPUComputePassDescriptor {
    const querySet = this.#sets[Math.floor(index / PASSES_IN_SET)];
    const at = 2 * (index % PASSES_IN_SET);
    return {
      timestampWrites: { querySet, beginningOfPassWriteIndex: at, endOfPassWriteIndex: at + 1 },
    };
  }

  resolve(encoder: GPUCommandEncoder): void {
    for (const [i, set] of this.#sets.entries()) {
      encoder.resolveQuerySet(set, 0, set.count, this.#resolved, i * PASSES_IN_SET * PASS_BYTES);
    }
    encoder.copyBufferToBuffer(this.#resolved, 0, this.#staging, 0, this.#staging.size);
  }

  /** After the submission: the milliseconds of each pass. */
  async read(): Promise<number[]> {
    await this.#staging.mapAsync(READ_MODE);
    const stamps = new BigUint64Array(this.#staging.getMappedRange());
    // A device's counter may be reset between two stamps.
    const timeOf = (i: number) => Math.max(0, Number(stamps[2 * i + 1] - stamps[2 * i]) / 1e6);
    return Array.from({ length: stamps.length / 2 }, (_, i) => timeOf(i));
  }

  destroy(): void {
    for (const owned of [...this.#sets, this.#resolved, this.#staging]) owned.destroy();
  }
}

/** A submission that a profile has yet to count. */
export interface Submission {
  readonly code: CodeDescription;
  /** By dispatch. */
  readonly times: readonly number[] | undefined;
}

const lasting = (time: number) => ({ selfTime: time, totalTime: time });

/**
 * The dispatches of a region that took `whole`, and then the rest of its time: transfers and waiting.
 * With no timestamps, the dispatches have equal shares of it all.
 */
export function itemizeRegion(root: Graph, whole: Timing, { code, times }: Submission): Timing[] {
  const { dispatches } = code;
  const items = dispatches.map(
    ({ op, origins }, i): Timing => ({
      key: `${whole.key} ${i}`,
      describe: () => ({ op, nodes: nodesAt(root, origins), device: GPU }),
      ...lasting(times?.[i] ?? whole.selfTime / dispatches.length),
    }),
  );
  const rest = items.reduce((left, { selfTime }) => left - selfTime, whole.selfTime);
  const describe = () => ({ op: "GpuRegion", nodes: [], device: GPU });
  return [...items, { key: whole.key, describe, ...lasting(Math.max(0, rest)) }];
}

/** The same time by traced node. Those of one step have equal shares of it. */
export function byNode(steps: readonly Timing[]): Timing[] {
  const timings = new Map<string, Timing>();
  for (const timing of steps) {
    const { nodes, ...step } = timing.describe();
    for (const node of nodes) {
      const key = `${step.device} ${node.pointer}`;
      const { selfTime = 0, totalTime = 0 } = timings.get(key) ?? {};
      timings.set(key, {
        key,
        describe: () => ({ ...step, op: node.op, nodes: [node] }),
        selfTime: selfTime + timing.selfTime / nodes.length,
        totalTime: totalTime + timing.totalTime / nodes.length,
      });
    }
  }
  return [...timings.values()];
}
