// Each function with its traces: their signatures, how often each ran, and why it was made.
import "./traces.css";
import type { ComponentChildren } from "preact";
import type { Lane, TraceView } from "../protocol.ts";
import { pane } from "../state/page.ts";
import { run, view } from "../state/session.ts";
import { counted } from "../ui/format.ts";
import { splitAtChanges } from "./changes.ts";

function Card({ graph, children }: { graph: number; children: ComponentChildren }) {
  const choose = () => {
    view.value.open(graph);
    pane.value = "graph";
  };
  return (
    <button
      type="button"
      class="card"
      aria-pressed={(view.value.trace.value?.graph ?? view.value.path.value[0]) === graph}
      onClick={choose}
    >
      {children}
    </button>
  );
}

function Uses({ trace }: { trace: number }) {
  const { events } = run.value;
  const nested = events.count("trace", trace, "nested");
  const failed = events.count("trace", trace, "failed");
  const ran = events.count("trace", trace, "callStart") > 0;
  return (
    <>
      {run.value.compiled.value.has(trace) && <span class="badge compiled">compiled</span>}
      {nested > 0 && <span class="badge">{counted(nested, "call op")}</span>}
      {(ran || nested === 0) && (
        <span class="badge hits">{counted(events.count("trace", trace, "hit"), "hit")}</span>
      )}
      {failed > 0 && <span class="badge failed">{failed.toLocaleString("en")} failed</span>}
    </>
  );
}

function Trace({ trace, number }: { trace: TraceView; number: number }) {
  const { parameters, changes, reason } = trace;
  return (
    <Card graph={trace.graph}>
      <span class="card-head">
        <b>Trace {number}</b>
        <Uses trace={trace.id} />
      </span>
      <code class="signature">
        {parameters.length === 0 && <span class="aside">no arguments</span>}
        {parameters.map((parameter) => (
          <span key={parameter.name}>
            <i>{parameter.name}: </i>
            {splitAtChanges(parameter, changes).map((text, i) =>
              i % 2 ? <mark key={i}>{text}</mark> : text,
            )}
          </span>
        ))}
        {trace.returns !== "undefined" && <i>→ {trace.returns}</i>}
      </code>
      <span class="reason">
        {changes.length === 0 && reason}
        {changes.map(({ path, from, to }) => (
          <span key={path}>
            {path}: {from} → {to}
          </span>
        ))}
      </span>
    </Card>
  );
}

function Totals({ lane, listed }: { lane: number; listed: number }) {
  const { events } = run.value;
  const traces = Math.max(listed, events.count("lane", lane, "trace"));
  const calls = events.count("lane", lane, "callStart");
  const failed = events.count("lane", lane, "failed");
  return (
    <span class="aside">
      {traces > listed && `${listed} of `}
      {counted(traces, "trace")}
      {calls > 0 && `, ${counted(calls, "call")}`}
      {failed > 0 && `, ${failed.toLocaleString("en")} failed`}
    </span>
  );
}

function TracedFunction({ lane }: { lane: Lane }) {
  const traces = run.value.traces.value.filter((trace) => trace.lane === lane.id);
  return (
    <section aria-label={lane.name}>
      <header>
        <h3>{lane.name}</h3>
        <Totals lane={lane.id} listed={traces.length} />
      </header>
      {traces.map((trace, i) => (
        <Trace key={trace.id} trace={trace} number={i + 1} />
      ))}
    </section>
  );
}

export function Traces() {
  const { lanes, shown, graphs } = run.value;
  const functions = lanes.value.filter(({ kind }) => kind === "function");
  return (
    <section class="pane traces" aria-label="Traces">
      <header>
        <h2>Traces</h2>
      </header>
      <div class="scroll">
        {shown.value.length > 0 && (
          <section aria-label="Graphs">
            {shown.value.map(({ title, graph }) => (
              <Card key={graph} graph={graph}>
                <b>{title}</b>
                <span class="reason">{counted(graphs.value[graph].nodes.length, "node")}</span>
              </Card>
            ))}
          </section>
        )}
        {functions.map((lane) => (
          <TracedFunction key={lane.id} lane={lane} />
        ))}
        {functions.length + shown.value.length === 0 && (
          <p class="empty">Each function that is traced appears here.</p>
        )}
      </div>
    </section>
  );
}
