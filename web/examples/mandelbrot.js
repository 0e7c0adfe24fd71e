// whileLoop and cond put control flow into the graph, so one small trace
// serves any number of turns. Double-click the While node to see its body.
import * as df from "defun";
import { image } from "./lib/display.js";

const [WIDTH, HEIGHT] = [420, 240];

// For each point c, how long z -> z² + c stays within 2 of the origin.
const escapeTime = df.fn(function escapeTime(re, im, limit) {
  const zero = df.zeros([HEIGHT, WIDTH]);
  const [, , , turns] = df.whileLoop(
    (i) => i.less(limit),
    (i, x, y, turns) => {
      const [xx, yy] = [x.square(), y.square()];
      const inside = xx.add(yy).less(4).cast("float32");
      const next = [xx.sub(yy).add(re), x.mul(y).mul(2).add(im)];
      return [i.add(1), ...next, turns.add(inside)];
    },
    [df.tensor(0), zero, zero, zero],
  );
  return turns;
});

const render = df.fn(function render(x, y, radius, limit, inColour) {
  const re = df.linspace(-1.75, 1.75, WIDTH).mul(radius).add(x);
  const im = df.linspace(1, -1, HEIGHT).mul(radius).add(y).expandDims(1);
  const turns = escapeTime(re, im, limit).expandDims(2);
  const level = df.where(turns.less(limit), turns.div(limit).sqrt(), 0);
  return df.cond(
    inColour,
    () => level.pow(df.tensor([1.6, 1.1, 0.5])),
    () => level.tile([1, 1, 3]),
  );
});

const draw = (...values) => render(...values.map((v) => df.tensor(v)));
image("Seahorse valley, 200 turns", draw(-0.745, 0.113, 0.012, 200, false));
image("The whole set, 40 turns", draw(-0.6, 0, 1.1, 40, true));
console.log("traces:", render.traceCount);
