// The graph on show: where it is, and the ways to look at it.
import "./graph.css";
import { signal } from "@preact/signals";
import { ChevronRight, Download } from "lucide-preact";
import { useMemo } from "preact/hooks";
import type { GraphView } from "../protocol.ts";
import { run, view } from "../state/session.ts";
import type { Colouring } from "../state/view.ts";
import { Button, Choice } from "../ui/button.tsx";
import { download } from "../ui/dom.ts";
import { Canvas } from "./canvas.tsx";
import { byDevice, byKind, byTime } from "./colouring.ts";
import { Details } from "./details.tsx";
import { Inspect, Stepping } from "./toolbar.tsx";

const FORMS = ["Diagram", "Text"] as const;
const form = signal<(typeof FORMS)[number]>("Diagram");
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

function Body({ graph }: { graph: GraphView }) {
  const { step, inspectionFailure } = run.value;
  const { trace, node } = view.value;
  const latest = run.value.profile.value;
  const profile = latest?.trace === trace.value?.id ? latest : undefined;
  const colourings: Colouring[] = ["Kind"];
  if (graph.nodes.some(({ device }) => device)) colourings.push("Device");
  if (profile) colourings.push("Time");
  const colouring =
    colourings.find((one) => one === view.value.colouring.value) ?? colourings.at(-1)!;
  const palette = useMemo(() => {
    if (colouring === "Time") return byTime(graph, profile!);
    return colouring === "Device" ? byDevice(graph) : byKind(graph);
  }, [graph, colouring, profile]);

  return (
    <>
      {step.value ? (
        <Stepping step={step.value} />
      ) : (
        <div class="bar">
          <Inspect trace={trace.value} />
          <span class="spacer" />
          {colourings.length > 1 && (
            <Choice
              label="Colour by"
              options={colourings}
              value={colouring}
              onChange={(choice) => (view.value.colouring.value = choice)}
            />
          )}
          <Button
            icon={Download}
            text="DOT"
            label="Export as DOT"
            onClick={() => download(`${graph.name}.dot`, graph.dot, "text/vnd.graphviz")}
          />
        </div>
      )}
      {inspectionFailure.value && (
        <pre class="failure" role="alert">
          {inspectionFailure.value.message}
        </pre>
      )}
      {form.value === "Text" ? (
        <pre class="scroll listing">{graph.text}</pre>
      ) : (
        <Canvas graph={graph} palette={palette} />
      )}
      {node.value && <Details graph={graph} node={node.value} />}
    </>
  );
}

export function GraphPane() {
  const graph = view.value.graph.value;
  return (
    <section class="pane graph" aria-label="Graph">
      <header>
        <h2>Graph</h2>
        <Breadcrumb />
        <Choice
          label="Show as"
          options={FORMS}
          value={form.value}
          onChange={(f) => (form.value = f)}
        />
      </header>
      {graph ? (
        <Body graph={graph} />
      ) : (
        <p class="empty">Call a traced function to see its graph.</p>
      )}
    </section>
  );
}
