// One run of the user's code: its worker, and all that the worker has reported.
import { batch, computed, signal } from "@preact/signals";
import type {
  Command,
  Failure,
  GraphView,
  Lane,
  NodeAddress,
  Report,
  ReportOf,
  TensorPreview,
  TraceView,
} from "../protocol.ts";
import { EventLog } from "./events.ts";
import { Inbox } from "./inbox.ts";
import { Transcript } from "./transcript.ts";

export const keyOf = ({ graph, node }: NodeAddress): string => `${graph}:${node}`;

/** A copy of `items` with `item` at the index that is its id. */
const placed = <T extends { id: number }>(items: T[], item: T): T[] =>
  Object.assign(items.slice(), { [item.id]: item });

export class Run {
  readonly status = signal<"idle" | "running" | "finished" | "failed" | "stopped">("idle");
  readonly duration = signal(0);
  readonly failure = signal<Failure | undefined>(undefined);
  readonly memory = signal<ReportOf<"memory"> | undefined>(undefined);
  readonly transcript = new Transcript();
  readonly events = new EventLog();
  readonly lanes = signal<Lane[]>([]);
  readonly traces = signal<TraceView[]>([]);
  /** The graphs that the code asked to show. */
  readonly shown = signal<ReportOf<"shown">[]>([]);
  readonly graphs = signal<GraphView[]>([]);
  /** By trace, the graph that it was last compiled to. */
  readonly compiled = signal(new Map<number, number>());

  /** Where the debugger is. */
  readonly step = signal<ReportOf<"stepped"> | undefined>(undefined);
  /** The outputs of each node that the debugger has run, by `keyOf`. */
  readonly values = signal(new Map<string, TensorPreview[]>());
  readonly profile = signal<ReportOf<"profiled"> | undefined>(undefined);
  /** Whether the worker has yet to answer a request to step, profile or compile. */
  readonly isInspecting = signal(false);
  readonly inspectionFailure = signal<Failure | undefined>(undefined);

  readonly #inbox = new Inbox((reports) =>
    batch(() => {
      for (const report of reports) this.#take(report);
      this.transcript.publish();
    }),
  );
  readonly #worker = signal<Worker | undefined>(undefined);
  readonly isAlive = computed(() => this.#worker.value !== undefined);
  readonly isBusy = computed(() => this.status.value === "running" || this.isInspecting.value);

  start(worker: Worker, code: string, model?: Map<string, File>): void {
    this.#worker.value = worker;
    this.status.value = "running";
    worker.onmessage = ({ data }: MessageEvent<Report[]>) => this.#inbox.add(data);
    worker.onerror = () => {
      this.#take({
        type: "failed",
        message: "The worker that runs the code did not load.",
        line: 0,
      });
      this.stop();
    };
    const quick = new URLSearchParams(location.search).has("quick");
    this.send({ type: "run", code, quick, model, site: document.baseURI });
  }

  send(command: Command): void {
    this.#worker.value?.postMessage(command);
  }

  stop(): void {
    const worker = this.#worker.value;
    if (!worker) return;
    worker.onmessage = null;
    worker.terminate();
    batch(() => {
      this.#inbox.drain();
      this.#worker.value = undefined;
      this.isInspecting.value = false;
      if (this.status.value === "running") this.status.value = "stopped";
      this.leave();
    });
  }

  inspect(command: Command & { type: "debug" | "step" | "profile" | "compile" }): void {
    if (this.isInspecting.value) return;
    if (command.type !== "step") this.leave();
    this.isInspecting.value = true;
    this.send(command);
  }

  /** Ends the debugger's run. */
  leave(): void {
    if (this.step.value) this.send({ type: "leave" });
    this.step.value = undefined;
    this.values.value = new Map();
    this.inspectionFailure.value = undefined;
  }

  #take(report: Report): void {
    const { transcript } = this;
    switch (report.type) {
      case "line":
        transcript.print(report);
        break;
      case "dropped":
        transcript.dropped.value += report.count;
        break;
      case "figure":
        transcript.show(report.id, report.figure);
        break;
      case "point":
        transcript.figures.get(report.id)?.series.add(report.x, report.values);
        break;
      case "guess": {
        const pad = transcript.figures.get(report.id);
        if (pad) pad.guess.value = report.probabilities;
        break;
      }
      case "lane":
        this.lanes.value = placed(this.lanes.value, report.lane);
        break;
      case "graph":
        this.graphs.value = placed(this.graphs.value, report.graph);
        break;
      case "shown":
        this.shown.value = [...this.shown.value, report];
        break;
      case "trace":
        this.traces.value = placed(this.traces.value, report.trace);
        break;
      case "compiled":
        this.compiled.value = new Map(this.compiled.value).set(report.trace, report.graph);
        break;
      case "events":
        this.events.add(report.events);
        break;
      case "memory":
        this.memory.value = report;
        break;
      case "finished":
        this.duration.value = report.duration;
        if (!this.failure.value) this.status.value = "finished";
        break;
      case "failed":
        this.failure.value = report;
        this.status.value = "failed";
        break;
      default:
        this.#takeAnswer(report);
    }
  }

  #takeAnswer(
    report: ReportOf<"stepped" | "profiled" | "compileEnded" | "inspectionFailed">,
  ): void {
    this.isInspecting.value = false;
    if (report.type === "profiled") {
      this.profile.value = report;
    } else if (report.type === "stepped") {
      const fresh = report.values.map((value) => [keyOf(value), value.outputs] as const);
      this.values.value = new Map([...this.values.value, ...fresh]);
      this.step.value = report;
    } else if (report.type === "inspectionFailed") {
      this.step.value = undefined;
      this.inspectionFailure.value = report;
    }
  }
}
