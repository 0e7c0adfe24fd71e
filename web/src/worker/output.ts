// Sends the console and the figures of examples/lib/display.js to the page.
import * as df from "defun";
import { setScreen } from "../../examples/lib/display.js";
import { replaceConsole } from "./console.ts";
import { send } from "./outbox.ts";
import { list } from "./recorder.ts";
import { snapshotAnew } from "./snapshot.ts";

const classifiers = new Map<number, (pixels: Float32Array) => number[]>();
/** What each button does, by the id of its figure. */
export const actions = new Map<number, () => unknown>();
// Code that shows graphs in a loop must not drown the page.
let graphsLeft = 100;

export function classifyDrawing(id: number, pixels: Float32Array): void {
  send({ type: "guess", id, probabilities: classifiers.get(id)!(pixels) });
}

export function captureOutput(): void {
  replaceConsole((line) => send({ type: "line", ...line }));
  setScreen({
    show: (id, figure) => send({ type: "figure", id, figure }),
    addPoint: (id, x, values) => send({ type: "point", id, x, values }),
    showGraph(title, shown) {
      if (!(shown instanceof df.Graph)) list(shown, title);
      else if (graphsLeft-- > 0) send({ type: "shown", title, graph: snapshotAnew(shown) });
    },
    onDrawing: (id, classify) => classifiers.set(id, classify),
    onPress: (id, action) => actions.set(id, action),
  });
}
