// Panning and zooming a drawing.
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import type { Box, Layout } from "./geometry.ts";
import type { Sight } from "./sight.ts";

const LARGEST_FIT = 1.15;
const SMALLEST_FIT = 0.55;
const READABLE = 0.7;
// Below this scale text is only a blur, and costs more to draw than all the rest.
const LEGIBLE = 0.3;
const EDGE = 10;

export class Camera {
  readonly #zoom = zoom<SVGSVGElement, unknown>().scaleExtent([0.002, 4]).clickDistance(4);
  readonly #selection;
  #isFitted = false;

  /** It moves the first child of `svg`. */
  constructor(
    readonly svg: SVGSVGElement,
    readonly layout: Layout,
    readonly onMove: (visible: Sight) => void,
  ) {
    this.#zoom.on("zoom", ({ transform }: D3ZoomEvent<Element, unknown>) => {
      this.#isFitted = false;
      svg.firstElementChild!.setAttribute("transform", String(transform));
      this.#report();
    });
    this.#selection = select(svg).call(this.#zoom).on("dblclick.zoom", null);
  }

  #report(): void {
    const transform = zoomTransform(this.svg);
    const [left, top] = transform.invert([0, 0]);
    const [right, bottom] = transform.invert([this.svg.clientWidth, this.svg.clientHeight]);
    this.onMove({ left, top, right, bottom, isFar: transform.k < LEGIBLE });
  }

  get #fitting(): number {
    const { svg, layout } = this;
    return Math.min(LARGEST_FIT, svg.clientWidth / layout.width, svg.clientHeight / layout.height);
  }

  #centre(x: number, y: number, k: number): void {
    const { clientWidth, clientHeight } = this.svg;
    const transform = zoomIdentity.translate(clientWidth / 2 - x * k, clientHeight / 2 - y * k);
    this.#zoom.transform(this.#selection, transform.scale(k));
  }

  fit(): void {
    this.#centre(this.layout.width / 2, this.layout.height / 2, this.#fitting);
    this.#isFitted = true;
  }

  /** After a change of size: a graph that was wholly in sight stays so, if it can still be read. */
  refit(): void {
    if (this.#isFitted && this.#fitting >= SMALLEST_FIT) this.fit();
    else this.#report();
  }

  /** Shows the whole graph if it can be read that way, and else the busiest part of its top. */
  begin(): void {
    const { svg, layout } = this;
    if (this.#fitting >= SMALLEST_FIT) {
      this.fit();
      return;
    }
    const [halfWidth, halfHeight] = [svg.clientWidth, svg.clientHeight].map(
      (n) => n / READABLE / 2,
    );
    const top = layout.boxes.filter(({ y }) => y < 2 * halfHeight);
    const near = (x: number) => top.filter((box) => Math.abs(box.x - x) < halfWidth);
    const crowd = top.map(({ x }) => near(x)).reduce((a, b) => (b.length > a.length ? b : a), []);
    const xs = crowd.map(({ x }) => x);
    const middle = (Math.min(layout.width, ...xs) + Math.max(0, ...xs)) / 2;
    const slack = Math.max(0, layout.width / 2 - halfWidth);
    const x = layout.width / 2 + Math.max(-slack, Math.min(slack, middle - layout.width / 2));
    this.#centre(x, Math.min(halfHeight, layout.height / 2), READABLE);
  }

  zoomBy(factor: number): void {
    this.#zoom.scaleBy(this.#selection, factor);
  }

  /** Moves as little as it takes to have a box in sight. */
  reveal(box: Box): void {
    const transform = zoomTransform(this.svg);
    const { k } = transform;
    if (k < LEGIBLE) {
      this.#centre(box.x, box.y, READABLE);
      return;
    }
    const shift = (centre: number, size: number, room: number) => {
      const margin = (size * k) / 2 + EDGE;
      if (centre >= margin && centre <= room - margin) return 0;
      const wide = Math.min(room / 2, margin + room / 5);
      return (Math.max(wide, Math.min(room - wide, centre)) - centre) / k;
    };
    const [x, y] = transform.apply([box.x, box.y]);
    const dx = shift(x, box.width, this.svg.clientWidth);
    const dy = shift(y, box.height, this.svg.clientHeight);
    if (dx || dy) this.#zoom.translateBy(this.#selection, dx, dy);
  }
}
