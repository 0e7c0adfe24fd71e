// A run whose function has regions on the GPU.
import type { Graph, Tensor } from "../index.js";
import { GPU, Host, type Pointer, readChars, Run, type Timing } from "../internal.js";
import { Client, type Driver } from "./driver.js";
import { compiler } from "./module.js";
import { byNode, itemizeRegion } from "./profile.js";
import { readRequest } from "./request.js";
import type { Turn, Turns } from "./turns.js";

/** Stands for the driver where a run names the callback that it waits for. */
class DriverHost extends Host {
  readonly title = "gpu:0";
  readonly isDifferentiable = false;

  get gradient(): Host {
    return this;
  }

  call(): void {}

  results(): Tensor[] {
    return [];
  }
}

const DRIVER = new DriverHost(0, 0, undefined);

export class GpuRun extends Run {
  readonly #client = new Client();
  /** Only if it writes. */
  #turn: Turn | undefined;
  #results: Tensor[] | undefined;

  constructor(
    graph: Graph,
    pointer: Pointer,
    readonly driver: Driver,
    readonly turns: Turns,
  ) {
    super(graph, pointer);
    if (compiler.writesState(graph.pointer)) this.#turn = turns.take();
  }

  /** What it must wait for before it begins. */
  get ready(): Promise<void> | undefined {
    return this.#turn?.ready;
  }

  override resume(budget: number): boolean {
    if (this.#results) {
      this.tensors = this.#results;
      return true;
    }
    if (!super.resume(budget)) {
      if (compiler.awaitsDriver(this.pointer)) this.host = DRIVER;
      return false;
    }
    // It ends only when the device has, so that a loop of steps cannot run ahead, or hide a loss.
    if (this.#client.unawaited.length === 0) return true;
    this.#results = this.tensors;
    this.host = DRIVER;
    return false;
  }

  override ask(host: Host): unknown {
    if (host !== DRIVER) return this.#turn ? this.#askOutOfTurn(host) : super.ask(host);
    if (this.#results) {
      this.#turn?.end();
      return this.driver.drain(this.#client);
    }
    return this.driver.answer(readRequest(this.tensors[0].view<Int32Array>()), this.#client);
  }

  /** All that came before a callback is assigned, and the callback may make calls of its own. */
  async #askOutOfTurn(host: Host): Promise<unknown> {
    this.#turn!.end();
    const returned = await super.ask(host);
    if (!this.#client.hasEnded) await (this.#turn = this.turns.take()).ready;
    return returned;
  }

  override reply(host: Host, returned: unknown): void {
    if (host !== DRIVER) super.reply(host, returned);
  }

  override itemize(step: Pointer, whole: Timing, bySteps: boolean): Timing[] {
    const { submission } = this.#client;
    this.#client.submission = undefined;
    const reason = compiler.reasonFor(step);
    const describe = () => {
      const own = whole.describe();
      if (own.op === "GpuFetch") return { ...own, nodes: [], device: GPU };
      return reason ? { ...own, reason: readChars(reason) } : own;
    };
    const steps = submission
      ? itemizeRegion(this.graph, whole, submission)
      : [{ ...whole, describe }];
    return bySteps ? steps : byNode(steps);
  }

  override end(): boolean {
    try {
      return super.end();
    } finally {
      this.driver.dismiss(this.#client);
      this.#turn?.end();
    }
  }
}
