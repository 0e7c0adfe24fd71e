// The part of a drawing that is worth having in the page. A browser lays out all the text of an SVG
// again at each change of scale, so what is well out of sight is left out.
import type { Point } from "./geometry.ts";

export interface Sight {
  left: number;
  top: number;
  right: number;
  bottom: number;
  /** Too small for text to be read. */
  isFar: boolean;
}

export const EVERYTHING: Sight = {
  left: -Infinity,
  top: -Infinity,
  right: Infinity,
  bottom: Infinity,
  isFar: false,
};

// More than half of the widest node.
const REACH = 150;
const MOST_SPARE = 4;

/** Whether the box around `points` comes near. */
export const isNear = ({ left, top, right, bottom }: Sight, ...points: Point[]): boolean =>
  points.some(({ x }) => x > left - REACH) &&
  points.some(({ x }) => x < right + REACH) &&
  points.some(({ y }) => y > top - REACH) &&
  points.some(({ y }) => y < bottom + REACH);

/** Keeps `sight` for as long as it serves what is `visible`, so that most moves draw nothing anew. */
export function follow(sight: Sight | undefined, visible: Sight): Sight {
  const { left, top, right, bottom, isFar } = visible;
  if (sight?.isFar === isFar && sight.right - sight.left < MOST_SPARE * (right - left)) {
    const covers = sight.left <= left && sight.top <= top;
    if (covers && sight.right >= right && sight.bottom >= bottom) return sight;
  }
  const [x, y] = [(right - left) / 2, (bottom - top) / 2];
  return { left: left - x, top: top - y, right: right + x, bottom: bottom + y, isFar };
}
