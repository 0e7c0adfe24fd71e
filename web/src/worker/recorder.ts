// Reports what `observe` sees: functions, their traces, and each call.
import * as df from "defun";
import { EVENT_KINDS, type EventKind, type Lane } from "../protocol.ts";
import { snapshotPlan } from "./compiled.ts";
import { send, sendEvent } from "./outbox.ts";
import { snapshot } from "./snapshot.ts";

// Code that traces in a loop must not drown the page. What is beyond these is only counted.
const MAX_LANES = 100;
const MAX_TRACES_EACH = 50;
const MAX_PLANS_EACH = 8;

export interface Recorded {
  id: number;
  concrete: df.ConcreteFunction;
  /** How often it was compiled. */
  plans: number;
  /** Those of its latest run. */
  args?: readonly unknown[];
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

export function recordPlan({ plan, codeBytes }: df.CompileEvent): void {
  const entry = byGraph.get(plan.graph);
  if (!entry || entry.plans++ >= MAX_PLANS_EACH) return;
  send({ type: "compiled", trace: entry.id, graph: snapshotPlan(plan, codeBytes) });
}

/** Starts to record. Times count from `origin`. Gives a function that stops it. */
export function record(origin: number): () => void {
  return df.observe((event) => {
    const report = (kind: EventKind, lane: number, trace = -1) =>
      sendEvent(EVENT_KINDS.indexOf(kind), lane, trace, event.start - origin, event.duration);

    if (event.type === "host") {
      report("host", laneOf(`host ${event.name}`, event.name || "host", "host").id);
      return;
    }
    const { concrete } = event;
    const owner =
      (event.type === "compile" ? undefined : event.fn) ?? owners.get(concrete) ?? concrete;
    owners.set(concrete, owner);
    const lane = laneOf(owner, owner.name, "function");
    const known = byGraph.get(concrete.graph);
    const entry = known ?? recordTrace(concrete, lane);
    if (event.type === "trace") {
      // A function that calls itself was first met unfinished.
      if (known) sendTrace(known, lane.id);
      report("trace", lane.id, entry?.id);
    } else if (event.type === "compile") {
      report("compile", lane.id, entry?.id);
      recordPlan(event);
    } else if (event.traced) {
      report("nested", lane.id, entry?.id);
    } else {
      if (entry) entry.args = event.args;
      report(event.cached ? "hit" : "miss", lane.id, entry?.id);
    }
  });
}
