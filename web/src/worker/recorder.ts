// Reports what `observe` sees: functions, their traces, and each call.
import * as df from "defun";
import type { EventKind, Lane } from "../protocol.ts";
import { isForGpu, snapshotPlan } from "./compiled.ts";
import { send, sendEvent } from "./outbox.ts";
import { snapshot } from "./snapshot.ts";

// Code that traces in a loop must not drown the page. What is beyond these is only counted.
const MAX_LANES = 100;
const MAX_TRACES_EACH = 50;
const MAX_PLANS_EACH = 8;

/** Each call copies its variables for a rerun, unless they have more elements than this. */
export const MAX_VARIABLE_SIZE = 250_000;

export interface Recorded {
  id: number;
  concrete: df.ConcreteFunction;
  /** How often it was compiled. */
  plans: number;
  /** Whether it was ever compiled for the GPU. */
  hasRunOnGpu?: boolean;
  /** Its latest call, whether that returned or threw. */
  call?: df.CallSnapshot;
}

/** By id. */
export const recorded: Recorded[] = [];

const byGraph = new WeakMap<df.Graph, Recorded>();
const owners = new WeakMap<df.ConcreteFunction, { name: string }>();
const lanes = new Map<unknown, { id: number; traces: number }>();

function laneOf(key: unknown, name: string, kind: Lane["kind"]) {
  let lane = lanes.get(key);
  if (lane) return lane;
  if (lanes.size >= MAX_LANES && key !== kind) return laneOf(kind, `other ${kind}s`, kind);
  lanes.set(key, (lane = { id: lanes.size, traces: 0 }));
  send({ type: "lane", lane: { id: lane.id, name: name || "anonymous", kind } });
  return lane;
}

function sendTrace({ id, concrete }: Recorded, lane: number): void {
  const { parameters, changes, reason, signature } = concrete;
  const returns = signature.slice(signature.lastIndexOf(") -> ") + ") -> ".length);
  const trace = { id, lane, graph: snapshot(concrete.graph), returns, reason };
  send({ type: "trace", trace: { ...trace, parameters: [...parameters], changes: [...changes] } });
}

function recordTrace(
  concrete: df.ConcreteFunction,
  lane: { id: number; traces: number },
): Recorded | undefined {
  if (lane.traces === MAX_TRACES_EACH) return undefined;
  lane.traces++;
  const entry = { id: recorded.length, concrete, plans: 0 };
  recorded.push(entry);
  byGraph.set(concrete.graph, entry);
  sendTrace(entry, lane.id);
  return entry;
}

function recordPlan({ plan, codeBytes }: df.CompileEvent): void {
  const entry = byGraph.get(plan.graph);
  if (!entry) return;
  const isOnGpu = isForGpu(plan);
  // A rerun is on the CPU, and its plan must not take the place of the GPU's.
  if (entry.hasRunOnGpu && !isOnGpu) return;
  if (isOnGpu && !entry.hasRunOnGpu) Object.assign(entry, { hasRunOnGpu: true, plans: 0 });
  if (entry.plans++ >= MAX_PLANS_EACH) return;
  send({ type: "compiled", trace: entry.id, graph: snapshotPlan(plan, isOnGpu, codeBytes) });
}

/** The lane of a concrete function, and its entry unless that lane is full. */
function placeOf(concrete: df.ConcreteFunction, fn?: { name: string }) {
  const owner = fn ?? owners.get(concrete) ?? concrete;
  owners.set(concrete, owner);
  const lane = laneOf(owner, owner.name, "function");
  return { lane: lane.id, entry: byGraph.get(concrete.graph) ?? recordTrace(concrete, lane) };
}

/** Lists a concrete function that may not have run yet. */
export function list(concrete: df.ConcreteFunction, name: string): void {
  placeOf(concrete, owners.get(concrete) ?? { name });
}

const TYPES = [
  "traceStart",
  "trace",
  "traceError",
  "callStart",
  "call",
  "callError",
  "host",
  "compile",
] as const;

/** Starts to record. Times count from `origin`. */
export function record(origin: number): void {
  df.observe(
    (event) => {
      const duration = "duration" in event ? event.duration : 0;
      const report = (kind: EventKind, lane: number, entry?: Recorded) =>
        sendEvent(kind, lane, entry?.id ?? -1, event.start - origin, duration);

      switch (event.type) {
        case "host":
          return report("host", laneOf(`host ${event.name}`, event.name || "host", "host").id);
        case "traceStart":
        case "traceError":
          return report(event.type, laneOf(event.fn, event.fn.name, "function").id);
        case "trace": {
          const known = byGraph.get(event.concrete.graph);
          const { lane, entry } = placeOf(event.concrete, event.fn);
          // A function that calls itself was first met unfinished.
          if (known) sendTrace(known, lane);
          return report("trace", lane, entry);
        }
        case "compile": {
          const { lane, entry } = placeOf(event.concrete);
          recordPlan(event);
          return report("compile", lane, entry);
        }
        case "callStart": {
          if (event.traced) return;
          const { lane, entry } = placeOf(event.concrete, event.fn);
          if (entry) entry.call = event.snapshot({ maxVariableSize: MAX_VARIABLE_SIZE });
          return report("callStart", lane, entry);
        }
        case "call": {
          const { lane, entry } = placeOf(event.concrete, event.fn);
          return report(event.traced ? "nested" : event.cached ? "hit" : "miss", lane, entry);
        }
        case "callError": {
          if (event.traced) return;
          // A loaded function may have failed for want of a graph, so none is asked for unless it ran.
          const owner = event.fn ?? owners.get(event.concrete!) ?? event.concrete!;
          const lane = laneOf(owner, owner.name, "function").id;
          if (!event.started) report("callStart", lane);
          return report(
            "failed",
            lane,
            event.started ? byGraph.get(event.concrete!.graph) : undefined,
          );
        }
      }
    },
    { types: TYPES },
  );
}
