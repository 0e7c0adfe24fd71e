// Every call, trace and host callback of the run, in a row for each function.
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { TimelineEvent } from "../state/events.ts";
import { isDark } from "../state/page.ts";
import type { Run } from "../state/run.ts";
import { run, view } from "../state/session.ts";
import { useSize } from "../ui/dom.ts";
import { counted, formatTime } from "../ui/format.ts";
import { AXIS_HEIGHT, eventAt, LEGEND, paint, ROW_HEIGHT } from "./paint.ts";

const PAN_STEP = 60;

function Chart({ of, onPoint }: { of: Run; onPoint: (event?: TimelineEvent) => void }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width } = useSize(canvas);
  const [{ k, x }, setTransform] = useState(zoomIdentity);
  const behaviour = useMemo(() => zoom<HTMLCanvasElement, unknown>().scaleExtent([1, 1e6]), []);
  const { events, lanes } = of;
  const rows = lanes.value.length;
  const height = AXIS_HEIGHT + rows * ROW_HEIGHT;
  const duration = (Math.max(events.end, 1) * 1.02) / k;
  const scale = { start: (-x / width) * duration, duration, width };

  useEffect(() => {
    behaviour
      .translateExtent([
        [0, -Infinity],
        [width, Infinity],
      ])
      .on("zoom", (event: D3ZoomEvent<Element, unknown>) => setTransform(event.transform));
    select(canvas.current!).call(behaviour);
  }, [behaviour, width]);

  useEffect(() => {
    if (width > 0) paint(canvas.current!, events, rows, scale);
  }, [events.version.value, isDark.value, rows, k, x, width]);

  function onKeyDown(event: KeyboardEvent): void {
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    const shift = { ArrowLeft: PAN_STEP, ArrowRight: -PAN_STEP }[event.key];
    if (factor) behaviour.scaleBy(select(canvas.current!), factor);
    if (shift) behaviour.translateBy(select(canvas.current!), shift / k, 0);
  }
  const under = ({ offsetX, offsetY }: MouseEvent) => eventAt(events, scale, offsetX, offsetY);
  function choose(event: MouseEvent): void {
    const trace = of.traces.value[under(event)?.trace ?? -1];
    if (trace) view.value.open(trace.graph);
  }

  return (
    <div class="scroll chart">
      <ul style={{ paddingTop: `${AXIS_HEIGHT}px`, lineHeight: `${ROW_HEIGHT}px` }}>
        {lanes.value.map(({ id, name, kind }) => (
          <li key={id} class={kind} title={name}>
            {name}
          </li>
        ))}
      </ul>
      <canvas
        ref={canvas}
        style={{ height: `${height}px` }}
        tabIndex={0}
        aria-label="Events over time. Plus and minus zoom, and the arrow keys pan."
        onKeyDown={onKeyDown}
        onPointerMove={(event) => onPoint(under(event))}
        onPointerLeave={() => onPoint()}
        onClick={choose}
      />
    </div>
  );
}

function Summary({ pointed }: { pointed?: TimelineEvent }) {
  const { events } = run.value;
  if (pointed) {
    const { kind, start, duration } = pointed;
    return `${LEGEND[kind].name} at ${formatTime(start)}, for ${formatTime(duration)}`;
  }
  const total = events.version.value > 0 ? events.total : 0;
  const kept = events.length < total ? `${events.length.toLocaleString("en")} of ` : "";
  return kept + counted(total, "event");
}

export function Timeline() {
  const [pointed, setPointed] = useState<TimelineEvent | undefined>(undefined);
  return (
    <section class="pane timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        <span class="aside">
          <Summary pointed={pointed} />
        </span>
        <span class="spacer" />
        <ul class="legend">
          {Object.values(LEGEND).map(({ name, colour }) => (
            <li key={name} style={{ "--tint": `var(--${colour})` }}>
              {name}
            </li>
          ))}
        </ul>
      </header>
      {run.value.lanes.value.length > 0 ? (
        <Chart key={run.value} of={run.value} onPoint={setPointed} />
      ) : (
        <p class="empty">Calls, traces and host callbacks appear here as they happen.</p>
      )}
    </section>
  );
}
