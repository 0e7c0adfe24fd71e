// Lays a graph out with dagre. Its time grows much faster than the graph, and long edges pull a
// drawing apart. So a large graph is cut into bands that are laid out one below another, and some
// edges are drawn faintly without its help: those between bands, control edges, those that skip a
// long path, and most of those from a node that feeds many.
import dagre from "@dagrejs/dagre";
import {
  type Box,
  type Edge,
  type Layout,
  type Point,
  type Route,
  type Sketch,
  SMALL_CHARACTER,
} from "./geometry.ts";

const MOST_IN_ONE_PIECE = 400;
const MOST_WITH_ALL_ROUTED = 40;
const LONGEST_SKIP = 5;
const BAND_SIZE = 200;
const MOST_ROUTED_FROM_AN_OP = 3;
const MOST_ROUTED_FROM_AN_INPUT = 1;
const BAND_GAP = 40;
const MARGIN = 24;
const FLAT_WIDTH = 800;

/** The band of each node. One with no inputs goes with its first consumer. */
function assignBands({ nodes, edges }: Sketch): number[] {
  if (nodes.length <= MOST_IN_ONE_PIECE) return nodes.map(() => 0);
  const bands = nodes.map((_, node) => Math.floor(node / BAND_SIZE));
  const placed = new Set(edges.map(({ to }) => to));
  for (const { from, to } of edges) {
    if (!placed.has(from)) bands[from] = bands[to];
    placed.add(from);
  }
  return bands;
}

/** Gives a function for the most edges on any path from one node to another. */
function longestPaths(edges: Edge[]): (from: number, to: number) => number {
  const producers = new Map<number, number[]>();
  for (const { from, to } of edges) producers.set(to, [...(producers.get(to) ?? []), from]);
  const known = new Map<number, Map<number, number>>();
  function distancesTo(node: number): Map<number, number> {
    if (known.has(node)) return known.get(node)!;
    const distances = new Map([[node, 0]]);
    known.set(node, distances);
    for (const producer of producers.get(node) ?? []) {
      for (const [from, length] of distancesTo(producer)) {
        distances.set(from, Math.max(length + 1, distances.get(from) ?? 0));
      }
    }
    return distances;
  }
  return (from, to) => distancesTo(to).get(from)!;
}

/** Dagre gets one edge for each pair of nodes. */
function chooseRouted(all: Edge[], bands: number[]): Set<Edge> {
  const isLarge = bands.length > MOST_WITH_ALL_ROUTED;
  const hasData = new Set(all.flatMap(({ from, to, output }) => (output < 0 ? [] : [from, to])));
  const edges = all.filter(({ from, to, output }) => {
    const isSpare = isLarge && output < 0 && hasData.has(from) && hasData.has(to);
    return bands[from] === bands[to] && !isSpare;
  });
  const longest = longestPaths(edges);
  const consumers = bands.map(() => new Set<number>());
  const fed = new Set(all.map(({ to }) => to));
  const degrees = bands.map(() => 0);
  for (const { from, to } of edges) for (const end of [from, to]) degrees[end]++;
  const canSpare = ({ from, to }: Edge) => {
    const most = fed.has(from) ? MOST_ROUTED_FROM_AN_OP : MOST_ROUTED_FROM_AN_INPUT;
    return longest(from, to) > LONGEST_SKIP || consumers[from].size >= most;
  };
  return new Set(
    edges.filter((edge) => {
      const { from, to } = edge;
      // A node keeps one edge, or it would float to the top.
      const isLeftOut =
        consumers[from].has(to) ||
        (isLarge && degrees[to] > 1 && degrees[from] > 1 && canSpare(edge));
      if (isLeftOut) for (const end of [from, to]) degrees[end]--;
      else consumers[from].add(to);
      return !isLeftOut;
    }),
  );
}

function layOutBand(sketch: Sketch, members: number[], edges: Edge[], sideways: boolean) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({
    rankdir: sideways ? "LR" : "TB",
    nodesep: sideways ? 14 : 24,
    edgesep: 14,
    ranksep: 30,
  });
  for (const node of members) graph.setNode(String(node), { ...sketch.nodes[node] });
  for (const { from, to, label } of edges) {
    const size = { width: label.length * SMALL_CHARACTER, height: label ? 12 : 0 };
    graph.setEdge(String(from), String(to), { ...size, labelpos: "c" });
  }
  dagre.layout(graph);
  return graph;
}

/** From the far side of one box to the near side of another. */
function directRoute(from: Box, to: Box, sideways: boolean): Point[] {
  const beside = ({ x, y, width, height }: Box, side: number, gap: number) =>
    sideways
      ? { x: x + side * (width / 2 + gap), y: y + height / 4 }
      : { x: x + width / 4, y: y + side * (height / 2 + gap) };
  return [beside(from, 1, 0), beside(from, 1, 16), beside(to, -1, 16), beside(to, -1, 0)];
}

function arrange(sketch: Sketch, sideways: boolean): Layout {
  const bands = assignBands(sketch);
  const routed = chooseRouted(sketch.edges, bands);
  const pieces = [...new Set(bands.toSorted((a, b) => a - b))].map((band) => {
    const members = [...bands.keys()].filter((node) => bands[node] === band);
    const edges = [...routed].filter(({ from }) => bands[from] === band);
    return { members, edges, graph: layOutBand(sketch, members, edges, sideways) };
  });

  const width = Math.max(0, ...pieces.map(({ graph }) => graph.graph().width)) + 2 * MARGIN;
  const boxes: Box[] = [];
  const routes: Route[] = [];
  let top = MARGIN;
  for (const { members, edges, graph } of pieces) {
    const left = (width - graph.graph().width) / 2;
    const place = ({ x, y }: Point) => ({ x: x + left, y: y + top });
    for (const node of members) {
      boxes[node] = { ...sketch.nodes[node], ...place(graph.node(String(node))) };
    }
    for (const edge of edges) {
      const laid = graph.edge(String(edge.from), String(edge.to));
      routes.push({
        ...edge,
        points: laid.points.map(place),
        labelAt: place(edge.label ? laid : laid.points[1]),
      });
    }
    top += graph.graph().height + BAND_GAP;
  }
  for (const edge of sketch.edges) {
    if (routed.has(edge)) continue;
    routes.push({ ...edge, points: directRoute(boxes[edge.from], boxes[edge.to], sideways) });
  }
  return { width, height: top - BAND_GAP + MARGIN, boxes, routes };
}

/** It flows downwards, unless it is so flat that it is much smaller sideways. */
export function layOut(sketch: Sketch): Layout {
  const upright = arrange(sketch, false);
  if (upright.width < Math.max(FLAT_WIDTH, 3 * upright.height)) return upright;
  if (sketch.nodes.length > MOST_IN_ONE_PIECE) return upright;
  const sideways = arrange(sketch, true);
  return Math.max(sideways.width, sideways.height) < 0.7 * upright.width ? sideways : upright;
}
