// The colours of nodes by the time that they took, or by their devices.
import type { GraphView, NodeKind, ReportOf } from "../protocol.ts";
import { formatTime } from "../ui/format.ts";

export interface Tint {
  colour: string;
  /** How much of the colour goes into the fill, in percent. */
  strength: number;
  note?: string;
}

export interface Palette {
  /** By node. */
  tints?: Tint[];
  legend: { name: string; colour: string }[];
}

const PLAIN: Tint = { colour: "var(--outline)", strength: 0 };
const DEVICE_COLOURS = ["blue", "amber", "green", "pink", "violet", "teal"];
const KIND_NAMES: Partial<Record<NodeKind, string>> = {
  argument: "argument",
  capture: "capture",
  variable: "variable",
  call: "call",
  control: "branch or loop",
  host: "host",
  fused: "fused",
};

export function byKind({ nodes }: GraphView): Palette {
  const present = Object.entries(KIND_NAMES).filter(([kind]) => nodes.some((n) => n.kind === kind));
  return { legend: present.map(([kind, name]) => ({ name, colour: `var(--${kind})` })) };
}

export function byTime(graph: GraphView, { times, runs }: ReportOf<"profiled">): Palette {
  const own = times.filter((time) => time.graph === graph.id);
  const most = own.reduce((longest, { totalTime }) => Math.max(longest, totalTime), 0);
  const tints = graph.nodes.map(() => PLAIN);
  for (const { node, totalTime } of own) {
    const strength = most > 0 ? Math.round((55 * totalTime) / most) : 0;
    const colour = `color-mix(in srgb, var(--red) ${Math.min(100, 4 * strength)}%, var(--outline))`;
    tints[node] = { colour, strength, note: formatTime(totalTime / runs) };
  }
  return { tints, legend: [{ name: "time in one call", colour: "var(--red)" }] };
}

export function byDevice({ nodes }: GraphView): Palette {
  const numberOf = (device: string) => Number(/\d+$/.exec(device)?.[0] ?? 0);
  const colourOf = (device: string) =>
    `var(--${DEVICE_COLOURS[numberOf(device) % DEVICE_COLOURS.length]})`;
  const devices = [...new Set(nodes.map(({ device }) => device))].filter(Boolean);
  return {
    tints: nodes.map(({ device }) =>
      device ? { colour: colourOf(device), strength: 18, note: device } : PLAIN,
    ),
    legend: devices
      .sort((a, b) => numberOf(a) - numberOf(b))
      .map((name) => ({ name, colour: colourOf(name) })),
  };
}
