// With "use autograph", plain JavaScript becomes a graph: the loop is one While
// node, so one small trace serves any number of turns. Double-click the node
// to see its body.
import * as df from "defun";
import { image } from "./lib/display.js";

const [WIDTH, HEIGHT] = [420, 240];

// For each point c, how long z -> z² + c stays within 2 of the origin.
const escapeTime = df.fn(function escapeTime(re, im, limit) {
  "use autograph";
  let [x, y, turns] = [0, 0, 0];
  for (let i = 0; i < limit; i++) {
    const [xx, yy] = [x * x, y * y];
    turns += xx + yy < 4 ? 1 : 0;
    [x, y] = [xx - yy + re, 2 * x * y + im];
  }
  return turns;
});

const render = df.fn(function render(x, y, radius, limit, inColour) {
  "use autograph";
  const re = x + radius * df.linspace(-1.75, 1.75, WIDTH);
  const im = y + radius * df.linspace(1, -1, HEIGHT).expandDims(1);
  const turns = escapeTime(re, im, limit).expandDims(2);
  const level = turns < limit ? Math.sqrt(turns / limit) : 0;
  if (inColour) return level ** df.tensor([1.6, 1.1, 0.5]);
  return level.tile([1, 1, 3]);
});

const draw = (...values) => render(...values.map((v) => df.tensor(v)));
image("Seahorse valley, 200 turns", draw(-0.745, 0.113, 0.012, 200, false));
image("The whole set, 40 turns", draw(-0.6, 0, 1.1, 40, true));
console.log("traces:", render.traceCount);
