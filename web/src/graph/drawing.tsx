// A graph in SVG. The drawing itself is made once; what changes with each click lies on top of it.
import type { GraphView, NodeView, TensorPreview } from "../protocol.ts";
import { clip } from "../ui/format.ts";
import type { Tint } from "./colouring.ts";
import {
  type Box,
  captionOf,
  curveThrough,
  type Layout,
  outlineOf,
  type Point,
  type Route,
  SMALL_CHARACTER,
} from "./geometry.ts";

const at = ({ x, y }: Point) => `translate(${x} ${y})`;

interface TagProps {
  class: string;
  text: string;
  centre: Point;
  /** The fewest characters that it has room for. */
  least?: number;
}

function Tag({ class: name, text, centre, least = 0 }: TagProps) {
  const width = Math.max(text.length, least) * SMALL_CHARACTER + 6;
  return (
    <g class={name} transform={at(centre)}>
      <rect x={-width / 2} y={-7} width={width} height={14} rx={4} />
      <text class="small" y={3.5}>
        {text}
      </text>
    </g>
  );
}

function Node({
  node,
  index,
  box,
  tint,
}: {
  node: NodeView;
  index: number;
  box: Box;
  tint?: Tint;
}) {
  const [title, subtitle] = captionOf(node);
  return (
    <g
      class={`node ${node.kind}`}
      data-node={index}
      transform={at(box)}
      style={tint && { "--tint": tint.colour, "--strength": `${tint.strength}%` }}
    >
      <path d={outlineOf(node.kind, box)} />
      <text y={subtitle ? -2 : 4}>{title}</text>
      {subtitle && (
        <text class="small" y={12}>
          {subtitle}
        </text>
      )}
      {tint?.note && (
        <Tag
          class="note"
          text={tint.note}
          centre={{ x: box.width / 2 - 4, y: -box.height / 2 - 2 }}
        />
      )}
    </g>
  );
}

const edgeClass = ({ output, labelAt }: Route) =>
  `edge${output < 0 ? " control" : ""}${labelAt ? "" : " loose"}`;

interface DrawingProps {
  graph: GraphView;
  layout: Layout;
  /** By node. Without them, each has the colour of its kind. */
  tints?: Tint[];
}

export function Drawing({ graph, layout: { boxes, routes }, tints }: DrawingProps) {
  return (
    <g class="drawing">
      <marker
        id="arrow"
        refX={7}
        refY={3.5}
        markerWidth={8}
        markerHeight={7}
        orient="auto"
        markerUnits="userSpaceOnUse"
      >
        <path d="M0 0L7 3.5L0 7Z" />
      </marker>
      {routes.map((route, i) => (
        <path
          key={i}
          class={edgeClass(route)}
          d={curveThrough(route.points)}
          marker-end="url(#arrow)"
        />
      ))}
      {routes.map(
        ({ label, labelAt }, i) =>
          label &&
          labelAt && (
            <text key={i} class="small label" x={labelAt.x} y={labelAt.y + 3}>
              {label}
            </text>
          ),
      )}
      {graph.nodes.map((node, i) => (
        <Node key={i} node={node} index={i} box={boxes[i]} tint={tints?.[i]} />
      ))}
    </g>
  );
}

interface OverlayProps {
  layout: Layout;
  selected: number;
  marked: number[];
  valuesOf: (node: number) => TensorPreview[] | undefined;
}

export function Overlay({ layout: { boxes, routes }, selected, marked, valuesOf }: OverlayProps) {
  const ring = (node: number) => {
    const { x, y } = boxes[node];
    const [width, height] = [boxes[node].width + 10, boxes[node].height + 10];
    const box = { x: x - width / 2, y: y - height / 2, width, height };
    return (
      <rect key={node} class={node === selected ? "ring selected" : "ring"} rx={10} {...box} />
    );
  };
  return (
    <g class="overlay">
      {[...new Set([...marked, selected])].filter((node) => node >= 0).map(ring)}
      {routes.map(
        (route, i) =>
          !route.labelAt &&
          (route.from === selected || route.to === selected) && (
            <path key={i} class="edge touched" d={curveThrough(route.points)} />
          ),
      )}
      {routes.map((route, i) => {
        const value = route.labelAt && valuesOf(route.from)?.[route.output];
        const { length } = route.label;
        const text = clip(value?.summary ?? "", length + 1);
        return (
          text && <Tag key={i} class="value" text={text} least={length} centre={route.labelAt!} />
        );
      })}
    </g>
  );
}
