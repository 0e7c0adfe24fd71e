// Driving the executor: resuming a run, and answering when it asks for a host callback.
import { DefunError, ignore, isPromise, precondition } from "../base/errors.js";
import type { Graph } from "../graph/graph.js";
import type { Host } from "../graph/host.js";
import { unmarshalTensors } from "../values/marshal.js";
import type { Tensor } from "../values/tensor.js";
import type { Pointer, Status } from "../wasm/exports.js";
import { marshalling } from "../wasm/marshal.js";
import { check, checked, core, readChars, SUSPENDED } from "../wasm/runtime.js";
import { callHost } from "./callbacks.js";
import { compilationsOf, type CompileListener } from "./compiled.js";
import { emit, type HostEvent, observed, since } from "./events.js";
import { isProfiling, type Timing } from "./profile.js";
import { cleanUp, runError, Waiter } from "./tasks.js";

/** One run of a graph. Whoever starts it must `end` it. */
export class Run {
  /** The results once it has them, the arguments for `host`, or the outputs of a step. */
  tensors!: Tensor[];
  /** The callback that it waits for. */
  host: Host | undefined;
  /** Set if the core has resumed it already, and given this. */
  unread: Status | undefined;
  hasEnded = false;
  declare onEnd?: () => void;
  #hostStart = 0;
  #waiter: Waiter | undefined;

  constructor(
    readonly graph: Graph,
    readonly pointer: Pointer,
    readonly onCompile?: CompileListener,
  ) {}

  /**
   * A call of a function. Inputs beyond its parameters replace its captures. One that will be
   * `watched` node by node is not compiled.
   */
  static of(
    graph: Graph,
    inputs: readonly { marshal(): Pointer }[],
    onCompile?: CompileListener,
    watched = isProfiling(),
  ): Run {
    try {
      for (let i = 0; i < inputs.length; i++) inputs[i].marshal();
      return new Run(graph, checked(core.startCall(graph.pointer, watched)), onCompile);
    } catch (error) {
      core.clear();
      throw error;
    }
  }

  /** Resumes the executor, and gives true if the run has finished. A `budget` of 0 is no limit. */
  resume(budget: number): boolean {
    try {
      const status = this.unread ?? core.resume(this.pointer, budget);
      this.unread = undefined;
      if (status !== 0 && status !== SUSPENDED) throw runError();
      this.tensors = this.unmarshal();
      const key = status === 0 ? 0 : core.awaitedHost(this.pointer);
      this.host = key ? this.graph.findHost(key) : undefined;
      return status === 0;
    } finally {
      core.clear();
      if (observed && this.onCompile)
        compilationsOf(this.graph, this.pointer).forEach(this.onCompile);
    }
  }

  protected unmarshal(): Tensor[] {
    return unmarshalTensors();
  }

  /** For a profile of steps, or else of nodes: what the step that has just run consists of. */
  itemize?(step: Pointer, whole: Timing, bySteps: boolean): Timing[];

  /** Adds the user's lines to an error of defun's about the callback. */
  #located(error: unknown): unknown {
    if (!(error instanceof DefunError)) return error;
    return new DefunError(error.code, error.message + readChars(core.locateRun(this.pointer)));
  }

  /** Gives what the callback returns. */
  ask(host: Host): unknown {
    this.#hostStart = observed ? performance.now() : 0;
    return callHost(host, this.tensors, (error) => this.#located(error));
  }

  reply(host: Host, returned: unknown): void {
    try {
      const results = host.results(returned);
      marshalling(() => {
        for (const result of results) result.marshal();
        check(core.reply(this.pointer));
      });
    } catch (error) {
      throw this.#located(error);
    }
    if (observed && this.#hostStart)
      emit<HostEvent>({ type: "host", name: host.title, ...since(this.#hostStart) });
  }

  /** Calls the callback and replies, where there is no waiting for a promise. */
  serve(host: Host): void {
    const returned = this.ask(host);
    if (isPromise(returned)) {
      ignore(returned);
      const message = `${host.label}: the callback returned a promise, which only runAsync can wait for`;
      throw this.#located(precondition(message));
    }
    this.reply(host, returned);
  }

  /** Defined if the run is blocked on tasks. */
  get waiter(): Waiter | undefined {
    return core.isBlocked(this.pointer) ? (this.#waiter ??= new Waiter(this.graph)) : undefined;
  }

  /** Releases the run. Gives true if jobs of it may remain. */
  end(): boolean {
    this.hasEnded = true;
    this.onEnd?.();
    core.release(this.pointer);
    return cleanUp(this.graph);
  }
}
