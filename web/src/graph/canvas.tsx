// The drawing on show, with what the pointer and the keys do to it.
import { Download, Maximize, Minus, Plus } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { GraphView } from "../protocol.ts";
import { run, view } from "../state/session.ts";
import { Button } from "../ui/button.tsx";
import { download, useSize } from "../ui/dom.ts";
import { counted } from "../ui/format.ts";
import { Camera } from "./camera.ts";
import type { Palette } from "./colouring.ts";
import { Drawing, Overlay } from "./drawing.tsx";
import { toSvg } from "./export.tsx";
import type { Layout } from "./geometry.ts";
import { follow, type Sight } from "./sight.ts";
import { useLayout } from "./use-layout.ts";

const ZOOM_STEP = 1.4;
const HELP = "The arrow keys select a node, Enter opens it, Backspace goes up, and + - 0 zoom.";

/** Of a branch or a loop, it opens the function that has the most in it. */
function openSelected(): void {
  const size = ({ graph }: { graph: number }) => run.value.graphs.value[graph].nodes.length;
  const largest = view.value.node.value?.functions.toSorted((a, b) => size(b) - size(a))[0];
  if (largest) view.value.enter(largest.graph);
}

function nodeUnder({ target }: Event): number {
  return Number((target as Element).closest<SVGElement>("[data-node]")?.dataset.node ?? -1);
}

/** The first click brings up the node's details, so the second may land anywhere. */
function openOnDoubleClick(): () => void {
  let isOnNode = false;
  function listen(event: MouseEvent): void {
    if (event.detail === 2 && isOnNode) {
      event.stopPropagation();
      openSelected();
    }
    isOnNode = event.detail === 1 && nodeUnder(event) >= 0;
  }
  window.addEventListener("click", listen, { capture: true });
  return () => window.removeEventListener("click", listen, { capture: true });
}

interface CanvasProps {
  graph: GraphView;
  palette: Palette;
}

function Stage({ graph, layout, palette }: CanvasProps & { layout: Layout | undefined }) {
  const svg = useRef<SVGSVGElement>(null);
  const holder = useRef<HTMLDivElement>(null);
  const camera = useRef<Camera | undefined>(undefined);
  const [sight, setSight] = useState<Sight | undefined>(undefined);
  const size = useSize(holder);
  const isVisible = size.width > 0;
  const { selected, line, path } = view.value;
  const marked = [...graph.nodes.keys()].filter((i) => graph.nodes[i].lines.includes(line.value));
  const focus = selected.value >= 0 ? selected.value : marked[0];
  const values = view.value.values.value;
  const drawing = useMemo(
    () =>
      layout &&
      sight && <Drawing key={graph} {...{ graph, layout, sight }} tints={palette.tints} />,
    [graph, layout, palette, sight],
  );

  useLayoutEffect(() => {
    const onMove = (visible: Sight) => setSight((old) => follow(old, visible));
    camera.current = layout && isVisible ? new Camera(svg.current!, layout, onMove) : undefined;
    camera.current?.begin();
  }, [layout, isVisible]);
  useLayoutEffect(() => {
    camera.current?.refit();
    if (layout?.boxes[focus]) camera.current?.reveal(layout.boxes[focus]);
  }, [layout, size, focus]);
  useEffect(openOnDoubleClick, []);

  const { length } = graph.nodes;
  const next = () => view.value.select((selected.value + 1) % length);
  const previous = () => view.value.select((Math.max(0, selected.value) + length - 1) % length);
  const zoomIn = () => camera.current?.zoomBy(ZOOM_STEP);
  const zoomOut = () => camera.current?.zoomBy(1 / ZOOM_STEP);
  const fit = () => camera.current?.fit();
  const keys: Record<string, () => unknown> = {
    ArrowDown: next,
    ArrowRight: next,
    ArrowUp: previous,
    ArrowLeft: previous,
    Enter: openSelected,
    Backspace: () => path.value.length > 1 && view.value.climb(path.value.length - 2),
    Escape: () => view.value.select(-1),
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: fit,
  };
  function onKeyDown(event: KeyboardEvent): void {
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  }
  function save(): void {
    const file = toSvg(graph, layout!, palette);
    download(`${graph.name}.svg`, file, "image/svg+xml");
  }

  return (
    <div class="stage" ref={holder}>
      <svg
        ref={svg}
        role="application"
        tabindex={0}
        aria-label={`The graph of ${graph.name}. ${HELP}`}
        onKeyDown={onKeyDown}
        onClick={(event) => view.value.select(nodeUnder(event))}
      >
        <g>
          {drawing}
          {layout && sight && (
            <Overlay
              sight={sight}
              layout={layout}
              selected={selected.value}
              marked={marked}
              valuesOf={(node) => values?.get(node)}
            />
          )}
        </g>
      </svg>
      {!layout && <p class="empty waiting">Laying out {counted(length, "node")}…</p>}
      <ul class="legend">
        {palette.legend.map(({ name, colour }) => (
          <li key={name} style={{ "--tint": colour }}>
            {name}
          </li>
        ))}
      </ul>
      <div class="tools">
        <Button icon={Plus} label="Zoom in" onClick={zoomIn} />
        <Button icon={Minus} label="Zoom out" onClick={zoomOut} />
        <Button icon={Maximize} label="Fit the graph" onClick={fit} />
        <Button icon={Download} label="Export as SVG" disabled={!layout} onClick={save} />
      </div>
    </div>
  );
}

export function Canvas({ graph, palette }: CanvasProps) {
  const layout = useLayout(graph);
  if (layout === "failed") return <p class="empty">This graph could not be laid out. Try Text.</p>;
  return <Stage graph={graph} layout={layout} palette={palette} />;
}
