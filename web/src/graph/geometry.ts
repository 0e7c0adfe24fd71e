// The sizes and outlines of nodes, and what the layout takes and gives. All text is monospaced, so
// nothing has to be measured.
import type { GraphView, NodeKind, NodeView } from "../protocol.ts";
import { clip } from "../ui/format.ts";

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/** `x` and `y` are its centre. */
export type Box = Point & Size;

export interface Edge {
  from: number;
  to: number;
  /** Which output of `from` it carries; -1 for a control edge. */
  output: number;
  label: string;
}

export interface Sketch {
  nodes: Size[];
  edges: Edge[];
}

export interface Route extends Edge {
  points: Point[];
  /** Absent for an edge that was left out of the layout. */
  labelAt?: Point;
}

export interface Layout extends Size {
  boxes: Box[];
  routes: Route[];
}

const TITLE_CHARACTER = 7.2;
export const SMALL_CHARACTER = 6;
const MAX_CHARACTERS = 32;

export const captionOf = ({ title, subtitle }: NodeView): [string, string] => [
  // The end of a path such as "model/dense/kernel" says the most.
  title.length > MAX_CHARACTERS ? `…${title.slice(1 - MAX_CHARACTERS)}` : title,
  clip(subtitle, MAX_CHARACTERS),
];

function sizeOf(node: NodeView): Size {
  const [title, subtitle] = captionOf(node);
  const text = Math.max(title.length * TITLE_CHARACTER, subtitle.length * SMALL_CHARACTER);
  const padding = ["op", "constant", "access", "fused"].includes(node.kind) ? 24 : 40;
  return { width: Math.max(52, text + padding), height: subtitle ? 42 : 30 };
}

export function sketchOf({ nodes }: GraphView): Sketch {
  const edges = nodes.flatMap(({ inputs, controlInputs }, to) => [
    ...inputs.map(({ node: from, output }) => {
      // A variable's handle is written as a reference, which is shorter.
      const type = nodes[from].outputTypes[output].replace(/^resource<(.*)>$/, "&$1");
      return { from, to, output, label: clip(type, MAX_CHARACTERS) };
    }),
    ...controlInputs.map((from) => ({ from, to, output: -1, label: "" })),
  ]);
  return { nodes: nodes.map(sizeOf), edges };
}

function rounded(x: number, y: number, radius: number): string {
  const arc = `A${radius} ${radius} 0 0 1`;
  return (
    `M${radius - x} ${-y}H${x - radius}${arc} ${x} ${radius - y}V${y - radius}${arc} ${x - radius} ${y}` +
    `H${radius - x}${arc} ${-x} ${y - radius}V${radius - y}${arc} ${radius - x} ${-y}Z`
  );
}

/** An SVG path around the origin. Kinds differ in shape, so that colour is free to mean more. */
export function outlineOf(kind: NodeKind, { width, height }: Size): string {
  const [x, y] = [width / 2, height / 2];
  switch (kind) {
    case "argument":
    case "capture":
    case "result":
      return rounded(x, y, y);
    case "variable": {
      const arc = `A7 ${y} 0 0`;
      const side = `M${7 - x} ${-y}H${x - 7}${arc} 1 ${x - 7} ${y}H${7 - x}${arc} 1 ${7 - x} ${-y}Z`;
      return `${side}M${x - 7} ${y}${arc} 1 ${x - 7} ${-y}`;
    }
    case "host":
      return `M${10 - x} ${-y}H${x}L${x - 10} ${y}H${-x}Z`;
    case "control":
      return `M${12 - x} ${-y}H${x - 12}L${x} 0L${x - 12} ${y}H${12 - x}L${-x} 0Z`;
    case "call":
      return `${rounded(x, y, 4)}M${7 - x} ${-y}V${y}M${x - 7} ${-y}V${y}`;
    default:
      return rounded(x, y, 6);
  }
}

/** An SVG path from the first point to the last, which bends at the others. */
export function curveThrough(points: Point[]): string {
  const at = ({ x, y }: Point) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const between = (a: Point, b: Point) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
  const bends = points
    .slice(1, -1)
    .map((point, i) => `Q${at(point)} ${at(between(point, points[i + 2]))}`);
  return `M${at(points[0])}L${at(between(points[0], points[1]))}${bends.join("")}L${at(points.at(-1)!)}`;
}
