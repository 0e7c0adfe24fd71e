// The drawing as an SVG file that needs no style sheet.
import { render } from "preact";
import type { GraphView } from "../protocol.ts";
import { themeColour } from "../ui/dom.ts";
import type { Palette } from "./colouring.ts";
import { Drawing } from "./drawing.tsx";
import type { Layout } from "./geometry.ts";
import { EVERYTHING } from "./sight.ts";

const PAINTS = ["fill", "stroke"];
const SHAPE = ["stroke-width", "stroke-dasharray", "opacity"];
const TEXT = ["stroke-width", "paint-order", "font-size", "font-weight", "text-anchor"];

/** Mixed colours are computed in a notation that few programs read. */
const toRgb = (colour: string) =>
  colour.replace(/color\(srgb (\S+) (\S+) ([^\s)]+)\)/, (_, ...parts: string[]) => {
    return `rgb(${parts.slice(0, 3).map((part) => Math.round(255 * Number(part)))})`;
  });

function withStylesInline(drawing: Element): string {
  const copy = drawing.cloneNode(true) as Element;
  const originals = drawing.querySelectorAll("*");
  for (const [i, element] of copy.querySelectorAll("*").entries()) {
    for (const name of ["class", "style", "data-node"]) element.removeAttribute(name);
    if (element.childElementCount > 0) continue;
    const style = getComputedStyle(originals[i]);
    for (const name of [...PAINTS, ...(element.tagName === "text" ? TEXT : SHAPE)]) {
      element.setAttribute(name, toRgb(style.getPropertyValue(name)));
    }
  }
  return new XMLSerializer().serializeToString(copy);
}

export function toSvg(graph: GraphView, layout: Layout, { tints }: Palette): string {
  const { width, height } = layout;
  const stage = Object.assign(document.createElement("div"), { className: "stage", hidden: true });
  const whole = <Drawing {...{ graph, layout, tints }} sight={EVERYTHING} />;
  render(<svg aria-hidden="true">{whole}</svg>, document.body.appendChild(stage));
  const drawing = withStylesInline(stage.querySelector(".drawing")!);
  stage.remove();
  return (
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" ` +
    `viewBox="0 0 ${width} ${height}" font-family="JetBrains Mono, monospace">` +
    `<rect width="100%" height="100%" fill="${themeColour("canvas")}"/>` +
    `${drawing}</svg>`
  );
}
