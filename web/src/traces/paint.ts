// Draws the timeline. Events are gathered by pixel first, so their number hardly matters.
import type { SpanKind } from "../protocol.ts";
import type { EventLog, TimelineEvent } from "../state/events.ts";
import { themeColour } from "../ui/dom.ts";
import { formatTime } from "../ui/format.ts";

export const ROW_HEIGHT = 20;
export const AXIS_HEIGHT = 20;
const LEAST_WIDTH = 3;
const TICK_SPACING = 90;

/** Where events share a pixel, the one that is later here shows. */
export const LEGEND: Record<SpanKind, { name: string; colour: string }> = {
  hit: { name: "hit", colour: "green" },
  miss: { name: "first run", colour: "blue" },
  failed: { name: "failed", colour: "red" },
  host: { name: "host", colour: "pink" },
  nested: { name: "call op", colour: "violet" },
  trace: { name: "trace", colour: "amber" },
  compile: { name: "compile", colour: "text" },
};

const KINDS = Object.keys(LEGEND) as SpanKind[];
const RANKS = new Map(KINDS.map((kind, i) => [kind, i + 1]));

/** The stretch of time that is on show, and its width in pixels. */
export interface Scale {
  start: number;
  duration: number;
  width: number;
}

const toPixel = (time: number, { start, duration, width }: Scale) =>
  Math.floor(((time - start) / duration) * width);

const rightOf = (event: TimelineEvent, left: number, scale: Scale) =>
  Math.max(left + LEAST_WIDTH, toPixel(event.start + event.duration, scale));

function paintAxis(context: CanvasRenderingContext2D, scale: Scale, height: number): void {
  const rough = (scale.duration * TICK_SPACING) / scale.width;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough)!;
  const [ink, rule] = [themeColour("muted"), themeColour("border")];
  const first = Math.max(0, Math.ceil(scale.start / step));
  // Far into a run, three digits would not tell the ticks apart.
  const isRelative = first > 100;
  context.font = `10px ${getComputedStyle(context.canvas).fontFamily}`;
  for (let tick = first; tick * step < scale.start + scale.duration; tick++) {
    const x = toPixel(tick * step, scale);
    const relative = isRelative && tick > first;
    context.fillStyle = rule;
    context.fillRect(x, 0, 1, height);
    context.fillStyle = ink;
    const time = tick === 0 ? "0" : formatTime((relative ? tick - first : tick) * step);
    context.fillText(relative ? `+${time}` : time, x + 4, 13);
  }
}

export function paint(canvas: HTMLCanvasElement, log: EventLog, rows: number, scale: Scale): void {
  const { width } = scale;
  const height = AXIS_HEIGHT + rows * ROW_HEIGHT;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d")!;
  context.scale(devicePixelRatio, devicePixelRatio);
  paintAxis(context, scale, height);

  const pixels = new Uint8Array(rows * width);
  log.forEach((event) => {
    const left = toPixel(event.start, scale);
    const rank = RANKS.get(event.kind)!;
    const row = event.lane * width;
    const end = row + Math.min(width, rightOf(event, left, scale));
    for (let at = row + Math.max(0, left); at < end; at++) if (pixels[at] < rank) pixels[at] = rank;
  });

  const colours = KINDS.map((kind) => themeColour(LEGEND[kind].colour));
  for (let row = 0; row < rows; row++) {
    for (let x = 0, from = 0; x < width; x++) {
      const rank = pixels[row * width + x];
      if (x + 1 < width && pixels[row * width + x + 1] === rank) continue;
      if (rank) {
        context.fillStyle = colours[rank - 1];
        context.fillRect(from, AXIS_HEIGHT + row * ROW_HEIGHT + 4, x + 1 - from, ROW_HEIGHT - 8);
      }
      from = x + 1;
    }
  }
}

/** The event that shows at a point of the canvas. */
export function eventAt(log: EventLog, scale: Scale, x: number, y: number) {
  const lane = Math.floor((y - AXIS_HEIGHT) / ROW_HEIGHT);
  let found: TimelineEvent | undefined;
  log.forEach((event) => {
    if (event.lane !== lane) return;
    const left = toPixel(event.start, scale);
    if (x < left - 1 || x > rightOf(event, left, scale) + 1) return;
    if (!found || RANKS.get(event.kind)! > RANKS.get(found.kind)!) found = { ...event };
  });
  return found;
}
