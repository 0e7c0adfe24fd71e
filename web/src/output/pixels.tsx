// Pictures and heatmaps.
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { formatCell } from "../../examples/lib/format.js";

const SMALL_SIDE = 56;
const HEATMAP_SIDE = 240;
const MAX_LABELS = 40;

// Samples of viridis, by Stéfan van der Walt and Nathaniel Smith (CC0).
const RAMP = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];

interface PictureProps {
  label: string;
  height: number;
  width: number;
  rgba: Uint8ClampedArray<ArrayBuffer>;
  /** The size of a pixel. By default, a small picture is enlarged. */
  scale?: number;
}

export function Picture({ label, height, width, rgba, scale }: PictureProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    if (rgba.length === 0) return;
    canvas.current!.getContext("2d")!.putImageData(new ImageData(rgba, width, height), 0, 0);
  }, [rgba, width, height]);
  const shown = width * (scale ?? Math.ceil(SMALL_SIDE / Math.max(height, width)));
  return (
    <canvas
      ref={canvas}
      class="picture"
      role="img"
      aria-label={label}
      {...{ width, height }}
      style={{ width: `${shown}px` }}
    />
  );
}

/** A value that is not finite stays transparent. */
function toColours(values: Float64Array) {
  const finite = values.filter(Number.isFinite);
  const least = finite.reduce((a, b) => Math.min(a, b), finite[0]);
  const most = finite.reduce((a, b) => Math.max(a, b), finite[0]);
  const rgba = new Uint8ClampedArray(4 * values.length);
  values.forEach((value, i) => {
    if (!Number.isFinite(value)) return;
    const place = ((value - least) / (most - least) || 0) * (RAMP.length - 1);
    const below = Math.min(Math.floor(place), RAMP.length - 2);
    const mix = (low: number, c: number) => low + (RAMP[below + 1][c] - low) * (place - below);
    rgba.set([...RAMP[below].map(mix), 255], 4 * i);
  });
  return { rgba, least, most };
}

interface HeatmapProps {
  title: string;
  height: number;
  width: number;
  values: Float64Array;
  rows?: string[];
  columns?: string[];
}

function Labels({ names, along }: { names: string[]; along: "rows" | "columns" }) {
  const shown = names.length > MAX_LABELS ? [] : names;
  return (
    <div class={shown.some(({ length }) => length > 2) ? `${along} long` : along}>
      {shown.map((name, i) => (
        <span key={i}>{name}</span>
      ))}
    </div>
  );
}

export function Heatmap({ title, height, width, values, rows = [], columns = [] }: HeatmapProps) {
  const { rgba, least, most } = useMemo(() => toColours(values), [values]);
  const scale = Math.max(1, Math.min(22, Math.floor(HEATMAP_SIDE / Math.max(height, width))));
  function tell(event: PointerEvent): void {
    const target = event.target as HTMLElement;
    if (target.tagName !== "CANVAS") return;
    const row = Math.floor((event.offsetY / target.clientHeight) * height);
    const column = Math.floor((event.offsetX / target.clientWidth) * width);
    const place = `${rows[row] ?? row}, ${columns[column] ?? column}`;
    target.title = `${place}: ${formatCell(values[row * width + column])}`;
  }
  const gradient = `linear-gradient(to top, ${RAMP.map((colour) => `rgb(${colour})`)})`;
  return (
    <div class="heatmap" onPointerMove={tell}>
      <Labels names={rows} along="rows" />
      <Picture label={title} {...{ height, width, rgba, scale }} />
      <div class="scale" style={{ borderImageSource: gradient }}>
        <span>{formatCell(most)}</span>
        <span>{formatCell(least)}</span>
      </div>
      <Labels names={columns} along="columns" />
    </div>
  );
}
