// A graph in SVG. What changes with each click lies on top of the drawing, which then stays as it is.
import "./drawing.css";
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
import { isNear, type Sight } from "./sight.ts";

const NOTE_PITCH = 38;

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

interface NodeProps {
  node: NodeView;
  index: number;
  box: Box;
  tint?: Tint;
  isFar: boolean;
}

function Node({ node, index, box, tint, isFar }: NodeProps) {
  const [title, subtitle] = isFar ? [] : captionOf(node);
  return (
    <g
      class={`node ${node.kind}`}
      data-node={index}
      transform={at(box)}
      style={tint && { "--tint": tint.colour, "--strength": `${tint.strength}%` }}
    >
      <path d={outlineOf(node.kind, box)} />
      {title && <text y={subtitle ? -2 : 4}>{title}</text>}
      {subtitle && (
        <text class="small" y={12}>
          {subtitle}
        </text>
      )}
      {!isFar &&
        tint?.notes?.map(({ name, colour }, i, { length }) => (
          <g key={name} style={{ "--tint": colour }}>
            <Tag
              class="note"
              text={name}
              centre={{
                x: box.width / 2 - 4 - NOTE_PITCH * (length - 1 - i),
                y: -box.height / 2 - 2,
              }}
            />
          </g>
        ))}
    </g>
  );
}

const edgeClass = (isControl: boolean) => (isControl ? "edge control" : "edge");

/** Many edges as two paths, which costs far less, and does not darken where they overlap. */
function Bundle({ routes, class: name }: { routes: Route[]; class: string }) {
  return [false, true].map((isControl, i) => {
    const alike = routes.filter(({ output }) => output < 0 === isControl);
    const d = alike.map(({ points }) => curveThrough(points)).join("");
    return d && <path key={i} class={`${edgeClass(isControl)} ${name}`} d={d} />;
  });
}

function Edge({ route: { output, points } }: { route: Route }) {
  return <path class={edgeClass(output < 0)} d={curveThrough(points)} marker-end="url(#arrow)" />;
}

interface DrawingProps {
  graph: GraphView;
  layout: Layout;
  /** By node. Without them, each has the colour of its kind. */
  tints?: Tint[];
  sight: Sight;
}

export function Drawing({ graph, layout: { boxes, routes }, tints, sight }: DrawingProps) {
  const { isFar } = sight;
  const routed = routes.filter(({ labelAt, points }) => labelAt && isNear(sight, ...points));
  const loose = routes.filter(
    ({ labelAt, from, to }) => !labelAt && (isNear(sight, boxes[from]) || isNear(sight, boxes[to])),
  );
  const keyOf = ({ from, to }: Route) => `${from} ${to}`;
  return (
    <g class={isFar ? "drawing far" : "drawing"}>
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
      <Bundle routes={loose} class="loose" />
      {isFar ? (
        <Bundle routes={routed} class="thin" />
      ) : (
        routed.map((route) => <Edge key={keyOf(route)} route={route} />)
      )}
      {!isFar &&
        routed.map(
          (route) =>
            route.label && (
              <text
                key={keyOf(route)}
                class="small label"
                x={route.labelAt!.x}
                y={route.labelAt!.y + 3}
              >
                {route.label}
              </text>
            ),
        )}
      {graph.nodes.map(
        (node, index) =>
          isNear(sight, boxes[index]) && (
            <Node
              key={index}
              {...{ node, index, isFar }}
              box={boxes[index]}
              tint={tints?.[index]}
            />
          ),
      )}
    </g>
  );
}

interface OverlayProps {
  layout: Layout;
  sight: Sight;
  selected: number;
  marked: number[];
  valuesOf: (node: number) => TensorPreview[] | undefined;
}

export function Overlay({
  layout: { boxes, routes },
  sight,
  selected,
  marked,
  valuesOf,
}: OverlayProps) {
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
      {[...new Set([...marked, selected])]
        .filter((node) => node in boxes && isNear(sight, boxes[node]))
        .map(ring)}
      <Bundle
        routes={routes.filter(({ labelAt, from, to }) => !labelAt && [from, to].includes(selected))}
        class="touched"
      />
      {routes.map((route, i) => {
        if (sight.isFar || !route.labelAt || !isNear(sight, route.labelAt)) return null;
        const value = valuesOf(route.from)?.[route.output];
        const { length } = route.label;
        const text = clip(value?.summary ?? "", length + 1);
        return (
          text && <Tag key={i} class="value" text={text} least={length} centre={route.labelAt} />
        );
      })}
    </g>
  );
}
