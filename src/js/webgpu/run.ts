// A run whose function has regions on the GPU.
import type { Graph, Tensor } from "../index.js";
import {
  GPU,
  Host,
  isTiming,
  mapMarshalled,
  type Pointer,
  readChars,
  Run,
  type Timing,
} from "../internal.js";
import { resultReader } from "./arguments.js";
import type { Driver } from "./driver.js";
import { compiler } from "./module.js";
import { byNode, itemizeRegion, type Submission } from "./profile.js";
import { Client } from "./queue.js";
import { readRequest } from "./request.js";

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

export const isDriver = (host: Host): boolean => host === DRIVER;

export class GpuRun extends Run {
  readonly #client = new Client();
  #results: Tensor[] | undefined;
  /** While a profile is being taken: that of the step that is running. */
  #submission: Submission | undefined;

  constructor(
    graph: Graph,
    pointer: Pointer,
    readonly driver: Driver,
  ) {
    super(graph, pointer);
  }

  protected override unmarshal(): Tensor[] {
    const { returned } = this.#client;
    return returned.size > 0 ? mapMarshalled(resultReader(returned)) : super.unmarshal();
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
    if (host !== DRIVER) return super.ask(host);
    if (this.#results) return this.driver.drain(this.#client);
    const request = readRequest(this.tensors[0].view<Int32Array>());
    const onTimed = isTiming() ? (timed: Submission) => (this.#submission = timed) : undefined;
    return this.driver.answer(request, this.#client, onTimed);
  }

  override reply(host: Host, returned: unknown): void {
    if (host !== DRIVER) super.reply(host, returned);
  }

  override itemize(step: Pointer, whole: Timing, bySteps: boolean): Timing[] {
    const submission = this.#submission;
    this.#submission = undefined;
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
    }
  }
}
