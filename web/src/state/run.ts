// One run of the user's code: its worker, and all that the worker has reported.
import { batch, computed, signal } from "@preact/signals";
import { EventRing } from "../event-ring.ts";
import type {
  ActivationUpdate,
  Adapter,
  Answer,
  Command,
  Failure,
  GivenModel,
  GraphView,
  Inspection,
  Lane,
  Report,
  ReportOf,
  TensorPreview,
  TraceView,
} from "../protocol.ts";
import { EventLog } from "./events.ts";
import { Inbox } from "./inbox.ts";
import { Transcript } from "./transcript.ts";

/** What the debugger has seen of one run of a graph. */
export interface Activation extends Pick<ActivationUpdate, "callees"> {
  /** The outputs of each node that has run. */
  values: Map<number, TensorPreview[]>;
}

/** A copy of `items` with `item` at the index that is its id. */
const placed = <T extends { id: number }>(items: T[], item: T): T[] =>
  Object.assign(items.slice(), { [item.id]: item });

/** The worker that runs the code, and the one that passes on its reports. */
export interface Workers {
  worker: Worker;
  relay: Worker;
}

export class Run {
  /** The code that was run. */
  readonly code = signal<string | undefined>(undefined);
  readonly status = signal<"idle" | "running" | "finished" | "failed" | "stopped">("idle");
  readonly duration = signal(0);
  readonly failure = signal<Failure | undefined>(undefined);
  readonly memory = signal<ReportOf<"memory"> | undefined>(undefined);
  /** Once the GPU has been started. */
  readonly adapter = signal<Adapter | undefined>(undefined);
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
  /** By id. They change with `step`. */
  readonly activations = new Map<number, Activation>();
  readonly profile = signal<ReportOf<"profiled"> | undefined>(undefined);
  /** The request that the worker has yet to answer. */
  readonly inspecting = signal<Inspection["type"] | undefined>(undefined);
  readonly isInspecting = computed(() => this.inspecting.value !== undefined);
  /** What the user must know of the latest rerun. */
  readonly caveats = signal<string[]>([]);
  readonly inspectionFailure = signal<Failure | undefined>(undefined);

  readonly #inbox = new Inbox((reports) =>
    batch(() => {
      for (const report of reports) this.#take(report);
      this.transcript.publish();
    }),
  );
  #relay: Worker | undefined;
  #ring: EventRing | undefined;
  #inspected = -1;
  #ticket = 0;
  #stoppedRerun: TraceView | undefined;
  readonly #worker = signal<Worker | undefined>(undefined);
  readonly isAlive = computed(() => this.#worker.value !== undefined);
  readonly isBusy = computed(() => this.status.value === "running" || this.isInspecting.value);

  start({ worker, relay }: Workers, code: string, wantsGpu: boolean, model?: GivenModel): void {
    this.code.value = code;
    this.#ring = crossOriginIsolated ? new EventRing() : undefined;
    this.#worker.value = worker;
    this.status.value = "running";
    this.#relay = relay;
    relay.onmessage = ({ data }: MessageEvent<Report[]>) => this.#inbox.add(data);
    worker.onerror = relay.onerror = () => {
      this.#take({
        type: "failed",
        message: "The worker that runs the code did not load.",
        line: 0,
      });
      this.stop();
    };
    const quick = new URLSearchParams(location.search).has("quick");
    const { port1, port2: port } = new MessageChannel();
    const [site, ring] = [document.baseURI, this.#ring?.buffer];
    relay.postMessage(port1, [port1]);
    worker.postMessage(
      { type: "run", code, quick, wantsGpu, model, site, port, ring } satisfies Command,
      [port],
    );
  }

  send(command: Command): void {
    this.#worker.value?.postMessage(command);
  }

  /** Ends the worker. What it has sent still comes in. */
  stop(): void {
    const worker = this.#worker.value;
    if (!worker) return;
    worker.terminate();
    batch(() => {
      this.#inbox.drain();
      if (this.isInspecting.value) this.#stoppedRerun = this.traces.value[this.#inspected];
      if (this.isBusy.value) this.status.value = "stopped";
      this.#worker.value = undefined;
      this.inspecting.value = undefined;
      this.leave();
    });
  }

  /** Once it is stopped: the function that was running or being traced, if there was one. */
  get interrupted(): { name: string; wasTracing: boolean } | undefined {
    this.events.version.value;
    const open = this.events.open.at(-1);
    const lane = this.lanes.value[(this.#stoppedRerun ?? open)?.lane ?? -1];
    return lane && { name: lane.name, wasTracing: open?.kind === "traceStart" };
  }

  /** Stops it, and hears no more of it. */
  close(): void {
    this.stop();
    this.#relay?.terminate();
  }

  #perform(command: Command): void {
    this.leave();
    this.failure.value = undefined;
    this.status.value = "running";
    this.send(command);
  }

  /** Runs the action of a button that the code has shown. */
  press(id: number): void {
    this.#perform({ type: "press", id });
  }

  /** Gives a file to a picker that the code has shown. */
  giveFile(id: number, file: File): void {
    this.#perform({ type: "file", id, file });
  }

  /** The id of the latest picker of a kind, if it can take a file now. */
  picker(kind: "picker" | "csv"): number | undefined {
    if (!this.isAlive.value || this.isInspecting.value) return undefined;
    const figures = [...this.transcript.figures.values()];
    return figures.findLast(({ figure }) => figure.value.kind === kind)?.id;
  }

  inspect(command: Inspection): void {
    if (this.isInspecting.value) return;
    if (command.type !== "step") {
      this.leave();
      this.#inspected = command.trace;
    }
    this.inspecting.value = command.type;
    this.send({ ...command, ticket: ++this.#ticket });
  }

  /** Ends the debugger's run, even in the middle of a stride. */
  leave(): void {
    if (this.step.value || this.inspecting.value === "debug") {
      this.send({ type: "leave" });
      this.inspecting.value = undefined;
      this.#ticket++;
    }
    this.caveats.value = [];
    this.step.value = undefined;
    this.activations.clear();
    this.inspectionFailure.value = undefined;
  }

  #take(report: Report): void {
    const { transcript } = this;
    switch (report.type) {
      case "line":
        transcript.print(report);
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
        this.events.add(report.events ?? this.#ring!.read());
        break;
      case "adapter":
        this.adapter.value = report.adapter;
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
      case "rerunning":
        if (report.ticket === this.#ticket) this.caveats.value = report.caveats;
        break;
      default:
        if (report.ticket === this.#ticket) this.#takeAnswer(report);
    }
  }

  #takeAnswer(report: Answer & { ticket: number }): void {
    if (!this.isAlive.value) return;
    this.inspecting.value = undefined;
    if (report.type === "profiled") {
      this.profile.value = report;
    } else if (report.type === "stepped") {
      for (const { id, values, callees } of report.activations) {
        const known = this.activations.get(id)?.values ?? [];
        this.activations.set(id, { callees, values: new Map([...known, ...values]) });
      }
      this.step.value = report;
      this.inspectionFailure.value = report.failure;
    } else if (report.type === "inspectionFailed") {
      this.step.value = undefined;
      this.inspectionFailure.value = report;
    }
  }
}
