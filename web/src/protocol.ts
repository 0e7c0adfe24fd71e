// What the page and the worker that runs the user's code say to each other.
import type { Figure } from "../examples/lib/display.js";

/** The name of the user's code in stack traces and in the sources of nodes. */
export const PROGRAM_NAME = "main.js";

/** As much of a tensor's value as is worth showing. */
export interface TensorPreview {
  type: string;
  /** The first elements, on one line. */
  summary: string;
  /** Absent when the summary says it all. */
  grid?: {
    /** The top left corner of the first matrix. */
    cells: string[][];
    /** What the grid leaves out. */
    note: string;
    /** Evenly spaced samples of the whole first matrix, if it holds numbers. */
    heat?: { height: number; width: number; values: Float64Array };
  };
}

export type NodeKind =
  | "op"
  | "argument"
  | "capture"
  | "variable"
  | "access"
  | "constant"
  | "call"
  | "control"
  | "host"
  | "fused"
  | "result";

export interface NodeView {
  name: string;
  op: string;
  kind: NodeKind;
  title: string;
  subtitle: string;
  /** Each input's name, or the value of a constant that is not drawn as a node. */
  operands: string[];
  /** `node` is an index into the graph's nodes. */
  inputs: { node: number; output: number }[];
  controlInputs: number[];
  outputTypes: string[];
  attrs: [name: string, text: string][];
  /** The graphs that the node runs, by the attribute that holds each. */
  functions: { role: string; graph: number }[];
  /** Several for a node that runs its function on each. */
  devices: string[];
  /** The lines of the user's code that made the node. Only a fused one has several. */
  lines: number[];
  /** Of a step that is a dispatch on the GPU: its shader. */
  wgsl?: string;
  /** Of a step that the GPU has left to the CPU: why. */
  reason?: string;
}

/** An output of a compiled step that has a place in the arena. */
export interface PlannedBuffer {
  node: number;
  offset: number;
  bytes: number;
  firstStep: number;
  lastStep: number;
}

export interface PlanView {
  steps: number;
  arenaBytes: number;
  /** 0 for the body of a branch or a loop, whose code is counted with its function's. */
  codeBytes: number;
  buffers: PlannedBuffer[];
  /** Whether the function was compiled for the GPU, though some steps may be on the CPU. */
  isForGpu: boolean;
}

export interface GraphView {
  id: number;
  name: string;
  nodes: NodeView[];
  /** Only for a graph as it was traced. */
  written?: { text: string; dot: string };
  /** Only for a compiled one. */
  plan?: PlanView;
}

export interface TraceView {
  id: number;
  lane: number;
  graph: number;
  parameters: { name: string; text: string }[];
  changes: { path: string; from: string; to: string }[];
  returns: string;
  reason: string;
}

/** A row of the timeline: a traced function or a host callback. */
export interface Lane {
  id: number;
  name: string;
  kind: "function" | "host";
}

/**
 * What the timeline shows. `miss` is the run that follows a trace, `nested` adds a call op to another
 * trace, and `failed` is a call that threw.
 */
export const SPAN_KINDS = ["hit", "miss", "nested", "trace", "host", "compile", "failed"] as const;
export type SpanKind = (typeof SPAN_KINDS)[number];

/** The others only tell the page what is running. */
export const EVENT_KINDS = [...SPAN_KINDS, "callStart", "traceStart", "traceError"] as const;
export type EventKind = (typeof EVENT_KINDS)[number];

/** Events travel as numbers: index of the kind, lane, trace (-1 for none), start, duration. */
export const EVENT_SIZE = 5;

export interface NodeAddress {
  graph: number;
  node: number;
}

export const keyOf = ({ graph, node }: NodeAddress): string => `${graph}:${node}`;

export interface NodeTime extends NodeAddress {
  calls: number;
  selfTime: number;
  totalTime: number;
}

/** A compiled step, and what it takes in one call. */
export interface StepTime {
  op: string;
  /** Of the nodes that it stands for. */
  ops: string[];
  lines: number[];
  calls: number;
  selfTime: number;
}

export interface Line {
  level: "log" | "warn" | "error";
  parts: (string | TensorPreview)[];
  /** How many console groups it is in. */
  depth: number;
}

/** What is new in one run of a graph: a call, a branch, or a pass of a loop. */
export interface ActivationUpdate {
  /** 0 for the function that is stepped through. */
  id: number;
  values: [node: number, outputs: TensorPreview[]][];
  /** The id of the latest activation of each graph that a node runs, by `keyOf` that graph and node. */
  callees: Map<string, number>;
}

export interface Failure {
  message: string;
  /** In the user's code, or 0. */
  line: number;
}

/** The worker's answer to an `Inspection`. */
export type Answer =
  | {
      type: "stepped";
      /** The graphs from the function down to that of the node which ran last. */
      path: number[];
      /** In each of those but the last, the node that runs the next. */
      callers: number[];
      node: number;
      count: number;
      activations: ActivationUpdate[];
      /** One of these is set when the run has ended. */
      result?: Line["parts"];
      failure?: Failure;
    }
  | {
      type: "profiled";
      trace: number;
      times: NodeTime[];
      steps: StepTime[];
      chromeTrace: string;
    }
  | { type: "compileEnded" }
  | ({ type: "inspectionFailed" } & Failure);

export interface Adapter {
  name: string;
  /** It only imitates a GPU, on the CPU. */
  isSoftware: boolean;
}

export type Report =
  | { type: "adapter"; adapter: Adapter }
  | ({ type: "line" } & Line)
  | { type: "figure"; id: number; figure: Figure }
  | { type: "point"; id: number; x: number; values: Record<string, number> }
  | { type: "guess"; id: number; probabilities: number[] }
  | { type: "lane"; lane: Lane }
  | { type: "graph"; graph: GraphView }
  | { type: "shown"; title: string; graph: number }
  | { type: "trace"; trace: TraceView }
  | { type: "compiled"; trace: number; graph: number }
  /** Without `events`, it says that the ring has some. */
  | { type: "events"; events?: number[] }
  | { type: "memory"; liveBytes: number; heapBytes: number }
  | { type: "finished"; duration: number }
  | ({ type: "failed" } & Failure)
  /** How the rerun that is starting is not quite the call, or leaves a mark. */
  | { type: "rerunning"; ticket: number; caveats: string[] }
  | (Answer & { ticket: number });

export type ReportOf<Type extends Report["type"]> = Extract<Report, { type: Type }>;

export type Stride = "into" | "over" | "out" | "end";

/** A request to run a trace's latest call again, or to go on with that. */
export type Inspection =
  { type: "debug" | "profile" | "compile"; trace: number } | { type: "step"; stride: Stride };

/** The files that the user gave, by their paths, or an address. */
export type GivenModel = Map<string, File> | string;

export type Command =
  | {
      type: "run";
      code: string;
      quick: boolean;
      /** Whether the switch says GPU. */
      wantsGpu: boolean;
      site: string;
      model?: GivenModel;
      /** Where reports go: to the relay, which outlasts the worker. */
      port: MessagePort;
      /** The buffer of an `EventRing`, if the page may share memory. */
      ring?: SharedArrayBuffer;
    }
  /** Its reports carry the ticket, so that those of a step which was given up can be told. */
  | (Inspection & { ticket: number })
  | { type: "leave" }
  | { type: "press"; id: number }
  | { type: "file"; id: number; file: File }
  | { type: "drawing"; id: number; pixels: Float32Array };
