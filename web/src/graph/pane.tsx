// The graph on show: where it is, and the ways to look at it.
import "./graph.css";
import { ChevronRight, Download } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { Failed } from "../output/failure.tsx";
import type { GraphView } from "../protocol.ts";
import { run, view } from "../state/session.ts";
import { type Colouring, FORMS, type Form } from "../state/view.ts";
import { Button, Choice } from "../ui/button.tsx";
import { download, useKeptFocus } from "../ui/dom.ts";
import { Canvas } from "./canvas.tsx";
import { byDevice, byKind, byTime } from "./colouring.ts";
import { Details } from "./details.tsx";
import { Memory } from "./memory.tsx";
import { Placement } from "./placement.tsx";
import { StepTimes } from "./step-times.tsx";
import { Inspect, obstacleTo, Stepping } from "./toolbar.tsx";

// A recursion can be far deeper than a breadcrumb is wide.
const MAX_CRUMBS = 6;

function Breadcrumb() {
  const path = view.value.path.value;
  const depths = [...path.keys()].filter(
    (depth) => depth === 0 || path.length - depth < MAX_CRUMBS,
  );
  return (
    <nav class="breadcrumb" aria-label="Breadcrumb">
      {depths.map((depth, i) => (
        <button
          type="button"
          key={depth}
          aria-current={depth === path.length - 1 ? "location" : undefined}
          onClick={() => view.value.climb(depth)}
        >
          {i > 0 && <ChevronRight size={13} aria-hidden />}
          {depth > i && i === 1 && "… "}
          {run.value.graphs.value[path[depth]].name}
        </button>
      ))}
    </nav>
  );
}

function usePalette(graph: GraphView) {
  const latest = run.value.profile.value;
  const profile = latest?.trace === view.value.trace.value?.id && !graph.plan ? latest : undefined;
  const options: Colouring[] = ["Kind"];
  const inherited = view.value.callers.value.findLast((node) => node?.devices.length)?.devices;
  if (inherited || graph.nodes.some(({ devices }) => devices.length)) options.push("Device");
  if (profile) options.push("Time");
  // A compiled graph has no chooser.
  const value =
    options.find((one) => !graph.plan && one === view.value.colouring.value) ?? options.at(-1)!;
  const palette = useMemo(() => {
    if (value === "Time") return byTime(graph, profile!);
    return value === "Device" ? byDevice(graph, inherited ?? []) : byKind(graph);
  }, [graph, value, profile, inherited]);
  const onChange = (choice: Colouring) => (view.value.colouring.value = choice);
  const chooser = options.length > 1 && (
    <Choice label="Colour by" {...{ options, value, onChange }} />
  );
  return { palette, chooser };
}

function Caveats() {
  const text = run.value.caveats.value.join(" ");
  if (!text) return null;
  return (
    <p class="caveats" role="note">
      {text}
    </p>
  );
}

function NotCompiled() {
  const { isInspecting, inspectionFailure } = run.value;
  const obstacle = obstacleTo(view.value.trace.value);
  if (isInspecting.value) return <p class="empty">Compiling…</p>;
  if (inspectionFailure.value) return <Failed failure={inspectionFailure.value} />;
  return <p class="empty">Not compiled. {obstacle ?? "The executor runs it as traced"}.</p>;
}

function Body({ graph }: { graph: GraphView }) {
  const { step, inspectionFailure } = run.value;
  const { trace, node, form } = view.value;
  const { name, written, plan } = graph;
  const { palette, chooser } = usePalette(graph);
  if (form.value === "Compiled" && !plan) return <NotCompiled />;
  const overview = plan?.isForGpu ? <Placement graph={graph} /> : !step.value && <StepTimes />;
  return (
    <>
      {plan && <Memory graph={graph} plan={plan} />}
      {written && step.value && <Stepping step={step.value} />}
      {written && !step.value && (
        <div class="bar">
          <Inspect trace={trace.value} />
          <span class="spacer" />
          {chooser}
          <Button
            icon={Download}
            text="DOT"
            label="Export as DOT"
            onClick={() => download(`${name}.dot`, written.dot, "text/vnd.graphviz")}
          />
        </div>
      )}
      {inspectionFailure.value && <Failed failure={inspectionFailure.value} />}
      {form.value === "Text" ? (
        <pre class="scroll listing">{written?.text}</pre>
      ) : (
        <Canvas graph={graph} palette={palette} />
      )}
      {node.value ? <Details graph={graph} node={node.value} /> : overview}
    </>
  );
}

/** A trace that never got hot is compiled when the user asks to see it so. */
function show(form: Form): void {
  const { trace, compiled } = view.value;
  view.value.show(form);
  if (form === "Compiled" && compiled.value === undefined && !obstacleTo(trace.value)) {
    run.value.inspect({ type: "compile", trace: trace.value!.id });
  }
}

export function GraphPane() {
  const graph = view.value.graph.value;
  const section = useKeptFocus(".bar button, [role=application]");
  return (
    <section class="pane graph" aria-label="Graph" ref={section}>
      <header>
        <h2>Graph</h2>
        <Breadcrumb />
        {graph && (
          <Choice label="Show as" options={FORMS} value={view.value.form.value} onChange={show} />
        )}
      </header>
      <Caveats />
      {graph ? (
        <Body graph={graph} />
      ) : (
        <p class="empty">Call a traced function to see its graph.</p>
      )}
    </section>
  );
}
