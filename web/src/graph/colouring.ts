// The colours of nodes by the time that they took, or by their devices.
import type { GraphView, NodeKind, ReportOf } from "../protocol.ts";
import { formatTime } from "../ui/format.ts";

interface Caption {
  name: string;
  colour: string;
}

export interface Tint {
  colour: string;
  /** How much of the colour goes into the fill, in percent. */
  strength: number;
  /** Tags at its corner. */
  notes?: Caption[];
}

export interface Palette {
  /** By node. */
  tints?: Tint[];
  legend: Caption[];
}

const PLAIN: Tint = { colour: "var(--outline)", strength: 0 };
const DEVICE_COLOURS = ["blue", "amber", "green", "pink", "violet", "teal"];
const GPU = "gpu:0";
const MAX_TAGS = 4;
const KIND_NAMES: Partial<Record<NodeKind, string>> = {
  argument: "argument",
  capture: "capture",
  variable: "variable",
  call: "call",
  control: "control flow",
  host: "host",
  fused: "fused",
};

export function byKind({ nodes }: GraphView): Palette {
  const present = Object.entries(KIND_NAMES).filter(([kind]) => nodes.some((n) => n.kind === kind));
  return { legend: present.map(([kind, name]) => ({ name, colour: `var(--${kind})` })) };
}

export function byTime(graph: GraphView, { times }: ReportOf<"profiled">): Palette {
  const own = times.filter((time) => time.graph === graph.id);
  const most = own.reduce((longest, { totalTime }) => Math.max(longest, totalTime), 0);
  const tints = graph.nodes.map(() => PLAIN);
  for (const { node, totalTime } of own) {
    const strength = most > 0 ? Math.round((55 * totalTime) / most) : 0;
    const colour = `color-mix(in srgb, var(--red) ${Math.min(100, 4 * strength)}%, var(--outline))`;
    tints[node] = { colour, strength, notes: [{ name: formatTime(totalTime), colour }] };
  }
  return { tints, legend: [{ name: "time in one call, uncompiled", colour: "var(--red)" }] };
}

/** A node with no device of its own runs on those of its caller, which are `inherited`. */
export function byDevice({ nodes, plan }: GraphView, inherited: string[]): Palette {
  // The GPU comes before the CPUs.
  const numberOf = (device: string) => (device === GPU ? -1 : Number(device.split(":")[1]));
  const captionOf = (name: string) => {
    const hue = name === GPU ? "green" : DEVICE_COLOURS[numberOf(name) % DEVICE_COLOURS.length];
    return { name, colour: `var(--${hue})` };
  };
  const places = nodes.map(({ devices, kind, reason }) => {
    // The CPU only passes a variable's value on, and a tag would suggest that it leaves the GPU.
    if (plan) return kind === "access" && !reason ? [] : devices;
    return devices.length > 0 ? devices : inherited;
  });
  const tints = places.map((devices): Tint => {
    const notes = devices.slice(0, MAX_TAGS).map(captionOf);
    return notes.length === 1 ? { ...notes[0], strength: 18, notes } : { ...PLAIN, notes };
  });
  const all = [...new Set(places.flat())].sort((a, b) => numberOf(a) - numberOf(b));
  return { tints, legend: all.map(captionOf) };
}
